"""Decode image files that passed their checksum, and lay images out as rows."""

import gzip
import pickle
import tarfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qreferee.datasets.holdback import canonical_frame, fingerprints, is_held_back, units
from qreferee.errors import DataError

HELD_BACK_SHARE = 0.25


class Images(NamedTuple):
    """Grey images and their labels.

    `pixels` is (images, height, width) in uint8.
    """

    pixels: np.ndarray
    labels: np.ndarray


def decode_idx(compressed: bytes) -> np.ndarray:
    """The array of unsigned bytes in a gzipped IDX file."""
    content = gzip.decompress(compressed)
    axes = content[3]
    shape = np.frombuffer(content, ">u4", count=axes, offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * axes).reshape(shape)


def decode_cifar(archive: Path) -> tuple[Images, Images]:
    """The training and test images of the official CIFAR-10 archive, in grey."""
    batches = {}
    with tarfile.open(archive, "r:gz") as members:
        for member in members:
            name = member.name.rpartition("/")[2]
            if "_batch" in name and (stream := members.extractfile(member)):
                batch = _ArrayUnpickler(stream, encoding="latin1").load()
                red, green, blue = batch["data"].reshape(-1, 3, 32, 32).swapaxes(0, 1).astype("u4")
                grey = (299 * red + 587 * green + 114 * blue + 500) // 1000
                batches[name] = Images(grey.astype(np.uint8), np.array(batch["labels"]))
    test = batches.pop("test_batch")
    pixels, labels = zip(*(batches[name] for name in sorted(batches)), strict=True)
    return Images(np.concatenate(pixels), np.concatenate(labels)), test


def split_officially(train: Images, test: Images, pool: int, held_back: int) -> pd.DataFrame:
    """Hold back the first test images. Add the first training images that repeat none of them."""
    held = {image.tobytes() for image in test.pixels[:held_back]}
    fresh = (row for row, image in enumerate(train.pixels) if image.tobytes() not in held)
    rows = list(islice(fresh, pool))
    if len(rows) < pool:
        raise DataError(f"Only {len(rows)} training images are usable; lower 'pool' to that.")
    images = Images(
        np.concatenate([train.pixels[rows], test.pixels[:held_back]]),
        np.concatenate([train.labels[rows], test.labels[:held_back]]),
    )
    names = [f"train-{row}" for row in rows] + [f"test-{row}" for row in range(held_back)]
    return image_frame(images, names, np.arange(len(names)) >= pool)


def image_frame(
    images: Images, row_id: Sequence[str], held_back: np.ndarray | None = None
) -> pd.DataFrame:
    """One row per image. Unless `held_back` says which, a quarter are held back by hash."""
    count, height, width = images.pixels.shape
    columns = np.ascontiguousarray(images.pixels.reshape(count, -1).T)
    fingerprint = fingerprints(list(columns))
    unit = units(fingerprint, list(columns))
    names = [f"pixel_{row}_{column}" for row in range(height) for column in range(width)]
    return canonical_frame(
        pd.DataFrame(columns.T, columns=names),
        row_id=row_id,
        fingerprint=fingerprint,
        unit=unit,
        held_back=is_held_back(unit, HELD_BACK_SHARE) if held_back is None else held_back,
        target=images.labels.astype(str),
    )


class _ArrayUnpickler(pickle.Unpickler):
    """Builds NumPy arrays and plain containers, and nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
            ("numpy", "ndarray"): np.ndarray,
            ("numpy", "dtype"): np.dtype,
        }
        if (module, name) not in allowed:
            raise DataError(f"The CIFAR-10 archive holds {module}.{name}, which is no image data.")
        return allowed[module, name]
