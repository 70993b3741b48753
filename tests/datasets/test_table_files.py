"""Tables as the field keeps them: without a header, in several files, or in memory."""

import csv
import zipfile

import numpy as np
import pandas as pd
import pytest
from support.related_rows import plain

from qreferee.datasets.registry import parse_source
from qreferee.datasets.tables.inspection import inspect_table
from qreferee.datasets.tables.memory import table_in_memory
from qreferee.errors import DataError

TABLE = plain(np.random.default_rng(0), 120, 3)
X, Y = TABLE.drop(columns="y"), TABLE["y"]
COUNTED = TABLE.assign(n=np.random.default_rng(1).integers(1, 30, 120))


@pytest.fixture
def inspect(tmp_path):
    """Writes each text or table to a file of its own, and checks that the entry reads them."""

    def run(*contents, target="y", test=None, **options):
        names = [f"{k}.data" for k in range(len(contents))]
        for name, content in [*zip(names, contents, strict=True), ("t.test", test)]:
            if content is not None:
                text = content if isinstance(content, str) else content.to_csv(index=False)
                (tmp_path / name).write_text(text)
        if test is not None:
            options["test_data"] = "t.test"
        found = inspect_table(tmp_path, names, target, **options)
        pd.testing.assert_frame_equal(parse_source(found.entry).load(tmp_path, []), found.frame)
        return found

    return run


def bare(table, **options):
    return table.to_csv(index=False, header=False, **options)


def inputs_of(found):
    frame = found.frame.sort_values("row_id", key=lambda ids: ids.astype(int))
    return frame.filter(like="x:").to_numpy()


@pytest.mark.parametrize(
    "text",
    [
        bare(COUNTED),
        bare(COUNTED).replace(",", ", "),
        "|a title\n" + bare(COUNTED),
        bare(COUNTED, sep=" "),
        COUNTED.to_string(index=False, header=False) + "  \n",
        bare(COUNTED, sep="\t").replace("\ta", "\t\ta"),
        bare(COUNTED, sep=" ").replace(" a", "\ta").replace(" b", "\tb"),
    ],
    ids=["commas", "padded", "title", "spaces", "aligned", "double tabs", "spaces and a tab"],
)
def test_a_file_without_a_header_loses_no_row(inspect, text):
    assert (COUNTED["n"][:100] == 4).any()
    found = inspect(text, target="4")
    assert found.entry["header_row"] == 0
    assert inputs_of(found).tolist() == TABLE.to_numpy().tolist()


@pytest.mark.parametrize("separator", ",;\t")
def test_a_file_whose_lines_are_quoted_whole_is_read(inspect, separator):
    table = TABLE.assign(place=['by the "old" mill, north', "town"] * 60)
    lines = pd.Series(table.to_csv(index=False, sep=separator).splitlines())
    saved = lines.to_csv(index=False, header=False, quoting=csv.QUOTE_ALL, lineterminator="\r\n")
    pd.testing.assert_frame_equal(inspect(saved).frame, inspect(table).frame)


def test_one_column_of_quoted_numbers_stays_one_column(tmp_path):
    (tmp_path / "t.csv").write_text('"level, m"\n' + '"1,5"\n"2,25"\n' * 20)
    with pytest.raises(DataError, match="no column to predict from"):
        inspect_table(tmp_path, "t.csv", "level, m")


def test_spaces_within_cells_do_not_part_them(inspect):
    table = TABLE.assign(**{"room no": [f"room {row % 3}" for row in range(120)]})
    assert inspect(table.to_csv(sep="\t", index=False)).profile == inspect(table).profile
    assert inspect(bare(table, sep="\t"), target="3").profile.inputs == 4


def test_a_table_that_holds_nothing_back_does_not_freeze(inspect, tmp_path):
    with pytest.raises(DataError, match="no row is held back"):
        parse_source(inspect(TABLE, held_back_share=0).entry).check_before_freeze(tmp_path)


def test_a_value_is_never_taken_for_a_name(inspect):
    words = TABLE.assign(**{name: np.where(X[name] > 0, "high", "low") for name in X})
    for table, target in ((TABLE, "a"), (TABLE, "y"), (words, "b")):
        with pytest.raises(DataError, match=r"line 1: .*looks like data.*`header_row: 0`"):
            inspect(bare(table), target=target)


def test_a_bad_cell_does_not_make_the_first_row_a_header(inspect):
    with pytest.raises(DataError, match="line 1: '#DIV/0!' in '0' is not a number"):
        inspect("#DIV/0!,3,0.5,a\n" + bare(TABLE), target="3")


@pytest.mark.parametrize("header", ["400,410.5,433,y", "0,1,2,y", ",,,y", "a,,,y", "a,b,c,y"])
def test_names_that_are_numbers_or_blank_still_make_a_header(inspect, header):
    assert inspect(f"{header}\n{bare(TABLE)}").profile.rows == len(TABLE)


def test_years_make_a_header(inspect):
    table = X.assign(v3=X["v0"] * X["v1"]).set_axis(range(1990, 1994), axis=1)
    assert inspect(table, target="1993").entry["header_row"] == 1


def test_further_header_lines_are_named_and_can_be_skipped(inspect):
    text = f"v0,v1,v2,y\nmm,kg,s,\n{bare(TABLE)}"
    with pytest.raises(DataError, match=r"line 2: .*`header_lines: 2`"):
        inspect(text)
    assert inspect(text, header_lines=2).profile == inspect(TABLE).profile


@pytest.mark.parametrize(("separator", "marks"), [(",", ",."), (";", ".,")])
def test_a_number_with_both_marks_is_not_ambiguous(inspect, separator, marks):
    large = (X * 900).round(2).assign(y=Y)
    written = (X * 900).map(lambda v: f"{v:,.2f}".translate(str.maketrans(",.", marks)))
    found = inspect(written.assign(y=Y).to_csv(index=False, sep=separator))
    assert found.profile == inspect(large).profile


