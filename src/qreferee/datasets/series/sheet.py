"""A series file's cells as text, each row with the line that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from qreferee.datasets.tables.cells import Cells, loose
from qreferee.datasets.tables.file import MISSING, Layout, Reading
from qreferee.datasets.tables.reading import read_cells
from qreferee.datasets.tables.values import decimal_mark, parse_column
from qreferee.errors import DataError

# A series has no categories, so these can only stand for a missing number.
_EMPTY = r"|#?n/?a|<na>|nan|null|none|[?.-]|\*+"
_FILLERS = (99, 999, 9999, 99999, 999999, 99.9, 99.99, 999.9, 999.99, 9999.9, 32767, 32768, 1e20)
_CODES = (-1, -9, -200, *_FILLERS, *(-filler for filler in _FILLERS))


@dataclass(frozen=True)
class Sheet:
    """`cells` is indexed by line, and null where a cell is empty. `reading` has no gap left."""

    name: str
    cells: pd.DataFrame
    reading: Reading

    def rows(self, chosen: np.ndarray) -> "Sheet":
        return replace(self, cells=self.cells[chosen])

    def spelt(self, name: str) -> str:
        """A column's name as the file has it, if it has it in any letter case."""
        return next((column for column in self.cells if loose(column) == loose(name)), name)

    def error(self, row: int, message: str) -> DataError:
        return self._places.error(row, message)

    def numbers(self, column: str, missing: Sequence[float | str]) -> np.ndarray:
        reading = self.reading.model_copy(update={"missing": [*MISSING, *map(str, missing)]})
        text = pa.chunked_array([pa.array(self.cells[column], pa.string(), from_pandas=True)])
        parsed = parse_column(column, text, reading, reading.decimal or ".")
        return parsed.as_numbers(self._places, "choose a column of numbers")

    @property
    def _places(self) -> Cells:
        return Cells(self.name, {}, self.cells.index.to_numpy(), "line")


def likely_codes(values: np.ndarray) -> list[float]:
    """The customary codes for a missing value that stand apart from the other values."""
    coded = np.isin(values, _CODES)
    others = np.unique(values[~coded & ~np.isnan(values)])
    if len(others) < 2:
        return []
    low, high, spacing = others[0], others[-1], np.median(np.diff(others))
    likely = []
    for code, count in zip(*np.unique(values[coded], return_counts=True), strict=True):
        gap = max(low - code, code - high)
        lone_negative = code < 0 <= low and len(others) > 10
        if gap > high - low or (count > 1 and (lone_negative or gap > 20 * spacing)):
            likely.append(float(code))
    return likely


def read_sheet(project: Path, path: str, layout: Layout, expected: str) -> Sheet:
    reading = Reading(**layout.model_dump(include=set(Layout.model_fields)))
    cells = read_cells(project, path, reading, expected)
    decimal = decimal_mark(cells, reading, ()) if "separator" in cells.found else reading.decimal
    texts = {name: column.cast(pa.string()).to_pandas() for name, column in cells.columns.items()}
    frame = pd.DataFrame(texts).set_axis(cells.lines).apply(lambda column: column.str.strip())
    frame = frame.mask(frame.apply(lambda column: column.str.fullmatch(_EMPTY, case=False)))
    if len(texts) == 1:
        # A lone column shows a missing step as an empty line.
        frame = frame.reindex(range(cells.lines[0], cells.lines[-1] + 1))
    found = reading.model_copy(update={**cells.found, "decimal": decimal})
    return Sheet(path, frame.astype(object), found)
