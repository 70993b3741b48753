"""A file's cells before anything is decided about them, and the limits on their number."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa

from qreferee.datasets.tables.names import column_named
from qreferee.errors import DataError

MAX_BYTES = 500_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 60_000_000


@dataclass(frozen=True)
class Cells:
    """Named columns of text or numbers.

    `lines` gives each row's place in the file, which `place` calls a line or a row. `found`
    holds the reading options that applied, whether they were given or found.
    """

    file: str
    columns: dict[str, pa.ChunkedArray]
    lines: np.ndarray
    place: str = "row"
    found: dict[str, Any] = field(default_factory=dict)

    def error(self, row: int, message: str) -> DataError:
        return DataError(f"{self.file}, {self.place} {self.lines[row]}: {message}")

    def named(self, wanted: str, key: str) -> str:
        return column_named(self.file, self.columns, wanted, key)


def check_shape(file: str, rows: int, columns: int) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise DataError(f"{file} is past the limit of {limit:,} {what}. Use a part of it.")


def check_bytes(file: str, size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(
            f"{file} takes {size:,} bytes when unpacked, past the limit of {MAX_BYTES:,}. "
            "Use a part of it."
        )


def check_archive(file: str, path: Path) -> None:
    with ZipFile(path) as archive:
        check_bytes(file, sum(member.file_size for member in archive.infolist()))
