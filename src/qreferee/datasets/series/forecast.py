"""Turn a series with holes into rows of a forecast, using nothing from a row's future."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qreferee.datasets.holdback import fingerprints
from qreferee.datasets.series.base import series_frame
from qreferee.datasets.source import RECORDED
from qreferee.errors import DataError
from qreferee.findings import Alarm
from qreferee.spelling import setting

MIN_TARGETS = 50
FROM_THE_FUTURE = "input from the future"
_MIN_HELD_BACK = 10
_LEAK_ROWS, _DELAYS = 5_000, 25


@dataclass(frozen=True)
class Observations:
    """One row per row of the file. The first column of `values` is the one to forecast.

    `steps` places each on the grid, `labels` names it to people and `moments` is its time.
    """

    values: pd.DataFrame
    steps: np.ndarray
    labels: np.ndarray
    moments: np.ndarray


def forecast_frame(seen: Observations, horizon: int, file: str) -> tuple[pd.DataFrame, list[str]]:
    """Return the frame of `Source.load`, and notes on what was missing."""
    grid = pd.RangeIndex(seen.steps.max() + 1)
    values = seen.values.set_axis(seen.steps).reindex(grid)
    name, notes = values.columns[0], []
    for column, observed in values.count().items():
        if not observed:
            raise DataError(f"{file}: column '{column}' has no values. Choose another column.")
    firsts = values.apply(pd.Series.first_valid_index)
    start, last = firsts.max(), values[name].last_valid_index()
    if start:
        notes.append(f"The first {start:,} steps are left out: '{firsts.idxmax()}' starts later.")
    if last < grid[-1]:
        notes.append(f"The last {grid[-1] - last:,} steps are left out: '{name}' ends earlier.")

    rows = slice(start, max(start, last + 1 - horizon))
    for column, missing in values.iloc[rows].isna().sum().items():
        if missing:
            notes.append(
                f"'{column}' is missing at {missing:,} of {rows.stop - start:,} steps. As an input "
                "it keeps its last known value"
                + ("; a missing target is not fitted or scored." if column == name else ".")
            )
    inputs = {column: known.to_numpy()[rows] for column, known in values.ffill().items()}
    target = values[name].shift(-horizon).to_numpy()[rows]

    # A step without a row is named after the row before it, as in "1984-12-30 +1".
    latest = pd.Series(np.arange(len(seen.steps)), seen.steps).sort_index()
    latest = latest.reindex(grid, method="ffill").to_numpy()[rows]
    since = grid.to_numpy()[rows] - seen.steps[latest]
    row_id = [f"{at} +{n}" if n else at for at, n in zip(seen.labels[latest], since, strict=True)]
    # As text, because numbers are hashed at single precision.
    times = [f"{at!r}+{n}" for at, n in zip(seen.moments[latest].tolist(), since, strict=True)]
    _check_length(target, name, horizon, file)
    fingerprint = fingerprints([np.array(times, dtype=object), inputs[name]])
    frame = series_frame(row_id, fingerprint, inputs, target, RECORDED)
    _check_parts(frame, name, file)
    return frame, notes


def leak_alarms(frame: pd.DataFrame, inputs: list[str]) -> list[Alarm]:
    """Name further inputs that already hold the value to forecast, judged on open rows alone."""
    rows = frame[~frame["held_back"]].tail(_LEAK_ROWS)
    present, *others = (rows.iloc[:, k] for k in range(-len(inputs) - 1, 0))
    target = rows["target"]
    changed = target.notna() & (target != present)
    honest = _least_disorder(present, target) if inputs else 0
    return [
        Alarm(
            name=FROM_THE_FUTURE,
            detail=f"'{name}' holds the value to forecast, perhaps on another scale, before its "
            f"time. Remove it from {setting('inputs')}.",
        )
        for name, column in zip(inputs, others, strict=True)
        if (column == target)[changed].mean() > 0.9
        or _least_disorder(column, target) < min(0.01, 0.05 * honest - 1e-12)
    ]


def _least_disorder(column: pd.Series, target: pd.Series) -> float:
    """One less the best rank correlation with the target, at any delay that a model may recall."""
    ranks, wanted = column.rank(), target.rank()
    with np.errstate(invalid="ignore", divide="ignore"):
        found = [ranks.shift(delay).corr(wanted) for delay in range(min(_DELAYS, len(ranks) // 4))]
    return 1 - float(np.abs(np.nan_to_num(found)).max())


def _check_length(target: np.ndarray, name: str, horizon: int, file: str) -> None:
    if (known := np.isfinite(target).sum()) < MIN_TARGETS:
        raise DataError(
            f"{file}: at a horizon of {horizon:,}, '{name}' gives {known} values to forecast, and "
            f"at least {MIN_TARGETS} are needed. Use a longer series, a shorter horizon, or "
            "inputs that start earlier."
        )


def _check_parts(frame: pd.DataFrame, name: str, file: str) -> None:
    held_back = frame["held_back"]
    if (known := frame["target"][held_back].count()) < _MIN_HELD_BACK:
        raise DataError(
            f"{file}: the last fifth of '{name}' is held back for the test, but has only {known} "
            f"values of the {_MIN_HELD_BACK} needed. Cut the file where its values thin out."
        )
    if frame["target"][~held_back].nunique() < 2:
        raise DataError(f"{file}: '{name}' never changes, so there is nothing to forecast.")
