"""Line up what `judge` is given row by row, and refuse whatever could be read in two ways."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from qreferee.errors import DataError

_Labelled: TypeAlias = pd.Series | pd.DataFrame


@dataclass(frozen=True)
class Aligned:
    """Values in the order of `y`'s rows. `columns` holds a frame's headings, or each run's."""

    values: np.ndarray
    columns: list[Any] | None = None


class RowOrder:
    """The order of `y`'s rows, into which every pandas object is put by its index."""

    def __init__(self, y: Any) -> None:
        self.index: pd.Index | None = y.index if isinstance(y, _Labelled) else None
        self._follows_y = self.index is not None

    def read(self, what: str, given: Any) -> Aligned:
        if isinstance(given, Mapping):
            given = list(given.values())
        if isinstance(given, list | tuple) and given and _is_sequence(given[0]):
            return self._stacked(what, given)
        if isinstance(given, _Labelled):
            given = self._aligned(what, given)
        try:
            values = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
        except (TypeError, ValueError) as error:
            raise DataError(f"{what} cannot be read as an array: {error}") from None
        if values.ndim == 0 or values.size == 0:
            raise DataError(f"{what} must hold a value for each row; got {given!r:.60}.")
        # NumPy would turn a NaN among strings into the label "nan".
        _check_complete(what, np.array(given, dtype=object) if values.dtype.kind == "U" else values)
        return Aligned(values, list(given.columns) if isinstance(given, pd.DataFrame) else None)

    def one_per_row(self, what: str, given: Any, rows: int | None = None) -> np.ndarray:
        values = self.read(what, given).values
        if values.shape[1:] not in ((), (1,)) or rows not in (None, len(values)):
            wanted = f"shape ({rows or 'rows'},)"
            raise DataError(
                f"{what} must have one value for each row, {wanted}; got {values.shape}."
            )
        return values.ravel()

    def _stacked(self, what: str, parts: list[Any] | tuple[Any, ...]) -> Aligned:
        if len(shapes := {len(part) if _is_sequence(part) else 0 for part in parts}) > 1:
            raise DataError(
                f"{what} has parts of different lengths ({min(shapes)} to {max(shapes)}). Every "
                "run must predict every row: put the folds of one run together, in y's order."
            )
        if not isinstance(parts[0], _Labelled) and not hasattr(parts[0], "detach"):
            try:
                return self.read(what, np.array(parts, dtype=object if _is_text(parts) else None))
            except ValueError:
                raise DataError(f"{what} has runs of different shapes.") from None
        runs = [self.read(f"{what}, run {number}", part) for number, part in enumerate(parts)]
        if any(
            (r.values.shape, r.columns) != (runs[0].values.shape, runs[0].columns) for r in runs
        ):
            raise DataError(f"{what} has runs of different shapes or columns.")
        return Aligned(np.stack([run.values for run in runs]), runs[0].columns)

    def _aligned(self, what: str, given: _Labelled) -> _Labelled:
        if self.index is None:
            self.index = given.index
        ours, theirs = self.index, given.index
        # A wrong length is refused later, with the shapes.
        if len(theirs) != len(ours) or theirs.equals(ours):
            return given
        same_rows = ours.is_unique and theirs.is_unique and bool(theirs.isin(ours).all())
        # An index of 0, 1, 2, ... may name the rows, or may only count them.
        counts = any(index.equals(pd.RangeIndex(len(ours))) for index in (ours, theirs))
        if counts and not same_rows:
            return given
        if same_rows and self._follows_y and not counts:
            return given.loc[ours]
        other = "y" if self._follows_y else "an earlier argument"
        raise DataError(
            f"The index of {what} differs from that of {other}, so its rows may be in another "
            "order. Use `.loc[y.index]` to match rows by index, or `.to_numpy()` by position."
        )


def _is_sequence(given: Any) -> bool:
    return isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0


def _is_text(parts: Any) -> bool:
    return np.asarray(parts[0]).dtype.kind == "U"


def _check_complete(what: str, values: np.ndarray) -> None:
    if values.dtype.kind == "c":
        raise DataError(f"{what} holds complex numbers. Give real ones.")
    lacking = ~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values)
    if lacking.any():
        place = ", ".join(map(str, np.argwhere(lacking)[0]))
        raise DataError(
            f"{what} has a missing or infinite value at [{place}], and {lacking.sum()} in all. "
            "Leave those rows out of y and of every arm."
        )
