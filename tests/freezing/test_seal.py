"""A row that a draft has used is never held back, whatever is edited afterwards."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support.projects import TINY, write_study

from qreferee.commands.freeze import freeze
from qreferee.commands.gc import gc
from qreferee.errors import FreezeError
from qreferee.protocol.freeze import amend_study, freeze_study
from qreferee.protocol.history import overlap_caveats
from qreferee.running.run import plan_run
from qreferee.store.artifacts import read_artifact
from qreferee.store.frozen import open_freeze
from qreferee.store.layout import DRAFTED_ROWS
from qreferee.worker import execute

INPUTS = list("abcde")
ROWS = 400


def table(rows=ROWS, first=0):
    """The target is the row's true number. No record holds targets, so it cannot aid a match."""
    rng = np.random.default_rng(first)
    normal = rng.normal(size=(rows, 5))
    skewed = np.exp(normal * [0.01, 0.25, 0.5, 0.8, 1.2]) * [100, 4, 2, 1, 1]
    numbers = first + rng.permutation(rows)
    return pd.DataFrame(skewed.round(5), columns=INPUTS).assign(y=numbers + 0.5)


def study_of(project, frame, name="s", file="t.csv", **entry):
    frame.to_csv(project / file, index=False)
    source = {"source": "file", "path": file, "target": "y", "held_back_share": 0.5} | entry
    source = {key: value for key, value in source.items() if value is not None}
    return write_study(project, name, datasets={"d": source}, sweep=None, metric="rmse")


def stored(study):
    (job,) = plan_run(study).plan.of_stage("materialize")
    execute(study, job, study.project)
    return read_artifact(study.artifact(job.output("dataset"))).to_pandas()


def drafted(study):
    return set(stored(study)["target"])


def held_back(study):
    freeze_study(study)
    rows = stored(study)
    return set(rows["target"][rows["held_back"]])


def caveats(study):
    return " ".join(overlap_caveats(open_freeze(study).record))


def renamed(frame):
    return frame.rename(columns=dict(zip(INPUTS, "vutsr", strict=True)))


def rescaled(frame):
    return frame.assign(**{name: frame[name] * 2.54 - 7 for name in INPUTS})


def rounded(frame):
    return frame.round(1)


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


def appended(frame):
    return pd.concat([frame, table(40, first=1000)])


def thinned(frame):
    return frame[frame["y"] % 10 != 0.5]


def widened(frame):
    return frame.assign(ratio=frame["a"] / frame["b"])


def narrowed(frame):
    return frame.drop(columns=["b", "d"])


def logged(frame):
    return frame.assign(**{name: np.log(frame[name]) for name in INPUTS})


def corrected(frame):
    return frame.assign(c=frame["c"].mask(frame["y"] % 25 == 0.5, 1.234))


EDITS = [
    [widened],
    [rounded, narrowed, shuffled, thinned],
    [logged, renamed],
    [corrected, shuffled],
    [thinned, appended, rescaled, shuffled],
]


@pytest.mark.parametrize("edits", EDITS, ids=lambda edits: "-".join(e.__name__ for e in edits))
def test_the_held_back_rows_stay_put(tmp_path, edits):
    frame = table()
    used = drafted(study_of(tmp_path, frame))
    sealed = set(frame["y"]) - used
    for edit in edits:
        frame = edit(frame)
    study = study_of(tmp_path, frame)
    held = held_back(study)
    assert not held & used and not caveats(study)
    assert len(held & sealed) >= 0.94 * len(sealed & set(frame["y"]))


def test_ids_carry_the_seal_when_no_value_does_and_the_doubt_is_told(tmp_path):
    frame = table().assign(id=lambda rows: "r" + rows["y"].astype(str))
    used = drafted(study_of(tmp_path, frame, id="id"))
    study = study_of(tmp_path, shuffled(frame.assign(**table(first=5)[INPUTS])), id="id")
    assert not held_back(study) & used and "Overlap unknown" in caveats(study)


def test_renumbered_ids_mislead_nothing(tmp_path):
    used = drafted(study_of(tmp_path, table().assign(id=range(ROWS)), id="id"))
    study = study_of(tmp_path, shuffled(rounded(table())).assign(id=range(ROWS)), id="id")
    assert held_back(study) == set(table()["y"]) - used


def test_categories_alone_are_matched(tmp_path):
    cells = np.random.default_rng(0).choice(["low", "mid", "top"], (ROWS, 9))
    frame = pd.DataFrame(cells).add_prefix("c").assign(y=table()["y"])
    used = drafted(study_of(tmp_path, frame))
    held = held_back(study_of(tmp_path, shuffled(frame.drop(columns="c4"))))
    assert not held & used and len(held) > 0.4 * ROWS


def test_drafts_and_edits_in_turn_spend_no_further_row_and_each_plan_is_stable(tmp_path):
    frame, seen = table(), []
    for edit in (lambda same: same, widened, rescaled, shuffled, rounded):
        study = study_of(tmp_path, frame := edit(frame))
        planned = plan_run(study).plan.digest
        seen.append(drafted(study))
        assert plan_run(study).plan.digest == planned
    assert all(used == seen[0] for used in seen)


def test_new_names_gc_and_deleted_results_hide_nothing(tmp_path):
    used = drafted(study_of(tmp_path, table()))
    gc(tmp_path, dry_run=False, features=True)
    for folder in ("results", ".qreferee", "config"):
        shutil.rmtree(tmp_path / folder)
    study = study_of(tmp_path, renamed(shuffled(table())), "other", "copy.csv")
    assert held_back(study) == set(table()["y"]) - used


