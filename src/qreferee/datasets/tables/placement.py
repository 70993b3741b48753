"""Which rows of a table stay together, and which are held back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from qreferee.datasets.holdback import is_held_back, units
from qreferee.datasets.mixing import mix
from qreferee.datasets.tables.cells import Cells
from qreferee.datasets.tables.inputs import complete
from qreferee.datasets.tables.kinds import REPEATED_ID, Unusable, is_named_as_id, why_unusable
from qreferee.datasets.tables.settings import TableSettings
from qreferee.datasets.tables.values import Column
from qreferee.datasets.times import RowProblem, read_moments
from qreferee.errors import DataError
from qreferee.spelling import setting

MIN_UNITS = 5
# A draft deals the open units into folds, each of which must train on more than one class.
DRAFT_UNITS = 12
MIN_FOUND_GROUPS = 30
ShareRule = Callable[[int], float]


class Placement(NamedTuple):
    """Each row's unit, side and rank in time. `dropped` rows repeat one in the test file."""

    unit: np.ndarray
    held_back: np.ndarray
    time: np.ndarray | None
    dropped: np.ndarray
    share: float


def grouped_by_identifier(columns: dict[str, Column], source: TableSettings) -> TableSettings:
    """Rows that share an identifier, such as a patient's, would leak across a split."""
    if source.says_how_rows_relate:
        return source
    spoken_for = {source.id, *source.ignore, *source.numbers, *source.text}
    counts = {
        name: pd.Series(column.values).nunique()
        for name, column in columns.items()
        if name not in spoken_for
        and is_named_as_id(name)
        and why_unusable(column) == Unusable(REPEATED_ID)
    }
    enough = [name for name in counts if counts[name] >= MIN_FOUND_GROUPS]
    if not enough:
        return source
    # Patients have visits, so the identifier with the fewest values is the one that spans others.
    return source.model_copy(update={"group": min(enough, key=counts.__getitem__)})


def place_rows(
    cells: Cells,
    columns: dict[str, Column],
    inputs: list[np.ndarray],
    fingerprint: np.ndarray,
    source: TableSettings,
    share_rule: ShareRule | None,
) -> Placement:
    """`share_rule` gives the share to hold back of so many rows, in place of the entry's."""
    rows, share = len(fingerprint), source.held_back_share
    time, group, dropped = None, None, np.zeros(rows, bool)
    if source.time or source.rows == "ordered":
        moments = moments_of(cells, columns, source) if source.time else np.arange(rows)
        time = np.unique(moments, return_inverse=True)[1].astype(np.int64)
        unit = mix(time.view(np.uint64)).view(np.int64)
    else:
        group = _groups(cells, columns[source.group], source) if source.group else None
        unit = units(fingerprint, inputs, group)

    if source.test_data:
        held_back = cells.comes_from(source.test_data)
        if group is not None:
            _refuse_shared_groups(cells, group, held_back, source)
        if time is None:
            dropped = ~held_back & np.isin(unit, unit[held_back])
        else:
            unit = unit + held_back
    else:
        share = _workable(unit, time, share_rule(rows)) if share_rule else share
        held_back = _held_back(unit, time, share)

    sides = [~held_back & ~dropped, *([held_back] if share or source.test_data else [])]
    if not _have_enough_units(unit, sides):
        raise DataError(_too_few_units(cells.file, len(np.unique(unit)), dropped, source))
    return Placement(unit, held_back, time, dropped, share)


def moments_of(cells: Cells, columns: dict[str, Column], source: TableSettings) -> np.ndarray:
    """Each row's time as a number."""
    first, *rest = (complete(cells, columns[name], "time") for name in source.time)
    if not rest and first.dtype != object and not source.time_format:
        return first
    written, *more = (cells.as_written(name) for name in source.time)
    try:
        return read_moments(written.str.cat(more, sep=" ") if more else written, source.time_format)
    except RowProblem as problem:
        raise cells.error(problem.row, str(problem)) from problem


def _groups(cells: Cells, column: Column, source: TableSettings) -> np.ndarray:
    values = complete(cells, column, "group")
    if source.group_pattern is None:
        return values
    names = cells.as_written(column.name)
    parts = names.astype(object).str.extract(source.group_pattern)[0]
    if parts.isna().any():
        row = int(parts.isna().argmax())
        raise cells.error(row, f"{setting('group_pattern')} finds no group in {names[row]!r}.")
    return parts.to_numpy(object)


def _refuse_shared_groups(
    cells: Cells, group: np.ndarray, tested: np.ndarray, source: TableSettings
) -> None:
    shared = tested & pd.Series(group).isin(group[~tested]).to_numpy()
    if shared.any():
        raise cells.error(
            int(shared.argmax()),
            f"this row's '{source.group}' is also among the training rows, so the given split "
            f"leaks. List both files under {setting('path')} to split them by group, or set "
            f"{setting('rows', 'independent')} in place of {setting('group')} to keep the split as "
            "it is.",
        )


def _held_back(unit: np.ndarray, time: np.ndarray | None, share: float) -> np.ndarray:
    if time is None:
        return is_held_back(unit, share)
    return time > np.quantile(time, 1 - share, method="lower")


def _have_enough_units(unit: np.ndarray, sides: list[np.ndarray]) -> bool:
    return all(len(pd.unique(unit[side])) >= MIN_UNITS for side in sides)


def _workable(unit: np.ndarray, time: np.ndarray | None, share: float) -> float:
    """The share nearest to the one asked for that leaves enough units on both sides."""
    others = sorted((step / 20 for step in range(2, 17)), key=lambda other: abs(other - share))
    for least_open in (min(DRAFT_UNITS, len(pd.unique(unit)) // 2), MIN_UNITS):
        for each in (share, *others):
            held_back = _held_back(unit, time, each)
            is_draftable = len(pd.unique(unit[~held_back])) >= least_open
            if is_draftable and _have_enough_units(unit, [held_back, ~held_back]):
                return each
    return share


def _too_few_units(file: str, count: int, dropped: np.ndarray, source: TableSettings) -> str:
    if dropped.any():
        return (
            f"{file}: {dropped.sum():,} training rows repeat the inputs of a test row, which "
            f"leaves too few to train on. List both files under {setting('path')} to split them "
            "afresh."
        )
    said = (
        f"{file} has only {count} independent sets of rows, as rows with equal inputs, one group "
        f"or one time stay together. A study needs {MIN_UNITS}"
    )
    if not source.held_back_share:
        return f"{said}: add rows, inputs or groups."
    return (
        f"{said} held back and {MIN_UNITS} others: add rows, inputs or groups, or change "
        f"{setting('held_back_share')}."
    )
