"""A file's cells before anything is decided about them, and the limits on their number."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from qreferee.datasets.tables.names import column_named, listed, loose
from qreferee.errors import DataError
from qreferee.spelling import addressing

MAX_BYTES = 500_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 60_000_000


class Array(NamedTuple):
    """The columns that an array was flattened into, and the shape of one of its rows."""

    columns: list[str]
    row_shape: tuple[int, ...]


@dataclass(frozen=True)
class Cells:
    """Named columns of text or numbers.

    `lines` gives each row's place in the file, which `place` calls a line or a row. `found`
    holds the reading options that applied, whether they were given or found. Where files
    are stacked, `origins` gives each row's file.

    `arrays` are those whose columns have a position and no name. Cells `in_memory` were never
    written out, so no word among them stands for a gap. Columns `given_apart` were arguments of
    their own, such as the groups, and never among the user's inputs.
    """

    file: str
    columns: dict[str, pa.ChunkedArray]
    lines: np.ndarray
    place: str = "row"
    found: dict[str, Any] = field(default_factory=dict)
    origins: pd.Categorical | None = None
    arrays: tuple[Array, ...] = ()
    in_memory: bool = False
    given_apart: tuple[str, ...] = ()

    def where(self, row: int) -> str:
        file = self.file if self.origins is None else self.origins[row]
        return f"{file}, {self.place} {self.lines[row]}"

    def error(self, row: int, message: str) -> DataError:
        return DataError(f"{self.where(row)}: {message}")

    def addressing_notes(self) -> AbstractContextManager[None]:
        """A note on a file is read once `init` has written the protocol, so it names its keys."""
        return addressing("python" if self.in_memory else "protocol")

    def comes_from(self, file: str) -> np.ndarray:
        return np.asarray(self.origins == file)

    def as_written(self, name: str) -> pd.Series:
        """A column's cells as text, without the spaces around them."""
        return self.columns[name].cast(pa.string()).to_pandas().str.strip()

    def named(self, wanted: str, key: str) -> str:
        return column_named(self.file, self.columns, wanted, key)


def stacked(parts: list[Cells]) -> Cells:
    """The rows of several files, whose columns are matched by name."""
    first, *others = parts
    if not others:
        return first
    files = [part.file for part in parts]
    by_name = [{loose(name): name for name in part.columns} for part in parts]
    for part, names in zip(others, by_name[1:], strict=True):
        if odd := sorted(names.keys() ^ by_name[0].keys()):
            raise DataError(
                f"{first.file} and {part.file} need the same columns, but only one has "
                f"{listed([(names | by_name[0])[name] for name in odd])}."
            )
    sizes = [len(part.lines) for part in parts]
    check_shape(" + ".join(files), sum(sizes), len(first.columns))
    columns = {}
    for key, name in by_name[0].items():
        pieces = [part.columns[names[key]] for part, names in zip(parts, by_name, strict=True)]
        kind = pieces[0].type if len({piece.type for piece in pieces}) == 1 else pa.string()
        chunks = [chunk for piece in pieces for chunk in piece.cast(kind).chunks]
        columns[name] = pa.chunked_array(chunks, kind)
    return Cells(
        " + ".join(files),
        columns,
        np.concatenate([part.lines for part in parts]),
        first.place,
        {k: v for k, v in first.found.items() if all(p.found.get(k) == v for p in others)},
        pd.Categorical.from_codes(np.repeat(np.arange(len(parts)), sizes), pd.Index(files)),
        first.arrays,
    )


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
