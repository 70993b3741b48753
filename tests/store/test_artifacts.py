import random
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from qreferee.errors import ArtifactError
from qreferee.store.artifacts import read_artifact, read_pieces, read_provenance, write_artifact
from qreferee.store.columns import to_vectors
from qreferee.store.content import digest_table
from qreferee.store.layout import is_contained

TABLE = pa.table({"name": list("abcdef"), "z": to_vectors(np.random.default_rng(0).random((6, 9)))})


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "features" / "key.parquet"
    write_artifact(path, [TABLE.slice(0, 2), TABLE.slice(2)], {"recipe": {"stage": "features"}})
    return path


def test_any_reader_gets_back_what_was_written(path):
    assert pq.read_table(path).to_pydict() == read_artifact(path).to_pydict() == TABLE.to_pydict()
    assert [piece.num_rows for piece in read_pieces(path)] == [2, 4]
    assert read_provenance(path)["content"] == digest_table(TABLE)


def test_a_flipped_bit_never_changes_what_is_read(path):
    data, provenance, refused = path.read_bytes(), read_provenance(path), 0
    for bit in random.Random(0).sample(range(8 * len(data)), 400):
        flipped = bytearray(data)
        flipped[bit // 8] ^= 1 << bit % 8
        path.write_bytes(flipped)
        try:
            assert read_artifact(path).to_pydict() == TABLE.to_pydict()
            assert read_provenance(path) == provenance
        except ArtifactError as error:
            assert str(path) in str(error)
            refused += 1
    assert refused > 200


def test_an_artifact_under_another_name_is_refused(path):
    with pytest.raises(ArtifactError, match="it holds features/key"):
        read_artifact(path.rename(path.with_stem("other")))


@pytest.mark.parametrize("metadata", [None, {"qreferee": "[]"}, {"qreferee": "{}"}])
def test_a_foreign_parquet_file_is_refused(path, metadata):
    pq.write_table(TABLE.replace_schema_metadata(metadata), path)
    with pytest.raises(ArtifactError, match="damaged"):
        read_artifact(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path):
    def pieces():
        yield TABLE
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    with pytest.raises(OSError, match=r"key\.parquet"):
        write_artifact(path, pieces(), {})
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before


def test_a_killed_write_leaves_the_old_file(path):
    before = path.read_bytes()
    script = """
import os, pathlib, sys
from qreferee.store.atomic import replacing
with replacing(pathlib.Path(sys.argv[1])) as partial:
    partial.write_bytes(b"half")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script, path], check=False).returncode == -9
    assert path.read_bytes() == before


def test_only_plain_relative_paths_are_contained():
    assert all(map(is_contained, ["a", "tables/x y.tex", "é/..a"]))
    assert not any(map(is_contained, ["", "/a", "a/../b", "./a", "a//b", "C:a", "a\\b", "a\n"]))
