import numpy as np
import pandas as pd
import pytest

from qreferee.datasets.registry import parse_source
from qreferee.datasets.series.inspection import inspect_series
from qreferee.errors import DataError

ROWS = 120
VALUES = np.random.default_rng(0).normal(10, 2, ROWS).round(3)
DAYS = pd.date_range("2001-01-01", periods=ROWS)


@pytest.fixture
def read(tmp_path):
    """Write a table, inspect it, and load it as the protocol's entry says."""

    def read(table, target="y", *, entry=None, **options):
        pd.DataFrame(table).to_csv(tmp_path / "s.csv", index=False)
        if entry is not None:
            source = {"source": "series_file", "path": "s.csv", "target": target, **entry}
            return parse_source(source).load(tmp_path, [0]), ""
        return load(tmp_path, "s.csv", target, **options)

    return read


def load(project, path, target, **options):
    found = inspect_series(project, path, target, **options)
    source = parse_source(found.entry)
    frame = source.load(project, [0])
    assert source.profile(project) == found.profile
    assert (found.profile.rows, found.profile.held_back) == (len(frame), frame["held_back"].sum())
    assert frame.filter(like="x:").notna().all(axis=None)
    assert frame["fingerprint"].is_unique
    assert frame["row_id"].is_unique
    return frame, " ".join([*found.notes, *(alarm.detail for alarm in found.profile.alarms)])


def assert_plain(frame, horizon=1):
    np.testing.assert_allclose(frame["x:y"], VALUES[:-horizon], rtol=1e-15)
    np.testing.assert_allclose(frame["target"], VALUES[horizon:], rtol=1e-15)


def test_the_present_value_comes_first_and_the_end_is_held_back(read):
    frame, _ = read({"date": DAYS, "a": VALUES**2, "y": VALUES}, horizon=3, inputs=["a", "y"])
    assert list(frame)[-3:] == ["replicate", "x:y", "x:a"]
    assert frame["held_back"].tolist() == [False] * 94 + [True] * 23
    assert_plain(frame, 3)


def spelled(frequency, form, start="2001-01-01", **options):
    return pd.date_range(start, periods=ROWS, freq=frequency, **options).strftime(form)


@pytest.mark.parametrize(
    ("times", "note"),
    [
        ({"when": spelled("D", "%d/%m/%Y")}, "read day first"),
        ({"when": spelled("D", "%m/%d/%Y")}, "read month first"),
        ({"when": spelled("D", "%d.%m.%y")}, "read day first"),
        ({"when": spelled("MS", "%d/%m/%Y")}, "read day first"),
        ({"when": spelled("MS", "%m/%d/%Y")}, "read month first"),
        ({"when": spelled("D", "%d-%b-%Y")}, "is 1 day"),
        ({"when": spelled("ME", "%Y-%m-%d")}, "is 1 month"),
        ({"when": spelled("MS", "%b %Y")}, "is 1 month"),
        ({"when": spelled("YS", "%Y-%m-%d", "1600-01-01")}, "is 1 year"),
        ({"when": pd.period_range("1990", periods=ROWS, freq="Q").astype(str)}, "is 3 months"),
        ({"when": spelled("28D", "%Y-%m-%d")}, "is 28 days"),
        ({"when": spelled("B", "%Y-%m-%d")}, "is 1 weekday"),
        ({"when": spelled("B", "%Y-%m-%d %H:%M%z", tz="Europe/Paris")}, "is 1 weekday"),
        ({"when": spelled("MS", "%Y-%m-%d %H:%M%z", tz="Europe/London")}, "is 1 month"),
        ({"when": spelled("h", "%Y-%m-%dT%H:%M%z", "2001-10-26", tz="Europe/Paris")}, "is 1 hour"),
        ({"when": spelled("h", "%m/%d/%Y %I:%M %p")}, "is 1 hour"),
        ({"when": spelled("100ms", "%Y-%m-%d %H:%M:%S.%f")}, "is 0.1 seconds"),
        ({"date": spelled("D", "%Y%m%d")}, "is 1 day"),
        ({"year": (1900 + np.arange(ROWS) / 12).round(3)}, "One step is 0.083"),
        ({"timestamp": 1_600_000_000 + 60 * np.arange(ROWS)}, "One step is 60."),
        ({"day": spelled("h", "%d/%m/%Y"), "at": spelled("h", "%H.%M.%S")}, "is 1 hour"),
        ({"Year": spelled("MS", "%Y"), "Month": spelled("MS", "%B")}, "is 1 month"),
        ({"year": DAYS.year, "month": DAYS.month, "day": DAYS.day}, "is 1 day"),
        ({"time": spelled("min", "%H:%M:%S")}, "is 1 minute"),
        ({"": DAYS}, "Times come from 'column 1'"),
        ({"t": VALUES[::-1]}, "No time column"),
        ({}, "No time column"),
    ],
)
def test_regular_times_leave_no_gap(read, times, note):
    frame, notes = read({**times, "y": VALUES})
    assert note in notes
    assert_plain(frame)


