"""What earlier releases stored still opens, whole.

The first release wrote `published.zip`, its export of a frozen study, and `drafted.zip`, with the
table of random numbers behind it and what a draft recorded of its rows. The release 76b4082 wrote
`circuits.zip` and `circuits_drafted.zip` likewise. That study has a user's circuit, and an arm of
the model `pennylane`, which only its archive knows.
"""

import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from support.freezing import artifact, omit
from support.projects import analysis_of, published, qreferee, run_here

from qreferee.commands.export import export
from qreferee.commands.gc import gc
from qreferee.commands.plan import show_plan
from qreferee.datasets.registry import parse_source
from qreferee.datasets.seal.sides import sides, trace_rows
from qreferee.protocol.freeze import amend_study, freeze_study
from qreferee.protocol.history import overlap_caveats
from qreferee.running.run import plan_run
from qreferee.running.tables import regenerate_tables
from qreferee.running.verify import verify_study
from qreferee.store.artifacts import read_artifact
from qreferee.store.dropping import is_dropped
from qreferee.store.frozen import open_freeze
from qreferee.store.layout import Study
from qreferee.worker import execute

STORED = Path(__file__).with_name("format_1")
RESULTS_DIGESTS = {
    "published": "3fd4d3980c8fb4daf9bcb917f5bc6d738a5198acf38de0ce34dd2861d4f13616",
    "circuits": "ec46fafc8450b40ec9cbb770e885c217436538b8c6efe693a74f19b940ea5962",
}
DRAFTS = {"published": "drafted", "circuits": "circuits_drafted"}


def unpacked(name, project):
    with zipfile.ZipFile(STORED / f"{name}.zip") as archive:
        archive.extractall(project)
    return Study(project, name)


@pytest.fixture(params=RESULTS_DIGESTS)
def old(request, tmp_path):
    with zipfile.ZipFile(STORED / f"{DRAFTS[request.param]}.zip") as archive:
        archive.extract("rows.csv", tmp_path)
    return unpacked(request.param, tmp_path)


def test_it_verifies_regenerates_its_tables_and_exports_again(old):
    (old.project / "rows.csv").write_text((old.project / "rows.csv").read_text(), newline="\r\n")
    shutil.rmtree(old.results / "tables")
    assert regenerate_tables(old, archived=True) == (old.results, [])
    found = verify_study(old, RESULTS_DIGESTS[old.name])
    assert not found.faults and set(found.states.values()) - {"omitted"} == {"intact"}
    assert regenerate_tables(old, archived=False)[0].exists()
    export(old, shutil.copy(STORED / f"{old.name}.zip", old.project / "again.zip"), with_data=False)
    show_plan(old)


def scores_and_settings(study):
    """Settings as numbers, since their text shows a last bit that varies with the processor."""
    scores = published(study, "scores")
    return scores.join(pd.json_normalize(scores.pop("setting").map(json.loads)))


def test_it_runs_from_its_archive_to_the_same_scores(old):
    scores = scores_and_settings(old)
    shutil.rmtree(old.results)
    done = qreferee(old.project, "run", old.name, "--cores", "1")
    assert done.returncode == 0, done.stdout
    pd.testing.assert_frame_equal(scores_and_settings(old), scores)
    assert is_dropped(artifact(old, "features")) and not verify_study(old).faults
    assert not plan_run(old).pending()
    assert (old.results / "predictions.parquet").exists() == (old.name != "published")


@pytest.mark.parametrize("old", ["published"], indirect=True)
def test_it_is_amended_on_the_same_held_back_rows(old):
    def held_back():
        return set(read_artifact(artifact(old, "dataset")).to_pandas().query("held_back")["row_id"])

    before, verdict = held_back(), analysis_of(old).findings[0].verdict
    omit(old)
    old.protocol.write_text(old.protocol.read_text().replace("[rff]}", "[rff], min_effect: 0.4}"))
    record = amend_study(old, "a stricter threshold").record
    assert record["original_verdicts"] == {"advantage": verdict}
    assert "the rows of rows changed" not in record["amendments"][0]["changes"]
    run_here(old)
    assert held_back() == before == set(published(old, "predictions")["row_id"])
    assert analysis_of(old).findings[0].exploratory and not verify_study(old).faults


@pytest.mark.parametrize("old", ["circuits"], indirect=True)
def test_a_later_drafts_record_keeps_the_held_back_rows_of_an_edited_table(old):
    unpacked("circuits_drafted", old.project)
    shutil.rmtree(old.results)
    (record,) = old.project.glob("drafted_rows/*.parquet")
    sealed = set(read_artifact(record).to_pandas().query("held_back")["row_id"])
    pd.read_csv(old.project / "rows.csv").round(1).to_csv(old.project / "rows.csv", index=False)
    source = parse_source(open_freeze(old).json("protocol.json")["datasets"]["rows"])
    frame = source.load(old.project, [])
    past = trace_rows(old, source, frame)
    held_back, _ = sides(frame, source, past, draft=False)
    assert len(frame.filter(like="x:").columns) == 3 and not past.unmatched
    assert 0.95 * len(sealed) < held_back.sum() and set(frame["row_id"][held_back]) <= sealed


def edited_draft(project):
    """The draft, with its table rounded and widened, and the numbers of the rows that it used."""
    study = unpacked("drafted", project)
    used = set(read_artifact(artifact(study, "dataset"))["row_id"].to_pylist())
    table = pd.read_csv(project / "rows.csv")
    table.assign(e=table["a"] * table["b"]).round(2).to_csv(project / "rows.csv", index=False)
    return study, used


def test_its_drafts_rows_stay_open_after_an_edit_and_gc(tmp_path):
    study, used = edited_draft(tmp_path)
    (load,) = plan_run(study).plan.of_stage("materialize")
    execute(study, load, tmp_path)
    study.manifest.unlink()
    gc(tmp_path, dry_run=False, features=False)
    assert not overlap_caveats(freeze_study(study).record)
    (load,) = plan_run(study).plan.of_stage("materialize")
    execute(study, load, tmp_path)
    rows = read_artifact(study.artifact(load.output("dataset"))).to_pandas()
    assert set(rows.query("not held_back")["row_id"]) == used


def test_its_bare_hashes_cannot_follow_an_edit_and_that_is_said(tmp_path):
    study, _ = edited_draft(tmp_path)
    artifact(study, "dataset").unlink()
    assert "Overlap unknown" in overlap_caveats(freeze_study(study).record)[0]
