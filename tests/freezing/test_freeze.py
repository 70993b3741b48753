"""Freezing and amending: what is pinned, what is refused, and what stays on the record."""

import shutil

import numpy as np
import psutil
import pytest
from support.freezing import artifact, flip, omit, own_study, tree
from support.projects import TINY, analysis_of, published, run_here, write_study

from qreferee.datasets.seal.records import read_records
from qreferee.errors import FreezeError
from qreferee.protocol import freeze as freezing
from qreferee.protocol.freeze import amend_study, freeze_study
from qreferee.running.repair import begin
from qreferee.running.verify import verify_study
from qreferee.store.artifacts import read_artifact
from qreferee.store.frozen import Freeze, open_freeze, replaced_folder

ADVANTAGE = TINY["claims"]["advantage"]
STRICTER = {"advantage": ADVANTAGE | {"min_effect": 0.5}}


def test_only_a_frozen_study_is_scored_on_the_held_back_rows(finished, finished_draft):
    data = read_artifact(artifact(finished, "dataset")).to_pandas()
    held_back = set(data["row_id"][data["held_back"]])
    assert set(read_artifact(artifact(finished, "scored"))["row_id"].to_pylist()) <= held_back
    for name in ("dataset", "development", "scored"):
        assert held_back.isdisjoint(
            read_artifact(artifact(finished_draft, name))["row_id"].to_pylist()
        )
    assert published(finished_draft, "claims")["exploratory"].all()
    assert not published(finished, "claims")["exploratory"].any()


def test_the_digest_depends_on_neither_place_nor_earlier_drafts(finished, draft):
    assert freeze_study(draft).digest == Freeze(finished.frozen).digest
    with pytest.raises(FreezeError, match="already frozen"):
        freeze_study(draft)


def test_source_that_changes_during_a_freeze_leaves_no_freeze(draft, monkeypatch):
    members = freezing.source_members(draft.project, []) | {"qreferee/worker.py": b"edited"}
    monkeypatch.setattr(freezing, "source_members", lambda *_: members)
    with pytest.raises(FreezeError, match="changed while"):
        freeze_study(draft)
    assert list(tree(draft.frozen.parent)) == [".gitattributes"]


def test_an_edited_protocol_is_refused_but_a_comment_is_not(study):
    study.protocol.write_text(study.protocol.read_text() + "# a remark\n")
    assert begin(study).receipt.exists()
    write_study(study.project, claims=STRICTER)
    with pytest.raises(FreezeError, match=r"claims\.advantage\.min_effect: added as 0\.5"):
        begin(study)
    assert [fault.path for fault in verify_study(study).faults] == [study.protocol]


def test_changed_data_is_refused_but_the_same_rows_saved_anew_are_not(tmp_path):
    freeze_study(own_study(tmp_path))
    study = own_study(tmp_path, line_end="\r\n")
    assert begin(study).freeze
    own_study(tmp_path, rows=301)
    with pytest.raises(FreezeError, match=r"own\.csv \(the data set own has 301 rows, and had 300"):
        begin(study)
    assert [fault.path for fault in verify_study(study).faults] == [tmp_path / "own.csv"]


def test_a_drafts_record_of_rows_is_omissible_and_its_loss_is_reported(draft):
    record = artifact(draft, "used_rows")
    flip(record, 8000)
    (from_the_data_set,) = read_records(draft.project, of_files=False)
    assert len(from_the_data_set.rows) == 1339
    omit(draft)
    assert not record.exists() and not verify_study(draft).faults
    assert freeze_study(draft).record["lost_draft_records"] == 1
    run_here(draft)
    assert any("Drafts may have used" in caveat for caveat in analysis_of(draft).caveats)


@pytest.mark.parametrize(
    "remaining", ["manifest.json", "artifacts/cell_scores", "artifacts/predictions"]
)
def test_deleting_a_freeze_gives_no_fresh_start(finished, study, remaining):
    shutil.rmtree(study.frozen)
    assert study.frozen in [fault.path for fault in verify_study(study).faults]
    shutil.rmtree(study.results)
    study.results.mkdir()
    copy = shutil.copy if remaining == "manifest.json" else shutil.copytree
    copy(finished.results / remaining, study.results / remaining)
    for start_afresh in (begin, freeze_study):
        with pytest.raises(FreezeError, match="holds the results of a frozen study"):
            start_afresh(study)


