"""Find how a file lays its series out: the time columns, months side by side, stacked series."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from qreferee.datasets.times import reads_as_dates

ALL_MONTHS = "Jan-Dec"
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_CALENDAR = ("year|yr", "month|mon|mo", "day", "hour|hr", "minute", "second")
_COUNTER = (
    r"(.*[ _])?(time|timestamp|date|datetime|timestep|step|year)([ _(\[].*)?|month|week|day|t"
)
_CLOCK = r"\d{1,2}(:\d\d(:\d\d(\.\d+)?)?|\.\d\d\.\d\d) ?([AaPp][Mm])?"
_SERIES_LABEL = r"(.*[ _])?(id|series|station|store|site|subject|sensor|unit|run|trial)"


def month_columns(names: Collection[str]) -> list[str]:
    """The twelve columns of a table with one row per year, or none."""
    spelled = {name.strip().casefold(): name for name in names}
    found = [spelled.get(month) or spelled.get(month[:3], "") for month in _MONTHS]
    return found if all(found) else []


def find_time(cells: pd.DataFrame, used: Collection[str]) -> list[str]:
    """The columns that together give each row's time, among those not `used` as values."""
    head = cells.drop(columns=list(used)).head(20).dropna(axis=1, how="all")
    clocks = [name for name in head if head[name].dropna().str.fullmatch(_CLOCK).all()]
    dates = [name for name in head if reads_as_dates(head[name].dropna())]
    if dates:
        date = dates[0]
        if head[date].nunique() == head[date].count():
            return [date]
        return [date, *(clocks or _named(head, "hour|hr"))[:1]]
    parts: list[str] = []
    for pattern in _CALENDAR:
        if not (found := _named(head, pattern)):
            break
        parts.append(found[0])
    if len(parts) > 1:
        return parts
    # A column called "t" or "time" can be a temperature or a duration. Those go up and down.
    for name in _named(head, _COUNTER):
        changes = np.diff(pd.to_numeric(cells[name], errors="coerce").dropna())
        if len(changes) and max((changes >= 0).mean(), (changes <= 0).mean()) > 0.9:
            return [name]
    return clocks[:1]


def series_label(cells: pd.DataFrame, times: pd.Series) -> str | None:
    """The column with the fewest values that tells apart rows of the same time, if any does."""
    counts = cells.nunique().sort_values(kind="stable")
    for name in counts.index[(counts > 1) & (counts <= len(cells) / 4)]:
        if (
            pd.Index(cells[name].astype(str) + " " + times).is_unique
            and times.duplicated().mean() > 0.1
        ):
            return name
    return None


def stacking_label(cells: pd.DataFrame) -> str | None:
    """A column of labels that cuts the rows into one block each, or deals them out in turn."""
    for name, column in cells.items():
        is_text = pd.to_numeric(column.head(20).str.replace(",", "."), errors="coerce").isna().all()
        if column.isna().any() or not (is_text or _named([str(name)], _SERIES_LABEL)):
            continue
        codes, labels = pd.factorize(column)
        count = len(labels)
        in_blocks = np.count_nonzero(np.diff(codes)) == count - 1
        in_turn = (codes == np.arange(len(codes)) % count).all()
        if 1 < count <= len(codes) / 10 and (in_blocks or in_turn):
            return str(name)
    return None


def _named(names: Iterable[str], pattern: str) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, name.strip(), re.IGNORECASE)]
