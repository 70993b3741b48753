import os
import socket
import sys

import psutil
import pytest
from support.freezing import contents, is_alive, start, wait_until
from support.projects import TINY, qreferee, run_here, write_study

from qreferee.job_server import is_own
from qreferee.protocol.source import workflow_root
from qreferee.worker import SERVERS, _hand_over, server_address

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has job servers")

MODEL = """
import os, signal, sys, time
import psutil
from sklearn.kernel_approximation import RBFSampler

def build(width):
    with open(os.environ["NOTES"], "a") as seen:
        forked = "qreferee.job_server" in psutil.Process().cmdline()
        print(os.getpid(), forked, getattr(sys, "marked_by", os.getpid()), file=seen)
    sys.marked_by = os.getpid()
    if forked:
        print("a word from the model")
    if forked and "ENDLESS" in os.environ:
        time.sleep(600)
    if forked and "DOOMED" in os.environ:
        if os.fork() == 0:  # as the workers of a pool, which outlive a parent that is killed
            time.sleep(600)
            os._exit(0)
        os.kill(os.getpid(), signal.SIGKILL)
    return RBFSampler(n_components=width)
"""


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", str(tmp_path / "notes.txt"))
    return tmp_path / "notes.txt"


def own_model_study(project):
    own = {"role": "classical", "model": "transformer", "code": "own.py:build"}
    study = write_study(project, arms=TINY["arms"] | {"own": own})
    (project / "own.py").write_text(MODEL)
    return study


def test_forked_jobs_share_no_state_and_give_the_results_of_plain_ones(tmp_path, notes):
    forked, plain = own_model_study(tmp_path / "forked"), own_model_study(tmp_path / "plain")
    (temporary := tmp_path / "temporary").mkdir()
    done = qreferee(forked.project, "run", forked.name, env=os.environ | {"TMPDIR": str(temporary)})
    assert done.returncode == 0, done.stdout
    assert not list(temporary.rglob("own.py"))
    seen = [line.split() for line in notes.read_text().splitlines()]
    served = [(pid, marker) for pid, by_server, marker in seen if by_server == "True"]
    assert len(set(served)) > 1 and all(pid == marker for pid, marker in served)
    logged = [log.read_text() for log in forked.scratch.glob("logs/tune/*.log")]
    assert all("a word from the model" in text for text in (done.stdout, "".join(logged)))
    run_here(plain)
    assert contents(forked) == contents(plain)


def test_a_circuits_library_is_loaded_once_for_all_jobs(tmp_path, notes):
    study = own_model_study(tmp_path)
    first_lines = """
import os, sys
if "qreferee.job_server" in sys.orig_argv:
    print("loaded", "pennylane" in sys.modules, file=open(os.environ["NOTES"], "a"), flush=True)
import pennylane
"""
    (tmp_path / "own.py").write_text(first_lines + MODEL)
    done = qreferee(tmp_path, "run", study.name)
    assert done.returncode == 0, done.stdout
    said = {line for line in notes.read_text().splitlines() if line.startswith("loaded")}
    assert said == {"loaded True"}


def test_a_killed_job_fails_the_run_and_names_the_likely_cause(tmp_path, monkeypatch):
    study = own_model_study(tmp_path)
    monkeypatch.setenv("DOOMED", "yes")
    done = qreferee(tmp_path, "run", study.name, timeout=500)
    assert done.returncode == 1 and "Traceback" not in done.stdout
    logged = "".join(log.read_text() for log in study.scratch.glob("logs/*/*.log"))
    assert all("A job was killed. If memory ran out" in text for text in (done.stdout, logged))


def test_the_server_and_its_jobs_end_with_a_snakemake_that_was_killed(tmp_path, notes):
    study = own_model_study(tmp_path)
    snakefile, environment = str(workflow_root() / "Snakefile"), os.environ | {"ENDLESS": "yes"}
    with start(tmp_path, "snakemake", study.name, "-c1", "-s", snakefile, env=environment) as run:
        wait_until(lambda: notes.exists() and "True" in notes.read_text())
        children = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    try:
        wait_until(lambda: not any(map(is_alive, children)), seconds=30)
    finally:
        for child in filter(is_alive, children):
            child.kill()
    assert len(children) >= 3


@pytest.mark.parametrize(("secret", "folder"), [("", "."), ("set", "scratch")])
def test_a_job_with_the_token_or_in_a_scratch_project_stays_in_its_worker(
    tmp_path, monkeypatch, secret, folder
):
    monkeypatch.setenv(SERVERS, secret)
    monkeypatch.chdir(tmp_path)
    (tmp_path / folder).mkdir(exist_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(server_address("tiny"))
        listener.listen()
        monkeypatch.chdir(folder)
        monkeypatch.setattr(socket.socket, "makefile", lambda *_: pytest.fail("handed over"))
        assert _hand_over("tiny", "job.json", ".") is None


def test_the_server_refuses_another_user(monkeypatch):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        me = os.geteuid()
        assert is_own(ours)
        monkeypatch.setattr(os, "geteuid", lambda: me + 1)
        assert not is_own(ours)
