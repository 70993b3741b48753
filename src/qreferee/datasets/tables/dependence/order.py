"""Find rows that follow on from each other, by their dates or by their order in the file."""

from contextlib import suppress

import numpy as np
import pandas as pd

from qreferee.datasets.tables.dependence.evidence import Dependence, numeric_inputs, open_targets
from qreferee.datasets.tables.kinds import DATES, is_named_as_time, why_unusable
from qreferee.datasets.tables.placement import moments_of
from qreferee.datasets.tables.table import Table
from qreferee.errors import DataError
from qreferee.spelling import setting

_ROWS = 5_000
_FAR = 8
# Several series may take turns, row by row.
_MAX_STRIDE = 12
_MIN_VALUES = 10
# A random walk scores 0.57, and a series whose successive values correlate by 0.65 scores 0.3.
_LEAST_SMOOTHNESS = 0.3


def by_time(table: Table, last_share: float) -> Dependence | None:
    """`last_share` of the rows would be held back by time, so their targets are not read."""
    found = []
    for name, column in table.columns.items():
        unusable = None if name in table.inputs else why_unusable(column)
        is_dated = unusable is not None and unusable.reason == DATES
        is_counter = column.text is None and (
            is_named_as_time(name) or (unusable is not None and unusable.incidental)
        )
        if not (is_dated or is_counter):
            continue
        with suppress(DataError):
            source = table.settled.model_copy(update={"time": [name]})
            moments = moments_of(table.cells, table.columns, source)
            # A count of the rows says no more than their order does.
            is_row_number = not is_dated and name not in table.inputs and np.diff(moments).min() > 0
            if not is_row_number and (score := _over_time(table, moments, last_share, is_dated)):
                found.append((is_dated, score, name))
    if not found:
        return None
    is_dated, _, name = max(found)
    return Dependence(
        f"Rows that are close in '{name}' are alike",
        f"To score models on later rows than they saw, set {setting('time', name)}. To predict the "
        "target's future, use `qreferee init --forecast`.",
        {"time": [name]} if is_dated else None,
    )


def _over_time(table: Table, moments: np.ndarray, last_share: float, is_dated: bool) -> float:
    times = len(np.unique(moments))
    if times > 0.9 * len(moments):
        return _serial_dependence(table, np.argsort(moments, kind="stable"), last_share, is_dated)
    # Rows of one time have no order, so their means stand for them.
    inputs = pd.DataFrame(numeric_inputs(table))
    inputs = inputs.loc[:, inputs.head(_ROWS).nunique() >= _MIN_VALUES]
    if times < 4 * _FAR or inputs.empty:
        return 0.0
    return _smoothness(inputs.groupby(moments).mean().to_numpy()[:_ROWS], 1, is_dated)


def by_file_order(table: Table, last_share: float) -> Dependence | None:
    if not _serial_dependence(table, np.arange(len(table.cells.lines)), last_share, False):
        return None
    return Dependence(
        "Neighbouring rows are alike, as steps in time or repeated measurements are",
        f"If they are in time order, oldest first, set {setting('rows', 'ordered')}, or use "
        "`qreferee init --forecast` to predict the target's future. If they come from subjects, "
        f"name each row's subject with {setting('group')}.",
    )


def _serial_dependence(table: Table, order: np.ndarray, last_share: float, is_dated: bool) -> float:
    """How smooth the smoothest input is in this order, or 0 unless the target follows on too."""
    readable = order[: min(int((1 - last_share) * len(order)), _ROWS)]
    inputs = [values[order[:_ROWS]] for values in numeric_inputs(table).values()]
    varied = [values for values in inputs if len(np.unique(values)) >= _MIN_VALUES]
    if not varied or _is_sorted_by_target(table, readable):
        return 0.0
    points = np.column_stack(varied)
    for stride in range(1, min(_MAX_STRIDE, len(points) // (4 * _FAR)) + 1):
        smoothness = _smoothness(points, stride, is_dated)
        if smoothness and _target_follows_on(table, readable, stride):
            return smoothness
    return 0.0


def _smoothness(points: np.ndarray, stride: int, may_drift: bool) -> float:
    """How much more often a column's next value is nearer than its eighth than it is farther.

    Sorting independent rows makes a column smooth only by making it run one way, which is
    passed over.
    """
    start = points[: -_FAR * stride]
    near, far = points[stride:][: len(start)] - start, points[_FAR * stride :] - start
    smoothness = _more_often_nearer(near, far)
    is_smooth = smoothness >= max(_LEAST_SMOOTHNESS, 4 / np.sqrt(len(start)))
    if stride > 1:
        # Long strides also cross from one sorted class to the next, so they must show more.
        take_turns = _more_often_nearer(near, points[1:][: len(start)] - start)
        is_smooth &= np.minimum(smoothness, take_turns) >= 1.5 * _LEAST_SMOOTHNESS
    is_sorted = _runs_one_way(near) | (_runs_one_way(far) & (not may_drift))
    return float(smoothness[is_smooth & ~is_sorted].max(initial=0))


def _more_often_nearer(steps: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.sign(np.abs(others) - np.abs(steps))).mean(axis=0)


def _runs_one_way(steps: np.ndarray) -> np.ndarray:
    up, down = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    return np.maximum(up, down) > 0.72 * (up + down)


def _target_follows_on(table: Table, rows: np.ndarray, stride: int) -> bool:
    """Whether each open target is correlated with the next one of its series, or may be."""
    is_open, targets = open_targets(table, rows)
    if len(targets) < 15:
        return True
    series = np.flatnonzero(is_open) % stride
    targets = targets[np.argsort(series, kind="stable")]
    spread = 2 * targets.var(axis=0).sum()
    correlation = 1 - (np.diff(targets, axis=0) ** 2).sum(axis=1).mean() / (spread or 1)
    return bool(correlation >= 0.35 - 1 / np.sqrt(len(targets)))


def _is_sorted_by_target(table: Table, rows: np.ndarray) -> bool:
    """Small classes, listed one after another, look like subjects but are what is predicted."""
    _, targets = open_targets(table, rows)
    if not table.target.classes or len(table.cells.lines) > 60 * table.target.classes:
        return False
    changes = np.diff(targets, axis=0).any(axis=1).sum()
    return bool(changes < targets.shape[1])
