"""Throwaway projects, driven as a user would or, to save start-up time, within this process."""

import subprocess
import sys

import pandas as pd
from ruamel.yaml import YAML

from qreferee.running.publish import publish
from qreferee.running.repair import begin
from qreferee.running.tables import stored_analysis
from qreferee.store.layout import Study
from qreferee.store.manifest import read_manifest
from qreferee.worker import execute

TINY = {
    "format": 1,
    "question": "Does a small reservoir help?",
    "datasets": {"digits": {"source": "digits", "train": 150, "validation": 60, "test": 80}},
    "seeds": [1, 2],
    "sweep": {"rank": [6]},
    "parity": {"width": 18, "trials": 2},
    "arms": {
        "ising": {"role": "quantum", "model": "ising", "n_qubits": 3},
        "rff": {"role": "classical", "model": "rff"},
    },
    "claims": {"advantage": {"kind": "superiority", "arm": "ising", "against": ["rff"]}},
}


def write_study(project, name="tiny", base=TINY, **replaced):
    """Write `base` as a protocol, with top-level keys replaced, or removed by None."""
    study = Study(project, name)
    study.protocol.parent.mkdir(parents=True, exist_ok=True)
    document = {key: value for key, value in (base | replaced).items() if value is not None}
    YAML().dump(document, study.protocol)
    return study


def run_here(study):
    """Run the pending jobs in this process, without Snakemake. Return their stages."""
    run = begin(study)
    pending = run.pending()
    user_folder = run.archived_source / "user" if run.freeze else study.project
    for job in pending:
        execute(study, job, user_folder)
    publish(run)
    return [job.stage for job in pending]


def analysis_of(study):
    return stored_analysis(study, read_manifest(study))


def published(study, name):
    return pd.read_parquet(study.results / f"{name}.parquet")


def qreferee(project, *arguments, **options):
    """Run the command line. Its errors are in `stdout` too."""
    return subprocess.run(
        [sys.executable, "-m", "qreferee", *map(str, arguments)],
        cwd=project,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        **options,
    )