def test_a_file_from_newest_to_oldest_gives_the_same_rows(read):
    forward, _ = read({"date": DAYS, "y": VALUES})
    backward, notes = read({"date": DAYS[::-1], "y": VALUES[::-1]})
    assert "newest to oldest" in notes
    pd.testing.assert_frame_equal(forward, backward)


def test_a_gap_is_a_missing_target_and_a_stale_input(read):
    frame, notes = read(pd.DataFrame({"date": DAYS, "y": VALUES}).drop([10, 11]))
    assert "2 steps have no row" in notes
    assert frame["row_id"][9:13].tolist() == [
        *("2001-01-10", "2001-01-10 +1", "2001-01-10 +2", "2001-01-13")
    ]
    assert frame["x:y"][9:13].tolist() == pytest.approx(VALUES[[9, 9, 9, 12]])
    assert np.flatnonzero(frame["target"].isna()).tolist() == [9, 10]


def test_an_empty_line_of_a_lone_column_is_a_step(tmp_path):
    lines = ["y", *map(str, VALUES[:10]), "", *map(str, VALUES[11:])]
    (tmp_path / "s.csv").write_text("\n".join(lines) + "\n")
    frame, _ = load(tmp_path, "s.csv", "y")
    assert np.flatnonzero(frame["target"].isna()).tolist() == [9]


@pytest.mark.parametrize("save", ["to_excel", "to_parquet"])
def test_other_formats_and_letter_cases_give_the_same_rows(tmp_path, save):
    name = {"to_excel": "s.xlsx", "to_parquet": "s.parquet"}[save]
    getattr(pd.DataFrame({"Date": DAYS, "y": VALUES}), save)(tmp_path / name, index=False)
    assert_plain(load(tmp_path, name, "Y", time="date")[0])


def test_steps_before_an_input_starts_are_left_out(read):
    late = np.where(np.arange(ROWS) < 7, np.nan, VALUES**2)
    frame, notes = read({"date": DAYS, "y": VALUES, "a": late}, inputs=["a"])
    assert "first 7 steps are left out: 'a'" in notes
    assert frame["row_id"][0] == "2001-01-08"


@pytest.mark.parametrize("code", [-200, -999, 9999])
def test_a_missing_value_code_is_no_value(read, code):
    table = {"date": DAYS, "y": np.where(np.isin(np.arange(ROWS), [5, 50, 51]), code, VALUES)}
    frame, notes = read(table)
    assert str(code) in notes
    assert np.flatnonzero(frame["target"].isna()).tolist() == [4, 49, 50]
    assert frame["x:y"][5] == pytest.approx(VALUES[4])
    with pytest.raises(DataError, match=rf"line 7.*missing: .*{code}"):
        read(table, entry={})
    assert read(table, entry={"missing": []})[0]["x:y"][5] == code


@pytest.mark.parametrize(("value", "is_code"), [(-200, True), (-1, False)])
def test_a_lone_negative_is_a_code_only_if_it_is_large(read, value, is_code):
    frame, _ = read({"y": changed(100 * VALUES, 5, value)})
    assert np.isnan(frame["target"][4]) == is_code


def test_the_notes_give_the_rows_and_the_unused_columns(read):
    _, notes = read({"date": DAYS, "y": VALUES, "a": VALUES**2, "b": VALUES**3}, inputs=["A"])
    assert "119 steps, of which the last 24 are held back" in notes
    assert "Not used, unless named under `inputs`: 'b'." in notes


