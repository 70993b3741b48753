"""A series file's cells as text, each row with the line that it came from."""

import csv
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from qreferee.errors import DataError

MAX_BYTES = 300_000_000
_EMPTY = r"|#?n/?a|nan|null|none|[?.-]|\*+"
_FILLERS = (99, 999, 9999, 99999, 999999, 99.9, 99.99, 999.9, 999.99, 9999.9, 32767, 32768, 1e20)
_CODES = (-1, -9, -200, *_FILLERS, *(-filler for filler in _FILLERS))


@dataclass(frozen=True)
class Sheet:
    """`cells` is indexed by line, and null where a cell is empty."""

    name: str
    cells: pd.DataFrame
    decimal_comma: bool

    def rows(self, chosen: np.ndarray) -> "Sheet":
        return replace(self, cells=self.cells[chosen])

    def error(self, row: int, message: str) -> DataError:
        return DataError(f"{self.name}, line {self.cells.index[row]}: {message}")

    def numbers(self, column: str, missing: list[float | str]) -> np.ndarray:
        cells = self.cells[column].mask(self.cells[column].isin(missing))
        comma = self.decimal_comma and not cells.str.contains(".", regex=False).any()
        text = cells.str.replace(",", ".") if comma else cells
        if (unread := cells.notna() & ~np.isfinite(pd.to_numeric(text, "coerce"))).any():
            row = int(unread.argmax())
            raise self.error(
                row,
                f"'{cells.iloc[row]}' in '{column}' is not a finite number. Correct it, list it "
                "under `missing`, or choose a column of numbers.",
            )
        values = text.astype(float).to_numpy()
        return np.where(
            np.isin(values, [c for c in missing if not isinstance(c, str)]), np.nan, values
        )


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


def read_sheet(project: Path, name: str) -> Sheet:
    """Read delimited UTF-8 text. Lines above the header that have fewer cells are a title."""
    path = project / name
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{name} is past the limit of {MAX_BYTES:,} bytes; keep fewer columns.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            head = list(islice(file, 50)) or [""]
            widths = {d: mode(len(r) for r in csv.reader(head, delimiter=d)) for d in ";\t|,"}
            delimiter = next((d for d, width in widths.items() if width > 1), ",")
            file.seek(0)
            reader = csv.reader(file, delimiter=delimiter)
            rows = {}
            for row in reader:
                rows[reader.line_num] = row
    except OSError as error:
        raise DataError(f"Cannot read {name}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise DataError(f"{name} is not CSV in UTF-8 ({error}). Save it as that.") from error
    top = next((line for line, row in rows.items() if len(row) >= max(widths[delimiter], 1)), 0)
    header = [cell.strip() or f"column {k}" for k, cell in enumerate(rows.get(top, []), start=1)]
    if not header or len(set(header)) < len(header):
        raise DataError(f"{name} needs a header line that gives each column a name of its own.")
    body = {line: row or [""] * len(header) for line, row in rows.items() if line > top}
    for line, row in body.items():
        if len(row) != len(header):
            raise DataError(
                f"{name}, line {line}: {len(row)} cells, but the header has {len(header)}. "
                "Correct or delete the line."
            )
    cells = pd.DataFrame(list(body.values()), list(body), header, dtype=object)
    cells = cells.apply(lambda column: column.str.strip())
    empty = cells.apply(lambda column: column.str.fullmatch(_EMPTY, case=False)).astype(bool)
    return Sheet(name, cells.mask(empty), decimal_comma=delimiter == ";")