def test_formulas_stored_as_zero_are_refused(tmp_path):
    TABLE.assign(v1="=A2*2").to_excel(tmp_path / "blank.xlsx", index=False)

    def stored(value, computed):
        with (
            zipfile.ZipFile(tmp_path / "blank.xlsx") as old,
            zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new,
        ):
            for name in old.namelist():
                part = old.read(name).replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>")
                part = part.replace(b"<v/>", b"<v>%d</v>" % value)
                new.writestr(name, part.replace(b'fullCalcOnLoad="1"', b"") if computed else part)
        return inspect_table(tmp_path, "t.xlsx", "y")

    with pytest.raises(DataError, match="cell B2: a formula has never been computed"):
        stored(0, computed=False)
    assert stored(0, computed=True).entry["ignore"] == {"v1": "the same in every row"}
    assert stored(7, computed=False).entry["ignore"] == {"v1": "the same in every row"}


def test_several_files_are_one_table(inspect):
    second = TABLE[70:].iloc[:, ::-1].rename(columns=str.upper)
    assert inspect(TABLE[:70], second).profile == inspect(TABLE).profile
    with pytest.raises(DataError, match="only one has 'v1'"):
        inspect(TABLE[:70], TABLE[70:].drop(columns="v1"))
    with pytest.raises(DataError, match=r"1\.data, line 2: 'torn'"):
        inspect(TABLE[:70], TABLE[70:].astype(object).replace(TABLE["v1"][70], "torn"))


def test_a_test_file_is_what_is_held_back(inspect):
    found = inspect(TABLE[:83], test=TABLE[80:], share_rule=lambda rows: 0.75)
    assert (found.profile.official, found.profile.rows) == (True, 120)
    assert sorted(found.frame.query("held_back")["x:v0"]) == sorted(TABLE["v0"][80:])
    assert "repeating a test row's inputs: 3." in " ".join(found.notes)
    source = parse_source(found.entry)
    assert (source.files(), source.holds_back_at_random) == (["0.data", "t.test"], False)


def test_a_subject_in_both_files_is_refused(inspect):
    table = TABLE.assign(patient_id=np.arange(120) % 40)
    with pytest.raises(DataError, match=r"t\.test, line 2: .*also among the training rows"):
        inspect(table[:80], test=table[80:])
    assert inspect(table[:80], test=table[80:], rows="independent").profile.held_back == 40


def test_pinning_the_order_of_inputs_moves_no_row(inspect):
    by_name, pinned = inspect(TABLE), inspect(TABLE.iloc[:, ::-1], in_file_order=True)
    assert pinned.entry["columns"] == pinned.inputs == ["v2", "v1", "v0"]
    assert list(pinned.frame.filter(like="x:")) == ["x:v2", "x:v1", "x:v0"]
    pd.testing.assert_frame_equal(pinned.frame, by_name.frame, check_like=True)


def test_the_share_is_set_before_a_target_is_read(inspect):
    before = inspect(TABLE, share_rule=lambda rows: 0.75)
    sealed = before.frame.query("held_back")["row_id"].astype(int) - 1
    assert len(sealed) == pytest.approx(90, abs=12)
    after = inspect(TABLE.assign(y=Y.mask(Y.index.isin(sealed), "?!")), share_rule=lambda n: 0.75)
    assert (after.entry, after.notes) == (before.entry, before.notes)


def test_a_table_in_memory_is_the_table_in_a_file(inspect):
    rng = np.random.default_rng(2)
    inputs = X.iloc[:, ::-1].assign(
        kind=pd.Categorical(rng.choice(["p", "q", None], 120)),
        flag=rng.random(120) < 0.5,
        count=pd.array(rng.choice([1, 2, 3, None], 120), "Int64"),
    )
    days = pd.Series(pd.date_range("2020-01-01", periods=60).repeat(2), name="day")
    nests = pd.Series(np.arange(120) // 4, name="nest")
    for arguments, keys in (
        ({}, {}),
        ({"groups": nests}, {"group": "nest"}),
        ({"time": days}, {"time": "day"}),
    ):
        table = pd.concat([inputs, Y, *arguments.values()], axis=1)
        in_file = inspect(table, held_back_share=0, in_file_order=True, **keys)
        in_memory = table_in_memory(inputs, Y, **arguments)
        pd.testing.assert_frame_equal(in_memory.frame, in_file.frame)
        assert in_memory.profile.identity == in_file.profile.identity
        assert in_memory.profile.held_back == 0


def test_arrays_and_lists_keep_their_order_and_are_not_changed():
    wide = np.random.default_rng(3).normal(size=(120, 12))
    for given in (wide, wide.tolist(), pd.DataFrame(wide)):
        np.testing.assert_array_equal(inputs_of(table_in_memory(given, Y.tolist())), wide)
        assert np.shape(given) == (120, 12)


@pytest.mark.parametrize(
    ("inputs", "target", "said"),
    [
        (X["v0"].to_numpy(), Y, r"shape \(rows, inputs\)"),
        (X, Y[:100], "each of the 120 rows"),
        (X, None, "each of the 120 rows"),
        (X, Y[::-1], "same index in different orders"),
        (TABLE, Y, "Drop the target from X"),
        (X.to_numpy() * 1j, Y, "complex"),
        (X.replace(X["v1"][3], np.inf), Y, "row 3: 'v1' is infinite"),
    ],
)
def test_bad_arguments_are_named(inputs, target, said):
    with pytest.raises(DataError, match=said):
        table_in_memory(inputs, target)
