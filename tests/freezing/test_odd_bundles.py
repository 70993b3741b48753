"""A stranger's study: checksums that were made to fit, links, pipes and files of other shapes."""

import io
import json
import os
import shutil
import stat
import zipfile
from contextlib import suppress

import pyarrow as pa
import pytest
from support.freezing import artifact, forge, relist, restored, resum, tree
from support.projects import run_here

from qreferee.commands.export import export
from qreferee.commands.gc import gc
from qreferee.errors import ArtifactError, FormatError, FreezeError, QrefereeError
from qreferee.running.tables import regenerate_tables
from qreferee.running.verify import verify_study
from qreferee.store.archive import archive_members, make_archive, member
from qreferee.store.digests import digest_bytes, digest_file, readable_json, sealed
from qreferee.store.frozen import Freeze
from qreferee.store.jobs import Plan
from qreferee.store.manifest import Entry, read_manifest


def said(study):
    return "\n".join(map(str, verify_study(study).faults))


def list_as_is(study, path):
    digest = digest_file(study.results / path)
    relist(study, {path: Entry(digest, digest, True)})


def test_an_edited_table_fails_though_the_manifest_was_made_to_fit(study):
    (study.results / "tables/verdicts.tex").write_text("supported")
    list_as_is(study, "tables/verdicts.tex")
    assert "verdicts.tex (it is not what the stored artifacts hold)" in said(study)


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("cell_scores", "made from other inputs"),
        ("dataset", "not the frozen data"),
        ("seeds", "does not hold the committed seeds"),
    ],
)
def test_a_sound_artifact_with_other_values_breaks_the_chain(study, name, complaint):
    forge(study, name, lambda table: table.slice(1))
    assert complaint in said(study)


def test_an_artifact_of_another_recipe_is_noticed(study):
    forge(study, "ledger", recipe={"inputs": []})
    assert "its recipe does not give its key" in said(study)


def test_a_required_file_cannot_be_declared_omissible(study):
    path = artifact(study, "ledger").relative_to(study.results).as_posix()
    entry = read_manifest(study).files[path]
    relist(study, {path: Entry(entry.sha256, entry.content, required=False)})
    (study.results / path).unlink()
    assert "does not list the planned artifacts" in said(study)


def test_a_drafts_results_do_not_pass_for_frozen_ones(study, draft):
    shutil.rmtree(study.results)
    shutil.copytree(draft.results, study.results)
    assert "the results of a draft" in said(study)


def test_other_source_fails_though_the_whole_freeze_was_made_to_fit(study):
    shutil.rmtree(study.results)
    freeze = Freeze(study.frozen)
    archive = make_archive(freeze.source | {"qreferee/simulators/ising/gates.py": b"other"})
    (study.frozen / "source.zip").write_bytes(archive)
    for name in ("freeze.json", "plan.json"):
        text = freeze.read(name).decode().replace(freeze.archive_digest, digest_bytes(archive))
        (study.frozen / name).write_text(text)
    resum(study.frozen)
    assert [fault.path.name for fault in verify_study(study).faults] == ["source.zip"]


@pytest.mark.parametrize("name", ["protocol.yaml", "protocol.json", "seed_commitment.json"])
def test_a_frozen_file_must_agree_with_the_plan(study, name):
    shutil.rmtree(study.results)
    path = study.frozen / name
    path.write_text(path.read_text().replace("digits", "others"))
    resum(study.frozen)
    assert f"{path} (it is not what plan.json was made from)" in said(study)


def test_verification_runs_nothing_from_the_study(study):
    trap = f"open({str(study.project / 'ran')!r}, 'w')"
    for path in study.scratch.rglob("*.py"):
        path.write_text(trap)
    (study.project / "Snakefile").write_text(trap)
    assert not verify_study(study).faults
    regenerate_tables(study, archived=False)
    assert not (study.project / "ran").exists()


def use_safely(study):
    """Every command that may meet a stranger's study works, or refuses in words."""
    for use in (
        lambda: regenerate_tables(study, archived=False),
        lambda: export(study, None, with_data=True),
        lambda: gc(study.project, dry_run=False, features=True),
    ):
        with suppress(QrefereeError):
            use()


ODD_JSON = [b"[]", b"null", b"\xff", b"[" * 100_000, b'{"format": 1, "jobs": [7], "files": 3}']


