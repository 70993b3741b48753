"""Fitting a model that has its own readout, and reading its predictions and class scores."""

from typing import Any

import numpy as np

from qreferee.errors import ModelError
from qreferee.evaluation.balance import balanced_choice, evened_rows
from qreferee.evaluation.returned import as_numbers
from qreferee.models.own.scikit import last_step


def classify(
    estimator: Any, z: np.ndarray, y: np.ndarray, asked: np.ndarray, classes: int, balanced: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The class of each row that is asked about, and its (rows, classes) scores.

    With `balanced`, all classes weigh alike. An estimator that already weighs them is left to. One
    with neither probabilities nor class weights sees the rarer classes' rows more often.
    """
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    # Only a pipeline's last step classifies. An earlier one, such as a selector, may have weights.
    prefix, last = last_step(estimator)
    parameters = {name: given for name, given in parameters.items() if name.startswith(prefix)}
    weights = {name: given for name, given in parameters.items() if name.endswith("class_weight")}
    # Three classes have three pairs, whose margins would pass for those of the classes.
    if by_pairs := [
        name
        for name, given in parameters.items()
        if name.endswith("decision_function_shape") and given == "ovo"
    ]:
        estimator.set_params(**dict.fromkeys(by_pairs, "ovr"))
    rebalanced = balanced and not any(weights.values())
    has_probabilities = hasattr(estimator, "predict_proba")
    if rebalanced and weights and not has_probabilities:
        estimator.set_params(**dict.fromkeys(weights, "balanced"))
    seen, counts = np.unique(y, return_counts=True)
    if rebalanced and not weights and not has_probabilities:
        rows = evened_rows(y)
        z, y = z[rows], y[rows]
    estimator.fit(z, y)
    # Calibration undoes class weights, and a stack shows its probabilities only once it is fitted.
    is_calibrated = hasattr(last, "calibrated_classifiers_")
    rebalanced = balanced if is_calibrated else rebalanced and has_probabilities

    scores = np.zeros((len(asked), classes))
    chances = _by_class(estimator, "predict_proba", asked, seen)
    if chances is not None:
        scores[:, seen] = chances
        if rebalanced:
            return seen[balanced_choice(chances, counts)].astype(float), scores
    labels = _predictions(estimator, asked.copy())
    if len(strays := np.setdiff1d(labels[np.isfinite(labels)], seen)):
        raise ModelError(f"it predicted {strays[0]:g}, which is none of the classes in `y`")
    if chances is None:
        margins = _by_class(estimator, "decision_function", asked, seen)
        margins = (labels[:, None] == seen).astype(float) if margins is None else margins
        scores[:] = margins.min(axis=1, keepdims=True)
        scores[:, seen] = margins
    return labels, scores


def regress(estimator: Any, z: np.ndarray, y: np.ndarray, asked: np.ndarray) -> np.ndarray:
    estimator.fit(z, y)
    return _predictions(estimator, asked)


def _predictions(estimator: Any, asked: np.ndarray) -> np.ndarray:
    returned = np.atleast_1d(np.squeeze(estimator.predict(asked)))
    return as_numbers(returned, len(asked), 1, "predictions")


def _by_class(
    estimator: Any, method: str, asked: np.ndarray, seen: np.ndarray
) -> np.ndarray | None:
    """What a method gives, with a column for each class seen. None if it gives no such thing.

    One column for two classes belongs to the second: a margin, or a probability if it can be one.
    """
    if not hasattr(estimator, method):
        return None
    returned = np.reshape(getattr(estimator, method)(asked.copy()), (len(asked), -1))
    values = as_numbers(returned, len(asked), what="class scores")
    if values.shape[1] == 1 and len(seen) == 2:
        if method == "decision_function":
            values = np.hstack([-values, values]) / 2
        elif not ((values < 0) | (values > 1)).any():
            values = np.hstack([1 - values, values])
    if values.shape[1] != len(seen):
        return None
    # Columns follow `classes_`, which an estimator need not sort.
    order = np.ravel(getattr(estimator, "classes_", seen)).tolist()
    if len(order) == len(seen) and set(order) == set(seen.tolist()):
        return values[:, np.argsort(order)]
    return values
