"""Read one sheet of an xlsx workbook."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from qreferee.datasets.tables.cells import Cells, check_archive
from qreferee.datasets.tables.names import listed, loose
from qreferee.datasets.tables.settings import Reading
from qreferee.datasets.tables.sheets import SAMPLE_ROWS, Row, gather, has_name
from qreferee.errors import DataError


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
            titles = [t for t in filled if any(has_name(row, expected) for _, row in heads[t])]
            titles = titles or filled
        if len(titles) != 1:
            raise DataError(f"{file}: set `sheet` to one of {listed(list(sheets))}.")
        gathered = gather(file, rows(sheets[titles[0]]), reading, expected, {"sheet": titles[0]})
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
