"""Predictions for balanced accuracy, under which a rare class is worth as much as a common one.

The likeliest class is then the wrong guess: the best is the one that is likeliest for its share.
"""

from typing import Any

import numpy as np


def _without_chance(counts: np.ndarray) -> np.ndarray:
    """Counts shrunk toward their mean by as much of their spread as sampling would explain.

    Among equally common classes, a chance shortfall would only add noise to the decision.
    """
    present = counts[counts > 0]
    mean, spread = present.mean(), present.var(ddof=1) if len(present) > 1 else 0
    return mean + (counts - mean) * (1 - mean / max(spread, mean))


def likeliest_for_share(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The index along the last axis of `scores`, which estimate the classes' probabilities."""
    weighted = scores / _without_chance(counts)
    weighted[..., counts == 0] = -np.inf
    return weighted.argmax(axis=-1)


def balanced_predictions(estimator: Any, z: np.ndarray, y: np.ndarray, asked: np.ndarray) -> Any:
    """Fit a classifier and predict. One that already weighs its classes is left to do so."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    weights = {name: given for name, given in parameters.items() if name.endswith("class_weight")}
    if not any(weights.values()):
        if hasattr(estimator, "predict_proba"):
            estimator.fit(z, y)
            classes, counts = np.unique(y, return_counts=True)
            return classes[likeliest_for_share(np.asarray(estimator.predict_proba(asked)), counts)]
        if weights:
            estimator.set_params(**dict.fromkeys(weights, "balanced"))
    estimator.fit(z, y)
    return estimator.predict(asked)
