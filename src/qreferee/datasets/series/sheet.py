"""A series file's cells as text, each row with the line that it came from."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from qreferee.datasets.tables.cells import Cells
from qreferee.datasets.tables.names import column_named
from qreferee.datasets.tables.reading import read_cells
from qreferee.datasets.tables.settings import FileFormat
from qreferee.datasets.tables.values import decimal_mark, parse_column, thousands_mark
from qreferee.errors import DataError

# A series has no categories, so these can only stand for a missing number.
_EMPTY = r"|#?n/?a|<na>|nan|null|none|[?.-]|\*+"


@dataclass(frozen=True)
class Sheet:
    """The cells of a series' file.

    `cells` is indexed by line, and null where a cell is empty. `reading` has no gap left.
    """

    name: str
    cells: pd.DataFrame
    reading: FileFormat

    def rows(self, chosen: np.ndarray) -> "Sheet":
        return replace(self, cells=self.cells[chosen])

    def named(self, wanted: str, key: str) -> str:
        return column_named(self.name, self.cells.columns, wanted, key)

    def error(self, row: int, message: str) -> DataError:
        return self._places.error(row, message)

    def numbers(self, column: str) -> np.ndarray:
        text = pa.chunked_array([pa.array(self.cells[column], pa.string(), from_pandas=True)])
        parsed = parse_column(column, text, self.reading, self.reading.decimal or ".")
        return parsed.as_numbers(self._places, "choose a column of numbers")

    @property
    def _places(self) -> Cells:
        return Cells(self.name, {}, self.cells.index.to_numpy(), "line")


def read_sheet(project: Path, path: str, reading: FileFormat, expected: str) -> Sheet:
    cells = read_cells(project, path, reading, expected)
    reading = reading.model_copy(update={"thousands": thousands_mark(cells, reading, ())})
    decimal = decimal_mark(cells, reading, ()) if "separator" in cells.found else reading.decimal
    texts = {name: column.cast(pa.string()).to_pandas() for name, column in cells.columns.items()}
    frame = pd.DataFrame(texts).set_axis(cells.lines).apply(lambda column: column.str.strip())
    frame = frame.mask(frame.apply(lambda column: column.str.fullmatch(_EMPTY, case=False)))
    if len(texts) == 1:
        # A lone column shows a missing step as an empty line.
        frame = frame.reindex(range(cells.lines[0], cells.lines[-1] + 1))
    found = reading.model_copy(update={**cells.found, "decimal": decimal})
    return Sheet(path, frame.astype(object), found)
