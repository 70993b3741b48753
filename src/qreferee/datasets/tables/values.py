"""Turn a column's cells into numbers and words."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qreferee.datasets.tables.cells import Cells
from qreferee.datasets.tables.settings import FileFormat
from qreferee.spelling import setting

# Sums of squares of larger numbers would overflow.
MAX_MAGNITUDE = 1e100
_BARE_FIGURES = r"[+-]?[\d.,]*\d"
# Meant as a number, but with marks or a unit: 1,234.5  12%  $5  (3.2)  <0.1  5 kg
_DRESSED = r"[-+(<>~]?[$€£¥]? ?-?[.,]?\d[\d.,'’\s\xa0\u202f]*(e[+-]?\d+)?([-%$€£)]|\s\S{1,5})?"


@dataclass(frozen=True)
class Column:
    """One column's cells, read as numbers and as words.

    `numbers` is NaN where a cell is missing or a word. `text` is None if no cell is a word.
    """

    name: str
    numbers: np.ndarray
    text: np.ndarray | None = None

    @property
    def values(self) -> np.ndarray:
        return self.numbers if self.text is None else self.text

    @cached_property
    def words(self) -> np.ndarray:
        """Which cells hold something that is not a number."""
        return np.isnan(self.numbers) & pd.notna(self.values)

    def only(self, rows: np.ndarray) -> "Column":
        """The same column with all other rows missing."""
        numbers = np.where(rows, self.numbers, np.nan)
        if not (self.words & rows).any():
            return Column(self.name, numbers)
        return Column(self.name, numbers, pd.Series(self.text, dtype=object).where(rows).to_numpy())

    def as_text(self) -> np.ndarray:
        return spelt(self.numbers) if self.text is None else self.text

    def as_numbers(self, cells: Cells, otherwise: str) -> np.ndarray:
        """The numbers, or an error at the first cell that is none. `otherwise` is a last remedy."""
        if self.words.any():
            row = int(self.words.argmax())
            word = self.values[row]
            remedy = (
                f"Set {setting('decimal')} or {setting('thousands')} to say what its marks mean"
                if re.fullmatch(r"[+-]?[\d.,'\s]*\d(e[+-]?\d+)?", word, re.IGNORECASE)
                else f"Correct it, list it under {setting('missing')}"
            )
            raise cells.error(
                row, f"{word[:60]!r} in '{self.name}' is not a number. {remedy}, or {otherwise}."
            )
        if np.isinf(self.numbers).any():
            row = int(np.isinf(self.numbers).argmax())
            raise cells.error(
                row,
                f"'{self.name}' is infinite. Correct it, or list 'inf' under {setting('missing')}.",
            )
        if (huge := np.abs(self.numbers) > MAX_MAGNITUDE).any():
            row = int(huge.argmax())
            raise cells.error(
                row,
                f"{self.numbers[row]:g} in '{self.name}' is past the limit of {MAX_MAGNITUDE:g}. "
                f"Correct it, list it under {setting('missing')}, or give the column in a larger "
                "unit.",
            )
        return self.numbers

    def is_meant_as_numbers(self) -> bool:
        """Whether any words are strays among numbers, rather than a sign of categories."""
        if self.text is None:
            return True
        words = pd.Series(self.text[self.words], dtype=object).value_counts()
        numbers = self.numbers[~np.isnan(self.numbers)]
        distinct = len(np.unique(numbers))
        is_figures = any(re.fullmatch(_BARE_FIGURES, word) for word in words.index)
        if distinct + len(words) <= 10 and words.min() >= 3 and not is_figures:
            return False
        dressed = np.array([bool(re.fullmatch(_DRESSED, w, re.IGNORECASE)) for w in words.index])
        plain = words[~dressed]
        few_kinds = len(plain) <= 3 and distinct + dressed.sum() > 10
        return bool(few_kinds or plain.sum() <= 0.1 * (words.sum() + len(numbers)))


def spelt(numbers: np.ndarray) -> np.ndarray:
    """Numbers as text, with 1 and 1.0 alike."""
    codes, distinct = pd.factorize(numbers + 0.0)
    spellings = [repr(number).removesuffix(".0") for number in distinct.tolist()]
    return np.array([*spellings, None], dtype=object)[codes]


def thousands_mark(cells: Cells, reading: FileFormat, unused: Collection[str]) -> str | None:
    """The entry's mark, or the one that a number such as 2,273.19 leaves no doubt about."""
    if reading.thousands:
        return reading.thousands
    certain = {",": r"(,\d\d\d)+(\.\d+|,\d\d\d)", ".": r"(\.\d\d\d)+,\d+"}
    if "separator" not in cells.found:
        del certain["."]
    texts = [c for n, c in cells.columns.items() if c.type == pa.string() and n not in unused]
    with_commas = [column for column in texts if pc.any(pc.match_substring(column, ",")).as_py()]
    found = [
        mark
        for mark, rest in certain.items()
        if any(_matches(c, rf"\s*[-+−]?[1-9]\d?\d?{rest}\s*").any() for c in with_commas)
    ]
    return found[0] if len(found) == 1 and found[0] != reading.decimal else None


