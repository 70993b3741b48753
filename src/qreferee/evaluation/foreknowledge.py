"""Signs that a user's model knew the labels before this study fitted it.

Nothing here chooses a setting. What it finds can only keep a claim from being supported.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from qreferee.errors import ModelError
from qreferee.evaluation.batch import Tuned
from qreferee.evaluation.variant import DRAW

_REDRAWS = 16


def foreknowledge(tuned: Tuned, fitted: Any, has_weights: bool) -> dict[str, Any]:
    """Diagnostics for `claims.departures` to judge. `has_weights` is for an untrained circuit."""
    variant = tuned.cell.variant
    model = variant.typical_model
    if variant.role != "quantum" or not model.is_users or model.reads != "inputs":
        return {}
    if getattr(model, "weights_from", None):
        return {}
    found: dict[str, Any] = {"keeps_a_fit": True} if _keeps_a_fit(fitted) else {}
    # A model may fail on weights or labels that it was not made for, which shows nothing.
    with suppress(ModelError), tuned.cell.naming_failures("a check", tuned.setting):
        if has_weights:
            found["losses_by_draw"] = [_loss(tuned, draw) for draw in range(1 + _REDRAWS)]
        elif variant.family in (None, "shell"):
            found["true_and_taught"] = _after_wrong_labels(tuned)
    return found


def _keeps_a_fit(fitted: Any) -> bool:
    """Whether it is or holds a `FrozenEstimator`, which `fit` leaves as it was."""
    parts = fitted.get_params().values() if hasattr(fitted, "get_params") else ()
    whole = getattr(fitted, "model", fitted)
    return any(type(part).__name__ == "FrozenEstimator" for part in (whole, *parts))


def _loss(tuned: Tuned, draw: int) -> float:
    """The readout's squared error on rows that it was not fitted on, with these weights."""
    cell, rows = replace(tuned.cell, unanswered=set()), tuned.cell.rows
    asked = rows.where("validation", "test")
    fit = cell.fit(tuned.setting | {DRAW: draw}, rows.train, asked, [tuned.penalty])
    return float(np.mean((fit.scores[:, 0] - rows.targets[asked]) ** 2))


def _after_wrong_labels(tuned: Tuned) -> list[int]:
    """Taught wrong labels, on how many new rows it is nearer the true label, and the wrong one."""
    rows = tuned.cell.rows
    true, asked = rows.target, rows.where("validation", "test")
    if rows.classifies:
        wrong = (true + 1) % rows.targets.shape[1]
    else:
        wrong = 2 * true[rows.train].mean() - true
    cell = replace(tuned.cell, rows=replace(rows, target=wrong), unanswered=set())
    predicted = cell.fit(tuned.setting, rows.train, asked, [tuned.penalty]).predictions[:, 0]
    to_true, to_wrong = (np.abs(predicted - labels[asked]) for labels in (true, wrong))
    if rows.classifies:
        to_true, to_wrong = np.sign(to_true), np.sign(to_wrong)
    return [int(np.sum(to_true < to_wrong)), int(np.sum(to_wrong < to_true))]
