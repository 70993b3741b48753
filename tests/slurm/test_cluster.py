"""Runs on a real Slurm. `make test-slurm` starts one, and these tests use no other."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.freezing import checkout, contents, copy_of, tree, wait_until
from support.projects import qreferee, run_here, write_study

from qreferee.protocol.freeze import freeze_study
from qreferee.running.run import plan_run
from qreferee.store.manifest import read_manifest

HOME = os.environ.get("QREFEREE_TEST_SLURM")
ON_SLURM = ["--", "--executor", "slurm", "--jobs", "50"]
TOKEN = "a-token-that-no-node-may-see"

pytestmark = pytest.mark.skipif(not HOME, reason="needs a one-node Slurm: run `make test-slurm`")


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def submitted(study):
    """Each job of a project that Slurm knows: id, state, cores, memory, time limit and key."""
    listing = slurm("squeue", "--states=all", "--noheader", "--format=%Z|%i|%T|%C|%m|%l|%k")
    rows = (line.split("|") for line in listing.splitlines())
    return [(*row[1:-1], row[-1][-64:]) for row in rows if row[0] == str(study.project)]


def break_simulator(project):
    for module in (project / "src/qreferee/simulators/ising").glob("*.py"):
        module.write_text("raise RuntimeError('the simulator is broken')\n")


def test_a_frozen_study_outlives_a_broken_tree_and_a_cancelled_job(tmp_path):
    local = write_study(tmp_path / "local")
    freeze_study(local)
    study = copy_of(local, tmp_path / "on slurm")
    run_here(local)
    environment = checkout(study.project) | {"PCVL_CLOUD_TOKEN": TOKEN}
    break_simulator(study.project)
    (study.project / "random.py").write_text("raise RuntimeError('this shadows a module')\n")
    jobs = {job.key: job for job in plan_run(study).plan.jobs if not job.local}
    (tuning,) = (key for key, job in jobs.items() if job.stage == "tune")

    def running():
        assert process.poll() is None, process.stdout.read()
        return [row[0] for row in submitted(study) if (row[1], row[-1]) == ("RUNNING", tuning)]

    command = [sys.executable, "-P", "-m", "qreferee", "run", study.name, *ON_SLURM]
    with subprocess.Popen(
        command,
        cwd=study.project,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        wait_until(running)
        slurm("scancel", *running())
        output = process.communicate()[0]

    assert process.returncode == 0 and "advantage: " in output, output
    assert contents(study) == contents(local)
    assert read_manifest(study).digest == read_manifest(local).digest

    history = sorted(submitted(study), key=lambda row: int(row[0]))
    assert sorted(row[-1] for row in history) == sorted([*jobs, tuning])
    memory = jobs[tuning].memory_mb
    assert [row[1:-1] for row in history if row[-1] == tuning] == [
        ("CANCELLED", "1", f"{2 * memory}M", "6:00"),
        ("COMPLETED", "1", f"{4 * memory}M", "12:00"),
    ]

    kept = [path.read_bytes() for path in Path(HOME).glob("state/hash.*/job.*/*")]
    assert any(b"PYTHONPATH=" in data for data in kept), "Slurm kept no job's environment"
    written = [(study.project / name).read_bytes() for name in tree(study.project)]
    assert not any(TOKEN.encode() in data for data in [*kept, *written, output.encode()])


def test_a_job_s_error_reaches_the_user_whose_profile_wins(tmp_path):
    study = write_study(tmp_path)
    environment = checkout(study.project) | {"SNAKEMAKE_PROFILE": "site"}
    (tmp_path / "site").mkdir()
    (tmp_path / "site/config.yaml").write_text(
        "executor: slurm\nrestart-times: 0\nset-resources: {prepare: {runtime: 33}}\n"
    )
    (tmp_path / "src/qreferee/stages/prepare.py").write_text(
        "from qreferee.errors import DataError\n\nraise DataError('a fault on the node')\n"
    )
    result = qreferee(tmp_path, "run", study.name, env=environment)
    assert result.returncode == 1, result.stdout
    assert "Error: a fault on the node" in result.stdout and "did not finish" in result.stdout
    assert [(row[1], row[4]) for row in submitted(study)] == [("FAILED", "33:00")]
