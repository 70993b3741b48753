"""Recognise the columns that make no input: identifiers, dates, free text and constants."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from qreferee.datasets.tables.values import Column

MAX_CATEGORIES = 200
REPEATED_ID = "an identifier that repeats"
DATES = "dates or times"
EMPTY, CONSTANT = "empty", "the same in every row"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[- ]{_MONTH}[- ,]+\d+|{_MONTH} \d\d?,? \d{{4}}"
_DATE = re.compile(rf"({_DAY})([T ].*)?|(19|20)\d\d-[01]\d|\d\d?:\d\d[\d:.]*( ?[ap]m)?", re.I)
_COUNTED = "sample|row|record|subject|patient|participant|case|serial"
_ID_NAME = re.compile(rf"id|(.* )(id|uuid|guid)|uuid|guid|({_COUNTED}) ?(id|number|no|nr)")
_SUBJECT_NAME = re.compile(
    r"(patient|subject|subj|participant|person|individual|volunteer|respondent|speaker|writer|user"
    r"|donor|customer|client|animal|mouse|rat)s? ?(id|number|num|no|nr|code|name|key)?"
)
_TIME_NAME = re.compile(r"(.* )?(time|timestamp|date|datetime|epoch|step|frame|day|week|year)|t")


class Unusable(NamedTuple):
    """Why a column is no input.

    `incidental` columns say which row it is, or when, so fingerprints leave them out.
    """

    reason: str
    incidental: bool = False


def why_unusable(column: Column) -> Unusable | None:
    """Why a column is left out unless the protocol asks for it. No target is looked at."""
    counts = pd.Series(column.values, dtype=column.values.dtype).value_counts(sort=False)
    present, distinct = int(counts.sum()), len(counts)
    if not present:
        return Unusable(EMPTY)
    is_text = column.text is not None
    if is_text and counts[[bool(_DATE.fullmatch(t)) for t in counts.index]].sum() > 0.9 * present:
        return Unusable(DATES, incidental=True)
    if distinct == 1:
        return Unusable(CONSTANT) if present == len(column.values) else None
    is_unique = distinct == present > 0.9 * len(column.values)
    is_whole = not is_text and are_whole(counts.index.to_numpy())
    if (is_text or is_whole) and is_named_as_id(column.name):
        return Unusable("an identifier" if is_unique else REPEATED_ID, incidental=is_unique)
    if not is_text and _is_day_count(column):
        return Unusable(DATES, incidental=True)
    if column.is_meant_as_numbers():
        # Measurements this close together would repeat; a count of rows does not.
        is_count = is_whole and is_unique and np.ptp(counts.index.to_numpy()) < 2 * present
        return Unusable("a row number", incidental=True) if is_count else None
    if is_unique:
        return Unusable("different text in every row", incidental=True)
    is_wordy = np.mean([len(text.split()) for text in counts.index]) >= 4
    if (is_wordy and (counts == 1).mean() > 1 / 3) or distinct > max(20, present / 2):
        return Unusable("free text")
    if distinct > MAX_CATEGORIES:
        return Unusable(f"more than {MAX_CATEGORIES} categories")
    return None


def is_named_as_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(_spaced(name)))


def is_named_as_subject(name: str) -> bool:
    return bool(_SUBJECT_NAME.fullmatch(_spaced(name)))


def is_named_as_time(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(_spaced(name)))


def _is_day_count(column: Column) -> bool:
    """Spreadsheets may save a date as the days since 1900."""
    low, high = np.nanmin(column.numbers), np.nanmax(column.numbers)
    return "date" in _spaced(column.name).split() and low > 10_000 and high < 80_000


def holds_truths(text: np.ndarray) -> bool:
    """Whether words are all true or false, which models get as one number."""
    return set(text) <= {"true", "false", None}


def are_whole(numbers: np.ndarray) -> bool:
    return bool(np.isfinite(numbers).all() and (numbers == np.round(numbers)).all())


def _spaced(name: str) -> str:
    """'PassengerId' and 'passenger_id' as 'passenger id'."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).strip().lower()
