"""Read times, and place a series' rows on a grid of equal steps."""

from dataclasses import dataclass
from datetime import datetime
from itertools import product

import numpy as np
import pandas as pd

from qreferee.spelling import setting

MAX_STEPS = 2_000_000
_DAY = 86_400
_JITTER = 0.2  # of a step: enough for a logger's drift, or a day that changes the clocks
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# These meet text in which every separator has become one space.
_DATES = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y%m%d"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%Y %B %d", "%d %b %y"),
)
_CLOCKS = ("", " %H", " %H %M", " %H %M %S", " %H %M %S %f", " %I %M %p", " %I %M %S %p")
_MONTHS = ("%Y %m", "%m %Y", "%Y %b", "%Y %B", "%b %Y", "%B %Y", "%b %y")
_TIMES_OF_DAY = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H.%M.%S")


class RowProblem(Exception):
    """Something is wrong at the row in this position. The caller knows its line."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = int(row)


class RepeatedTime(RowProblem):
    """Two rows have one time."""


@dataclass(frozen=True)
class Timeline:
    """The times of the rows, laid on a regular grid.

    `steps` is each row's place on the grid. `moments` are its seconds from 1970, or numbers.
    """

    steps: np.ndarray
    moments: np.ndarray
    notes: list[str]


def read_timeline(cells: pd.Series, time_format: str | None, even: bool) -> Timeline:
    """Place rows by their times, given as text. Unless `even`, only their order is used.

    Text that reads as dates in several ways is accepted only if just one of them makes a series.
    """
    timelines, problems = {}, []
    for name, moments in _readings(cells, time_format).items():
        try:
            timelines[name] = _place(cells, moments, name != "numbers", even)
        except RowProblem as problem:
            problems.append(((np.diff(moments) < 0).sum(), problem))
    if not timelines:
        raise min(problems, key=lambda pair: pair[0])[1]
    (name, timeline), *others = timelines.items()
    for _, other in others:
        if (differs := other.moments != timeline.moments).any():
            raise _unclear(cells, differs.argmax())
    for start, order in (("%d %m", "day"), ("%m %d", "month"), ("%y", "year")):
        if name.startswith(start):
            timeline.notes.insert(0, f"Dates such as '{cells.iloc[0]}' are read {order} first.")
    return timeline


def read_moments(cells: pd.Series, time_format: str | None) -> np.ndarray:
    """Times given as text, in any order, as numbers. Readings that order them alike all serve."""
    moments, *others = _readings(cells, time_format).values()
    for other in others:
        if (np.argsort(other, kind="stable") != np.argsort(moments, kind="stable")).any():
            raise _unclear(cells, (other != moments).argmax())
    return moments


def _unclear(cells: pd.Series, row: int) -> RowProblem:
    return RowProblem(
        row,
        f"the order of day, month and year in '{cells.iloc[row]}' is unclear. Give it "
        f'as {setting("time_format")}, such as "%d/%m/%Y", or write the dates as 2001-12-31.',
    )


def reads_as_dates(cells: pd.Series) -> bool:
    """Whether the first of these cells is a date, and not merely a number or a time of day."""
    first = cells.iloc[:1]
    if first.str.fullmatch(r"[-+]?\d*[.,]?\d*|\d\d?([:.])\d\d\1\d\d|\d\d?:.*").all():
        return False
    return any(np.isfinite(_seconds(text, name)[0]) for text, name in _date_candidates(first))


def _readings(cells: pd.Series, time_format: str | None) -> dict[str, np.ndarray]:
    """Every way in which all the cells read as times."""
    if time_format:
        candidates = [(cells, time_format)]
    elif (numbers := pd.to_numeric(cells, errors="coerce")).notna().mean() > 0.5:
        # 20040310 is a date. As a number, it would leave a gap at the end of each month.
        compact = _COMPACT.get(len(cells.iloc[0]))
        if compact and cells.str.fullmatch(rf"(1[6-9]|2[01])\d{{{len(cells.iloc[0]) - 2}}}").all():
            moments = _seconds(cells, compact)
            if not np.isnan(moments).any():
                return {compact: moments}
        moments = numbers.to_numpy(float)
        _refuse_unread(cells, moments, "a number, as the other times are")
        return {"numbers": moments}
    else:
        candidates = _date_candidates(cells)
    readings = {name: _seconds(text, name) for text, name in candidates}
    if whole := {name: each for name, each in readings.items() if not np.isnan(each).any()}:
        return whole
    unread = [np.full(len(cells), np.nan), *readings.values()]
    expected = f"a time in the form '{time_format}'" if time_format else "a time in a known form"
    _refuse_unread(cells, min(unread, key=lambda each: np.isnan(each).sum()), expected)
    return {}


def _date_candidates(cells: pd.Series) -> list[tuple[pd.Series, str]]:
    """The formats that fit the first cell, each with the text to apply it to."""
    if cells.iloc[:1].str.match(r"\d{4}-\d\d(-\d\d([T ]\d\d:|$)|$)").all():
        return [(cells, "ISO8601")]
    spaced = cells.str.replace(r"[\s/.,:_-]+", " ", regex=True)
    if "Q" in cells.iloc[0].upper():
        for quarter in range(1, 5):
            spaced = spaced.str.replace(f" ?[Qq]{quarter}", f" {3 * quarter - 2}", regex=True)
        spaced = spaced.str.strip()
    formats = [*map("".join, product(_DATES, _CLOCKS)), *_MONTHS]
    candidates = [*((spaced, name) for name in formats), *((cells, name) for name in _TIMES_OF_DAY)]
    return [(text, name) for text, name in candidates if _fits(text.iloc[0], name)]


def _fits(text: str, time_format: str) -> bool:
    try:
        datetime.strptime(text, time_format)
    except ValueError:
        return False
    return True


def _seconds(cells: pd.Series, time_format: str) -> np.ndarray:
    try:
        times = pd.to_datetime(cells, format=time_format, errors="coerce", utc=True)
    except ValueError as error:
        raise RowProblem(0, f"{setting('time_format')} cannot be used: {error}.") from error
    epoch = pd.Timestamp(0, unit="s", tz="UTC")
    return (times - epoch).dt.total_seconds().to_numpy(float)


def _refuse_unread(cells: pd.Series, moments: np.ndarray, expected: str) -> None:
    if not (known := np.isfinite(moments)).all():
        row = known.argmin()
        raise RowProblem(
            row,
            f"'{cells.iloc[row]}' is not {expected}. Correct it, name another column as "
            f"{setting('time')}, "
            f'or give the form as {setting("time_format")}, such as "%d/%m/%Y %H:%M".',
        )


def _place(cells: pd.Series, moments: np.ndarray, dated: bool, even: bool) -> Timeline:
    def pair(row: int) -> str:
        return f"'{cells.iloc[row]}' follows '{cells.iloc[row - 1]}'"

    if (repeated := pd.Index(moments).duplicated()).any():
        row = int(repeated.argmax())
        raise RepeatedTime(row, f"the time '{cells.iloc[row]}' comes a second time.")
    notes = []
    direction = 1 if np.median(np.diff(moments)) > 0 else -1
    if (backward := direction * np.diff(moments) < 0).any():
        row = int(backward.argmax()) + 1
        raise RowProblem(
            row,
            f"times are out of order: {pair(row)}. Sort the file by time, or correct the time: "
            "write it in full, with its date and a year of four digits.",
        )
    if direction < 0:
        notes.append("The file runs from newest to oldest, so it is read from the bottom up.")
    if not even:
        notes.append("Each row is one step, whatever the time between rows.")
        return Timeline(np.arange(len(cells))[::direction], moments, notes)

    ticks, unit = _calendar_ticks(moments) if dated else (moments, "")
    lapses = np.abs(np.diff(ticks))
    step = np.quantile(lapses, 0.5, method="lower")
    strides = np.rint(lapses / step)
    # Over a long gap, a small error in the step adds up.
    uneven = (strides == 0) | (np.abs(lapses / step - strides) > _JITTER) & (strides < 10)
    length = _in_words(step, unit)
    if uneven.any():
        row = int(uneven.argmax()) + 1
        raise RowProblem(
            row,
            f"times are unevenly spaced: {pair(row)}, but the usual step is {length}. "
            f"Resample the series to one step. {_as_rows()}",
        )
    if strides.sum() >= min(2 * len(cells), MAX_STEPS):
        row = int(strides.argmax()) + 1
        raise RowProblem(
            row,
            f"at a step of {length}, the {len(cells):,} rows spread over {strides.sum() + 1:,.0f} "
            f"steps; the limits are twice the rows and {MAX_STEPS:,}. The longest gap is where "
            f"{pair(row)}. Keep one stretch, or resample to a longer step. {_as_rows()}",
        )
    steps = np.concatenate([[0], np.cumsum(strides, dtype=np.int64)])
    notes.append(f"One step is {length}.")
    if absent := steps[-1] + 1 - len(cells):
        notes.append(
            f"{absent:,} steps have no row, first where {pair((strides > 1).argmax() + 1)}. "
            "They count as missing values."
        )
    return Timeline(steps if direction > 0 else steps[-1] - steps, moments, notes)


def _calendar_ticks(seconds: np.ndarray) -> tuple[np.ndarray, str]:
    """Count in months or weekdays where the series does, since those differ in length."""
    lapses = np.abs(np.diff(seconds)) / _DAY
    # Half a day's grace keeps a local midnight on its own date, whatever its offset from UTC.
    shift = -seconds[0] % _DAY if seconds[0] % _DAY >= _DAY / 2 else 0
    for offset in (0, shift + _DAY / 4):
        days = ((seconds + offset) // _DAY).astype(np.int64).astype("datetime64[D]")
        months = days.astype("datetime64[M]").astype(np.int64)
        if lapses.min() > 24 and np.ptp(lapses) > 0.5 and np.diff(months).all():
            return months, "month"
        daily = lapses.min() > 0.9 and np.median(lapses) < 1.1
        if daily and np.is_busday(days).all():
            return np.busday_count(days[0], days), "weekday"
    return seconds, "second"


def _in_words(step: float, unit: str) -> str:
    larger = {"second": (("day", _DAY), ("hour", 3600), ("minute", 60)), "month": (("year", 12),)}
    for name, size in larger.get(unit, ()):
        if step % size == 0:
            return _in_words(step / size, name)
    return f"{step:.6g} {unit}{'s' if unit and step != 1 else ''}".strip()


def _as_rows() -> str:
    return f"If each row is one step whatever its time, set {setting('spacing', 'rows')}."
