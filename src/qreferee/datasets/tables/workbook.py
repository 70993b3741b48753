"""Read one sheet of an xlsx workbook."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from qreferee.datasets.tables.cells import Cells, check_archive
from qreferee.datasets.tables.header import Row, has_name
from qreferee.datasets.tables.names import listed, loose
from qreferee.datasets.tables.settings import FileFormat
from qreferee.datasets.tables.sheets import SAMPLE_ROWS, gather
from qreferee.errors import DataError
from qreferee.spelling import setting


def read_workbook(file: str, path: Path, reading: FileFormat, expected: str | None) -> Cells:
    import openpyxl

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # The size that a workbook declares is often wrong.
        for line, cells in enumerate(sheet.iter_rows(), start=1):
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
            raise DataError(f"{file}: set {setting('sheet')} to one of {listed(list(sheets))}.")
        gathered = gather(file, rows(sheets[titles[0]]), reading, expected, {"sheet": titles[0]})
        _refuse_uncomputed(file, path, sheets[titles[0]])
        return gathered


def _refuse_uncomputed(file: str, path: Path, stored: Any) -> None:
    """A formula that no spreadsheet program has computed would pass for a gap, or for 0.

    openpyxl stores no value. XlsxWriter stores 0, and asks for all to be computed on opening.
    """
    import openpyxl

    with ZipFile(path) as archive:
        parts = [name for name in archive.namelist() if name.endswith(".xml")]
        if not any(re.search(rb"<(\w+:)?f[ >]", archive.read(name)) for name in parts):
            return
        books = (archive.read(name) for name in parts if name.endswith("workbook.xml"))
        is_stale = any(re.search(rb'fullCalcOnLoad="(1|true)"', book) for book in books)
    zeros: dict[int, str] = {}
    computed = set()
    with closing(openpyxl.load_workbook(path, read_only=True)) as book:
        sheet = book[stored.title]
        sheet.reset_dimensions()
        typed, values = (chain.from_iterable(each.iter_rows()) for each in (sheet, stored))
        for cell, result in zip(typed, values, strict=True):
            if cell.data_type != "f":
                continue
            if result.value is None and result.data_type == "n":
                raise _uncomputed(file, cell.coordinate)
            if is_stale and result.value == 0:
                zeros.setdefault(cell.column, cell.coordinate)
            else:
                computed.add(cell.column)
    if columns := zeros.keys() - computed:
        raise _uncomputed(file, zeros[min(columns)])


def _uncomputed(file: str, cell: str) -> DataError:
    return DataError(
        f"{file}, cell {cell}: a formula has never been computed. Open the workbook in a "
        "spreadsheet program, recalculate it (Ctrl+Shift+F9 in LibreOffice) and save it."
    )


def _as_text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return "" if value is None else str(value)
