"""Which rows train, validate and are scored. Rows of one unit always stay together."""

from typing import NamedTuple

import numpy as np

from qreferee.datasets.mixing import mix

LEAST_ROWS = 4
_SCORED_SALT = 0x5EED


class Sizes(NamedTuple):
    train: int
    validation: int
    test: int


def part_sizes(
    rows: int, held_back: int, caps: tuple[int | None, int | None, int | None], draft: bool
) -> Sizes:
    """Rows in each part. A draft carves its test rows from the `rows` that are not held back."""
    train_cap, validation_cap, test_cap = caps
    if draft:
        unclaimed = rows - (train_cap or rows) - (validation_cap or rows // 4)
        test = min(test_cap or rows, max(unclaimed, rows // 4))
        rows -= test
    else:
        test = min(test_cap or held_back, held_back)
    validation = min(validation_cap, rows // 2) if validation_cap else rows // 4
    return Sizes(min(train_cap or rows, rows - validation), validation, test)


def _shuffled(rows: np.ndarray, units: np.ndarray, salt: int) -> np.ndarray:
    """Rows ordered by a hash of their unit."""
    return rows[np.argsort(mix(units[rows].view(np.uint64), salt), kind="stable")]


def _take(rows: np.ndarray, units: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` rows and the remainder of the last one's unit, then the other rows."""
    taken = np.isin(units[rows], units[rows[:count]])
    return rows[taken], rows[~taken]


def scored_rows(
    units: np.ndarray, held_back: np.ndarray, sizes: Sizes, draft: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The test rows, which no seed changes, and the rows left for development."""
    candidates = _shuffled(np.flatnonzero(held_back != draft), units, _SCORED_SALT)
    test, rest = _take(candidates, units, sizes.test)
    return test, rest if draft else np.flatnonzero(~held_back)


def development_rows(
    rows: np.ndarray, units: np.ndarray, sizes: Sizes, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """One seed's training and validation rows."""
    validation, rest = _take(_shuffled(rows, units, seed), units, sizes.validation)
    return _take(rest, units, sizes.train)[0], validation
