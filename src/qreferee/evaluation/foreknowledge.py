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
from qreferee.models.contract import CHECKING_DRAWS

# Once this many redraws have done as well, the given weights cannot stand out.
_ENOUGH_EQUALS = 3


def foreknowledge(tuned: Tuned, fitted: Any, has_weights: bool) -> dict[str, Any]:
    """Diagnostics for `claims.departures` to judge. `has_weights` is for untrained ones."""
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
            found["losses_by_draw"] = _losses_by_draw(tuned)
        if variant.family in (None, "shell"):
            found["true_and_taught"] = _after_wrong_labels(tuned)
    return found


def _keeps_a_fit(fitted: Any) -> bool:
    """Whether it is or holds a `FrozenEstimator`, which `fit` leaves as it was."""
    parts = fitted.get_params().values() if hasattr(fitted, "get_params") else ()
    whole = getattr(fitted, "model", fitted)
    return any(type(part).__name__ == "FrozenEstimator" for part in (whole, *parts))


def _losses_by_draw(tuned: Tuned) -> list[float]:
    """The loss with the given weights, and then with redrawn ones."""
    given, others = _loss(tuned, 0), list[float]()
    for draw in CHECKING_DRAWS:
        others.append(_loss(tuned, draw))
        if sum(other <= given for other in others) == _ENOUGH_EQUALS:
            break
    return [given, *others]


def _loss(tuned: Tuned, draw: int) -> float:
    """The squared error on rows that it was not fitted on, with these weights.

    Scores are first put on the targets' scale, since a support vector machine's have their own.
    """
    cell, rows = replace(tuned.cell, unanswered=set()), tuned.cell.rows
    asked = rows.where("validation", "test")
    fit = cell.fit(tuned.setting | {DRAW: draw}, rows.train, asked, [tuned.penalty])
    said, wanted = (each - each.mean(axis=0) for each in (fit.scores[:, 0], rows.targets[asked]))
    slope = max(0.0, np.sum(said * wanted)) / (np.sum(said**2) or 1)
    return float(np.mean((slope * said - wanted) ** 2))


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
