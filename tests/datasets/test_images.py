import gzip
import hashlib
import io
import pickle
import subprocess
import sys
import tarfile
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import sklearn.datasets

from qreferee.datasets.download import DataUnavailable
from qreferee.datasets.holdback import content_digest
from qreferee.datasets.images import base
from qreferee.datasets.images.mnist import EmnistBalanced
from qreferee.datasets.images.pixels import Images, decode_cifar, split_officially
from qreferee.datasets.registry import parse_source
from qreferee.errors import DataError


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    fetch = base.fetch
    monkeypatch.setattr(base, "fetch", lambda *given: fetch(*given[:2], [], *given[3:]))


def load_as_profiled(name, project):
    source = parse_source({"source": name})
    frame, profile = source.load(project, []), source.profile(project)
    assert (profile.rows, profile.held_back) == (len(frame), frame["held_back"].sum())
    assert (profile.inputs, profile.classes) == (frame.shape[1] - 5, frame["target"].nunique())
    assert set(frame.dtypes.iloc[5:]) == {np.dtype("uint8")}
    assert frame.groupby("unit")["held_back"].nunique().max() == 1
    return frame


def test_digits_are_scikit_learns_and_no_others(tmp_path, monkeypatch):
    frame, digits = load_as_profiled("digits", tmp_path), sklearn.datasets.load_digits()
    rows = frame["row_id"].astype(int)
    assert (frame.iloc[:, 5:].to_numpy() == digits.data[rows]).all()
    assert (frame["target"].astype(int) == digits.target[rows]).all()
    digits.images[5, 3, 3] += 1
    monkeypatch.setattr(sklearn.datasets, "load_digits", lambda: digits)
    with pytest.raises(DataError, match="not the expected"):
        load_as_profiled("digits", tmp_path)


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("mnist", "497ba622068ed26e"),
        ("fashion_mnist", "c2438d5c12afec1b"),
        ("kmnist", "a2a3261945c95d0e"),
        ("emnist_balanced", "7bd9942f5128b707"),
        ("cifar10_gray_lossy", "c200868df25fcd6f"),
    ],
)
def test_real_sets_yield_their_pinned_rows(mirror, tmp_path, name, digest):
    try:
        frame = load_as_profiled(name, tmp_path)
    except DataUnavailable:
        pytest.skip(f"{name} is not in QREFEREE_DATA")
    assert content_digest(frame).startswith(digest)
    assert 2000 <= frame["held_back"].sum() <= len(frame) - 5500


def test_profiles_need_no_files_and_no_heavy_library():
    code = """
import pathlib, sys
from qreferee.datasets.registry import parse_source
names = "digits mnist fashion_mnist kmnist emnist_balanced cifar10 cifar10_gray_lossy".split()
entries = [{"source": name} for name in names] + [{"source": "mnist", "pool": 2000}]
assert len({parse_source(e).profile(pathlib.Path("nowhere")).identity for e in entries}) == 8
parse_source({"source": "file", "path": "a.csv", "target": "y"})
assert not {"numpy", "pandas", "pooch", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_absent_lossy_copy_points_to_the_official_set(tmp_path, monkeypatch):
    monkeypatch.delenv("QREFEREE_DATA", raising=False)
    with pytest.raises(DataUnavailable, match="to 'source: cifar10'"):
        load_as_profiled("cifar10_gray_lossy", tmp_path)


def test_a_training_image_that_repeats_a_held_back_one_is_passed_over():
    pixels = np.arange(24, dtype="uint8").reshape(6, 2, 2)
    train, test = Images(pixels[:4], np.arange(4)), Images(pixels[[1, 5]], np.arange(2))
    frame = split_officially(train, test, pool=3, held_back=2)
    assert sorted(frame["row_id"][~frame["held_back"]]) == ["train-0", "train-2", "train-3"]
    with pytest.raises(DataError, match="Only 3"):
        split_officially(train, test, pool=4, held_back=2)


def test_the_emnist_archive_and_its_partial_copy_yield_one_upright_frame(tmp_path, monkeypatch):
    def idx(array):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        return gzip.compress(header + array.tobytes())

    def checksum(path):
        return f"md5:{hashlib.md5(path.read_bytes()).hexdigest()}"

    rng = np.random.default_rng(0)
    arrays = rng.integers(256, size=(90, 28, 28), dtype="u1"), rng.integers(47, size=90, dtype="u1")
    whole, part = (tmp_path / name / "data/emnist-balanced" for name in ("whole", "part"))
    whole.mkdir(parents=True), part.mkdir(parents=True)
    with ZipFile(whole / "gzip.zip", "w") as archive:
        for name, array in zip(EmnistBalanced.members, arrays, strict=True):
            archive.writestr(f"gzip/{name}", idx(array))
            (part / name).write_bytes(idx(array[50:]))
    monkeypatch.delenv("QREFEREE_DATA", raising=False)
    monkeypatch.setattr(EmnistBalanced, "selection", range(50, 90))
    monkeypatch.setattr(EmnistBalanced, "checksums", {"gzip.zip": checksum(whole / "gzip.zip")})
    members = {name: [checksum(part / name)] for name in EmnistBalanced.members}
    monkeypatch.setattr(EmnistBalanced, "members", members)
    source = parse_source({"source": "emnist_balanced"})
    frame = source.load(tmp_path / "whole", [])
    pd.testing.assert_frame_equal(frame, source.load(tmp_path / "part", []))
    assert (frame.set_index("row_id").loc["train-60"].iloc[4:] == arrays[0][60].T.ravel()).all()


def cifar_archive(path, batches):
    with tarfile.open(path, "w:gz") as archive:
        for name, batch in batches.items():
            # The official batches were written when NumPy's core had its old name.
            content = pickle.dumps(batch, 3).replace(b"numpy._core", b"numpy.core")
            member = tarfile.TarInfo(f"cifar-10-batches-py/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def test_cifar_batches_turn_grey_in_order_and_hold_only_arrays(tmp_path):
    def batch(colour, label):
        return {"data": np.repeat(np.array([colour], "u1"), 1024, axis=1), "labels": [label]}

    batches = {
        "data_batch_2": batch([0, 255, 0], 2),
        "test_batch": batch([255, 255, 255], 9),
        "batches.meta": {},
        "data_batch_1": batch([255, 0, 0], 1),
    }
    train, test = decode_cifar(cifar_archive(tmp_path / "a.tar.gz", batches))
    assert (train.pixels[:, 7, 7].tolist(), train.labels.tolist()) == ([76, 150], [1, 2])
    assert (test.pixels == np.full((1, 32, 32), 255)).all()
    with pytest.raises(DataError, match="no image data"):
        decode_cifar(cifar_archive(tmp_path / "b.tar.gz", {"test_batch": Path()}))
