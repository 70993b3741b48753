"""Fingerprints of rows, the units that never straddle a split, and the rows held back.

A column is an array of numbers (NaN where missing) or of objects (text, None where missing).
Only SplitMix64 and BLAKE2b are used, so no library upgrade can move a held-back row.
"""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from qreferee.datasets.mixing import mix
from qreferee.datasets.source import INPUT_PREFIX


def fingerprints(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Hash each row's values to an int64, whatever the order of the columns and rows.

    The hash is a sum over the row's cells, taken at single precision and in one letter case so
    that saving a table another way keeps it. Different rows with one sum, such as (0, 1) and
    (1, 0), are hashed again with the columns ranked by their content. Only columns that no
    content tells apart keep the order in which they are given.
    """
    sums = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        sums += _cell_hashes(column, loosely=True)
    sums = mix(sums)
    if pd.Index(sums).is_unique:
        return sums.view(np.int64)

    def rank(column: np.ndarray) -> tuple[int, int]:
        cells = _cell_hashes(column, loosely=True)
        return int((cells >> np.uint64(32)).sum()), int(mix(cells ^ sums).sum())

    exact = _row_hashes(sorted(columns, key=rank))
    shared = pd.Series(exact).groupby(sums).transform("nunique").to_numpy() > 1
    return np.where(shared, exact, sums).view(np.int64)


def units(
    fingerprint: np.ndarray, inputs: Sequence[np.ndarray], group: np.ndarray | None = None
) -> np.ndarray:
    """Number the sets of rows that are joined by equal inputs or by a shared group.

    A unit's number is a hash of its least group label or, without groups, its least fingerprint.
    """
    members = pd.factorize(_row_hashes(inputs))[0]
    labels = fingerprint.view(np.uint64)
    if group is not None:
        labels = _cell_hashes(group)
        members = _components(members, pd.factorize(labels)[0])
    return mix(pd.Series(labels).groupby(members).transform("min").to_numpy()).view(np.int64)


def is_held_back(unit: np.ndarray, share: float) -> np.ndarray:
    """Hold back about `share` of the units. A larger share keeps those of a smaller one."""
    # Hashing once more leaves the other units' numbers uniform, for splits to be drawn from.
    return mix(unit.view(np.uint64)) < np.uint64(int(share * 2**64))


def canonical_frame(
    inputs: pd.DataFrame,
    *,
    row_id: Sequence[str] | np.ndarray,
    fingerprint: np.ndarray,
    unit: np.ndarray,
    held_back: np.ndarray,
    target: np.ndarray,
    time: np.ndarray | None = None,
) -> pd.DataFrame:
    """Lay rows out as `Source.load` returns them, in an order that only their content sets."""
    about = pd.DataFrame(
        {
            "row_id": row_id,
            "fingerprint": fingerprint,
            "unit": unit,
            "held_back": held_back,
            "target": target,
        }
    )
    order = ["fingerprint", "target", "unit", "row_id"]
    if time is not None:
        about["time"], order = time, ["time", *order]
    frame = pd.concat([about, inputs.add_prefix(INPUT_PREFIX)], axis=1)
    frame = frame[about["target"].notna()]
    return frame.sort_values(order, ignore_index=True)


def content_digest(frame: pd.DataFrame) -> str:
    """A SHA-256 of a frame's names and values that does not depend on how they are typed."""
    digest = hashlib.sha256()
    for name, column in frame.items():
        digest.update(hashlib.sha256(str(name).casefold().encode()).digest())
        values = column.to_numpy()
        if values.dtype == object:
            codes, texts = pd.factorize(values)
            hashes = [hashlib.sha256(text.encode()).digest() for text in texts]
            digest.update(codes.astype("<i8").tobytes() + b"".join(hashes))
        elif name in ("fingerprint", "unit"):
            digest.update(values.astype("<i8").tobytes())
        else:
            digest.update(_bits(values).astype("<u8").tobytes())
    return digest.hexdigest()


def _bits(column: np.ndarray) -> np.ndarray:
    """The bits of each number as a float64, with one zero and one NaN."""
    numbers = column.astype(np.float64) + 0.0
    return np.where(np.isnan(numbers), np.uint64(0x7FF8 << 48), numbers.view(np.uint64))


def _cell_hashes(column: np.ndarray, *, loosely: bool = False) -> np.ndarray:
    """Hash each cell. A missing one gives 0, so that an empty column changes no sum."""
    if column.dtype == object:
        codes, texts = pd.factorize(column)
        spellings = [text.casefold() for text in texts] if loosely else texts
        hashes = b"".join(hashlib.blake2b(s.encode(), digest_size=8).digest() for s in spellings)
        return np.frombuffer(hashes + bytes(8), "<u8")[codes]
    bits = _bits(column)
    if loosely:
        # Round to float32's 24 bits, half to even, but keep float64's range.
        dropped = np.uint64(29)
        bits = (bits + np.uint64(2**28 - 1) + ((bits >> dropped) & np.uint64(1))) >> dropped
    return np.where(np.isnan(column), np.uint64(0), mix(bits))


def _row_hashes(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Hash each row's exact values in the order given."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        hashes = mix(hashes ^ _cell_hashes(column))
    return hashes


def _components(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Label the sets of rows that are connected through a shared code of either kind."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = len(first)
    links = coo_array((np.ones(rows), (first, rows + second)), shape=(2 * rows, 2 * rows))
    return connected_components(links, directed=False)[1][first]