def test_a_code_in_one_column_is_a_value_in_another(read):
    table = {"date": DAYS, "y": VALUES.copy(), "frost": VALUES - 10}
    table["y"][[5, 6]] = table["frost"][[5, 6]] = -1
    frame, _ = read(table, inputs=["frost"])
    assert frame.loc[5, ["x:y", "x:frost"]].tolist() == [VALUES[4], -1]


@pytest.mark.parametrize("seed", range(5))
def test_a_later_value_changes_no_earlier_input(read, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"y": VALUES, "a": VALUES**2}).mask(rng.random((ROWS, 2)) < 0.2)
    table = table.assign(date=DAYS).drop(rng.choice(np.arange(5, 50), 5, replace=False))
    before, _ = read(table, inputs=["a"], horizon=2)
    table.loc[60:, ["y", "a"]] += 1
    after, _ = read(table, inputs=["a"], horizon=2)
    past = before["row_id"] < str(DAYS[60].date())
    pd.testing.assert_frame_equal(*(each.drop(columns="target")[past] for each in (before, after)))
    assert not before["x:y"].equals(after["x:y"])


def test_fingerprints_survive_a_shorter_file_and_a_new_name(read):
    whole, _ = read({"date": DAYS, "y": VALUES})
    part, _ = read({"when": DAYS[20:].strftime("%d/%m/%Y"), "z": VALUES[20:]}, "z")
    assert part["fingerprint"].tolist() == whole["fingerprint"][20:].tolist()


def changed(times, row, text):
    return [text if at == row else each for at, each in enumerate(times)]


ISO = DAYS.strftime("%Y-%m-%d")


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (changed(ISO, 30, "2001-01-30"), "line 32.*comes a second time"),
        (changed(ISO, 30, "2000-06-01"), "line 32.*out of order"),
        (changed(ISO, 30, "2001-02-31"), "line 32.*'2001-02-31' is not a time"),
        (changed(ISO, 30, None), "line 32.*no time"),
        (changed(ISO, 30, "2001-01-31 12:00"), "line 32.*unevenly spaced"),
        (changed(ISO, 119, "2101-01-01"), "line 121.*longest gap"),
        (spelled("YS", "%d/%m/%Y", "1900-02-01").str.replace("01/01", "01/02"), "line 2.*unclear"),
    ],
)
def test_bad_times_name_their_line(read, times, message):
    with pytest.raises(DataError, match=message):
        read({"date": times, "y": VALUES})


def test_uneven_times_can_be_taken_as_steps(read):
    times = np.cumsum(np.random.default_rng(0).exponential(size=ROWS))
    assert_plain(read({"time": times, "y": VALUES}, entry={"spacing": "rows"})[0])


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("in_turn", [True, False])
def test_stacked_series_are_refused_until_one_is_chosen(read, timed, in_turn):
    one = pd.DataFrame({"date": DAYS, "y": VALUES, "shop": "north"})
    table = pd.concat([one, one.assign(y=-VALUES, shop="south")])
    table = table.sort_index(kind="stable") if in_turn else table
    table = table if timed else table.drop(columns="date")
    with pytest.raises(DataError, match=r"line \d+.*several series.*'shop'.*where"):
        read(table)
    assert_plain(read(table, entry={"where": {"shop": "north"}})[0])
    with pytest.raises(DataError, match="did you mean 'north'"):
        read(table, entry={"where": {"shop": "nort"}})


def test_months_side_by_side_run_on_as_one_series(read):
    table = pd.DataFrame(VALUES.reshape(10, 12), columns=spelled("MS", "%b")[:12])
    table = table.assign(Year=range(1990, 2000))[::-1]
    frame, _ = read(table, "Jan-Dec")
    assert frame["x:Jan-Dec"].tolist() == pytest.approx(VALUES[:-1])
    assert frame["row_id"][13] == "1991-02"
    with pytest.raises(DataError, match="Jan-Dec"):
        read(table, "rain")


