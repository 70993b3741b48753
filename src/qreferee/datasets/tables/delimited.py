"""Read CSV and its kin."""

import csv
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


def read_delimited(file: str, path: Path, reading: FileFormat, expected: str | None) -> Cells:
    try:
        with path.open(encoding=reading.encoding, newline="") as stream:
            head = list(islice(stream, SAMPLE_ROWS))
            separator = _separator(file, head, reading.separator, expected)
            rows = _text_rows(file, chain(head, stream), separator)
            return gather(file, rows, reading, expected, {"separator": separator})
    except UnicodeError as error:
        raise DataError(
            f"{file} is not {reading.encoding.removesuffix('-sig')} text. Save it as UTF-8, or "
            "say what it is: `encoding: cp1252` for Excel's plain CSV in Western Europe and the "
            "Americas, `encoding: utf-16` for its Unicode Text."
        ) from error
    except LookupError as error:
        raise DataError(
            f"{file}: '{reading.encoding}' is not a known `encoding`. Use a name such as cp1252 "
            "(Windows ANSI), utf-16 or shift_jis."
        ) from error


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
        raise DataError(f"{file} is separated by {best!r}, but `separator` says {given!r}.")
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
