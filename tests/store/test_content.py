"""Digests are pinned: a change to any of these values needs a new format version."""

import hashlib
import json
import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from qreferee.store.archive import archive_members, make_archive
from qreferee.store.columns import from_frame, to_matrix, to_vectors
from qreferee.store.content import digest_table
from qreferee.store.digests import digest_bytes, digest_json
from qreferee.store.jobs import Job

TABLE = pa.table(
    {
        "flag": [True, None, False, True],
        "count": [1, -2, None, 2**40],
        "value": [0.5, float("nan"), None, -0.0],
        "text": ["", "é", None, "two words"],
        "raw": [b"\x00", None, b"", b"ab"],
        "vector": [[1.0, 2.0], [], None, [float("nan")]],
    }
)


def test_the_digest_follows_its_description():
    def sha(data):
        return hashlib.sha256(data).hexdigest()

    columns = [
        ["x", "number", sha(b"\x01\x00"), sha(b""), sha(struct.pack("<d", 1.5))],
        ["s", "text", sha(b"\x01\x01"), sha(struct.pack("<qq", 2, 1)), sha(b"abc")],
    ]
    expected = sha(json.dumps([2, columns], separators=(",", ":")).encode())
    assert digest_table(pa.table({"x": [1.5, None], "s": ["ab", "c"]})) == expected


def test_pinned_digests():
    job = Job("tune", "code", False, {"b": [1.5], "a": None}, ["seeds/0"], {}, "", 0, 0, 0, False)
    archive = make_archive({"b/c.py": b"pass\n", "a.py": b""})
    assert digest_table(TABLE) == "a95212714006fed2c001e502e915354ddaa2b695c672d7c9c5620dab42b4e594"
    assert job.key == "8c17c7fa06701399c6374571a50f87c84f092e3f5db9a046748c7404e1f8369f"
    assert (
        digest_bytes(archive) == "84ae8e2eda5167ed3f3779216185f59917969641093bacba2529e76c08616742"
    )
    assert archive_members(archive, "it") == {"a.py": b"", "b/c.py": b"pass\n"}


def test_the_order_of_keys_does_not_count():
    assert digest_json({"a": 1, "b": 2}) == digest_json({"b": 2, "a": 1}) != digest_json({"a": 2})


def test_chunks_do_not_count():
    table, generator = pa.concat_tables([TABLE] * 8).combine_chunks(), np.random.default_rng(0)
    for _ in range(30):
        cuts = [0, *sorted(generator.integers(0, 33, size=4)), 32]
        pieces = [table.slice(cuts[i], cuts[i + 1] - cuts[i]) for i in range(5)]
        assert digest_table(pa.concat_tables(pieces)) == digest_table(table)


def test_every_nan_is_one_nan():
    bits = np.array([0x7FF8 << 48, 0xFFF8 << 48, (0x7FF8 << 48) + 1], np.uint64)
    tables = [pa.table({"x": [nan], "v": [[nan]]}) for nan in bits.view(float)]
    assert len(set(map(digest_table, tables))) == 1


def test_the_storage_type_does_not_count():
    narrow = pa.table({"s": ["a"], "n": pa.array([3], pa.int8()), "x": pa.array([0.5], "float32")})
    assert digest_table(narrow) == digest_table(from_frame(pd.DataFrame(narrow.to_pydict())))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([0.0], [-0.0]),
        ([float("nan"), 1.0], [None, 1.0]),
        ([1], [1.0]),
        ([1], [True]),
        ([1, 2], [2, 1]),
        ([1, None], [None, 1]),
        (["ab", "c"], ["a", "bc"]),
        (["", "a"], [None, "a"]),
        ([[1.0], [2.0, 3.0]], [[1.0, 2.0], [3.0]]),
        ([1.0], [np.nextafter(1.0, 2.0)]),
    ],
)
def test_what_differs_has_another_digest(one, other):
    assert digest_table(pa.table({"x": one})) != digest_table(pa.table({"x": other}))


def test_a_matrix_comes_back_from_its_vectors():
    matrix = np.arange(12.0).reshape(3, 4).T
    assert np.array_equal(to_matrix(pa.chunked_array([to_vectors(matrix)])), matrix)