def test_a_larger_share_takes_no_used_row_and_a_smaller_one_frees_rows(tmp_path):
    used = drafted(study_of(tmp_path, table(), held_back_share=0.3))
    assert held_back(study_of(tmp_path, table(), "more")) == set(table()["y"]) - used
    assert drafted(study_of(tmp_path, table(), "fewer", held_back_share=0.1)) > used


def test_a_group_with_a_used_row_is_used_but_a_draft_does_not_spend_it(tmp_path):
    frame = table().assign(pair=lambda rows: "p" + (rows["y"] // 2).astype(str))
    used = drafted(study_of(tmp_path, frame, ignore=["pair"]))
    study = study_of(tmp_path, frame, group="pair")
    assert drafted(study) == used
    clean = frame[~frame["pair"].isin(frame["pair"][frame["y"].isin(used)])]
    assert held_back(study) == set(clean["y"])


def test_a_freeze_with_nothing_left_to_hold_back_is_refused(tmp_path):
    frame = table().assign(site=lambda rows: "s" + (rows["y"] // 16).astype(str))
    drafted(study_of(tmp_path, frame, ignore=["site"]))
    study = study_of(tmp_path, frame, group="site")
    assert "few rows left to hold back" in [alarm["name"] for alarm in plan_run(study).plan.alarms]
    with pytest.raises(FreezeError, match="could hold back only 0 rows"):
        freeze_study(study)
    assert not study.frozen.exists()


def test_rows_that_cannot_be_matched_are_never_said_to_be_unused(tmp_path, capsys):
    drafted(study_of(tmp_path, table()))
    mixed = table()[INPUTS].to_numpy() @ np.random.default_rng(1).normal(size=(5, 5))
    freeze(
        study_of(tmp_path, shuffled(pd.DataFrame(mixed).add_prefix("pc").assign(y=table()["y"])))
    )
    said = capsys.readouterr().out
    assert "Overlap unknown" in said and "No draft" not in said


def test_a_derived_table_in_another_file_keeps_its_seal_by_its_ids(tmp_path):
    frame = table().assign(id=lambda rows: "r" + rows["y"].astype(str))
    used = drafted(study_of(tmp_path, frame, id="id"))
    study = study_of(tmp_path, renamed(shuffled(logged(frame))), "other", "logs.csv", id="id")
    assert held_back(study) == set(frame["y"]) - used and not caveats(study)


def test_another_table_in_the_project_moves_no_row_and_is_named(tmp_path):
    drafted(study_of(tmp_path, renamed(table(300, first=7)), "other", "other.csv"))
    study = study_of(tmp_path, table())
    assert freeze_study(study).record["data"]["d"]["seal"] is None
    assert "Overlap unknown" in caveats(study) and "other.csv" in caveats(study)


def test_a_second_frozen_study_reports_the_rows_that_the_first_scored(tmp_path):
    first = held_back(study_of(tmp_path, table()))
    second = study_of(tmp_path, widened(table()), "second", "wide.csv")
    assert held_back(second) == first
    assert f"already used {len(first)} of the {len(first)}" in caveats(second)


def test_a_freeze_needs_only_the_data_file_to_be_run_and_amended(tmp_path):
    drafted(study_of(tmp_path, table()))
    held = held_back(study := study_of(tmp_path, widened(table())))
    for folder in (DRAFTED_ROWS, "results", ".qreferee"):
        shutil.rmtree(tmp_path / folder)
    assert set(stored(study).query("held_back")["target"]) == held
    for folder in (DRAFTED_ROWS, "results"):
        shutil.rmtree(tmp_path / folder)
    study.protocol.write_text(study.protocol.read_text().replace(TINY["question"], "Does it?"))
    amend_study(study, "a shorter question")
    assert set(stored(study).query("held_back")["target"]) == held


def test_a_used_row_of_a_test_file_is_neither_scored_nor_trained_on(tmp_path):
    used = drafted(study_of(tmp_path, table()))
    table()[300:].to_csv(tmp_path / "test.csv", index=False)
    study = study_of(tmp_path, table()[:300], test_data="test.csv", held_back_share=None)
    assert held_back(study) == set(table()["y"][300:]) - used
    assert set(stored(study).query("not held_back")["target"]) == set(table()["y"][:300])


def series_study(project, values, steps, dated):
    frame = pd.DataFrame({"date": pd.Timestamp("2001-01-01") + pd.to_timedelta(steps, "D")})
    frame.assign(y=values[steps])[["date", "y"] if dated else ["y"]].to_csv(
        project / "t.csv", index=False
    )
    source = {"source": "series_file", "path": "t.csv", "target": "y", "time": ["date"] * dated}
    arms = {"ising": {"role": "quantum", "model": "photonic"}, "rff": TINY["arms"]["rff"]}
    parity = {"max_width": 100, "trials": 2}
    return write_study(
        project, "s", datasets={"d": source}, sweep=None, metric="nrmse", arms=arms, parity=parity
    )


WALK = np.random.default_rng(0).normal(size=1400).cumsum()


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(("first", "stop"), [(300, 1200), (0, 1300), (500, 1400)])
def test_a_series_holds_back_only_steps_after_those_drafted(tmp_path, dated, first, stop):
    used = len(stored(series_study(tmp_path, WALK, np.arange(300, 1300), dated)))
    study = series_study(tmp_path, (3 * WALK + 1).round(1), np.arange(first, stop), dated)
    freeze_study(study)
    start = first + stored(study)["held_back"].argmax()
    assert start == max(300 + used, first + round(0.8 * (stop - first - 1))) and not caveats(study)


def test_a_series_cut_back_to_its_drafted_steps_is_not_frozen(tmp_path):
    stored(series_study(tmp_path, WALK, np.arange(1000), dated=False))
    with pytest.raises(FreezeError, match="could hold back only 0 rows"):
        freeze_study(series_study(tmp_path, WALK, np.arange(700), dated=False))
