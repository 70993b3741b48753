"""Fit tuned cells for the last time, and score each test row."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qreferee.evaluation.batch import Batch, Tuned
from qreferee.evaluation.calibration import probabilities
from qreferee.evaluation.foreknowledge import foreknowledge
from qreferee.evaluation.validation import Fit

_MOST_DIAGNOSED_ROWS = 500


class Scored(NamedTuple):
    """One variant's results for one seed. Only `by_row` holds anything of single rows."""

    summary: dict[str, Any]
    by_row: dict[str, Any]


def score(batch: Batch, folds: Iterable[tuple[Tuned, np.ndarray | None]]) -> Scored:
    """`folds` are one variant's cells for one seed, each with its features if they are at hand."""
    places, numbers, predicted, chances, fitted_rows = [], [], [], [], []
    diagnostics, unanswered = {}, 0
    for tuned, features in folds:
        cell = tuned.cell
        with cell.naming_failures("its chosen trial", tuned.setting):
            fit = _final_fit(tuned, features)
            if cell.fold == 0:
                diagnostics = _diagnostics(tuned, fit)
        places.append(cell.rows.places)
        numbers.append(np.full(len(fit.predictions), cell.fold))
        if tuned.calibration:
            chances.append(probabilities(fit.scores[:, 0], tuned.calibration))
        # Tuning for a ranking or for probabilities says nothing of where raw scores divide classes.
        if cell.metric.needs_probabilities:
            predicted.append(cell.rows.decide(chances[-1], cell.fitted_rows))
        else:
            predicted.append(fit.predictions[:, 0])
        fitted_rows.append(fit.fitted_rows)
        unanswered += len(cell.unanswered)

    rows, metric = batch.of_seed(cell.seed), cell.metric
    target = rows.filter(pc.field("part") == "test")["target"].to_numpy()
    order = np.argsort(np.concatenate(places))
    predictions, fold = np.concatenate(predicted)[order], np.concatenate(numbers)[order]
    by_class = _stacked(chances)[order] if chances else None
    outcomes = metric.outcomes(predictions, target, by_class, folds=fold)
    beside = {
        other.name: other.score(other.outcomes(predictions, target, by_class, folds=fold), target)
        for other in metric.beside
    }
    classes = _class_names(rows) if metric.classifies else []
    identity = {"dataset": cell.dataset, "seed": cell.seed, "variant": cell.variant.name}
    summary = {
        "score": float(metric.score(outcomes, target)),
        "beside": json.dumps({name: float(value) for name, value in beside.items()}),
        "fitted_rows": sum(fitted_rows) / len(fitted_rows),
        "unanswered": unanswered,
        "positive": "" if metric.positive is None else classes[metric.positive],
        "diagnostics": json.dumps(diagnostics, default=lambda value: value.tolist()),
    }
    by_row = {"predictions": predictions, "outcomes": outcomes, "classes": json.dumps(classes)}
    return Scored(identity | summary, identity | by_row)


def _final_fit(tuned: Tuned, features: np.ndarray | None) -> Fit:
    cell = tuned.cell
    if features is None:
        return cell.fit(tuned.setting, cell.fitted_rows, cell.rows.test, [tuned.penalty])
    return cell.fit_features(features, cell.fitted_rows, cell.rows.test, [tuned.penalty])


def _diagnostics(tuned: Tuned, fit: Fit) -> dict[str, Any]:
    """What the fitted model says of itself, on some of the rows that it was fitted on."""
    cell, model = tuned.cell, fit.model
    if model is None and cell.variant.typical_model.is_users:
        model = cell.transformer(tuned.setting)
    if model is None:
        return {}
    z = cell.inputs(tuned.setting)[cell.fitted_rows]
    found = dict(model.diagnostics(z)) if hasattr(model, "diagnostics") else {}
    if cell.variant.family == "kernel":
        from qreferee.evaluation.kernel_diagnostics import kernel_diagnostics

        z, targets = (v[:_MOST_DIAGNOSED_ROWS] for v in (z, cell.rows.targets[cell.fitted_rows]))
        # A kernel that looks its rows up by id is still set against an RBF kernel of the inputs.
        inputs = z if z.ndim == 2 else cell.rows.z[cell.fitted_rows][: len(z)]
        found |= kernel_diagnostics(model.gram(z), targets, inputs)
    return found | foreknowledge(tuned, model, has_weights="weights_digest" in found)


def _stacked(chances: list[np.ndarray]) -> np.ndarray:
    """The folds' probabilities, with zeros for any class that a fold's model never saw."""
    classes = max(part.shape[1] for part in chances)
    return np.vstack([np.pad(part, [(0, 0), (0, classes - part.shape[1])]) for part in chances])


def _class_names(rows: pa.Table) -> list[str]:
    pairs = rows.group_by(["target", "label"], use_threads=False).aggregate([]).sort_by("target")
    return list(pairs["label"].to_pylist())
