"""Accidents: no damage goes unnoticed, and the next run rebuilds what it can."""

import os
import random
import shutil
import subprocess

import pytest
from support.freezing import artifact, contents, flip, omit, overwrite, restored, tree
from support.projects import qreferee, run_here

from qreferee.commands.verify import verify
from qreferee.errors import FreezeError
from qreferee.running.repair import begin
from qreferee.running.tables import regenerate_tables
from qreferee.running.verify import verify_study
from qreferee.store.manifest import read_manifest


def every_file(study):
    return sorted(p for f in (study.frozen, study.results) for p in f.rglob("*") if p.is_file())


def names(study, *paths):
    """Whether verification fails, and names each of the paths."""
    said = "\n".join(map(str, verify_study(study).faults))
    return all(str(path) in said for path in paths)


def test_a_finished_study_verifies_against_either_digest(finished):
    found = verify_study(finished)
    assert not found.faults and set(found.states.values()) == {"intact"}
    for digest in (found.freeze.digest, f"SHA256:{found.manifest.digest.upper()}"):
        assert not verify_study(finished, digest).faults
    for wrong in ("0" * 64, found.freeze.digest[1:]):
        assert "not the expected" in str(*verify_study(finished, wrong).faults)


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs sha256sum")
def test_sha256sum_accepts_the_freeze_and_gives_its_digest(finished):
    def sha256sum(*arguments):
        return subprocess.check_output(["sha256sum", *arguments], cwd=finished.frozen, text=True)

    assert sha256sum("-c", "--strict", "SHA256SUMS").count(": OK") == 7
    assert sha256sum("SHA256SUMS").split()[0] == read_manifest(finished).freeze


@pytest.mark.parametrize("flips", [60, pytest.param(1000, marks=pytest.mark.long)])
def test_every_flipped_bit_is_noticed(study, flips):
    chance, files = random.Random(flips), every_file(study)
    assert flips >= len(files)
    for number in range(flips):
        path = files[number % len(files)]
        with restored(path):
            flip(path, bit := chance.randrange(8 * path.stat().st_size))
            assert names(study, path), (path, bit)
    assert not verify_study(study).faults


@pytest.mark.parametrize("step", [6, pytest.param(1, marks=pytest.mark.long)])
def test_truncation_deletion_and_swapping_are_noticed(study, step):
    chance, files = random.Random(step), every_file(study)
    omissible = {study.results / p for p, e in read_manifest(study).files.items() if not e.required}
    for path in files[::step]:
        data = path.read_bytes()
        for length in (0, chance.randrange(len(data)), len(data) - 1):
            with restored(path):
                overwrite(path, data[:length])
                assert names(study, path), (path, length)
        with restored(path):
            path.unlink()
            found = verify_study(study)
            if path in omissible:
                assert not found.faults
                assert [study.results / file for file in found.files("omitted")] == [path]
            else:
                assert ("missing", path) in [(fault.state, fault.path) for fault in found.faults]
        alike = [p for p in files if p.suffix == path.suffix and p.read_bytes() != data]
        other = chance.choice(alike or [p for p in files if p != path])
        with restored(path, other):
            overwrite(path, other.read_bytes())
            overwrite(other, data)
            assert names(study, path) or names(study, other), (path, other)


def test_the_command_tells_damaged_missing_and_omissible_apart(study):
    flip(damaged := artifact(study, "ledger"), 999)
    (omitted := artifact(study, "features")).unlink()
    (study.results / "numbers.tex").unlink()
    result = qreferee(study.project, "verify")
    assert result.returncode == 1
    assert result.stdout.splitlines() == [
        "tiny: NOT intact",
        f"  damaged: {damaged.relative_to(study.project)}",
        "  missing: results/tiny/numbers.tex",
        f"  left out, which is allowed: {omitted.relative_to(study.project)}",
    ]


def test_without_its_omissible_files_a_study_is_intact(study, capsys):
    omit(study)
    assert verify(study.project, None, None, recompute=False)
    required = sum(entry.required for entry in read_manifest(study).files.values())
    assert f"Checked {required} of {len(contents(study))} result files" in capsys.readouterr().out


@pytest.mark.parametrize("kept", ["report.html", "tables", "artifacts", "manifest.json"])
def test_what_remains_of_results_does_not_pass_for_a_study_not_yet_run(study, kept):
    for path in study.results.iterdir():
        if path.name != kept:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert {fault.state for fault in verify_study(study).faults} == {"missing"}


def test_a_freeze_alone_is_intact_but_does_not_pass_for_the_results(study):
    digest = read_manifest(study).digest
    shutil.rmtree(study.results)
    (study.results / "artifacts" / "seeds").mkdir(parents=True)
    assert not verify_study(study).faults
    assert verify_study(study, digest).faults


