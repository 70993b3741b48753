"""A file's cells before anything is decided about them, and the limits on their number."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import normalize
from zipfile import ZipFile

import numpy as np
import pyarrow as pa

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
        """The column that the protocol's `key` calls `wanted`, in any letter case."""
        for name in self.columns:
            if loose(name) == loose(wanted):
                return name
        raise DataError(
            f"{self.file} has no column '{wanted}', which `{key}` names. Its columns are "
            f"{listed(list(self.columns), 30)}."
        )


def loose(name: str) -> str:
    return " ".join(normalize("NFKC", name).split()).casefold()


def listed(names: list[str], most: int = 8) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def column_names(file: str, header: list[str]) -> list[str]:
    """Trim the names, name the blank ones, and refuse repeats."""
    names = [" ".join(name.split()) or f"column {k}" for k, name in enumerate(header, start=1)]
    first: dict[str, int] = {}
    for position, name in enumerate(names, start=1):
        if first.setdefault(loose(name), position) != position:
            raise DataError(
                f"{file}: columns {first[loose(name)]} and {position} are both named '{name}', "
                "letter case aside. Rename one."
            )
    return names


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
