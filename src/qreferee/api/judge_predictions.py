"""Work out what each arm gave `judge`: labels, class scores or numbers, from one run or several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qreferee.api.judge_rows import Aligned
from qreferee.errors import DataError
from qreferee.evaluation.calibration import are_probabilities
from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.thresholds import decided

# Whole numbers with more values than this may as well be counts as classes.
_MOST_OBVIOUS_CLASSES = 20
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Predictions:
    """One arm's runs. `decided` has shape (runs, rows), and holds numbers or class indices.

    `scores` has shape (runs, rows, classes). `reading` says how the values were read, if that
    took an assumption.
    """

    decided: np.ndarray
    scores: np.ndarray | None = None
    reading: str | None = None

    @property
    def runs(self) -> int:
        return len(self.decided)

    @property
    def is_recalibrated(self) -> bool:
        """Whether some row is given another class than the one that scores highest."""
        return self.scores is not None and bool((self.decided != self.scores.argmax(axis=2)).any())

    def lack(self, metric: Metric) -> str | None:
        """What the metric needs that these predictions are not."""
        if not metric.needs_probabilities:
            return None
        if self.scores is None:
            return "class scores, such as those of `predict_proba`, rather than labels"
        if not metric.ranks and not are_probabilities(self.scores):
            return "probabilities, which lie between 0 and 1 and sum to 1 in each row"
        return None


def default_metric(y: np.ndarray, given: Mapping[str, Aligned]) -> Metric:
    """Balanced accuracy for classes, and RMSE for numbers."""
    numbers = as_numbers(y)
    if numbers is None or len(values := np.unique(numbers)) <= 2:
        return Metric("balanced_accuracy")
    if (numbers % 1).any():
        return Metric("rmse")
    arms = [arm.values for arm in given.values()]
    if any(arm.shape[-2:] == (len(y), len(values)) for arm in arms):
        return Metric("balanced_accuracy")
    fractional = [(found := as_numbers(arm)) is not None and (found % 1).any() for arm in arms]
    if len(values) > _MOST_OBVIOUS_CLASSES and any(fractional):
        return Metric("rmse")
    if len(values) <= _MOST_OBVIOUS_CLASSES and not any(fractional):
        return Metric("balanced_accuracy")
    if all(fractional) and not all(0 <= arm.min() <= arm.max() <= 1 for arm in arms):
        return Metric("rmse")
    raise DataError(
        f"y holds {len(values)} different whole numbers, which could be classes or quantities. "
        "Say which with metric='balanced_accuracy' or metric='rmse'."
    )


def as_numbers(values: np.ndarray) -> np.ndarray | None:
    """The values as floats, or None if any is text or the like."""
    kind = pd.api.types.infer_dtype(values.ravel())
    numeric = kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
    return values.astype(float) if numeric else None


def class_labels(y: np.ndarray, declared: Sequence[Any] | None) -> list[Any]:
    """The classes in the order of the scores: as declared, or sorted as scikit-learn does."""
    if declared is not None:
        labels = list(pd.Series(declared).tolist())
        if len(set(labels)) < len(labels):
            raise DataError("classes names a class twice.")
    else:
        try:
            labels = np.unique(y).tolist()
        except TypeError:
            raise DataError("y mixes text and numbers. Give its labels one type.") from None
    if len(labels) > _MOST_CLASSES:
        raise DataError(
            f"y has {len(labels):,} classes, and the limit is {_MOST_CLASSES:,}. If it holds "
            "quantities, use metric='rmse'."
        )
    return labels


def class_indices(what: str, values: np.ndarray, classes: list[Any]) -> np.ndarray:
    indices = _positions(values, classes)
    if (indices < 0).any():
        shown = ", ".join(map(repr, classes[:6])) + ", ..." * (len(classes) > 6)
        raise DataError(
            f"{what} holds {values[indices < 0].tolist()[0]!r}, which is none of the classes "
            f"({shown}). Use y's own labels, or list every class in `classes`."
        )
    return indices.astype(float)


def read_numbers(what: str, given: Aligned, rows: int) -> Predictions:
    if (numbers := as_numbers(by_run(what, given, rows))) is None:
        raise DataError(f"{what} must hold numbers, as y does.")
    return Predictions(numbers)


def read_classes(
    what: str, given: Aligned, target: np.ndarray, classes: list[Any], metric: Metric
) -> Predictions:
    rows = len(target)
    by_class = given.values.ndim in (2, 3) and given.values.shape[-2] == rows
    if by_class and (scores := _class_scores(what, given, classes)) is not None:
        return _from_scores(scores, target, metric)
    values = by_run(what, given, rows)
    numbers = as_numbers(values)
    if numbers is None or not (numbers % 1).any() or (_positions(values, classes) >= 0).all():
        return Predictions(class_indices(what, values, classes))
    if len(classes) != 2:
        raise DataError(
            f"{what} holds fractions, which are no labels of y's {len(classes)} classes. Give "
            f"labels, or class scores of shape ({rows}, {len(classes)})."
        )
    is_signed = numbers.min() < 0 or numbers.max() > 1
    scores = np.stack([-numbers if is_signed else 1 - numbers, numbers], axis=2)
    kind = "scores for" if is_signed else "probabilities of"
    reading = f"The values of {what} were read as {kind} the class {classes[1]!r}."
    return _from_scores(scores, target, metric, reading)


def _from_scores(
    scores: np.ndarray, target: np.ndarray, metric: Metric, reading: str | None = None
) -> Predictions:
    labels = np.stack([decided(run, target, metric) for run in scores])
    return Predictions(labels.astype(float), scores, reading)


def _positions(values: np.ndarray, classes: list[Any]) -> np.ndarray:
    """Each value's place among the classes, or -1. As in Python, True, 1 and 1.0 are equal."""
    places = {label: place for place, label in enumerate(classes)}
    codes, found = pd.factorize(values.ravel())
    return np.array([places.get(v, -1) for v in found.tolist()])[codes].reshape(values.shape)


