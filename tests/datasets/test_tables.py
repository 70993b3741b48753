import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris

from qreferee.datasets.registry import parse_source
from qreferee.datasets.tables import cells
from qreferee.datasets.tables.inspection import inspect_table
from qreferee.errors import DataError

ROWS = 200


@pytest.fixture
def birds():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "wing": rng.normal(20, 3, ROWS).round(2),
            "mass": rng.integers(900, 5000, ROWS),
            "tail": np.where(rng.random(ROWS) < 0.1, np.nan, rng.random(ROWS).round(3)),
            "île": rng.choice(["north", "south, far", "50% <b>"], ROWS),
            "ringed": rng.random(ROWS) < 0.5,
            "kind": rng.choice(["tern", "gull", "skua"], ROWS),
        }
    )


def rows_of(profile):
    """All but the departures, which tell of what the file holds besides the rows."""
    return profile.model_dump(exclude={"departures"})


@pytest.fixture
def inspect(tmp_path):
    def run(table, target="kind", **options):
        content = table if isinstance(table, str) else table.to_csv(index=False)
        (tmp_path / "t.csv").write_bytes(content.encode())
        return inspect_table(tmp_path, "t.csv", target, **options)

    return run


@pytest.fixture
def load(inspect, tmp_path):
    def run(table, **options):
        frame = parse_source(inspect(table, **options).entry).load(tmp_path, [])
        return frame.sort_values("row_id", key=lambda ids: ids.astype(int), ignore_index=True)

    return run


def with_cell(table, row, column, value):
    changed = table.astype({column: object})
    changed.loc[row, column] = value
    return changed


def test_the_frame_holds_the_files_values(birds, load):
    frame = load(birds)
    assert frame["row_id"].tolist() == [str(row + 1) for row in range(ROWS)]
    assert frame["target"].tolist() == birds["kind"].tolist()
    assert frame["x:île"].tolist() == birds["île"].tolist()
    for name in ("wing", "mass", "tail"):
        np.testing.assert_array_equal(frame[f"x:{name}"], birds[name])


SAVED = {
    "semicolons.csv": lambda t, p: t.to_csv(p, index=False, sep=";", decimal=","),
    "quoted commas.CSV": lambda t, p: t.to_csv(p, index=False, decimal=","),
    "tabs.tsv": lambda t, p: t.to_csv(p, index=False, sep="\t", na_rep="NA"),
    "windows.csv": lambda t, p: t.to_csv(
        p, index=False, encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "gaps.csv": lambda t, p: t.to_csv(p, index=False, lineterminator="\n,,,,,\n\n"),
    "exponents.csv": lambda t, p: t.astype({"mass": float}).to_csv(p, float_format="%+.6E"),
    "shuffled.csv": lambda t, p: t.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(p),
    "spaces.csv": lambda t, p: t.replace("south, far", "south,\xa0far ").to_csv(p),
    "upper.csv": lambda t, p: t.rename(columns=str.upper).to_csv(p, index=False),
    "title.csv": lambda t, p: p.write_bytes(f"Birds, 2024\n\n{t.to_csv(index=False)}".encode()),
    "book.xlsx": lambda t, p: t.to_excel(p, index=False, startrow=2, startcol=1),
    "typed.parquet": lambda t, p: t.astype({"kind": "category"}).to_parquet(p),
    "arrays.npz": lambda t, p: np.savez(p, **{name: t[name].tolist() for name in t}),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_saved_another_way_is_the_same_table(birds, inspect, tmp_path, name):
    expected = rows_of(inspect(birds).profile)
    SAVED[name](birds, tmp_path / name)
    by_hand = parse_source({"source": "file", "path": name, "target": "kind"})
    assert rows_of(by_hand.profile(tmp_path)) == expected
    pinned = parse_source(inspect_table(tmp_path, name, "kind").entry)
    assert rows_of(pinned.profile(tmp_path)) == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("semicolons.csv", "`separator`"),
        ("quoted commas.CSV", "`decimal`"),
        ("title.csv", "line 3"),
    ],
)
def test_a_pinned_entry_names_what_changed(birds, inspect, tmp_path, name, cause):
    source = parse_source(inspect(birds).entry)
    SAVED[name](birds, tmp_path / "t.csv")
    with pytest.raises(DataError, match=cause):
        source.profile(tmp_path)


