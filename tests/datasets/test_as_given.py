"""A table reaches a user's model as it was given, and whatever differs is said."""

import numpy as np
import pandas as pd
import pytest
import torch

from qreferee.datasets.registry import parse_source
from qreferee.datasets.tables.inspection import inspect_table
from qreferee.datasets.tables.memory import table_in_memory
from qreferee.errors import DataError

ROWS = 90
RNG = np.random.default_rng(0)
PLAIN = RNG.normal(size=(ROWS, 3))
REGIONS = RNG.permutation(np.repeat(["NA", "EU", "null"], ROWS // 3))
BITS = RNG.permutation(ROWS) % 2
IMAGES = np.pad(RNG.integers(0, 256, (ROWS, 1, 2, 3)), [(0, 0), (0, 0), (1, 1), (1, 0)])


def in_order(found, columns="x:"):
    frame = found.frame.sort_values("row_id", key=lambda ids: ids.astype(int))
    return frame.filter(like=columns).to_numpy()


def from_file(folder, name, **options):
    """What `init` finds, which the entry that it writes must read again."""
    found = inspect_table(folder, name, "y", **options)
    source = parse_source(found.entry)
    pd.testing.assert_frame_equal(source.load(folder, []), found.frame)
    assert source.profile(folder) == found.profile
    return found


def test_an_array_loses_no_column():
    given = np.c_[np.zeros(ROWS), PLAIN, RNG.permutation(ROWS), np.full(ROWS, np.nan), PLAIN**2]
    for X in (given, given.tolist(), pd.DataFrame(given), torch.tensor(given)):
        found = table_in_memory(X, BITS)
        np.testing.assert_array_equal(in_order(found), given)
        assert not any("left out" in sentence for sentence in found.profile.departures)


def test_constant_columns_keep_their_place_for_a_users_model_alone(tmp_path):
    table = pd.DataFrame({"z": 7, "flag": False, "b": PLAIN[:, 0], "a": PLAIN[:, 1], "y": BITS})
    table.assign(id=np.arange(ROWS)).to_csv(tmp_path / "t.csv", index=False)
    found = from_file(tmp_path, "t.csv", in_file_order=True)
    assert list(found.frame.filter(like="x:")) == ["x:z", "x:flag", "x:b", "x:a"]
    assert found.profile.departures == [
        "The column 'id' is left out of the inputs (an identifier)."
    ]
    stored = parse_source({"source": "file", "path": "t.csv", "target": "y", "columns": [*"zba"]})
    assert list(stored.load(tmp_path, []).filter(like="x:")) == ["x:b", "x:a"]
    assert "'flag', 'z' are left out" in " ".join(stored.profile(tmp_path).departures)


@pytest.mark.parametrize(
    "given",
    [
        IMAGES,
        IMAGES.astype(np.uint8),
        np.asfortranarray(IMAGES),
        IMAGES.tolist(),
        list(IMAGES),
        torch.tensor(IMAGES, dtype=torch.bfloat16, requires_grad=True),
        list(torch.tensor(IMAGES)),
    ],
)
def test_images_are_flattened_in_c_order(given):
    for y in (torch.tensor(BITS), list(torch.tensor(BITS))):
        found = table_in_memory(given, y)
        np.testing.assert_array_equal(in_order(found), IMAGES.reshape(ROWS, -1))
        assert in_order(found, "target").ravel().tolist() == BITS.astype(str).tolist()
        assert found.profile.row_shape == found.entry["row_shape"] == [1, 4, 4]
        assert parse_source(found.entry).scaling == "common" and not found.profile.departures


def test_images_in_a_file_keep_every_pixel(tmp_path):
    np.savez(tmp_path / "t.npz", X=IMAGES, y=BITS)
    found = from_file(tmp_path, "t.npz")
    np.testing.assert_array_equal(in_order(found), IMAGES.reshape(ROWS, -1))
    assert found.entry["row_shape"] == [1, 4, 4]
    stored = parse_source({"source": "file", "path": "t.npz", "target": "y"})
    assert (stored.profile(tmp_path).inputs, stored.scaling) == (6, "each")


def test_rows_that_do_not_fill_their_shape_are_refused():
    with pytest.raises(DataError, match=r"3 inputs, but a row of the shape \[2, 2\] has 4"):
        table_in_memory(PLAIN, BITS, row_shape=[2, 2])
    with pytest.raises(DataError, match="row 0: 'x0' holds no number"):
        table_in_memory(np.where(IMAGES, IMAGES, np.nan), BITS)
    with pytest.raises(DataError, match="rows of equal length"):
        table_in_memory([image[0, : 1 + row % 2] for row, image in enumerate(IMAGES)], BITS)


@pytest.mark.parametrize("labels", [["NA", "None", "null"], ["nan", "?", ""], ["1.1", "1.10", "2"]])
def test_no_word_in_memory_is_a_gap(labels):
    y = np.array(labels, object)[RNG.permutation(ROWS) % 3]
    X = pd.DataFrame(PLAIN).assign(region=REGIONS)
    y[:2] = None, np.nan
    found = table_in_memory(X, y, task="classification")
    assert in_order(found, "target").ravel().tolist() == y[2:].tolist()
    assert in_order(found, "region").ravel().tolist() == REGIONS[2:].tolist()
    assert "2 rows are left out for a missing target." in found.profile.departures


def test_a_label_in_a_file_that_may_be_a_gap_is_asked_about(tmp_path):
    table = pd.DataFrame(PLAIN).add_prefix("v").assign(y=np.char.replace(REGIONS, "null", "AS"))
    table.loc[3, "v0"] = np.nan
    table.to_csv(tmp_path / "t.csv", index=False, na_rep="NA")
    with pytest.raises(DataError, match="the label 'NA' may name a class"):
        inspect_table(tmp_path, "t.csv", "y")
    kept, dropped = (from_file(tmp_path, "t.csv", na_labels=way) for way in ("keep", "drop"))
    assert (kept.profile.rows, kept.profile.classes, dropped.profile.rows) == (90, 3, 60)
    stored = parse_source({"source": "file", "path": "t.csv", "target": "y"}).profile(tmp_path)
    assert stored == dropped.profile
    assert "30 rows are left out for a missing target." in stored.departures
    assert "'v0' is filled in where missing" in kept.profile.departures[0]


def test_groups_are_a_departure_only_if_they_were_among_the_inputs():
    X, nests = pd.DataFrame(PLAIN), np.arange(ROWS) // 3
    assert table_in_memory(X, BITS, nests).profile.departures == []
    assert table_in_memory(X.assign(nest=nests), BITS, "nest").profile.departures == [
        "The column 'nest' is left out of the inputs (it groups the rows)."
    ]
