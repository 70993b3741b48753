"""Read CSV and its kin."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from qreferee.datasets.tables.cells import Cells
from qreferee.datasets.tables.header import Row, has_name, is_number
from qreferee.datasets.tables.settings import FileFormat
from qreferee.datasets.tables.sheets import SAMPLE_ROWS, gather
from qreferee.errors import DataError
from qreferee.spelling import setting

_QUOTED_LINE = re.compile(r'"((?:[^"]|"")*)"')
_ONE_NUMBER = re.compile(r'"[-+]?(\d*,\d+|\d{1,3}(,\d{3})+(\.\d+)?)"')


def read_delimited(file: str, path: Path, reading: FileFormat, expected: str | None) -> Cells:
    try:
        with path.open(encoding=reading.encoding, newline="") as stream:
            head = list(islice(stream, SAMPLE_ROWS))
            lines: Iterable[str] = chain(head, stream)
            if _is_one_column_of_lines(head):
                head, lines = [*map(_unquoted, head)], map(_unquoted, lines)
            separator = _separator(file, head, reading.separator, expected)
            rows = _text_rows(file, lines, separator)
            return gather(file, rows, reading, expected, {"separator": separator})
    except UnicodeError as error:
        raise DataError(
            f"{file} is not {reading.encoding.removesuffix('-sig')} text. Save it as UTF-8, or "
            f"say what it is: {setting('encoding', 'cp1252')} for Excel's plain CSV in Western "
            f"Europe and the Americas, {setting('encoding', 'utf-16')} for its Unicode Text."
        ) from error
    except LookupError as error:
        raise DataError(
            f"{file}: '{reading.encoding}' is not a known {setting('encoding')}. Use a name such "
            "as cp1252 (Windows ANSI), utf-16 or shift_jis."
        ) from error


def _is_one_column_of_lines(head: list[str]) -> bool:
    """Whether each line is one cell that holds a whole row.

    A spreadsheet saves a table so if it was opened with another separator.
    """
    lines = [line for line in head if line.strip()]
    if not all(_QUOTED_LINE.fullmatch(line.strip()) for line in lines):
        return False
    # One column of numbers such as "1,5" has commas too, but is no table.
    if all(_ONE_NUMBER.fullmatch(line.strip()) for line in lines[1:]):
        return False
    return any(all(separator in line for line in lines[len(lines) // 2 :]) for separator in "\t;|,")


def _unquoted(line: str) -> str:
    quoted = _QUOTED_LINE.fullmatch(line.strip())
    return quoted[1].replace('""', '"') + "\n" if quoted else line


class _Fit(NamedTuple):
    """Whether a separator gives the expected name, the lines that agree on two or more cells,
    and the cells that are numbers."""

    is_named: bool
    agreeing: int
    numbers: int


def _separator(file: str, head: list[str], given: str | None, expected: str | None) -> str:
    def fit(separator: str) -> _Fit:
        try:
            rows = list(_reader(head, separator))
        except csv.Error:
            return _Fit(False, 0, 0)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return _Fit(
            any(has_name(row, expected) for row in rows),
            max(widths.values(), default=0),
            sum(is_number(cell) for row in rows for cell in row[:50]),
        )

    fits = {separator: fit(separator) for separator in "\t;|, "}
    # The comma comes last, as it also turns up in numbers and names.
    best = max("\t;|,", key=lambda separator: fits[separator][:2])
    if _spaces_do_better(fits[" "], fits[best], than_tabs=best == "\t"):
        best = " "
    if given and fits[best].is_named and not fit(given).is_named:
        raise DataError(
            f"{file} is separated by {best!r}, but {setting('separator')} says {given!r}."
        )
    return given or (best if fits[best].agreeing else ",")


def _spaces_do_better(spaces: _Fit, other: _Fit, than_tabs: bool) -> bool:
    """Spaces turn up within cells too, so they must do far better in one way and worse in none."""
    if any(ours < theirs for ours, theirs in zip(spaces, other, strict=True)):
        return False
    evens_the_lines = than_tabs and spaces.agreeing > other.agreeing + 2
    return evens_the_lines or (spaces.numbers > 2 * other.numbers and not other.is_named)


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """With a space as the separator, any run of spaces and tabs parts two cells."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _text_rows(file: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = _reader(lines, separator, strict=True)
    line = 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{file}, line {line}: check the quotation marks ({error}).") from error
