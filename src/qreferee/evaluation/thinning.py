"""Fewer training rows, for learning curves. A smaller set is always part of a larger one."""

import numpy as np
import pandas as pd

from qreferee.errors import DataError

_VALIDATING_SHARE = 0.25


def kept_rows(
    part: np.ndarray, target: np.ndarray, classifies: bool, size: int, seed: int
) -> np.ndarray:
    """The positions of `size` rows for training and validation together, and of every test row."""
    train, validation = (np.flatnonzero(part == use) for use in ("train", "validation"))
    if size > len(train) + len(validation):
        raise DataError(
            f"A training size of {size:,} is more than the {len(train) + len(validation):,} rows "
            "that a fold has to fit on. Lower it, or raise the number of folds."
        )
    validating = min(max(round(_VALIDATING_SHARE * size), size - len(train)), len(validation))
    rng = np.random.default_rng(seed)
    kept = [
        _evenly_ordered(rng.permutation(rows), target, classifies)[:count]
        for rows, count in ((train, size - validating), (validation, validating))
    ]
    return np.sort(np.concatenate([*kept, np.flatnonzero(part == "test")]))


def _evenly_ordered(rows: np.ndarray, target: np.ndarray, classifies: bool) -> np.ndarray:
    """An order that starts with a row of each class, and then keeps the classes' shares."""
    if not classifies:
        return rows
    classes = pd.Series(target[rows]).groupby(target[rows])
    return rows[
        np.argsort((classes.cumcount() / classes.transform("size")).to_numpy(), kind="stable")
    ]
