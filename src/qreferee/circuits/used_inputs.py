"""Finding the inputs that a circuit's values depend on, by trying other rows' values for each."""

from collections.abc import Callable

import numpy as np

SMALLEST_CHANGE = 1e-9  # any less is rounding
_MOST_ROWS, _INPUTS_AT_ONCE = 32, 64

# The values of some rows. A kernel's are their overlaps with the second rows.
Values = Callable[[np.ndarray, np.ndarray], np.ndarray]


def used_inputs(x: np.ndarray, values: Values) -> np.ndarray:
    """For each column, whether another row's value for it changes a row's values."""
    used = np.zeros(x.shape[1], bool)
    varying = np.flatnonzero((x != x[:1]).any(axis=0))
    # Taking a column from its highest value to its lowest shows most inputs, rare categories too.
    for start in range(0, len(varying), _INPUTS_AT_ONCE):
        columns = varying[start : start + _INPUTS_AT_ONCE]
        rows = x[x[:, columns].argmax(axis=0)]
        moved = rows.copy()
        moved[np.arange(len(columns)), columns] = x[:, columns].min(axis=0)
        used[columns] = _differ(values(rows, rows), values(moved, rows))
    if len(doubtful := varying[~used[varying]]):
        rows = x[:: max(1, len(x) // _MOST_ROWS)]
        before = values(rows, rows)
        for column in doubtful:
            moved = rows.copy()
            moved[:, column] = np.roll(rows[:, column], 1)
            used[column] = _differ(before, values(moved, rows)).any()
    return used


def _differ(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    changed = (np.abs(after - before) > SMALLEST_CHANGE) | (np.isnan(after) != np.isnan(before))
    return changed.reshape(len(changed), -1).any(axis=1)
