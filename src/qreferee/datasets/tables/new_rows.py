"""Read further rows in the way that a table in memory was read."""

from typing import Any

import pandas as pd

from qreferee.datasets.source import INPUT_PREFIX, Inspection
from qreferee.datasets.tables.arrays import frame_cells
from qreferee.datasets.tables.file import TableFile
from qreferee.datasets.tables.memory import _as_frame
from qreferee.datasets.tables.values import parse_column
from qreferee.errors import DataError


def inputs_like(table: Inspection, X: Any) -> pd.DataFrame:
    """The input columns of `X`, as they would stand in the table's frame."""
    frame, source = _as_frame(X)[0], TableFile.from_entry(table.entry)
    if not isinstance(X, pd.DataFrame):
        known = table.inputs + list(source.ignore)
        if frame.shape[1] not in (len(table.inputs), len(known)):
            raise DataError(f"X needs {len(table.inputs)} columns, but has {frame.shape[1]}.")
        # An array's columns can only be told by their places.
        frame.columns = table.inputs if frame.shape[1] == len(table.inputs) else frame.columns
    cells, columns = frame_cells("X", frame), {}
    for name in table.inputs:
        values = cells.columns[cells.named(name, "columns")]
        column = parse_column(name, values, source, source.decimal or ".", cells.in_memory)
        is_text = name in source.text
        read = column.as_text() if is_text else column.as_numbers(cells, "correct it")
        columns[INPUT_PREFIX + name] = read
    return pd.DataFrame(columns)
