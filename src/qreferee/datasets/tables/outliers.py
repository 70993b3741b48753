"""Name the few cells that could decide a verdict: wild numbers, codes and stray labels."""

import re
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import pandas as pd

from qreferee.datasets.tables.codes import doubt_about, likely_codes
from qreferee.datasets.tables.table import Table
from qreferee.spelling import setting

# How many times farther from the median than all other values a wild one lies.
ALARMING, WILD_TARGET, WILD_INPUT = 20, 100, 1_000
_MIN_OTHERS = 20


class Outlier(NamedTuple):
    """What to tell the user about some cells. A study does not start with a `grave` one.

    `quoted` gives their values, and is for the terminal. `unquoted` gives only their places, and
    is for alarms, which are stored and published.
    """

    name: str
    quoted: str
    unquoted: str
    remedy: str
    grave: bool


def find_outliers(table: Table, readable: np.ndarray) -> list[Outlier]:
    """Look at all inputs, and at the targets of the `readable` rows."""
    source, rows = table.settled, np.flatnonzero(readable)
    found: list[Outlier | None] = []
    if source.target not in source.keep_outliers:
        targets = table.target.values[rows]
        if table.target.classes:
            found += _stray_labels(table, rows, targets, is_whole=bool(readable.all()))
        else:
            found.append(_wild_values(table, source.target, rows, targets, WILD_TARGET))
    every_row = np.arange(len(readable))
    for name, values in table.measurements.items():
        if values.dtype != object and name not in source.keep_outliers:
            found.append(_wild_values(table, name, every_row, values, WILD_INPUT))
    return [outlier for outlier in found if outlier]


def find_missing_codes(table: Table) -> list[Outlier]:
    """Customary codes for a missing value that are not declared, in the inputs or open targets."""
    source, columns = table.settled, dict(table.measurements)
    if not table.target.classes:
        columns[source.target] = np.where(table.placement.held_back, np.nan, table.target.values)
    codes = {
        name: likely
        for name, values in columns.items()
        if values.dtype == np.float64
        and source.declared_codes(name) is None
        and (likely := likely_codes(values))
    }
    if not codes:
        return []
    places = [
        f"'{name}' ({table.cells.where(int(np.isin(columns[name], likely).argmax()))})"
        for name, likely in codes.items()
    ]
    unquoted = f"A value stands apart like a code for a missing one in {', '.join(places)}."
    remedy = f"List such codes under {setting('missing')}, with an empty list for a real value."
    return [Outlier("missing-value code", doubt_about(codes), unquoted, remedy, grave=False)]


def _wild_values(
    table: Table, name: str, rows: np.ndarray, values: np.ndarray, grave_ratio: float
) -> Outlier | None:
    """Heavy tails thin out by degrees, so only a gap sets values apart."""
    known = values[~np.isnan(values)]
    if not len(known):
        return None
    distance = np.abs(values - np.median(known))
    spread = np.sort(distance[distance > 0])
    inner = max(len(spread) - len(known) // 10, min(_MIN_OTHERS, len(known) * 3 // 4), 1)
    with np.errstate(over="ignore"):
        gaps = spread[inner:] / spread[inner - 1 : -1]
    if not len(gaps) or gaps.max() < ALARMING:
        return None
    is_wild = distance >= spread[inner + (gaps >= ALARMING).argmax()]
    grave = bool(gaps.max() >= grave_ratio)
    # A customary code has an alarm of its own, which is enough for an input.
    is_coded = np.isin(values[is_wild], likely_codes(values)).all()
    if is_coded and (name in table.inputs or not grave):
        return None
    others = values[~is_wild]
    where = _places(table, rows[is_wild])
    quoted = (
        f"{where}: {values[is_wild][0]:g} in '{name}' is far from its other values, which run "
        f"from {np.nanmin(others):g} to {np.nanmax(others):g}."
    )
    unquoted = f"{where}: the value in '{name}' is far from the others."
    return Outlier("wild value", quoted, unquoted, _remedies(name), grave)


def _stray_labels(
    table: Table, rows: np.ndarray, labels: np.ndarray, is_whole: bool
) -> list[Outlier | None]:
    """A label that is rare among a part of the rows may be a small class, so it is not grave."""
    counts = pd.Series(labels).value_counts().sort_index()
    found: list[Outlier | None] = []
    for label, count in counts.items():
        meant = _likely_meant(str(label), counts)
        is_lone = count <= 2 and counts.drop(label).median() >= 20 * count
        if meant or is_lone:
            doubt = f"looks like a slip for {meant!r}" if meant else "is too rare to be scored"
            kind = "looks like a slip" if meant else doubt
            where, remedy = _places(table, rows[labels == label]), _remedies(table.settled.target)
            said = f"{where}: the label {label!r} {doubt}.", f"{where}: the label {kind}."
            found.append(Outlier("stray label", *said, remedy, bool(meant) or is_whole))
    return found


def _likely_meant(label: str, counts: pd.Series) -> str | None:
    """A far more common label that is spelt nearly the same. Numbered classes are told apart."""
    if label.endswith(".") and label[:-1] in counts:
        return label[:-1]
    if len(label) < 3 or counts[label] > max(2, counts.sum() / 100):
        return None
    digits = re.findall(r"\d+", label)
    common = [
        other
        for other in counts.index[counts >= 10 * counts[label]]
        if re.findall(r"\d+", other) == digits and not _differ_in_a_code(label, other)
    ]
    return next(iter(get_close_matches(label, common, n=1, cutoff=0.8)), None)


def _differ_in_a_code(first: str, second: str) -> bool:
    """As 'type A' and 'type B', or 'stage II' and 'stage III' do."""
    one, other = (set(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", each)) for each in (first, second))
    differing = (one ^ other) - {""}
    return bool(differing) and all(
        len(word) <= 2 or (word.isupper() and len(word) <= 4) for word in differing
    )


def _places(table: Table, rows: np.ndarray) -> str:
    cells = table.cells
    first, *rest = rows[:5]
    more = [
        str(cells.lines[row]) if cells.origins is None else cells.where(row) for row in rest
    ] + [f"{len(rows) - 5:,} more"] * (len(rows) > 5)
    return cells.where(first) + (f" (also {', '.join(more)})" if more else "")


def _remedies(name: str) -> str:
    keep = setting("keep_outliers", name)
    return f"Correct it, list it under {setting('missing')}, or set {keep} if it is real."
