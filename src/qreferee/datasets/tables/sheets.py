"""Find the header among the rows of a text file or a workbook, and make columns of the rest."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from qreferee.datasets.tables.cells import Cells, check_shape
from qreferee.datasets.tables.names import column_names, listed, loose
from qreferee.datasets.tables.settings import Reading
from qreferee.errors import DataError

Row = tuple[int, list[str]]
SAMPLE_ROWS = 100
CHUNK_CELLS = 500_000
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)


def has_name(row: list[str], expected: str | None) -> bool:
    return expected is not None and loose(expected) in map(loose, row)


def _header(file: str, head: list[Row], given: int | None, expected: str | None) -> Row:
    """The first full row that names the expected column, or else the first full row."""
    # An index column is saved without a name, so an empty first cell does not count against a row.
    filled = [1 + sum(bool(cell.strip()) for cell in row[1:]) for _, row in head]
    full = [row for row, count in zip(head, filled, strict=True) if 2 * count > max(filled)]
    named = [row for row in full if has_name(row[1], expected)]
    if given is not None:
        chosen = [row for row in head if row[0] == given]
        if not chosen or (named and not has_name(chosen[0][1], expected)):
            raise DataError(
                f"{file}: the column names seem to be on line {(named or full)[0][0]}, "
                f"but `header_row` says {given}."
            )
        return chosen[0]
    line, names = (named or full)[0]
    positions = [str(position) for position in range(len(names))]
    if names != positions and all(_NUMBER.fullmatch(name.strip()) for name in names):
        raise DataError(
            f"{file}, line {line}: expected column names, found numbers. Add a header, or set "
            "`header_row: 0` to name the columns 0, 1, 2 and so on."
        )
    return line, names


def gather(
    file: str, rows: Iterator[Row], reading: Reading, expected: str | None, found: dict[str, Any]
) -> Cells:
    head = list(islice(rows, SAMPLE_ROWS))
    if len(head) < 2:
        raise DataError(f"{file} holds no rows of data.")
    if reading.header_row == 0:
        top, header = 0, [str(position) for position in range(len(head[0][1]))]
    else:
        top, header = _header(file, head, reading.header_row, expected)
    while not header[-1].strip() and not any("".join(r[len(header) - 1 :]) for _, r in head):
        header = header[:-1]
    width, is_text = len(header), "separator" in found
    check_shape(file, 0, width)
    names = column_names(file, header)

    def fitted(line: int, row: list[str]) -> list[str]:
        if "".join(row[width:]).strip() or (is_text and len(row) < width):
            raise DataError(
                f"{file}, line {line}: {len(row)} cells, but the header on line {top} has "
                f"{width}. Correct or delete that line, which starts {listed(row[:3])}."
            )
        return (row + [""] * width)[:width]

    body = (row for row in chain(head, rows) if row[0] > top)
    lines: list[int] = []
    pieces: list[list[pa.Array]] = [[] for _ in names]
    while chunk := list(islice(body, CHUNK_CELLS // width)):
        lines += [line for line, _ in chunk]
        check_shape(file, len(lines), width)
        even = [row if len(row) == width else fitted(line, row) for line, row in chunk]
        if header in even:
            line = chunk[even.index(header)][0]
            raise DataError(f"{file}, line {line}: the header is repeated. Delete that line.")
        flat = pa.array(list(chain.from_iterable(even)), pa.string())
        for position, piece in enumerate(pieces):
            piece.append(flat.take(np.arange(position, len(flat), width)))
    columns = {n: pa.chunked_array(p, pa.string()) for n, p in zip(names, pieces, strict=True)}
    found = {**found, "header_row": top}
    return Cells(file, columns, np.array(lines), "line" if is_text else "row", found)
