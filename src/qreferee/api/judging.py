"""`judge`: a verdict on predictions that other code made."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, get_args

import numpy as np
import pandas as pd

from qreferee.api import judge_predictions as reading
from qreferee.api.judge_evidence import PredictionEvidence
from qreferee.api.judge_report import analysis_of, prediction_rows, score_rows
from qreferee.api.judge_rows import RowOrder
from qreferee.api.result import Result
from qreferee.errors import DataError
from qreferee.evaluation.metrics import Metric, MetricName
from qreferee.statistics.rows import Blocks, label_codes
from qreferee.strict import unknown


def judge(
    y: Any,
    predictions: Mapping[str, Any] | pd.DataFrame,
    *,
    arm: str | None = None,
    metric: MetricName | None = None,
    min_effect: float | None = None,
    groups: Any = None,
    blocks: Blocks = None,
    folds: Any = None,
    classes: Sequence[Any] | None = None,
    positive: Any = None,
) -> Result:
    """Rule on the claim that `arm` beats every other arm, from their predictions of `y`.

    predictions: by name, each arm's labels or numbers of shape (rows,), or (runs, rows) for
        several seeds. Class scores add a last axis. For two classes, the probability or score of
        the second will do. One rule turns every arm's scores into classes. A frame gives each of
        its columns as an arm.
    arm: the arm under test. By default, the first.
    metric: by default, balanced accuracy for classes and RMSE for numbers.
    min_effect: the least gap that matters. By default, the metric's.
    groups: each row's group (a patient, a machine), if rows of a group are alike.
    blocks: "auto" or a block length, if the rows are one time series.
    folds: for out-of-fold predictions, each row's fold, of shape (rows,) or (runs, rows).
    classes: the class of each column of scores. By default, y's labels in sorted order.
    positive: the class that F1 and average precision score, of two. By default, the rarer.

    >>> y = ["cat", "dog"] * 50
    >>> result = judge(y, {"mine": y[:90] + ["cat"] * 10, "svm": y[:20] + ["cat"] * 80})
    >>> result.verdicts
    {'advantage': 'supported'}
    >>> result.scores[["arm", "score"]]
        arm  score
    0  mine   0.95
    1   svm   0.60
    """
    names = _arm_names(predictions, arm)
    if metric is not None and metric not in get_args(MetricName):
        raise ValueError(f"metric: {unknown('metric', str(metric), get_args(MetricName))}")
    if min_effect is not None and not (isinstance(min_effect, Real) and 0 <= min_effect < np.inf):
        raise ValueError(f"min_effect must be zero or a positive number; got {min_effect!r}")

    order = RowOrder(y)
    truth = order.one_per_row("y", y)
    rows = len(truth)
    given = {name: order.read(repr(name), predictions[key]) for name, key in names.items()}
    if metric:
        scoring = Metric(metric)
    elif classes is not None or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        scoring = Metric("balanced_accuracy")
    else:
        scoring = reading.default_metric(truth, given)

    if scoring.classifies:
        labels = reading.class_labels(truth, classes)
        target = reading.class_indices("y", truth, labels)
    elif (numbers := reading.as_numbers(truth)) is None:
        raise DataError(f"{scoring.label} needs numbers, and y holds labels.")
    else:
        labels, target = None, numbers
    if np.all(target == target[0]):
        raise DataError("y has one value in every row, so there is nothing to predict.")
    scoring = _with_positive(scoring, target, labels, positive)
    arms = {
        name: reading.read_numbers(repr(name), values, rows)
        if labels is None
        else reading.read_classes(repr(name), values, target, labels, scoring)
        for name, values in given.items()
    }

    evidence = PredictionEvidence(
        arm=next(iter(names)),
        arms=arms,
        metric=scoring,
        target=target,
        classes=labels,
        folds=None if folds is None else _folds(order, folds, rows),
        sampling={
            "groups": None if groups is None else order.one_per_row("groups", groups, rows),
            "blocks": blocks,
        },
    )
    _check(evidence)
    analysis, row_ids = analysis_of(evidence, min_effect), _row_ids(y, rows)
    return Result(analysis, score_rows(evidence), prediction_rows(evidence, row_ids))


def _arm_names(predictions: Any, arm: Any) -> dict[str, Any]:
    """Each arm's key in `predictions`, by its name, with the arm under test first."""
    if not isinstance(predictions, Mapping | pd.DataFrame) or len(keys := list(predictions)) < 2:
        raise ValueError(
            "predictions must name the arm and at least one rival, as in "
            "{'mine': predictions, 'svm': others}"
        )
    names = {str(key): key for key in keys}
    if len(names) < len(keys):
        raise ValueError("predictions has two arms with the same name")
    if arm is None:
        return names
    if str(arm) not in names:
        raise ValueError(f"arm: {unknown('arm', str(arm), names)}")
    return {str(arm): names[str(arm)]} | names


def _with_positive(
    metric: Metric, target: np.ndarray, labels: list[Any] | None, positive: Any
) -> Metric:
    if positive is None:
        return metric.pinned(target)
    if labels is None or len(labels) != 2 or positive not in labels:
        raise ValueError(
            f"positive must be one of y's classes, and y must have two; got {positive!r}"
        )
    return replace(metric, positive=labels.index(positive))


def _folds(order: RowOrder, folds: Any, rows: int) -> np.ndarray:
    by_run = reading.by_run("folds", order.read("folds", folds), rows)
    return np.stack([label_codes("folds", run, rows) for run in by_run])


def _row_ids(y: Any, rows: int) -> np.ndarray:
    index = y.index if isinstance(y, pd.Series | pd.DataFrame) else pd.RangeIndex(rows)
    return np.asarray(index.map(str) if index.dtype == object else index)


def _check(evidence: PredictionEvidence) -> None:
    for name, given in evidence.arms.items():
        if lack := given.lack(evidence.metric):
            raise DataError(f"For {evidence.metric.label}, '{name}' must give {lack}.")
        if given.runs not in (1, evidence.runs):
            raise DataError(
                f"'{name}' has {given.runs} runs, and another arm has {evidence.runs}. Runs are "
                "compared in pairs, so give each arm as many, or one if it has no randomness."
            )
        if evidence.folds is not None and len(evidence.folds) not in (1, given.runs):
            raise DataError(f"folds has {len(evidence.folds)} runs, and '{name}' has {given.runs}.")