def _class_scores(what: str, given: Aligned, classes: list[Any]) -> np.ndarray | None:
    """Scores of shape (runs, rows, classes), or None if the last axis does not run over classes."""
    scores, columns = as_numbers(given.values), given.values.shape[-1]
    if scores is None or columns == 1:
        return None
    normalised = are_probabilities(scores)
    if columns != len(classes):
        if not normalised and scores.ndim == 2:
            return None
        raise DataError(
            f"{what} has scores for {columns} classes, and y has {len(classes)}. Name the class "
            "of each column with `classes`."
        )
    if not normalised and (_positions(given.values, classes) >= 0).all():
        return None
    if not normalised and columns == 2 and 0 <= scores.min() <= scores.max() <= 1:
        raise DataError(
            f"{what} has two columns that do not sum to 1, so they may be two runs or two "
            "classes. Give runs as (runs, rows), and probabilities that sum to 1."
        )
    headings, names = [str(c) for c in given.columns or []], [str(c) for c in classes]
    # Columns 0, 1, 2, ... are only counted, whatever the classes are called.
    if sorted(headings) == sorted(names) and given.columns != list(range(columns)):
        scores = scores[..., [headings.index(name) for name in names]]
    return scores.reshape(-1, *scores.shape[-2:])


def by_run(what: str, given: Aligned, rows: int) -> np.ndarray:
    """One value for each run and row."""
    values = given.values
    if values.ndim > 1 and values.shape[-2:] == (rows, 1):
        values = values[..., 0]
    elif values.ndim == 2 and given.columns is not None and len(values) == rows:
        values = values.T
    if values.ndim <= 2 and values.shape[-1] == rows:
        return values.reshape(-1, rows)
    transposed = values.ndim == 2 and len(values) == rows
    raise DataError(
        f"{what} has shape {given.values.shape}, and y has {rows:,} rows. "
        + (
            "If each column is a run, transpose it to (runs, rows)."
            if transposed
            else f"Give ({rows},) for one run or (runs, {rows}) for several. Class scores add a "
            "last axis."
        )
    )
