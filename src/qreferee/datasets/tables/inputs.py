"""Give each column of a table its role: an input, the rows' names, or left out."""

import re
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from qreferee.datasets.tables.cells import Cells
from qreferee.datasets.tables.kinds import (
    CONSTANT,
    EMPTY,
    MAX_CATEGORIES,
    Unusable,
    holds_truths,
    why_unusable,
)
from qreferee.datasets.tables.names import listed, loose
from qreferee.datasets.tables.settings import TableSettings
from qreferee.datasets.tables.values import Column
from qreferee.errors import DataError
from qreferee.spelling import setting


class Inputs(NamedTuple):
    """A table's inputs by name, the columns that fingerprints cover, and why others are unused.

    `kept` names the numbers that are there only so that the others keep their place.
    """

    values: dict[str, np.ndarray]
    covered: list[np.ndarray]
    left_out: dict[str, str]
    kept: list[str]


def with_names_as_in(cells: Cells, source: TableSettings) -> TableSettings:
    """Spell the entry's columns as the file does, and refuse one that has two roles."""
    single = {
        key: cells.named(name, key)
        for key in ("target", "id", "group")
        if (name := getattr(source, key)) is not None
    }
    several, roleless = (
        {key: [cells.named(name, key) for name in getattr(source, key)] for key in keys}
        for keys in (("numbers", "text", "ignore", "time"), ("columns", "keep_outliers"))
    )
    for name in source.coded_columns:
        cells.named(name, "missing")
    roles: dict[str, str] = {}
    for key, names in ({key: [name] for key, name in single.items()} | several).items():
        for name in names:
            role = roles.setdefault(name, key)
            if role != key and not {role, key} <= {"id", "group", "time", "ignore"}:
                raise DataError(
                    f"{cells.file}: '{name}' is under both {setting(role)} and {setting(key)}."
                )
    ignore = dict(zip(several["ignore"], source.ignore.values(), strict=True))
    return source.model_copy(update={**single, **several, **roleless, "ignore": ignore})


def choose_inputs(
    cells: Cells, columns: dict[str, Column], source: TableSettings, as_given: bool
) -> Inputs:
    """`as_given` keeps the columns that a user's model would count on, however useless."""
    inputs, covered, left_out, kept = {}, [], {}, []
    asked_for = {*source.numbers, *source.text}
    spoken_for = {source.id, source.group, *source.time, *source.ignore}
    in_arrays = {name for array in cells.arrays for name in array.columns}
    for name, column in columns.items():
        unusable = None if name in asked_for else why_unusable(column)
        is_wanted = (as_given or source.row_shape) and name not in spoken_for
        if unusable and is_wanted and _holds_a_place(column, unusable, name in in_arrays):
            unusable = None
            kept += [name] if column.text is None else []
        if name != source.id and not (unusable and unusable.incidental):
            covered.append(column.values)
        if name in (source.id, source.group, *source.time):
            continue
        if name in source.ignore:
            left_out[name] = source.ignore[name]
        elif unusable:
            left_out[name] = unusable.reason
        elif name in source.numbers or (name not in source.text and column.is_meant_as_numbers()):
            inputs[name] = column.as_numbers(
                cells, f"list the column under {setting('text')} or {setting('ignore')}"
            )
        else:
            inputs[name] = column.as_text()
            if len(set(inputs[name]) - {None}) > MAX_CATEGORIES:
                raise DataError(
                    f"{cells.file}: '{name}' is past the limit of {MAX_CATEGORIES} categories. "
                    f"Merge some, or take it out of {setting('text')}."
                )
    if not inputs:
        reasons = listed([f"{name}: {reason}" for name, reason in left_out.items()])
        raise DataError(
            f"{cells.file} has no column to predict from. Left out: {reasons or 'none'}."
        )
    if source.row_shape:
        _check_shaped(cells, inputs, source.row_shape)
    return Inputs(inputs, covered, left_out, kept)


def _holds_a_place(column: Column, unusable: Unusable, in_array: bool) -> bool:
    if column.text is not None:
        return holds_truths(column.text)
    return in_array or unusable.reason in (EMPTY, CONSTANT)


def _check_shaped(cells: Cells, inputs: dict[str, np.ndarray], shape: list[int]) -> None:
    if len(inputs) != prod(shape):
        raise DataError(
            f"{cells.file} has {len(inputs):,} inputs, but a row of the shape {shape} has "
            f"{prod(shape):,}. List the other columns under {setting('ignore')}, or flatten the "
            "rows."
        )
    for name, values in inputs.items():
        is_no_number = pd.notna(values) if values.dtype == object else np.isnan(values)
        if is_no_number.any():
            raise cells.error(
                int(is_no_number.argmax()),
                f"'{name}' holds no number, but an image or a sequence needs one in every place. "
                "Fill it in, or flatten the rows.",
            )


def complete(cells: Cells, column: Column, key: str) -> np.ndarray:
    """The values of the column that `key` names, in which none may be missing."""
    absent = pd.isna(column.values)
    if absent.any():
        raise cells.error(
            int(absent.argmax()),
            f"'{column.name}' is missing, but every row needs its {setting(key)}.",
        )
    return column.values


def row_ids(cells: Cells, column: Column | None) -> np.ndarray:
    if column is None:
        return np.arange(1, len(cells.lines) + 1).astype(str)
    complete(cells, column, "id")
    # The cells themselves keep leading zeros, and more digits than a float holds.
    ids = pd.Index(cells.as_written(column.name))
    if ids.has_duplicates:
        row = int(ids.duplicated().argmax())
        raise cells.error(
            row,
            f"the id '{ids[row]}' is repeated. Give each row its own, or name '{column.name}' as "
            f"{setting('group')} instead.",
        )
    return ids.to_numpy()


def natural_order(name: str) -> list[str]:
    """Puts x2 before x10. Inputs are sorted so that the file's order of columns has no effect."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), loose(name)), name]
