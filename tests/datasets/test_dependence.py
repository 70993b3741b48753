"""Dependent rows stay on one side of a split, and independent ones are left alone."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from support.related_rows import INDEPENDENT, dated, plain, subjects, walks

from qreferee.datasets.registry import parse_source
from qreferee.datasets.tables.inspection import inspect_table
from qreferee.datasets.tables.memory import table_in_memory
from qreferee.errors import DataError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def inspect(tmp_path):
    def run(table, **options):
        table.to_csv(tmp_path / "t.csv", index=False)
        return inspect_table(tmp_path, "t.csv", "y", **options)

    return run


def in_file_order(frame):
    return frame.sort_values("row_id", key=lambda ids: ids.astype(int), ignore_index=True)


def assert_units_are(found, who):
    units = in_file_order(found.frame)["unit"]
    assert units.groupby(who).nunique().max() == 1
    assert units.nunique() == len(set(who))


def is_left_alone(inspect, table, **options):
    try:
        profile = inspect(table, **options).profile
    except DataError:
        return False
    return not (profile.grouped or profile.timed)


@pytest.mark.parametrize(
    ("column", "count", "label", "options"),
    [
        ("patient_id", 14, int, {}),
        ("Patient", 230, "P{}".format, {}),
        ("speaker", 40, "s{}".format, {"ignore": ["speaker"]}),
        ("subjectNo", 25, int, {"numbers": ["subjectNo"]}),
    ],
)
def test_a_column_named_as_a_subject_becomes_the_group(inspect, rng, column, count, label, options):
    table, who, _ = subjects(rng, count, 5, noise=0.5)
    table[column] = list(map(label, who))
    found = inspect(table, share_rule=lambda rows: 0.75, **options)
    assert found.entry["group"] == column
    assert found.frame.query("~held_back")["unit"].nunique() >= min(12, count // 2)
    assert_units_are(found, who)


def test_the_patient_is_preferred_to_the_visit(inspect, rng):
    table, who, take = subjects(rng)
    found = inspect(table.assign(visit_id=10 * who + take // 2, patient=who))
    assert_units_are(found, who)


@pytest.mark.parametrize(
    "label",
    [
        lambda who, take: 500 + who,
        lambda who, take: f"q{who}",
        lambda who, take: f"rec_S{who}_{take}",
        lambda who, take: f"/scans/{take}/{who}.png",
        lambda who, take: f"C:\\scans\\{who}\\take-{take}.png",
        lambda who, take: f"T{take}S{who}",
    ],
)
def test_a_subject_under_any_name_stops_init_with_advice_that_works(inspect, rng, label):
    table, who, take = subjects(rng, noise=0.5)
    table["tag"] = list(map(label, who, take))
    with pytest.raises(DataError, match="`group: tag`") as refusal:
        inspect(table)
    advice = dict(re.findall(r"`(group\w*)(?:: |` set to ')([^`']+)", str(refusal.value)))
    assert_units_are(inspect(table, held_back_share=0.5, **advice), who)
    assert is_left_alone(inspect, table, rows="independent")


def test_subjects_that_no_column_names_are_seen_in_the_inputs(inspect, rng):
    with pytest.raises(DataError, match=r"nearly equal inputs, as at t.csv, line \d+ and"):
        inspect(subjects(rng)[0])
    table, who, _ = subjects(rng, noise=0.5)
    with pytest.raises(DataError, match="Neighbouring rows are alike"):
        inspect(table.iloc[np.argsort(who)])


def test_dated_walks_hold_back_their_last_stretch(inspect, rng):
    table = dated(walks(rng)).sample(frac=1, random_state=0)
    found = inspect(table)
    assert (found.entry["time"], found.profile.timed) == (["date"], True)
    frame = in_file_order(found.frame)
    assert frame["time"].tolist() == table.index.tolist()
    assert frame["held_back"].tolist() == (table.index >= 300).tolist()


def test_series_that_take_turns_share_a_unit_for_each_date(inspect, rng):
    panel = pd.concat([dated(walks(rng, 120) + 30 * k) for k in range(3)]).sort_values("date")
    frame = inspect(panel, share_rule=lambda rows: 0.75).frame
    assert frame.groupby("unit")["time"].agg(["nunique", "size"]).eq([1, 3]).all(axis=None)
    assert frame["held_back"].tolist() == [False] * 90 + [True] * 270


def test_undated_walks_stop_init_and_can_be_split_in_order(inspect, rng):
    table = walks(rng)
    with pytest.raises(DataError, match=r"`rows: ordered`.*--forecast.*`group`"):
        inspect(table)
    frame = in_file_order(inspect(table, rows="ordered").frame)
    assert frame["held_back"].tolist() == [False] * 300 + [True] * 100
    with pytest.raises(DataError, match="`time: step`"):
        inspect(table.assign(step=range(400)).sample(frac=1, random_state=0))


def test_an_entry_written_by_hand_drafts_with_an_alarm_but_does_not_freeze(tmp_path, rng):
    table, who, _ = subjects(rng)
    table.assign(patient=who).to_csv(tmp_path / "t.csv", index=False)
    entry = {"source": "file", "path": "t.csv", "target": "y", "ignore": ["patient"]}
    assert [a.name for a in parse_source(entry).profile(tmp_path).alarms] == ["dependent rows"]
    with pytest.raises(DataError, match="`group: patient`"):
        parse_source(entry).check_before_freeze(tmp_path)
    parse_source(entry | {"group": "patient"}).check_before_freeze(tmp_path)


def test_held_back_targets_do_not_sway_the_finding(inspect, rng):
    table = dated(walks(rng))
    before = inspect(table)
    after = inspect(table.assign(y=table["y"].mask(table.index >= 300, rng.normal(size=400))))
    assert (after.entry, after.notes) == (before.entry, before.notes)


def test_smooth_inputs_alone_are_no_leak(inspect, rng):
    assert is_left_alone(inspect, dated(walks(rng, 800)).assign(y=rng.normal(size=800)))


def test_a_school_subject_is_a_category(inspect, rng):
    table = plain(rng, 400).assign(subject=rng.choice(list("abcdefghijkl"), 400))
    assert is_left_alone(inspect, table)


def test_errors_for_arrays_name_arguments(rng):
    table, who, _ = subjects(rng)
    x, y = table.drop(columns="y").to_numpy(), table["y"]
    with pytest.raises(DataError, match=r"`groups`.*`rows='independent'`"):
        table_in_memory(x, y)
    assert_units_are(table_in_memory(x, y, groups=who), who)


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_independent_rows_are_left_alone(inspect, rng, kind):
    assert is_left_alone(inspect, INDEPENDENT[kind](rng, 400))


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
@pytest.mark.parametrize("share", [0.25, 0.75])
def test_bundled_sets_are_left_alone(inspect, name, share):
    table = getattr(datasets, f"load_{name}")(as_frame=True).frame.rename(columns={"target": "y"})
    found = inspect(table, held_back_share=share)
    assert not (found.profile.grouped or found.profile.timed or found.profile.alarms)


@pytest.mark.long
def test_false_alarms_are_rare(inspect):
    outcomes = [
        is_left_alone(
            inspect,
            make(np.random.default_rng([seed, rows]), rows),
            held_back_share=0.75 if rows < 1000 else 0.25,
        )
        for make in INDEPENDENT.values()
        for rows in (150, 500, 2000)
        for seed in range(20)
    ]
    print(f"{outcomes.count(False)} of {len(outcomes)} were stopped, grouped or split by time")
    assert np.mean(outcomes) > 0.99
