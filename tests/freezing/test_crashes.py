"""Runs that are killed, stopped, crowded or out of disk."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pyarrow as pa
import pytest
from support.freezing import (
    artifact,
    checkout,
    contents,
    copy_of,
    finished_jobs,
    is_alive,
    omit,
    start,
    tree,
    wait_until,
)
from support.projects import TINY, qreferee, run_here, write_study

from qreferee import worker
from qreferee.errors import RunError
from qreferee.running.repair import begin
from qreferee.running.verify import verify_study
from qreferee.store.artifacts import read_provenance, write_artifact
from qreferee.store.atomic import PARTIALS

EDIT = """
_unscaled = components


def components(*arguments):
    return 1.5 * _unscaled(*arguments)
"""
RUN_HERE = """
from pathlib import Path
from support.projects import run_here, write_study
run_here(write_study(Path()))
"""


def undisturbed(folder, environment):
    study = write_study(folder)
    subprocess.run([sys.executable, "-c", RUN_HERE], cwd=folder, env=environment, check=True)
    return contents(study)


def kill_at_a_random_moment(study, environment, chance):
    """Return False if the run had finished by then."""
    victim = chance.choice(["launcher", "everything", "bare snakemake"])
    module = ["snakemake"] if victim == "bare snakemake" else ["qreferee", "run"]
    goal, delay = finished_jobs(study) + chance.choice([0, 1, 2, 2, 3]), chance.uniform(0, 3)
    with start(study.project, *module, study.name, "-c2", env=environment) as process:
        wait_until(lambda: finished_jobs(study) >= goal or process.poll() is not None)
        time.sleep(delay)
        if process.poll() is not None:
            assert process.returncode == 0, process.stdout.read()
            return False
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for child in children if victim == "everything" else ():
            with suppress(psutil.NoSuchProcess):
                child.kill()
        if victim == "launcher":
            wait_until(lambda: not any(map(is_alive, children)))
    return True


@pytest.mark.long
def test_twenty_kills_with_edits_between_never_mix_artifacts(tmp_path):
    study = write_study(tmp_path / "project")
    environment = checkout(study.project)
    edited = study.project / "src/qreferee/evaluation/preprocessing.py"
    versions = [edited.read_text(), edited.read_text() + EDIT]
    expected = []
    for number, text in enumerate(versions):
        edited.write_text(text)
        expected.append(undisturbed(tmp_path / f"reference{number}", environment))
    ledgers = [{c for path, c in digests.items() if "/ledger/" in path} for digests in expected]
    assert ledgers[0] != ledgers[1]

    chance, kills = random.Random(9), 0
    while kills < 20:
        version = kills // 3 % 2
        edited.write_text(versions[version])
        if kill_at_a_random_moment(study, environment, chance):
            kills += 1
        else:
            assert contents(study) == expected[version]
            shutil.rmtree(study.results)
    for version in (0, 1):
        edited.write_text(versions[version])
        resumed = qreferee(study.project, "run", study.name, env=environment)
        assert resumed.returncode == 0, resumed.stdout
        assert contents(study) == expected[version]
        assert not verify_study(study).faults
    assert not list(study.results.rglob(PARTIALS))


@pytest.mark.parametrize(
    "stop",
    [signal.SIGKILL, signal.SIGTERM, pytest.param(signal.SIGINT, marks=pytest.mark.long)],
    ids=lambda stop: stop.name,
)
def test_a_run_excludes_a_second_and_stops_with_its_jobs(finished, study, stop):
    shutil.rmtree(study.results)
    with start(study.project, "qreferee", "run", study.name, "-c1") as first:
        wait_until(lambda: finished_jobs(study) or first.poll() is not None)
        second = qreferee(study.project, "run", study.name)
        children = psutil.Process(first.pid).children(recursive=True)
        first.send_signal(stop)
        output = first.communicate()[0]
    assert second.returncode == 1 and "already running" in second.stdout
    assert children and "Traceback" not in output, output
    wait_until(lambda: not any(map(is_alive, children)))
    if stop != signal.SIGKILL:
        assert first.returncode == 130 and "Finished jobs are kept" in output
    assert not study.manifest.exists()
    assert 0 < len(run_here(study)) < len(begin(study).plan.jobs)
    assert contents(study) == contents(finished)


def test_a_job_whose_source_is_edited_under_it_does_not_count(draft, monkeypatch):
    job = begin(draft).plan.of_stage("commit_seeds")[0]
    monkeypatch.setattr(worker.code_digest, "__wrapped__", lambda _: answers.pop())
    answers = ["edited", job.code]
    with pytest.raises(RunError, match="source changed"):
        worker.execute(draft, job, draft.project)
    assert begin(draft).pending() == [job]


def test_an_input_rebuilt_to_other_values_reruns_what_read_it(finished, study):
    """As when a figure is rebuilt with other libraries."""
    path = artifact(study, "figures")
    record, report = read_provenance(path), artifact(study, "report")
    stale = read_provenance(report)
    stale["inputs"][record["artifact"]] = "0" * 64
    write_artifact(report, [pa.table({"path": ["report.html"], "bytes": [b"stale"]})], stale)
    study.manifest.unlink()
    run_here(study)
    assert contents(study) == contents(finished)


class SmallDisk:
    """A tmpfs where this user may mount one, and else a limit on the size of a file."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
        self.mounted = shutil.which("mount") and not subprocess.run(mount, check=False).returncode

    def run(self, room, study, *arguments):
        """Run a command with only `room` bytes to spare."""
        if not self.mounted:
            limit = (resource.RLIMIT_FSIZE, (room, room))
            return qreferee(
                study.project, *arguments, preexec_fn=lambda: resource.setrlimit(*limit)
            )
        ballast = self.folder / "ballast"
        ballast.write_bytes(bytes(shutil.disk_usage(self.folder).free - room))
        try:
            return qreferee(study.project, *arguments)
        finally:
            ballast.unlink()


