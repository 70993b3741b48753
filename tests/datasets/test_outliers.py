"""A few cells are named before they can decide a verdict."""

import numpy as np
import pytest
from support.related_rows import plain

from qreferee.datasets.registry import parse_source
from qreferee.datasets.tables.inspection import inspect_table
from qreferee.datasets.tables.memory import table_in_memory
from qreferee.errors import DataError

ROWS = 400
X = plain(np.random.default_rng(0), ROWS).drop(columns="y")
LABELS = X.assign(y=np.where(X["v0"] + X["v1"] > 0, "sound", "cracked"))
AMOUNTS = X.assign(y=X["v0"] * X["v1"])
ENTRY = {"source": "file", "path": "t.csv", "target": "y"}


@pytest.fixture
def inspect(tmp_path):
    def run(table, **options):
        table.to_csv(tmp_path / "t.csv", index=False)
        return inspect_table(tmp_path, "t.csv", "y", **options)

    return run


@pytest.fixture
def sides(inspect):
    """The positions of the open rows, and of the held-back ones."""
    frame = inspect(LABELS).frame
    rows = frame["row_id"].astype(int) - 1
    return sorted(rows[~frame["held_back"]]), sorted(rows[frame["held_back"]])


def edited(table, rows, column, value):
    table = table.astype({column: object})
    table.loc[rows, column] = value
    return table


@pytest.mark.parametrize("slip", ["craked", "sonud", "sound.", "cracked?"])
def test_a_mistyped_label_is_named_by_line(inspect, sides, slip):
    row = sides[0][5]
    table = edited(LABELS, row, "y", slip)
    with pytest.raises(DataError, match=f"line {row + 2}: the label .* looks like a slip for"):
        inspect(table)
    assert inspect(table, keep_outliers="y").profile.classes == 3
    assert inspect(table, missing={"y": [slip]}).profile.rows == ROWS - 1


@pytest.mark.parametrize(
    ("table", "value", "said"),
    [
        (LABELS, "craked", "the label 'craked'"),
        (LABELS.assign(y=1 * (LABELS["y"] == "sound")), 11, "the label '11' is too rare"),
        (AMOUNTS, 1e9, r"1e\+09 in 'y'"),
    ],
)
def test_a_held_back_slip_is_read_by_the_freeze_alone(inspect, sides, tmp_path, table, value, said):
    row = sides[1][5]
    clean = inspect(table)
    parse_source(clean.entry).check_before_freeze(tmp_path)
    found = inspect(edited(table, row, "y", value))
    assert (found.notes, found.profile.alarms) == (clean.notes, clean.profile.alarms)
    with pytest.raises(DataError, match=f"line {row + 2}: {said}"):
        parse_source(found.entry).check_before_freeze(tmp_path)


@pytest.mark.parametrize(("common", "rare"), [("stage II", "stage III"), ("type 1", "type 11")])
def test_a_small_class_is_no_slip(inspect, sides, common, rare):
    table = edited(LABELS.replace("sound", common), sides[0][:2], "y", rare)
    (alarm,) = inspect(table).profile.alarms
    assert "too rare" in alarm.detail


def test_a_fraction_among_classes_is_a_stray_label(inspect, sides):
    found = inspect(edited(X.assign(y=np.arange(ROWS) % 2), sides[0][0], "y", 0.1))
    assert found.profile.task == "classification"
    assert "the label '0.1'" in found.notes[-1]
    assert "too rare" in found.profile.alarms[0].detail and "0.1" not in str(found.profile.alarms)


@pytest.mark.parametrize("rows", [[3], [3, 4, 5, 6], list(range(3, 23))])
def test_a_wild_input_is_named_on_either_side(inspect, tmp_path, rows):
    table = edited(AMOUNTS, rows, "v2", -4e11)
    with pytest.raises(DataError, match=r"line 5.*-4e\+11 in 'v2' is far"):
        inspect(table)
    assert [a.name for a in parse_source(ENTRY).profile(tmp_path).alarms] == ["wild value"]
    assert inspect(table, keep_outliers="V2").profile.alarms == []


def test_a_slipped_decimal_point_raises_an_alarm(inspect):
    found = inspect(edited(AMOUNTS, 7, "v2", 234.5))
    assert "line 9: 234.5 in 'v2'" in found.notes[-1]
    (alarm,) = found.profile.alarms
    assert "line 9: the value in 'v2'" in alarm.detail and "234" not in alarm.detail


def test_skewed_and_sparse_columns_are_not_wild(inspect):
    rng = np.random.default_rng(1)
    skewed = rng.lognormal(0, 2, ROWS)
    sparse = np.where(rng.random(ROWS) < 0.02, rng.lognormal(0, 4, ROWS), 0)
    assert inspect(AMOUNTS.assign(skewed=skewed, sparse=sparse)).profile.alarms == []


def test_numbers_whose_squares_overflow_are_refused(inspect):
    with pytest.raises(DataError, match=r"line 2: .* in 'y' is past the limit of 1e\+100"):
        inspect(AMOUNTS.assign(y=1e160 * (9 + AMOUNTS["y"])))


@pytest.mark.parametrize("mean", [0.5, 1.2, 4])
def test_counts_are_regressed(mean):
    counts = np.random.default_rng(0).poisson(mean, ROWS)
    assert table_in_memory(X, counts).profile.task == "regression"


@pytest.mark.parametrize(
    "sizes", [[100, 100, 100, 100], [130, 140, 30, 25, 15, 60], [200, 70, 45, 45, 40], [40] * 10]
)
def test_numbered_classes_stay_classes(inspect, sizes):
    table = X.assign(y=np.repeat(np.arange(len(sizes)), sizes))
    for share in (0.25, 0.75):
        assert inspect(table, held_back_share=share).profile.task == "classification"
    assert table_in_memory(X, table["y"]).profile.classes == len(sizes)