def test_a_run_rebuilds_every_result_at_once(finished, study):
    chance, results = (
        random.Random(0),
        [p for p in every_file(study) if p.is_relative_to(study.results)],
    )
    for path in results:
        if path != study.manifest:
            flip(path, chance.randrange(8 * path.stat().st_size))
    assert len(run_here(study)) == len(begin(study).plan.jobs)
    assert not verify_study(study, read_manifest(finished).digest).faults


@pytest.mark.long
def test_a_run_rebuilds_each_result_and_reruns_only_its_job(finished, study):
    chance = random.Random(1)
    damages = [
        lambda path: flip(path, chance.randrange(8 * path.stat().st_size)),
        lambda path: overwrite(path, path.read_bytes()[:-9]),
        lambda path: path.unlink(),
        lambda path: overwrite(path, (finished.results / "claims.parquet").read_bytes() + b" "),
    ]
    for number, path in enumerate(["manifest.json", *contents(study)]):
        damages[number % len(damages)](study.results / path)
        assert len(run_here(study)) == path.startswith("artifacts/"), path
        assert contents(study) == contents(finished)
        assert set(verify_study(study).states.values()) == {"intact"}


def test_without_a_manifest_an_artifact_must_vouch_for_itself(finished, study):
    features, seeds = artifact(study, "features"), artifact(study, "seeds")
    flip(features, 8000)
    overwrite(seeds, artifact(study, "ledger").read_bytes())
    study.manifest.unlink()
    assert run_here(study) == ["commit_seeds", "features"]
    assert contents(study) == contents(finished)


def test_a_damaged_freeze_is_refused_and_never_rebuilt(study):
    flip(study.frozen / "source.zip", 5000)
    with pytest.raises(FreezeError, match=r"damaged: .*source\.zip"):
        begin(study)


def set_aside(study):
    return {path.name: path.read_bytes() for path in study.scratch.glob("set-aside/**/*.tex")}


def test_a_renamed_table_is_named_and_its_copy_kept(finished, study):
    table, renamed = (study.results / "tables" / name for name in ("verdicts.tex", "table1.tex"))
    table.rename(renamed)
    faults = [(fault.state, fault.path) for fault in verify_study(study).faults]
    assert faults == [("missing", table), ("unlisted", renamed)]
    assert run_here(study) == []
    assert tree(study.results) == tree(finished.results)
    assert set_aside(study) == {"table1.tex": table.read_bytes()}


def test_a_damaged_manifest_hides_no_edited_table(finished, study):
    (study.results / "tables" / "verdicts.tex").write_bytes(b"edited")
    (study.results / "tables" / "extra.tex").write_bytes(b"added")
    flip(study.manifest, 900)
    assert names(study, study.manifest)
    run_here(study)
    assert tree(study.results) == tree(finished.results)
    assert set_aside(study) == {"verdicts.tex": b"edited", "extra.tex": b"added"}


@pytest.mark.parametrize("kind", ["study", "draft"])
def test_touching_files_and_losing_the_scratch_folder_reruns_nothing(kind, request):
    study = request.getfixturevalue(kind)
    shutil.rmtree(study.project / ".qreferee")
    for number, path in enumerate(study.project.rglob("*")):
        os.utime(path, (number, number))
    assert begin(study).receipt.exists()


def test_an_edit_to_the_unpacked_archive_is_undone(study):
    worker = begin(study).archived_source / "qreferee" / "worker.py"
    original = worker.read_bytes()
    worker.write_bytes(b"edited")
    begin(study)
    assert worker.read_bytes() == original


@pytest.mark.parametrize("archived", [False, True])
def test_tables_need_only_the_required_results_and_the_freeze(finished, study, archived):
    omit(study)
    for folder in (study.project / "config", study.project / ".qreferee", study.results / "tables"):
        shutil.rmtree(folder)
    (study.results / "numbers.tex").write_bytes(b"edited")
    assert regenerate_tables(study, archived) == (study.results, [])
    assert tree(study.results).items() <= tree(finished.results).items()
    assert not verify_study(study).faults
    assert set_aside(study) == {"numbers.tex": b"edited"}


def test_tables_that_come_out_differently_leave_the_published_ones(finished, study, monkeypatch):
    monkeypatch.setattr("qreferee.report.tables._VERDICTS_CAPTION", "Reworded.")
    folder, differing = regenerate_tables(study, archived=False)
    assert differing == ["tables/verdicts.tex"]
    assert b"Reworded." in (folder / "tables" / "verdicts.tex").read_bytes()
    assert tree(study.results).items() >= tree(finished.results).items()
