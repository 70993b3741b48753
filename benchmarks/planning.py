"""Planning a study of 10,000 jobs, against Snakemake alone on a graph of the same size."""

import subprocess
import sys
import tempfile
from pathlib import Path

from commands import QREFEREE, cost_of, write_protocol
from timing import print_table

from qreferee.running.run import Run
from qreferee.store.layout import Study

PROTOCOL = {
    "format": 1,
    "question": "Does a large reservoir help?",
    "datasets": {f"digits_{n}": {"source": "digits", "train": 600 + n} for n in range(10)},
    "seeds": list(range(1, 84)),
    "sweep": {"rank": [8, 16, 24, 32]},
    "parity": {"width": 408, "trials": 64},
    "arms": {
        "ising": {"role": "quantum", "model": "ising", "n_qubits": 16},
        "deep": {"role": "quantum", "model": "ising", "n_qubits": 16, "steps": 8},
        "rff": {"role": "classical", "model": "rff"},
    },
    "claims": {"advantage": {"kind": "superiority", "arm": "ising", "against": ["rff"]}},
}

# Chains of three jobs and a target that gathers them: no plan, one file to a job.
PLAIN_WORKFLOW = """
rule all:
    input: expand("readout/{{n}}", n=range({chains}))
rule tune:
    output: "tune/{{n}}"
    shell: "true"
rule features:
    input: "tune/{{n}}"
    output: "features/{{n}}"
    shell: "true"
rule readout:
    input: "tune/{{n}}", "features/{{n}}"
    output: "readout/{{n}}"
    shell: "true"
"""


def main(project):
    study = Study(project, "large")
    write_protocol(project, study.name, PROTOCOL)
    snakemake = [sys.executable, "-m", "snakemake", "--dry-run"]
    subprocess.run([*snakemake, "--version"], check=True, capture_output=True)  # Fills the caches.
    costs = {
        "`qreferee plan`": cost_of([*QREFEREE, "plan", study.name], project),
        "`qreferee run -- --dry-run`": cost_of([*QREFEREE, "run", study.name, "--", "-n"], project),
    }
    jobs = len(Run.saved(study).plan.jobs)
    (project / "Snakefile").write_text(PLAIN_WORKFLOW.format(chains=jobs // 3))
    costs["Snakemake alone, `--dry-run`"] = plain = cost_of(snakemake, project)
    print_table(
        [f"{jobs:,} jobs", "CPU s", "wall s", "peak MB", "CPU against Snakemake alone"],
        [[name, c.cpu, c.wall, round(c.peak_mb), c.cpu / plain.cpu] for name, c in costs.items()],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
