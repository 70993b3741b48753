"""The same guarantees from a bare `snakemake` as from the command line."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.freezing import artifact, checkout, contents, copy_of, flip, omit, snakemake, tree
from support.projects import qreferee, run_here, write_study

from qreferee.protocol.freeze import freeze_study
from qreferee.running.lock import locked
from qreferee.running.verify import verify_study
from qreferee.store.layout import Study
from qreferee.store.manifest import read_manifest


@pytest.mark.long
def test_a_frozen_study_ignores_a_broken_tree_on_one_core_or_two(tmp_path):
    """Also: a hyphen in the name, and spaces in the paths of the project and the interpreter."""
    reference = write_study(tmp_path / "reference", "my-study")
    freeze_study(reference)
    launched, bare = (copy_of(reference, tmp_path / name) for name in ("by cli", "by snakemake"))
    run_here(reference)
    environment = checkout(bare.project)
    for module in (bare.project / "src/qreferee/simulators/ising").glob("*.py"):
        module.write_text("raise RuntimeError('the simulator is broken')\n")
    (tmp_path / "my python").symlink_to(sys.prefix)
    python = tmp_path / "my python" / Path(sys.executable).relative_to(sys.prefix)

    status, output = snakemake(bare.project, "-c1", "my-study", env=environment, python=python)
    assert status == 0 and "advantage: " in output, output
    result = qreferee(launched.project, "run", "my-study", "-c2", env=environment)
    assert result.returncode == 0, result.stdout
    assert contents(bare) == contents(launched) == contents(reference)
    assert len({read_manifest(study).digest for study in (bare, launched, reference)}) == 1

    draft = write_study(bare.project, "a-draft")
    result = qreferee(draft.project, "run", draft.name, env=environment)
    assert result.returncode == 1 and "the simulator is broken" in result.stdout


def test_a_dry_run_lists_what_is_missing_and_changes_nothing(study):
    environment = checkout(study.project)
    omit(study, "features")
    flip(study.results / "report.html", 99)
    before = tree(study.results), tree(study.scratch)
    status, output = snakemake(study.project, "-n", study.name, env=environment)
    assert status == 0 and "rule features:" in output and "rule readout:" not in output, output
    assert (tree(study.results), tree(study.scratch)) == before


def test_a_bare_run_is_refused_in_plain_words(study):
    environment = checkout(study.project)
    with locked(study):
        status, output = snakemake(study.project, "-c1", study.name, env=environment)
    assert status == 1 and "already running" in output and "Traceback" not in output, output


@pytest.mark.long
def test_a_bare_run_refuses_an_edited_protocol_and_reports_a_failed_job(study):
    environment = checkout(study.project)
    write_study(study.project, seeds=[1, 3])
    status, output = snakemake(study.project, "-c1", study.name, env=environment)
    assert status == 1 and "seeds: [1, 2] -> [1, 3]" in output and "Traceback" not in output

    digits = study.project / "src/qreferee/datasets/images/digits.py"
    digits.write_text(digits.read_text().replace('IDENTITY = "', 'IDENTITY = "0'))
    write_study(study.project, "other")
    status, output = snakemake(study.project, "-c1", "other", env=environment)
    assert status == 1 and "not the expected ones" in output and "Traceback" not in output, output


@pytest.mark.long
def test_the_targets_verify_and_tables_cover_the_studies_that_ran(study):
    environment = checkout(study.project)
    write_study(study.project, "unrun")
    (study.results / "tables" / "verdicts.tex").unlink()
    status, output = snakemake(study.project, "-c1", "verify", env=environment)
    assert status == 1 and "missing: results/tiny/tables/verdicts.tex" in output
    assert "Traceback" not in output
    (study.project / "src/qreferee/report/tables.py").write_text("raise RuntimeError\n")
    for target in ("tables", "verify"):
        status, output = snakemake(study.project, "-c1", target, env=environment)
        assert status == 0 and "unrun" not in output, output


@pytest.mark.long
def test_a_bare_run_rebuilds_only_the_damaged_artifact(finished, study):
    environment = checkout(study.project)
    flip(artifact(study, "features"), 8000)
    status, output = snakemake(study.project, "-c1", study.name, env=environment)
    assert status == 0 and "rule features:" in output and "rule readout:" not in output, output
    assert contents(study) == contents(finished)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("kind", ["study", "draft"])
def test_a_clone_with_autocrlf_verifies_and_reruns_nothing(kind, request, tmp_path):
    study = request.getfixturevalue(kind)
    environment = checkout(study.project)
    git = ["git", "-c", "core.autocrlf=true", "-c", "user.name=test", "-c", "user.email=test@test"]
    for step in (
        ["init"],
        ["add", "--force", "--", ".", ":!.qreferee", ":!*.pyc"],
        ["commit", "--no-gpg-sign", "-m", "Publish"],
        ["clone", ".", tmp_path / "clone"],
    ):
        subprocess.run([*git, *step], cwd=study.project, check=True, capture_output=True)
    clone = Study(tmp_path / "clone", study.name)
    for converted in (clone.protocol, clone.project / "src/qreferee/worker.py"):
        assert b"\r\n" in converted.read_bytes()
    assert not verify_study(clone).faults
    environment["PYTHONPATH"] = str(clone.project / "src")
    result = qreferee(clone.project, "run", clone.name, env=environment)
    assert "Nothing to be done" in result.stdout, result.stdout