@pytest.fixture
def disk(tmp_path):
    disk = SmallDisk(tmp_path / "disk")
    yield disk
    if disk.mounted:
        subprocess.run(["umount", "--lazy", disk.folder], check=True)


def refused_for_space(result):
    said = any(cause in result.stdout for cause in (os.strerror(27), os.strerror(28), "MB free"))
    return result.returncode == 1 and said and "Traceback" not in result.stdout


def test_a_full_disk_stops_a_run_and_loses_nothing(finished, disk):
    study = copy_of(finished, disk.folder / "project")
    artifact(study, "features").unlink()
    before = tree(study.results)
    assert refused_for_space(result := disk.run(20_000, study, "run", study.name)), result.stdout
    lost = before.items() - tree(study.results).items()
    assert all("timings_features" in path for path, _ in lost)
    assert not verify_study(study).faults
    assert run_here(study) == ["features"]
    assert contents(study) == contents(finished)


@pytest.mark.long
def test_a_failed_rerun_keeps_what_the_job_had_stored(finished, disk):
    study = copy_of(finished, disk.folder / "project")
    omit(study, "development")
    assert disk.run(40_000, study, "run", study.name).returncode == 1
    assert artifact(study, "scored").exists()
    assert not verify_study(study).faults


@pytest.mark.long
@pytest.mark.parametrize(
    "command", [["export"], ["amend", "--reason", "a typo"]], ids=lambda command: command[0]
)
def test_a_full_disk_leaves_no_half_bundle_or_freeze(finished, disk, command):
    study = copy_of(finished, disk.folder / "project")
    if "amend" in command:
        write_study(study.project, question="Does it help?")
    before = tree(study.project)
    assert refused_for_space(result := disk.run(200_000, study, *command, "tiny")), result.stdout
    assert {p: d for p, d in tree(study.project).items() if ".qreferee/" not in p} == {
        p: d for p, d in before.items() if ".qreferee/" not in p
    }


LOUD_MODEL = """
import os, time, traceback
from sklearn.kernel_approximation import RBFSampler

def build(width):
    if "QREFEREE_LAUNCHED" in os.environ:
        try:
            print("the model is waiting", flush=True)
            time.sleep(600)
        except KeyboardInterrupt:
            traceback.print_exc()
            raise
    return RBFSampler(n_components=width)
"""


def test_a_stopped_run_shows_no_traceback_of_its_jobs(tmp_path):
    own = {"role": "classical", "model": "transformer", "code": "loud.py:build"}
    study = write_study(tmp_path, arms=TINY["arms"] | {"own": own})
    (tmp_path / "loud.py").write_text(LOUD_MODEL)
    with start(tmp_path, "qreferee", "run", study.name, "-c1") as run:
        logs = study.scratch / "logs" / "tune"
        wait_until(lambda: any("is waiting" in log.read_text() for log in logs.glob("*.log")))
        run.terminate()
        rest = run.stdout.read()
    assert "Finished jobs are kept" in rest and "Traceback" not in rest, rest
