"""The command line and Snakemake, as a user meets them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from support.projects import qreferee, write_study

from qreferee.commands.run import run_study
from qreferee.protocol.document import parse_document
from qreferee.running.run import Run
from qreferee.store.layout import Study
from qreferee.store.stage_table import stage_files

# Runs one job as the worker does, then lists the package's files that it imported.
LIST_IMPORTS = """
import runpy, sys
runpy.run_module("qreferee.worker", run_name="__main__")
print(*(m.__file__ for name, m in sys.modules.items() if name.startswith("qreferee.")), sep="\\n")
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("my project"))
    return study, qreferee(study.project, "run", "tiny", "--cores", 2)


def test_a_run_shows_progress_and_prints_the_verdicts(first_run):
    _, done = first_run
    assert done.returncode == 0, done.stdout
    assert "] tune digits" in done.stdout
    assert "advantage: inconclusive" in done.stdout and "Ising reservoir" in done.stdout
    assert "results/tiny/report.html" in done.stdout


def test_a_moved_copy_does_no_job(first_run, tmp_path):
    moved = shutil.copytree(first_run[0].project, tmp_path / "moved", copy_function=shutil.copyfile)
    shutil.rmtree(moved / ".qreferee")
    assert "Nothing to be done" in qreferee(moved, "run", "tiny").stdout
    assert "Nothing to be done" in qreferee(moved, "run", "tiny", "--", "--dry-run").stdout


def test_each_stage_loads_only_source_that_its_key_covers(first_run, tmp_path):
    study = Study(shutil.copytree(first_run[0].project, tmp_path / "copy"), "tiny")
    run = Run.saved(study)
    for stage, job in {job.stage: job for job in run.plan.jobs}.items():
        command = [sys.executable, "-c", LIST_IMPORTS, *run.command(job)[-3:]]
        loaded = subprocess.check_output(command, cwd=study.project, text=True).splitlines()
        assert set(loaded) <= set(map(str, stage_files(stage))), stage


@pytest.mark.parametrize(("seeds", "is_said"), [(2, False), (2000, True)])
def test_a_long_run_says_how_long_it_will_take(seeds, is_said, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("qreferee.commands.run.launch", lambda *arguments: None)
    run_study(write_study(tmp_path, seeds=[*range(seeds)]), 1, [])
    assert ("This will take roughly" in capsys.readouterr().out) == is_said


def test_plan_runs_nothing(tmp_path):
    study = write_study(tmp_path)
    shown = qreferee(tmp_path, "plan", "tiny").stdout
    for expected in ("tune", "Parity audit: passed", "Estimated time", "Estimated disk"):
        assert expected in shown
    assert not study.results.exists()


@pytest.mark.parametrize(
    ("name", "message"), [("tiny", "did you mean 'seeds'"), ("tinny", "The studies here are: tiny")]
)
def test_a_refusal_has_no_traceback_and_starts_no_job(tmp_path, name, message):
    study = write_study(tmp_path, seed=[1, 2])
    refused = qreferee(tmp_path, "run", name)
    assert refused.returncode == 1
    assert message in refused.stdout
    assert "Traceback" not in refused.stdout
    assert not study.results.exists()


def test_the_schema_accepts_each_built_in_protocol(tmp_path):
    schema = json.loads(qreferee(tmp_path, "schema").stdout)
    for path in (Path(__file__).parents[2] / "config").glob("*.yaml"):
        document = parse_document(path.read_bytes(), path)
        jsonschema.validate(document, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            document | {"claims": {"c": {"kind": "superiority", "arms": "a"}}}, schema
        )