def test_other_library_versions_reach_the_report(finished, draft, monkeypatch):
    versions = freezing.library_versions() | {"numpy": "1.0.0"}
    monkeypatch.setattr(freezing, "library_versions", lambda: versions)
    freeze_study(draft)
    run_here(draft)
    assert (
        f"numpy {np.__version__} (frozen with 1.0.0)" in (draft.results / "report.html").read_text()
    )
    assert "frozen with" not in (finished.results / "report.html").read_text()


def test_a_model_that_does_not_repeat_itself_is_not_frozen_and_its_libraries_are_named(tmp_path):
    code = """import os, psutil
from sklearn.kernel_approximation import RBFSampler
def build(width): return RBFSampler(n_components=width, random_state={})
"""
    own = {"role": "classical", "model": "transformer", "code": "mine.py:build"}
    study = write_study(tmp_path, arms=TINY["arms"] | {"own": own})
    (tmp_path / "mine.py").write_text(code.format("int.from_bytes(os.urandom(3))"))
    with pytest.raises(FreezeError, match="does not repeat itself"):
        freeze_study(study)
    (tmp_path / "mine.py").write_text(code.format(0))
    assert freeze_study(study).record["libraries"]["psutil"] == psutil.__version__


def test_an_amendment_after_results_marks_only_the_claims_it_touches(tmp_path):
    # The verdict is to change, and a shorter search would decide nothing.
    base = TINY | {"parity": TINY["parity"] | {"trials": 12}}
    first = freeze_study(study := write_study(tmp_path, base=base)).digest
    run_here(study)
    (original,) = analysis_of(study).findings
    write_study(study.project, base=base, claims={"advantage": ADVANTAGE, "added": ADVANTAGE})
    assert amend_study(study, "a second claim").record["exploratory"] == ["added"]
    write_study(study.project, base=base, claims=STRICTER)
    amend_study(study, "a stricter threshold")
    assert run_here(study) == ["analyse", "format_tables", "figures", "report"]
    analysis = analysis_of(study)
    (finding,) = analysis.findings
    assert finding.exploratory and finding.verdict != original.verdict
    assert f"Its original verdict was: {original.verdict}." in finding.remarks
    assert [a.results_existed for a in analysis.amendments] == [True, True]
    assert finding.original_verdict == original.verdict
    assert "amended after its test rows had been scored" in analysis.methods
    page = (study.results / "report.html").read_text()
    assert "a second claim" in page and "amended</a> after its results existed" in page
    assert not verify_study(study).faults
    assert "since amended: a second claim" in str(*verify_study(study, first).faults)


def test_an_amendment_needs_a_change_and_a_reason(study):
    with pytest.raises(FreezeError, match="Nothing differs"):
        amend_study(study, "no change")
    write_study(study.project, claims=STRICTER)
    with pytest.raises(FreezeError, match="needs a reason"):
        amend_study(study, " ")


def test_an_amendment_before_any_score_marks_nothing(study):
    for name in (
        "cell_scores",
        "predictions",
        "row_predictions",
        "analysis",
        "claims",
        "scores",
        "timings_readout",
        "timings_analyse",
    ):
        shutil.rmtree(study.results / "artifacts" / name)
    study.manifest.unlink()
    write_study(study.project, claims=STRICTER)
    record = amend_study(study, "before scoring").record
    assert not record["amendments"][0]["results_existed"] and not record["exploratory"]


def test_one_damaged_score_counts_as_results(study):
    scores = artifact(study, "cell_scores")
    shutil.rmtree(study.results)
    scores.parent.mkdir(parents=True)
    scores.write_bytes(b"damaged")
    write_study(study.project, claims=STRICTER)
    record = amend_study(study, "midway").record
    assert record["exploratory"] == ["advantage"] and record["original_verdicts"] == {}


def test_an_amendment_never_drops_a_verdict_that_was_reached(study):
    write_study(study.project, claims=STRICTER)
    artifact(study, "claims").unlink()
    copy = (study.results / "claims.parquet").rename(study.project / "moved")
    with pytest.raises(FreezeError, match="records the earlier verdicts"):
        amend_study(study, "stricter")
    copy.rename(study.results / "claims.parquet")
    assert list(amend_study(study, "stricter").record["original_verdicts"]) == ["advantage"]


def test_an_amendment_killed_between_its_renames_leaves_the_earlier_freeze(finished, study):
    study.frozen.rename(replaced_folder(study))
    assert open_freeze(study).digest == Freeze(finished.frozen).digest
