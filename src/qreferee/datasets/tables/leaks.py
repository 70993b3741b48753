"""Alarms about single columns that give the target away."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from qreferee.findings import Alarm
from qreferee.spelling import setting

MIN_ROWS = 10
# What a column may leave unexplained and still count as a leak. The best honest predictors
# leave more: petal width leaves over 0.1 of iris species, as a correlation of 0.99 does.
UNEXPLAINED = 0.05


def leak_alarms(inputs: Mapping[str, np.ndarray], target: np.ndarray) -> list[Alarm]:
    """Pass independent rows, none held back, in an order that is unrelated to the target."""
    is_classes = target.dtype == object
    outcome = pd.factorize(target)[0] if is_classes else pd.Series(target).rank().to_numpy()
    alarms = []
    for name, values in inputs.items():
        absent = pd.isna(values)
        by_values = _values_tell(values[~absent], outcome[~absent], is_classes)
        if by_values or _gaps_tell(absent, outcome, is_classes):
            how = "its values" if by_values else "where it is missing"
            detail = (
                f"The column '{name}' gives the target away by {how}. If it is not known "
                f"at the time of prediction, list it under {setting('ignore')}. If it names the "
                f"rows' subjects, make it the {setting('group')}."
            )
            alarms.append(Alarm(name="leak", detail=detail))
    return alarms


def _values_tell(values: np.ndarray, outcome: np.ndarray, is_classes: bool) -> bool:
    """Whether neighbours in the column nearly always share the target, as in Chatterjee's xi."""
    rows = len(values)
    if rows < 2 * MIN_ROWS:
        return False
    codes = pd.factorize(values, sort=True)[0]
    order = np.argsort(codes, kind="stable")
    if is_classes:
        steps = np.diff(outcome[order]) != 0
        counts = np.bincount(outcome)
        chance = 1 - float(((counts / rows) ** 2).sum())
        least = np.count_nonzero(counts) - 1
    else:
        ranks = pd.Series(outcome).rank().to_numpy() / rows
        steps = np.abs(np.diff(ranks[order]))
        chance = float(np.sort(ranks) @ (2 * np.arange(rows) - rows + 1)) * 2 / rows**2
        least = np.ptp(ranks)

    def is_nearly_explained(excess: float, by_chance: float) -> bool:
        # In a few dozen rows an honest measurement can be faultless, but few values cannot.
        enough = MIN_ROWS if codes.max() < rows / 5 else 3 * MIN_ROWS
        return bool(by_chance >= enough and excess <= UNEXPLAINED * by_chance)

    # Categories have no order, so only rows with equal values count as neighbours.
    tied = np.diff(codes[order]) == 0
    if tied.mean() >= 0.5 and is_nearly_explained(steps[tied].sum(), chance * tied.sum()):
        return True
    return is_nearly_explained(steps.sum() - least, chance * (rows - 1) - least)


def _gaps_tell(absent: np.ndarray, outcome: np.ndarray, is_classes: bool) -> bool:
    """Whether the target all but settles which cells are missing, or the reverse."""
    fewer = absent if absent.mean() <= 0.5 else ~absent
    rows = int(fewer.sum())
    if rows < MIN_ROWS:
        return False
    if not is_classes:
        area_under_roc = (outcome[fewer].mean() - (rows + 1) / 2) / (len(outcome) - rows)
        return bool(abs(area_under_roc - 0.5) >= 0.48)
    totals = np.bincount(outcome)
    inside = np.bincount(outcome[fewer], minlength=len(totals))
    if np.minimum(inside, totals - inside).sum() <= 2 * UNEXPLAINED * rows:
        return True
    # A cell that only one class ever fills in, on more rows than luck could explain.
    only = inside.argmax()
    return bool(inside[only] == rows and rows * np.log10(totals[only] / len(outcome)) < -9)