@pytest.mark.parametrize("name", ["freeze.json", "plan.json", "source.zip", "stage_source.json"])
def test_a_freeze_of_another_shape_is_a_fault(study, name):
    for data in ODD_JSON:
        (study.frozen / name).write_bytes(data)
        resum(study.frozen)
        assert "damaged" in said(study)
    use_safely(study)


def test_a_manifest_of_another_shape_is_a_fault(study):
    record = json.loads(study.manifest.read_bytes())
    entry = record["files"]["report.html"]
    paths = ["../../x.tex", "/x", "a\\b", "\x1b[2J", "\ud800", "x" * 5000, "tables", "artifacts/x"]
    changes = [{"files": record["files"] | {path: entry}} for path in paths]
    changes += [{key: odd} for key in ("study", "freeze", "plan", "files") for odd in ([1], {})]
    changes += [{"study": "\x1b[2J"}, {"files": {"report.html": dict.fromkeys(entry, ())}}]
    for data in [*ODD_JSON, *(readable_json(sealed(record | change)) for change in changes)]:
        with restored(study.manifest):
            study.manifest.write_bytes(data)
            assert said(study) and "\x1b" not in said(study)
            with suppress(QrefereeError):
                regenerate_tables(study, archived=False)


def test_a_later_format_asks_for_an_upgrade(study):
    record = json.loads(study.manifest.read_bytes())
    study.manifest.write_bytes(readable_json(sealed(record | {"format": 2})))
    with pytest.raises(FormatError, match="later qreferee"):
        verify_study(study)
    with pytest.raises(FormatError):
        Plan.from_bytes(b'{"format": 2}')


@pytest.mark.parametrize("text", ["[]", "{", '{"study": 1}'])
def test_an_analysis_of_another_shape_gives_no_tables(study, text):
    forge(study, "analysis", lambda _: pa.table({"json": [text]}))
    with pytest.raises(ArtifactError, match="cannot read the analysis"):
        regenerate_tables(study, archived=False)


@pytest.mark.parametrize(
    "path",
    ["results/tiny/manifest.json", "results/tiny/numbers.tex", "frozen_source/tiny/plan.json"],
)
@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to(path)])
def test_what_is_not_a_file_is_never_opened(study, path, make):
    (study.project / path).unlink()
    make(study.project / path)
    assert path in said(study)
    use_safely(study)


def test_a_pipe_for_a_protocol_is_never_opened(study):
    study.protocol.unlink()
    os.mkfifo(study.protocol)
    assert not said(study)


@pytest.mark.parametrize(
    "path",
    [
        "results/tiny/tables",
        "results/tiny/numbers.tex",
        "results/tiny/artifacts/features",
        ".qreferee",
        ".qreferee/tiny/jobs",
    ],
)
def test_no_link_leads_a_write_outside(study, tmp_path, path):
    outside = tmp_path / "outside"
    outside.mkdir()
    moved = shutil.move(study.project / path, outside / "moved")
    (study.project / path).symlink_to(moved)
    for file in outside.rglob("*"):
        if file.is_file() and file.suffix != ".parquet":
            file.write_text("someone else's")
    if moved.is_dir():
        (moved / f"{'a' * 64}.json").write_text("someone else's")
    before = tree(outside)
    use_safely(study)
    assert tree(outside) == before


def test_a_manifest_cannot_have_a_run_delete_through_a_link(draft, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    (draft.results / "link").symlink_to(tmp_path)
    list_as_is(draft, "link/thesis.tex")
    relist(draft, plan="an earlier plan")
    with pytest.raises(ArtifactError, match="leads out of"):
        run_here(draft)
    assert (tmp_path / "thesis.tex").read_text() == "mine"


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("name", ["../up.py", "/root.py", "a/./b.py", "first.py", "link.py"])
def test_an_unsafe_member_of_an_archive_is_refused(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(member("first.py"), b"")
        info = member(name)
        if name == "link.py":
            info.external_attr = (stat.S_IFLNK | 0o777) << 16
        archive.writestr(info, b"")
    with pytest.raises(FreezeError, match="unsafe or repeated"):
        archive_members(buffer.getvalue(), "source.zip")


def test_an_archive_may_shrink_the_package_but_not_swell_without_bound():
    members = {"qreferee/a.py": b"pass\n" * 10_000, "user/weights.npy": bytes(33_000_000)}
    archive = make_archive(members)
    assert len(archive) < 33_001_000 and archive_members(archive, "source.zip") == members
    with pytest.raises(FreezeError, match="far more than its own size"):
        archive_members(make_archive({"qreferee/a.py": bytes(33_000_000)}), "source.zip")