@pytest.mark.parametrize(
    "disguise",
    [
        lambda y: y,
        lambda y: (32 - 1.8 * y).round(2),
        lambda y: np.exp(y / 9),
        lambda y: np.roll(y, -4) / 10,
    ],
)
@pytest.mark.parametrize("values", [VALUES, (VALUES - 10).cumsum()])
def test_an_input_that_holds_the_future_is_refused(read, tmp_path, values, disguise):
    with pytest.raises(DataError, match="'next' holds the value to forecast"):
        read({"date": DAYS, "y": values, "next": disguise(np.roll(values, -1))}, inputs=["next"])
    entry = {"source": "series_file", "path": "s.csv", "target": "y", "inputs": ["next"]}
    assert len(parse_source(entry).profile(tmp_path).alarms) == 1
    with pytest.raises(DataError, match="'next' holds"):
        parse_source(entry).check_before_freeze(tmp_path)


def test_a_copy_of_the_present_and_a_fair_forecast_are_no_leak(read):
    walk = (VALUES - 10).cumsum()
    guess = np.roll(walk, -1) + np.random.default_rng(1).normal(0, 1.5, ROWS)
    table = {"y": walk, "copy": 3 * walk, "guess": guess}
    assert "holds the value" not in read(table, inputs=["copy", "guess"])[1]


def test_a_parquet_files_index_of_dates_gives_the_time(read, tmp_path):
    pd.DataFrame({"y": VALUES}, index=DAYS)[::-1].to_parquet(tmp_path / "s.parquet")
    frame, notes = load(tmp_path, "s.parquet", "y")
    assert frame["target"].tolist() == VALUES[1:].tolist()
    assert "newest to oldest" in notes


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"y": VALUES}, {"horizon": 100}, "gives 20 values to forecast"),
        ({"y": VALUES}, {"horizon": 0}, "horizon"),
        ({"y": VALUES[:1]}, {}, "at least 50"),
        ({"y": np.ones(ROWS)}, {}, "never changes"),
        ({"y": VALUES, "wind": VALUES}, {"inputs": ["wnd"]}, "Did you mean 'wind'"),
        ({"y": changed(VALUES, 8, "high")}, {}, "line 10.*'high'"),
        ({"y": changed(VALUES, 8, np.inf)}, {}, "line 10"),
        ({"y": VALUES, "a": VALUES}, {"time": "a"}, r"line \d+"),
    ],
)
def test_unusable_series_are_refused(read, table, options, message):
    with pytest.raises(DataError, match=message):
        read(table, **options)


@pytest.mark.parametrize(
    ("name", "target", "inputs", "rows", "missing", "first", "note"),
    [
        ("AirQualityUCI.csv", "CO(GT)", ["T"], 9356, 1683, [2.6, 2.0], "day first"),
        ("ETTh1.csv", "OT", ["HUFL"], 17419, 0, [30.531, 27.787], "1 hour"),
        ("GLB.Ts+dSST.csv", "Jan-Dec", [], 1725, 0, [-0.19, -0.25], "1 month"),
        ("GLB.Ts+dSST.csv", "J-D", [], 142, 0, [-0.17, -0.09], "Jan-Dec"),
        ("daily-min-temperatures.csv", "Temp", [], 3651, 2, [20.7, 17.9], "2 steps have no row"),
        ("monthly-sunspots.csv", "Sunspots", [], 2819, 0, [58.0, 62.6], "1 month"),
    ],
)
def test_public_files(mirror, name, target, inputs, rows, missing, first, note):
    frame, notes = load(mirror / "wild", name, target, inputs=inputs)
    assert (len(frame), frame["target"].isna().sum()) == (rows, missing)
    assert frame.loc[0, [f"x:{target}", "target"]].tolist() == pytest.approx(first)
    assert frame.filter(like="x:").min(axis=None) > -200
    assert note in notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows of data"),
        (b"y,y\n1,2\n", "both named 'y'"),
        (b"t,y\n", "no rows of data"),
        (b"t,y\n1,2\n2,3,4\n3,4\n", "line 3: 3 cells"),
        (b"y\n\xff\n", "not utf-8 text"),
    ],
)
def test_unreadable_files_are_refused(tmp_path, content, message):
    (tmp_path / "s.csv").write_bytes(content)
    with pytest.raises(DataError, match=message):
        inspect_series(tmp_path, "s.csv", "y")
