"""Give each column of a table its role: an input, the rows' names, or left out."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from qreferee.datasets.tables.cells import Cells
from qreferee.datasets.tables.kinds import MAX_CATEGORIES, why_unusable
from qreferee.datasets.tables.names import listed, loose
from qreferee.datasets.tables.settings import TableSettings
from qreferee.datasets.tables.values import Column
from qreferee.errors import DataError


class Inputs(NamedTuple):
    """A table's inputs by name, the columns that fingerprints cover, and why others are unused."""

    values: dict[str, np.ndarray]
    covered: list[np.ndarray]
    left_out: dict[str, str]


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
                raise DataError(f"{cells.file}: '{name}' is under both `{role}` and `{key}`.")
    ignore = dict(zip(several["ignore"], source.ignore.values(), strict=True))
    return source.model_copy(update={**single, **several, **roleless, "ignore": ignore})


def choose_inputs(cells: Cells, columns: dict[str, Column], source: TableSettings) -> Inputs:
    inputs, covered, left_out = {}, [], {}
    for name, column in columns.items():
        unusable = None if name in source.numbers + source.text else why_unusable(column)
        if name != source.id and not (unusable and unusable.incidental):
            covered.append(column.values)
        if name in (source.id, source.group, *source.time):
            continue
        if name in source.ignore:
            left_out[name] = source.ignore[name]
        elif unusable:
            left_out[name] = unusable.reason
        elif name in source.numbers or (name not in source.text and column.is_meant_as_numbers()):
            inputs[name] = column.as_numbers(cells, "list the column under `text` or `ignore`")
        else:
            inputs[name] = column.as_text()
            if len(set(inputs[name]) - {None}) > MAX_CATEGORIES:
                raise DataError(
                    f"{cells.file}: '{name}' is past the limit of {MAX_CATEGORIES} categories. "
                    "Merge some, or take it out of `text`."
                )
    if not inputs:
        reasons = listed([f"{name}: {reason}" for name, reason in left_out.items()])
        raise DataError(
            f"{cells.file} has no column to predict from. Left out: {reasons or 'none'}."
        )
    return Inputs(inputs, covered, left_out)


def complete(cells: Cells, column: Column, key: str) -> np.ndarray:
    """The values of the column that `key` names, in which none may be missing."""
    absent = pd.isna(column.values)
    if absent.any():
        raise cells.error(
            int(absent.argmax()), f"'{column.name}' is missing, but every row needs its `{key}`."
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
            "`group` instead.",
        )
    return ids.to_numpy()


def natural_order(name: str) -> list[str]:
    """Puts x2 before x10. Inputs are sorted so that the file's order of columns has no effect."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), loose(name)), name]
