"""Fitting a model that has its own readout, and reading its predictions and class scores."""

from typing import Any

import numpy as np

from qreferee.errors import ModelError
from qreferee.evaluation.balance import balanced_choice
from qreferee.evaluation.returned import as_numbers


def classify(
    estimator: Any, z: np.ndarray, y: np.ndarray, asked: np.ndarray, classes: int, balanced: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The class of each row that is asked about, and its (rows, classes) scores.

    With `balanced`, all classes weigh alike. An estimator that already weighs them is left to.
    """
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    weights = {name: given for name, given in parameters.items() if name.endswith("class_weight")}
    rebalanced = balanced and not any(weights.values())
    has_probabilities = hasattr(estimator, "predict_proba")
    if rebalanced and weights and not has_probabilities:
        estimator.set_params(**dict.fromkeys(weights, "balanced"))
    seen, counts = np.unique(y, return_counts=True)
    estimator.fit(z, y)

    scores = np.zeros((len(asked), classes))
    if has_probabilities:
        scores[:, seen] = as_numbers(estimator.predict_proba(asked.copy()), len(asked), 2, "scores")
        if rebalanced:
            return seen[balanced_choice(scores[:, seen], counts)].astype(float), scores
    labels = _predictions(estimator, asked.copy())
    if len(strays := np.setdiff1d(labels[np.isfinite(labels)], seen)):
        raise ModelError(f"it predicted {strays[0]:g}, which is none of the classes in `y`")
    if not has_probabilities:
        margins = _margins(estimator, asked, labels, seen)
        scores[:] = margins.min(axis=1, keepdims=True)
        scores[:, seen] = margins
    return labels, scores


def regress(estimator: Any, z: np.ndarray, y: np.ndarray, asked: np.ndarray) -> np.ndarray:
    estimator.fit(z, y)
    return _predictions(estimator, asked)


def _predictions(estimator: Any, asked: np.ndarray) -> np.ndarray:
    returned = np.atleast_1d(np.squeeze(estimator.predict(asked)))
    return as_numbers(returned, len(asked), 1, "predictions")


def _margins(estimator: Any, asked: np.ndarray, labels: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """A score for each class that was seen: the estimator's margins, or else 1 for its choice."""
    if hasattr(estimator, "decision_function"):
        margins = np.asarray(estimator.decision_function(asked), float)
        margins = np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins
        if margins.shape == (len(asked), len(seen)):
            return margins
    return (labels[:, None] == seen).astype(float)
