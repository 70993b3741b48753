"""Fitting a model that has its own readout, and reading its predictions and class scores.

What the scores mean is checked on the fitted model: which column is which class's, and whether
it has weighed the classes already. Libraries have too many ways of saying either.
"""

from functools import cache
from typing import Any

import numpy as np

from qreferee.errors import ModelError
from qreferee.evaluation.balance import balanced_choice, evened_rows, is_uneven, weighs_alike
from qreferee.evaluation.returned import as_numbers

# How many training rows a fitted model is checked on. A quantum kernel is slow to ask.
_CHECKED_ROWS = 200
# A model whose recall of a rare class leads by this much may have weighed it twice.
_LOPSIDED_RECALL = 0.2


def classify(
    estimator: Any, z: np.ndarray, y: np.ndarray, asked: np.ndarray, classes: int, balanced: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The class of each row that is asked about, and its (rows, classes) scores.

    With `balanced`, all classes weigh alike. An estimator that already weighs them is left to.
    """
    seen, counts = np.unique(y, return_counts=True)
    checked = _some_of_each_class(y)
    # Copied now, since `fit` may work in place.
    known, truth = z[checked], np.searchsorted(seen, y[checked])
    _fit(estimator, z, y, balanced, checked)

    labels = _predictions(estimator, asked.copy())
    if len(strays := np.setdiff1d(labels[np.isfinite(labels)], seen)):
        raise ModelError(f"it predicted {strays[0]:g}, which is none of the classes in `y`")
    method, values = _class_scores(estimator, asked, seen)
    scores = np.zeros((len(asked), classes))
    if values is None:
        scores[:, seen] = labels[:, None] == seen
        return labels, scores

    @cache
    def on_known() -> Any:
        return _by_class(estimator, method, known, seen)

    order = np.arange(len(seen))
    # Rows that show all columns but one to be in order settle it.
    if (seen[values.argmax(axis=1)] != labels).any() or len(set(labels)) < len(seen) - 1:
        predicted = np.searchsorted(seen, _predictions(estimator, known.copy()))
        order = _order_of_columns(on_known(), predicted, truth)
    values = values[:, order]
    if method == "decision_function":
        scores[:] = values.min(axis=1, keepdims=True)
    scores[:, seen] = values
    if balanced and method == "predict_proba":
        evened, likeliest = seen[balanced_choice(values, counts)], seen[values.argmax(axis=1)]
        has_own_threshold = (labels == evened).sum() > (labels == likeliest).sum()
        is_weighed = is_uneven(counts) and weighs_alike(on_known()[:, order], truth, counts)
        if not (has_own_threshold or is_weighed):
            return evened.astype(float), scores
    return labels, scores


def regress(estimator: Any, z: np.ndarray, y: np.ndarray, asked: np.ndarray) -> np.ndarray:
    estimator.fit(z, y)
    return _predictions(estimator, asked)


def _some_of_each_class(y: np.ndarray) -> np.ndarray:
    members = [np.flatnonzero(y == label) for label in np.unique(y)]
    most = max(5, _CHECKED_ROWS // len(members))
    return np.concatenate([rows[:: -(-len(rows) // most)] for rows in members])


def _fit(estimator: Any, z: np.ndarray, y: np.ndarray, balanced: bool, checked: np.ndarray) -> None:
    """A model without probabilities cannot be rebalanced afterwards, so that is done in its fit.

    It gets class weights if it takes them, and otherwise sees the rarer classes' rows more often.
    """
    # Only a pipeline's last step classifies. An earlier one, such as a selector, may have weights.
    last = estimator
    while hasattr(last, "named_steps"):
        last = last.steps[-1][1]
    parameters = last.get_params() if hasattr(last, "get_params") else {}
    for name, given in parameters.items():
        # Three classes have three pairs, whose margins would pass for those of the classes.
        if name.endswith("decision_function_shape") and given == "ovo":
            last.set_params(**{name: "ovr"})
    weights = {name: given for name, given in parameters.items() if name.endswith("class_weight")}
    if not balanced or hasattr(estimator, "predict_proba") or any(weights.values()):
        estimator.fit(z, y)
    elif weights:
        last.set_params(**dict.fromkeys(weights, "balanced"))
        estimator.fit(z, y)
    else:
        _fit_on_evened_rows(estimator, z, y, checked)


def _fit_on_evened_rows(estimator: Any, z: np.ndarray, y: np.ndarray, checked: np.ndarray) -> None:
    """Unless the model weighs its classes itself, and so does better on the rows as they are."""
    evened, (seen, counts) = evened_rows(y), np.unique(y, return_counts=True)
    estimator.fit(z[evened], y[evened])
    if len(evened) == len(y):
        return

    def recalls() -> np.ndarray:
        hits = _predictions(estimator, z[checked]) == y[checked]
        return np.array([hits[y[checked] == label].mean() for label in seen])

    first = recalls()
    if first[counts.argmin()] - first[counts.argmax()] > _LOPSIDED_RECALL:
        estimator.fit(z.copy(), y.copy())
        if recalls().mean() <= first.mean():
            estimator.fit(z[evened], y[evened])


def _order_of_columns(values: np.ndarray, predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each class's column: the one that is high on the rows for which the model predicts it.

    The columns stay as they are unless that order explains more of the predictions.
    """
    from scipy.optimize import linear_sum_assignment

    given = np.arange(values.shape[1])
    usable = np.isfinite(values).all(axis=1) & (predicted < len(given))
    if not usable.any():
        return given
    values, predicted, truth = values[usable], predicted[usable], truth[usable]
    # A model that predicts one class throughout still ranks the rows that it was fitted on.
    members = (predicted if np.ptp(predicted) else truth)[:, None] == given
    evidence = members.T @ (values - values.mean(axis=0))
    # Where that says nothing, as of scores that are constant, the highest score decides.
    agreement = (predicted[:, None] == given).T * 1 @ (values.argmax(axis=1)[:, None] == given)
    order = linear_sum_assignment(evidence + 1e-9 * agreement, maximize=True)[1]
    return order if agreement[given, order].sum() > agreement.trace() else given


def _predictions(estimator: Any, asked: np.ndarray) -> np.ndarray:
    returned = np.atleast_1d(np.squeeze(estimator.predict(asked)))
    return as_numbers(returned, len(asked), 1, "predictions")


def _class_scores(
    estimator: Any, asked: np.ndarray, seen: np.ndarray
) -> tuple[str, np.ndarray | None]:
    """The method that gives the model's class scores, and those of these rows, if it has any."""
    for method in ("predict_proba", "decision_function"):
        if (values := _by_class(estimator, method, asked, seen)) is not None:
            break
    return method, values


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