def decimal_mark(cells: Cells, reading: FileFormat, unused: Collection[str]) -> str:
    """The mark that most numbers leave no doubt about. 1,234 and 1.234 could mean either."""
    if reading.decimal or reading.thousands in (",", "."):
        return reading.decimal or ("," if reading.thousands == "." else ".")
    texts = {n: c for n, c in cells.columns.items() if c.type == pa.string() and n not in unused}

    def count(mark: str) -> tuple[int, tuple[str, int] | None]:
        certain, doubtful = 0, None
        for name, column in texts.items():
            if pc.any(pc.match_substring(column, mark)).as_py():
                marked = _matches(column, rf"\s*[-+−]?\d*[{mark}]\d+(e[+-]?\d+)?\s*")
                grouped = _matches(column, rf"\s*[-+−]?[1-9]\d?\d?[{mark}]\d\d\d\s*")
                certain += int((marked & ~grouped).sum())
                doubtful = (name, int(grouped.argmax())) if grouped.any() else doubtful
        return certain, doubtful

    commas, _ = count(",")
    if not commas and cells.found.get("separator") != ";":
        return "."
    points, doubtful = count(".")
    if doubtful and not commas and not points:
        name, row = doubtful
        raise cells.error(
            row,
            f"'{texts[name][row]}' in '{name}' may hold a decimal point or a thousands mark. "
            f"Set {setting('decimal')} or {setting('thousands')} to '.'.",
        )
    return "," if commas > points else "."


def parse_column(
    name: str, cells: pa.ChunkedArray, reading: FileFormat, decimal: str, in_memory: bool = False
) -> Column:
    """In memory, only a null and the codes that the user declares are missing."""
    gaps = reading.declared_marks(name) if in_memory else reading.missing_marks(name)
    marks = pa.array(gaps, pa.string())
    if cells.type != pa.string():
        numbers, text = cells.to_numpy().astype(np.float64), None
    else:
        text = pc.utf8_trim_whitespace(cells)
        absent = pc.is_in(text, marks)
        text = pc.if_else(absent, pa.scalar(None, pa.string()), text)
        numbers = _numbers(text, decimal, reading.thousands)
    coded = np.isin(numbers, _numbers(marks, ".", None))
    numbers = np.where(coded, np.nan, numbers)
    if text is None or text.null_count + coded.sum() == np.isnan(numbers).sum():
        return Column(name, numbers)
    # Programs differ in how they save True, spaces and accented letters.
    text = pc.if_else(_matches(text, "true|false"), pc.utf8_lower(text), text)
    text = pc.replace_substring_regex(text, r"[\s\p{Zs}]+", " ")
    words = pc.utf8_normalize(text, "NFC").to_numpy(zero_copy_only=False)
    words[coded] = None
    return Column(name, numbers, words)


def _matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    found = pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True)
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def _numbers(text: pa.ChunkedArray, decimal: str, thousands: str | None) -> np.ndarray:
    if decimal == "." and not thousands:
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    text = pc.replace_substring(text, "−", "-")
    mark = r"[ \x{a0}\x{202f}]" if thousands == " " else f"[{thousands}]"
    whole = rf"\d+|[1-9]\d?\d?({mark}\d\d\d)+" if thousands else r"\d+"
    figures = rf"({whole})([{decimal}]\d*)?|[{decimal}]\d+"
    valid = _matches(text, rf"[+-]?(({figures})(e[+-]?\d+)?|inf|infinity)")
    text = pc.if_else(valid, text, pa.scalar(None, pa.string()))
    if thousands:
        text = pc.replace_substring_regex(text, mark, "")
    text = pc.utf8_ltrim(pc.replace_substring(text, decimal, "."), "+")
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
