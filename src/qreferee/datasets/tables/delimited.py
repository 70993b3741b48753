"""Read CSV and its kin."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from qreferee.datasets.tables.cells import Cells
from qreferee.datasets.tables.settings import Reading
from qreferee.datasets.tables.sheets import SAMPLE_ROWS, Row, gather, has_name
from qreferee.errors import DataError


def read_delimited(file: str, path: Path, reading: Reading, expected: str | None) -> Cells:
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


def _separator(file: str, head: list[str], given: str | None, expected: str | None) -> str:
    def fit(separator: str) -> tuple[bool, int]:
        """Whether the expected name comes out, and how many lines agree on two or more cells."""
        try:
            rows = list(csv.reader(head, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return False, 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return any(has_name(row, expected) for row in rows), max(widths.values(), default=0)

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
