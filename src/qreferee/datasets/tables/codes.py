"""Recognise numbers, such as -999, that stand for a missing value."""

from collections.abc import Mapping

import numpy as np

from qreferee.datasets.tables.settings import Codes
from qreferee.spelling import setting

_FILLERS = (99, 999, 9999, 99999, 999999, 99.9, 99.99, 999.9, 999.99, 9999.9, 32767, 32768, 1e20)
_CODES = (-1, -9, -200, *_FILLERS, *(-filler for filler in _FILLERS))


def likely_codes(values: np.ndarray) -> Codes:
    """The customary codes that stand apart from a column's other values."""
    coded = np.isin(values, _CODES)
    others = np.unique(values[~coded & ~np.isnan(values)])
    if len(others) < 2:
        return []
    low, high, spacing = others[0], others[-1], np.median(np.diff(others))
    likely: Codes = []
    for code, count in zip(*np.unique(values[coded], return_counts=True), strict=True):
        gap = max(low - code, code - high)
        lone_negative = code < 0 <= low and len(others) > 10
        # A single -1 may be a measurement that dipped below zero; a single -999 is not.
        if (
            gap > high - low
            or (lone_negative and (count > 1 or code <= -99))
            or (count > 1 and gap > 20 * spacing)
        ):
            likely.append(_CODES[_CODES.index(code)])
    return likely


def doubt_about(codes: Mapping[str, Codes]) -> str:
    """What to tell the user about the likely codes in each column."""
    return (
        "Some values stand apart like codes for a missing value. If they are, set "
        f"{setting('missing', dict(codes))}. Where they are real, make that column's list empty."
    )
