"""Find the column names among the first rows of a text file or a workbook."""

import re
from collections import Counter
from itertools import takewhile, zip_longest
from typing import NamedTuple

import numpy as np

from qreferee.datasets.tables.names import loose
from qreferee.datasets.tables.settings import MISSING_WORDS, FileFormat
from qreferee.errors import DataError
from qreferee.spelling import setting

Row = tuple[int, list[str]]
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)


class Header(NamedTuple):
    """The line of the names, or 0 if the file has none, and the last line before the data."""

    line: int
    names: list[str]
    end: int


def has_name(row: list[str], expected: str | None) -> bool:
    return expected is not None and loose(expected) in map(loose, row)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


class _Sample:
    """What the columns of some rows hold, to tell a line of names from a line of data."""

    def __init__(self, rows: list[Row]) -> None:
        self._words: list[Counter[str]] = []
        self._is_numeric: list[bool] = []
        for cells in zip_longest(*(row for _, row in rows), fillvalue=""):
            words = Counter(cell.strip() for cell in cells if _is_word(cell))
            self._words.append(words)
            self._is_numeric.append(sum(map(is_number, cells)) > words.total())

    def over_numbers(self, row: list[str]) -> list[str]:
        """The row's cells in the columns of numbers."""
        return [cell for cell, numeric in zip(row, self._is_numeric, strict=False) if numeric]

    def is_unheard_of(self, row: list[str]) -> bool:
        """Whether the columns of numbers hold only words here, which no other row has."""
        cells = [
            _is_word(cell) and words[cell.strip()] == 1
            for cell, words, numeric in zip(row, self._words, self._is_numeric, strict=False)
            if numeric
        ]
        return len(cells) > 1 and all(cells)

    def looks_like_data(self, row: list[str]) -> bool:
        numbers = self.over_numbers(row)
        recurs = [
            words[cell.strip()] > 1
            for cell, words, numeric in zip(row, self._words, self._is_numeric, strict=False)
            if not numeric and _is_word(cell) and 2 * len(words) < words.total()
        ]
        if recurs and all(recurs) and any(map(is_number, numbers)):
            return True
        # A dash among numbers is a gap in the data, not a name.
        if _count_up(numbers) or any(_is_word(c) and any(map(str.isalpha, c)) for c in numbers):
            return False
        return 2 * sum(recurs) >= len(recurs) if recurs else any(map(is_number, numbers))


def find_header(file: str, head: list[Row], reading: FileFormat, expected: str | None) -> Header:
    """The first full row that names the expected column, or else the first full row.

    A row that looks like the data around it is a header only if `header_row` says so.
    """
    # An index column is saved without a name, so an empty first cell does not count against a row.
    filled = [1 + sum(bool(cell.strip()) for cell in row[1:]) for _, row in head]
    full = [row for row, count in zip(head, filled, strict=True) if 2 * count > max(filled)]
    first_line, first = full[0]
    if reading.header_row == 0:
        return _numbered(head, len(first))
    sample = _Sample(full)
    sparse = [row for row in head if row[0] < first_line and len(row[1]) == len(first)]
    named = [
        (line, row)
        for line, row in (*full, *sparse[::-1])
        if has_name(row, expected) and not sample.looks_like_data(row)
    ]
    if reading.header_row is not None:
        chosen = [row for row in head if row[0] == reading.header_row]
        if not chosen or (named and not has_name(chosen[0][1], expected)):
            raise DataError(
                f"{file}: the column names seem to be on line {(named or full)[0][0]}, "
                f"but {setting('header_row')} says {reading.header_row}."
            )
        line, names = chosen[0]
    elif named or not sample.looks_like_data(first):
        line, names = (named or full)[0]
    elif not sparse and has_name((numbered := _numbered(head, len(first))).names, expected):
        return numbered
    else:
        raise DataError(
            f"{file}, line {first_line}: expected column names, but this looks like data. Set "
            f"{setting('header_row', 0)} and name columns by position, from 0 to {len(first) - 1}. "
            f"If a line does hold the names, give its number as {setting('header_row')}."
        )
    return Header(line, names, _last_header_line(file, head, line, sample, reading))


def _numbered(head: list[Row], width: int) -> Header:
    """Names for a file that has none. Lines of one cell above the data are titles."""
    titles = list(takewhile(lambda row: len(row[1]) == 1 < width, head))
    width = len(head[len(titles)][1])
    return Header(0, [str(position) for position in range(width)], titles[-1][0] if titles else 0)


def _last_header_line(
    file: str, head: list[Row], top: int, sample: _Sample, reading: FileFormat
) -> int:
    """Refuse further lines of names or units, unless `header_lines` counts them."""
    end = top + reading.header_lines - 1
    below = [row for row in head if row[0] > end]
    if below and not reading.missing and sample.is_unheard_of(below[0][1]):
        *_, (last, _) = takewhile(
            lambda row: not any(map(is_number, sample.over_numbers(row[1]))), below
        )
        raise DataError(
            f"{file}, line {below[0][0]}: the header seems to go on to line {last}. Set "
            f"{setting('header_lines', last - top + 1)} to skip all of it but the names on line "
            f"{top}."
        )
    return end


def _is_word(cell: str) -> bool:
    return cell.strip() not in ("", *MISSING_WORDS) and not is_number(cell)


def _count_up(cells: list[str]) -> bool:
    """Whether numbers rise in equal steps, as positions, years and wavelengths do."""
    texts = [cell.strip() for cell in cells if cell.strip()]
    if not texts or not all(text.isdecimal() and len(text) < 10 for text in texts):
        return False
    numbers = np.array([int(text) for text in texts])
    steps = np.unique(np.diff(numbers))
    is_positions = len(texts) == len(cells) and (numbers == np.arange(len(numbers))).all()
    return bool(is_positions or (len(numbers) > 3 and len(steps) == 1 and steps[0] > 0))
