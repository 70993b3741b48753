"""`qreferee export` and `qreferee gc`."""

import os
import shutil
import zipfile

import pytest
from support.freezing import artifact, flip, tree
from support.projects import TINY, qreferee, run_here, write_study

from qreferee.commands.export import export
from qreferee.commands.gc import gc
from qreferee.errors import ArtifactError
from qreferee.protocol.freeze import amend_study, freeze_study
from qreferee.running.lock import locked
from qreferee.running.tables import regenerate_tables
from qreferee.running.verify import verify_study
from qreferee.store.layout import Study
from qreferee.store.manifest import read_manifest

STRICTER = {"advantage": TINY["claims"]["advantage"] | {"min_effect": 0.3}}


def unzipped(bundle, folder):
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(folder)
    return Study(folder, "tiny")


@pytest.mark.parametrize("with_data", [False, True])
@pytest.mark.parametrize("kind", ["study", "draft"])
def test_a_bundle_verifies_and_regenerates_elsewhere(kind, with_data, request, tmp_path, capsys):
    study = request.getfixturevalue(kind)
    export(study, tmp_path / "bundle.zip", with_data=with_data)
    copy, digest = (
        unzipped(tmp_path / "bundle.zip", tmp_path / "elsewhere"),
        read_manifest(study).digest,
    )
    shutil.rmtree(copy.results / "tables")
    assert regenerate_tables(copy, archived=False) == (copy.results, [])
    assert not verify_study(copy, digest).faults
    readme = (copy.project / "README.txt").read_text()
    assert digest in readme and copy.protocol.read_bytes() == study.protocol.read_bytes()
    for told in (readme, capsys.readouterr().out):
        assert ("holds rows of data" in told) == artifact(copy, "dataset").exists()
    assert artifact(copy, "dataset").exists() == with_data


def test_a_bundle_has_the_same_bytes_whatever_the_times_modes_and_strays(study, tmp_path):
    export(study, tmp_path / "first.zip", with_data=True)
    (study.results / "notes.txt").write_text("private")
    for path in study.results.rglob("*.parquet"):
        os.utime(path, (1e9, 1e9))
        path.chmod(0o600)
    assert qreferee(study.project, "export", "tiny", "--with-data").returncode == 0
    assert (study.project / "exports/tiny.zip").read_bytes() == (
        tmp_path / "first.zip"
    ).read_bytes()


def test_a_bundle_takes_device_counts_but_follows_no_link(study, tmp_path):
    study.counts.mkdir()
    (study.counts / "job.json").write_text("{}")
    (study.counts / "link.json").symlink_to(study.protocol)
    export(study, tmp_path / "bundle.zip", with_data=False)
    assert list(tree(unzipped(tmp_path / "bundle.zip", tmp_path / "copy").counts)) == ["job.json"]


def test_a_damaged_or_outdated_study_is_not_exported(study, draft):
    flip(artifact(study, "features"), 777)
    write_study(draft.project, claims=STRICTER)
    for refused, reason in ((study, "damaged: .*features"), (draft, "no results for its protocol")):
        with pytest.raises(ArtifactError, match=reason):
            export(refused, None, with_data=False)
        assert not (refused.project / "exports").exists()


def plant(study, path):
    (file := study.project / path).parent.mkdir(parents=True, exist_ok=True)
    file.write_text("x" * 1000)
    return file


def test_gc_removes_only_what_is_stale_and_known(study, capsys):
    key, results = "a" * 64, "results/tiny"
    stale = [
        f"{results}/artifacts/ledger/{key}.parquet",
        f"{results}/artifacts/features/.{'b' * 32}.partial",
        f".qreferee/tiny/jobs/{key}.json",
        f".qreferee/tiny/source-{'c' * 16}/worker.py",
    ]
    kept = [
        f"{results}/artifacts/used_rows/{key}.parquet",
        f"{results}/artifacts/of_a_later_release/{key}.parquet",
        f"{results}/artifacts/ledger/mine.parquet",
        f"{results}/counts/{key}.parquet",
        f"{results}/notes.txt",
        ".qreferee/tiny/set-aside/1/tables/verdicts.tex",
    ]
    for path in [*stale, *kept]:
        plant(study, path)
    gc(study.project, dry_run=True, features=False)
    assert "Would free 4.0 kB" in capsys.readouterr().out
    before = tree(study.project)
    assert before.keys() >= set(stale)
    gc(study.project, dry_run=False, features=False)
    assert "Freed 4.0 kB" in capsys.readouterr().out
    assert before.keys() - tree(study.project).keys() == set(stale)


def test_gc_keeps_a_drafts_results_until_others_replace_them(draft):
    old = artifact(draft, "analysis")
    freeze_study(draft)
    gc(draft.project, dry_run=False, features=False)
    assert old.exists()
    record = artifact(draft, "used_rows")
    run_here(draft)
    gc(draft.project, dry_run=False, features=False)
    assert record.exists() and not old.exists()
    assert set(verify_study(draft).states.values()) == {"intact"}


def test_gc_keeps_what_an_earlier_freeze_made(study):
    earlier = artifact(study, "analysis")
    write_study(study.project, claims=STRICTER)
    amend_study(study, "a stricter threshold")
    run_here(study)
    gc(study.project, dry_run=False, features=False)
    assert earlier.exists() and earlier != artifact(study, "analysis")


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("draft", lambda study: study.protocol.write_text("format: [")),
        ("draft", lambda study: study.protocol.unlink()),
        ("study", lambda study: shutil.rmtree(study.frozen)),
        ("study", lambda study: flip(study.frozen / "plan.json", 500)),
        ("study", lambda study: flip(study.manifest, 500)),
    ],
)
def test_gc_leaves_alone_a_study_that_it_cannot_plan(kind, spoil, request, capsys):
    study = request.getfixturevalue(kind)
    stale = plant(study, f"results/tiny/artifacts/ledger/{'a' * 64}.parquet")
    spoil(study)
    gc(study.project, dry_run=False, features=True)
    assert stale.exists() and "tiny: left alone" in capsys.readouterr().out


def test_gc_leaves_alone_a_running_study(study):
    with locked(study):
        result = qreferee(study.project, "gc", "--features")
    assert "already running" in result.stdout and artifact(study, "features").exists()
