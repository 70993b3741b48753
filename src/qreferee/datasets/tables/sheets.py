"""Read the files that are rows under a header: delimited text and workbooks."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from qreferee.datasets.tables.cells import (
    Cells,
    check_archive,
    check_shape,
    column_names,
    listed,
    loose,
)
from qreferee.datasets.tables.file import Reading
from qreferee.errors import DataError

Row = tuple[int, list[str]]
SAMPLE_ROWS = 100
CHUNK_CELLS = 500_000
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)


def read_delimited(file: str, path: Path, reading: Reading, expected: str | None) -> Cells:
    try:
        with path.open(encoding=reading.encoding, newline="") as stream:
            head = list(islice(stream, SAMPLE_ROWS))
            separator = _separator(file, head, reading.separator, expected)
            rows = _text_rows(file, chain(head, stream), separator)
            return _gather(file, rows, reading, expected, {"separator": separator})
    except UnicodeError as error:
        raise DataError(
            f"{file} is not {reading.encoding.removesuffix('-sig')} text. Save it as UTF-8, or "
            "set `encoding`: Windows programs often write cp1252 or utf-16."
        ) from error
    except LookupError as error:
        raise DataError(f"{file}: '{reading.encoding}' is not a known `encoding`.") from error


def read_workbook(file: str, path: Path, reading: Reading, expected: str | None) -> Cells:
    import openpyxl
    from openpyxl.cell.read_only import EMPTY_CELL

    valueless: set[tuple[str, str]] = set()

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # The size that a workbook declares is often wrong.
        for line, cells in enumerate(sheet.iter_rows(), start=1):
            for cell in cells:
                if cell.value is None and cell is not EMPTY_CELL and cell.data_type == "n":
                    valueless.add((sheet.title, cell.coordinate))
            row = [_as_text(cell.value, reading.decimal or ".") for cell in cells]
            if any(map(str.strip, row)):
                yield line, row

    check_archive(file, path)
    with (
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if reading.sheet:
            titles = [title for title in sheets if loose(title) == loose(reading.sheet)]
        else:
            heads = {title: list(islice(rows(sheets[title]), SAMPLE_ROWS)) for title in sheets}
            filled = [title for title, head in heads.items() if head]
            titles = [t for t in filled if any(_names(row, expected) for _, row in heads[t])]
            titles = titles or filled
        if len(titles) != 1:
            raise DataError(f"{file}: set `sheet` to one of {listed(list(sheets))}.")
        gathered = _gather(file, rows(sheets[titles[0]]), reading, expected, {"sheet": titles[0]})
        if blanks := {place for title, place in valueless if title == titles[0]}:
            _refuse_uncomputed(file, path, titles[0], blanks)
        return gathered


def _refuse_uncomputed(file: str, path: Path, title: str, blanks: set[str]) -> None:
    """A formula that no spreadsheet program has computed would pass for a missing value."""
    import openpyxl

    with closing(openpyxl.load_workbook(path, read_only=True)) as book:
        sheet = book[title]
        sheet.reset_dimensions()
        for cell in chain.from_iterable(sheet.iter_rows()):
            if cell.data_type == "f" and cell.coordinate in blanks:
                raise DataError(
                    f"{file}, cell {cell.coordinate}: a formula has no stored value. Open the "
                    "workbook in a spreadsheet program and save it."
                )


def _as_text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return "" if value is None else str(value)


def _separator(file: str, head: list[str], given: str | None, expected: str | None) -> str:
    def fit(separator: str) -> tuple[bool, int]:
        """Whether the expected name comes out, and how many lines agree on two or more cells."""
        try:
            rows = list(csv.reader(head, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return False, 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return any(_names(row, expected) for row in rows), max(widths.values(), default=0)

    # The comma comes last, as it also turns up in numbers and names.
    best = max("\t;|,", key=fit)
    is_named, agreeing = fit(best)
    if given and is_named and not fit(given)[0]:
        raise DataError(f"{file} is separated by {best!r}, but `separator` says {given!r}.")
    return given or (best if agreeing else ",")


def _text_rows(file: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{file}, line {line}: check the quotation marks ({error}).") from error


def _names(row: list[str], expected: str | None) -> bool:
    return expected is not None and loose(expected) in map(loose, row)


def _header(file: str, head: list[Row], given: int | None, expected: str | None) -> Row:
    """The first full row that names the expected column, or else the first full row."""
    # An index column is saved without a name, so an empty first cell does not count against a row.
    filled = [1 + sum(bool(cell.strip()) for cell in row[1:]) for _, row in head]
    full = [row for row, count in zip(head, filled, strict=True) if 2 * count > max(filled)]
    named = [row for row in full if _names(row[1], expected)]
    if given is not None:
        chosen = [row for row in head if row[0] == given]
        if not chosen or (named and not _names(chosen[0][1], expected)):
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


def _gather(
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