def test_any_changed_value_changes_the_identity(birds, inspect):
    edits = [("wing", birds["wing"][3] + 1e-12), ("île", "west"), ("kind", "auk")]
    tables = [birds] + [with_cell(birds, 3, *edit) for edit in edits]
    assert len({inspect(table).profile.identity for table in tables}) == 4


@pytest.mark.parametrize(
    ("column", "value", "said"),
    [
        ("wing", "torn", "line 9: 'torn' in 'wing' is not a number"),
        ("wing", "-inf", "line 9: 'wing' is infinite"),
        ("mass", "1,234", "line 9: '1,234' in 'mass'.*`thousands`"),
        ("mass", "5 kg", "line 9: '5 kg'"),
    ],
)
def test_a_bad_cell_is_named_by_line_and_value(birds, inspect, column, value, said):
    with pytest.raises(DataError, match=said):
        inspect(with_cell(birds, 7, column, value))


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda text: text + "1,2\n", "line 202: 2 cells"),
        (lambda text: text + "1,2,3,4,5,6,7\n", "line 202: 7 cells"),
        (lambda text: text + '1,2,3,"a,b,c\n', "line 202: check the quotation"),
        (lambda text: text + "1,2,3,Total,,\n", "line 202: 'Total'"),
        (lambda text: text + text, "line 202: the header is repeated"),
        (lambda text: text.replace("mass", "Wing"), "columns 1 and 2 are both"),
        (lambda text: text.replace("kind", "sort"), "no column 'kind'.*'sort'"),
        (lambda text: text.replace("kind", "Kinds"), "no column 'kind'.*Did you mean 'Kinds'"),
        (lambda text: text[:0], "no rows"),
    ],
)
def test_a_malformed_file_is_refused(birds, inspect, edit, said):
    with pytest.raises(DataError, match=said):
        inspect(edit(birds.to_csv(index=False)))


def test_doubtful_marks_and_other_encodings_need_an_option(birds, inspect, load, tmp_path):
    grouped = birds[["kind"]].assign(mass=[f"{m:,}".replace(",", ".") for m in birds["mass"]])
    with pytest.raises(DataError, match="decimal point or a thousands mark"):
        inspect(grouped.to_csv(sep=";"))
    assert (load(grouped.to_csv(sep=";"), thousands=".")["x:mass"] == birds["mass"]).all()
    birds.to_csv(tmp_path / "old.csv", encoding="cp1252")
    with pytest.raises(DataError, match=r"not utf-8 text.*`encoding: cp1252`.*`encoding: utf-16`"):
        inspect_table(tmp_path, "old.csv", "kind")
    old = inspect_table(tmp_path, "old.csv", "kind", encoding="cp1252")
    assert rows_of(old.profile) == rows_of(inspect(birds).profile)


def test_columns_are_left_out_with_reasons_and_move_no_row(birds, inspect, load):
    extra = birds.assign(
        n=range(ROWS),
        ring=[f"R{row}" for row in range(ROWS)],
        seen=[f"2020-01-{row % 28 + 1:02}" for row in range(ROWS)],
    )
    assert rows_of(inspect(extra).profile) == rows_of(inspect(birds).profile)
    remarks = [f"seen near the nest {row}" if row < 30 else "" for row in range(ROWS)]
    assert inspect(extra.assign(site="A", remark=remarks)).entry["ignore"] == {
        "n": "a row number",
        "remark": "free text",
        "ring": "different text in every row",
        "seen": "dates or times",
        "site": "the same in every row",
    }
    assert "x:n" in load(extra, numbers=["n"])
    without = load(birds, ignore=["MASS"])
    assert "x:mass" not in without
    assert without["held_back"].equals(load(birds)["held_back"])


