"""What git keeps of the built-in studies is enough to verify them, and holds no rows."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support.freezing import checkout, snakemake, tree
from support.projects import run_here, write_study

from qreferee.protocol.freeze import freeze_study
from qreferee.store.jobs import TIMINGS
from qreferee.store.layout import Study, studies_in
from qreferee.store.manifest import read_manifest
from qreferee.store.stage_table import STAGES

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@test", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def added(folder):
    shutil.copy(ROOT / ".gitignore", folder)
    git(folder, "init")
    git(folder, "add", ".")
    return set(git(folder, "ls-files", "results").splitlines())


def test_git_keeps_every_required_kind_of_artifact_and_no_other(tmp_path):
    kinds = {TIMINGS + name: False for name in STAGES}
    for stage in STAGES.values():
        kinds |= {name: name in stage.required for name in stage.artifacts}
    kept = {
        f"results/{study.name}/artifacts/{kind}/key.parquet": needed and study.name != "quickstart"
        for study in studies_in(ROOT, "config/*.yaml")
        for kind, needed in kinds.items()
    }
    for path in kept:
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).touch()
    assert added(tmp_path) == {path for path, needed in kept.items() if needed}


@pytest.mark.long
def test_a_clone_verifies_gives_the_same_tables_and_runs_the_quickstart(tmp_path):
    study = write_study(tmp_path / "origin", "parity")
    write_study(study.project, "quickstart")
    environment = checkout(study.project)
    freeze_study(study)
    run_here(study)
    required = [path for path, entry in read_manifest(study).files.items() if entry.required]
    expected = {f"results/parity/{path}" for path in (*required, "manifest.json")}
    assert added(study.project) == expected | {"results/.gitattributes"}
    git(study.project, "commit", "--no-gpg-sign", "-m", "Publish")
    git(tmp_path, "clone", "origin", "clone")

    clone = Study(tmp_path / "clone", study.name)
    environment["PYTHONPATH"] = str(clone.project / "src")
    committed = tree(clone.results)
    shutil.rmtree(clone.results / "tables")
    for target in ("tables", "verify", "all"):
        status, output = snakemake(clone.project, "-c2", target, env=environment)
        assert status == 0, output
    assert tree(clone.results) == committed and not git(clone.project, "status", "--short")