def test_groups_and_repeats_stay_together_and_ids_are_kept(birds, inspect, load):
    table = pd.concat([birds, birds[:5]], ignore_index=True)
    table = table.assign(nest=table.index // 4, tag=[f"{row:04}" for row in table.index])
    frame = load(table, group="nest", id="tag")
    assert frame["row_id"].tolist() == table["tag"].tolist()
    assert frame.groupby(table["nest"])["unit"].nunique().max() == 1
    assert frame["unit"][ROWS:].tolist() == frame["unit"][:5].tolist()
    with pytest.raises(DataError, match="line 3: the id '0' is repeated"):
        inspect(table, id="nest")
    with pytest.raises(DataError, match="only 2 independent"):
        inspect(birds, group="ringed")


def test_held_back_targets_decide_nothing(birds, inspect, load):
    table = birds.assign(kind=birds["mass"] // 1000, copy=birds["mass"] // 1000 * 2)
    before, held = inspect(table), load(table)["held_back"]
    after = inspect(table.assign(kind=table["kind"].where(~held, birds["wing"])))
    assert (after.entry, after.notes) == (before.entry, before.notes)
    assert after.profile.alarms == before.profile.alarms != []
    assert after.profile.classes == before.profile.classes


def test_labels_are_unified_or_questioned(birds, inspect, load):
    untidy = birds["kind"].mask(birds.index % 9 == 0, " " + birds["kind"].str.upper())
    assert rows_of(inspect(birds.assign(kind=untidy)).profile) == rows_of(inspect(birds).profile)
    letters = birds.assign(kind=birds["kind"].map({"tern": "a", "gull": "A", "skua": "b"}))
    with pytest.raises(DataError, match="label_case"):
        inspect(letters)
    assert inspect(letters, label_case="keep").profile.classes == 3
    codes = birds.assign(kind=["1", "1.0", "2", ""] * 50)
    assert set(load(codes)["target"]) == {"1", "2"}
    assert "Rows dropped for a missing target: 50." in inspect(codes).notes
    assert inspect(birds, "mass").profile.task == "regression"
    with pytest.raises(DataError, match="past the limit of 100"):
        inspect(birds, "mass", task="classification")


@pytest.mark.parametrize(
    ("target", "leak", "how"),
    [
        ("kind", lambda t: t["kind"].str[0], "its values"),
        ("kind", lambda t: t["kind"].map({"tern": 0, "gull": 2, "skua": 4}) + t["tail"], "values"),
        ("kind", lambda t: t["mass"].where(t["kind"] == "tern"), "missing"),
        ("wing", lambda t: np.exp(t["wing"] / 9), "its values"),
        ("wing", lambda t: t["mass"].where(t["wing"] > 21), "missing"),
    ],
)
def test_a_leak_is_named(birds, inspect, target, leak, how):
    (alarm,) = inspect(birds.assign(later=leak), target).profile.alarms
    assert "'later'" in alarm.detail
    assert how in alarm.detail


def test_strong_honest_predictors_raise_no_alarm(birds, inspect):
    for data in (load_iris(as_frame=True), load_breast_cancer(as_frame=True)):
        assert inspect(data.frame, "target").profile.alarms == []
    span = birds["wing"] + np.random.default_rng(1).normal(0, 0.43, ROWS)
    assert inspect(birds.assign(span=span), "wing").profile.alarms == []


@pytest.mark.parametrize("code", [-999, -1, 9999, 99.9])
def test_a_likely_missing_code_raises_an_alarm_until_it_is_declared(birds, inspect, code):
    coded = birds.fillna(code)
    (alarm,) = inspect(coded).profile.alarms
    assert f"`missing: {{'tail': [{code}]}}`" in inspect(coded).notes[-1]
    assert "'tail' (t.csv, line " in alarm.detail and str(code) not in alarm.detail
    for missing in (code, [code], {"TAIL": [code]}, {"tail": code}):
        assert inspect(coded, missing=missing).profile == inspect(birds).profile
    assert inspect(coded, missing={"tail": []}).profile.alarms == []
    with pytest.raises(DataError, match="no column 'tale', which `missing` names"):
        inspect(coded, missing={"tale": [code]})
    with pytest.raises(DataError, match=r"^missing: needs a list such as"):
        inspect(coded, missing={"tail": None})


def test_a_code_in_one_column_is_a_value_in_another(birds, load):
    frame = load(with_cell(birds.fillna(999), 0, "mass", 999), missing={"tail": [999]})
    assert frame["x:mass"][0] == 999
    assert frame["x:tail"].isna().equals(birds["tail"].isna())


def test_na_is_missing_beside_declared_codes_unless_it_is_declared_real(birds, inspect):
    table = birds.replace({"skua": "NA"})
    assert inspect(table, missing=[-999], na_labels="drop").profile.classes == 2
    assert inspect(table, not_missing="NA").profile.classes == 3


def test_classes_are_suggested_only_where_they_could_be_meant(birds, inspect):
    assert inspect(birds, "mass").notes[0] == "Task: regression of 'mass'."
    counts = birds.assign(eggs=birds["mass"] // 100)
    assert "`task: classification`" in inspect(counts, "eggs").notes[0]


def test_arrays_name_their_columns_and_are_never_unpickled(tmp_path):
    x = np.random.default_rng(0).normal(size=(80, 12))
    np.save(tmp_path / "a.npy", x)
    np.savez(tmp_path / "a.npz", X=x, y=x[:, 0] > 0)
    np.save(tmp_path / "objects.npy", x.astype(object))
    assert inspect_table(tmp_path, "a.npy", "11").profile.inputs == 11
    frame = parse_source(inspect_table(tmp_path, "a.npz", "y").entry).load(tmp_path, [])
    np.testing.assert_array_equal(frame.iloc[:, 5:], x[frame["row_id"].astype(int) - 1])
    with pytest.raises(DataError, match="never unpickled"):
        inspect_table(tmp_path, "objects.npy", "0")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.npy", "a.npz", "a.xls", "absent.csv"])
def test_an_unreadable_file_is_named(tmp_path, name):
    (tmp_path / name.replace("absent", "a")).write_text("no table")
    with pytest.raises(DataError, match=name):
        inspect_table(tmp_path, name, "y")


@pytest.mark.parametrize("name", ["tabs.tsv", "book.xlsx", "typed.parquet", "arrays.npz"])
def test_size_limits_hold_for_each_kind_of_file(birds, tmp_path, monkeypatch, name):
    SAVED[name](birds, tmp_path / name)
    for limit in ("MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_BYTES"):
        with monkeypatch.context() as patch, pytest.raises(DataError, match="limit of 5"):
            patch.setattr(cells, limit, 5)
            inspect_table(tmp_path, name, "kind")


def test_a_formula_without_a_value_is_not_taken_for_missing(birds, tmp_path):
    with_cell(birds, 3, "mass", "=1+1").to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(DataError, match="cell B5: a formula"):
        inspect_table(tmp_path, "a.xlsx", "kind")


def test_a_workbook_is_measured_unpacked(birds, tmp_path, monkeypatch):
    birds.to_excel(tmp_path / "a.xlsx")
    monkeypatch.setattr(cells, "MAX_BYTES", 2 * (tmp_path / "a.xlsx").stat().st_size)
    with pytest.raises(DataError, match="when unpacked"):
        inspect_table(tmp_path, "a.xlsx", "kind")


@pytest.mark.parametrize(
    ("name", "target", "shape"),
    [
        ("penguins.csv", "species", (344, 7, 3)),
        ("penguins-raw.csv", "Species", (344, 10, 3)),
        ("winequality-red.csv", "quality", (1599, 11, 6)),
    ],
)
def test_public_tables_run_as_they_are(mirror, name, target, shape):
    if not (mirror / "wild" / name).is_file():
        pytest.skip(f"wild/{name} is not in QREFEREE_DATA")
    profile = inspect_table(mirror / "wild", name, target).profile
    assert (profile.rows, profile.inputs, profile.classes) == shape
    assert profile.alarms == []
