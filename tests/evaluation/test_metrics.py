"""Metrics against scikit-learn, and their pseudo-values against brute force."""

from typing import get_args

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as peer

from qreferee.evaluation.metrics import Metric, MetricName

CLASSIFYING = [name for name in get_args(MetricName) if Metric(name).classifies]
JACKKNIFED = ["roc_auc", "average_precision", "f1"]


def drawn(classes, rows=60, batch=(), seed=0):
    """Class 0 is the rarest, and rounding makes ties."""
    rng = np.random.default_rng(seed)
    shares = np.arange(1, classes + 1)
    target = rng.choice(classes, rows, p=shares / shares.sum()).astype(float)
    logits = np.round(
        rng.normal(size=(*batch, rows, classes)) + np.eye(classes)[target.astype(int)]
    )
    chances = softmax(logits, axis=-1).round(12)
    return chances.argmax(axis=-1).astype(float), target, chances


def expected(name, predictions, target, chances):
    binary, truth = chances.shape[1] == 2, np.eye(chances.shape[1])[target.astype(int)]
    ranked = (truth[:, 0], chances[:, 0]) if binary else (truth, chances)
    averaged = {"pos_label": 0} if binary else {"average": "macro"}
    return {
        "accuracy": lambda: peer.accuracy_score(target, predictions),
        "balanced_accuracy": lambda: peer.balanced_accuracy_score(target, predictions),
        "roc_auc": lambda: peer.roc_auc_score(*ranked),
        "average_precision": lambda: peer.average_precision_score(*ranked),
        "f1": lambda: peer.f1_score(target, predictions, **averaged),
        "log_loss": lambda: peer.log_loss(target, chances),
        "brier": lambda: peer.brier_score_loss(target, chances),
    }[name]()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", CLASSIFYING)
def test_scores_agree_with_scikit_learn_in_batches(name, classes):
    predictions, target, chances = drawn(classes, batch=(2, 2))
    metric = Metric(name)
    wanted = [
        [expected(name, predictions[i, j], target, chances[i, j]) for j in (0, 1)] for i in (0, 1)
    ]
    outcomes = metric.outcomes(predictions, target, chances)
    assert outcomes.shape == predictions.shape
    np.testing.assert_allclose(metric.score(outcomes, target), wanted)
    np.testing.assert_allclose(metric.score_of(predictions, target, chances), wanted)


def test_mae_is_compared_as_a_log_ratio():
    rng = np.random.default_rng(0)
    target, errors, metric = rng.normal(size=50), rng.normal(size=(3, 50)), Metric("mae")
    near, far = (metric.outcomes(target + size * errors, target) for size in (1, 2))
    assert metric.score(near, target)[0] == pytest.approx(
        peer.mean_absolute_error(target, target + errors[0])
    )
    assert metric.contrast([1, -1], [near, far], target).estimate == pytest.approx(np.log(2))


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", JACKKNIFED)
def test_pseudo_values_give_the_jackknife_variance(name, classes, folded):
    predictions, target, chances = drawn(classes, rows=70, seed=1)
    metric, folds = Metric(name).pinned(target), np.arange(70) % 2 * folded

    def score(kept):
        outcomes = metric.outcomes(
            predictions[kept], target[kept], chances[kept], folds=folds[kept]
        )
        return metric.score(outcomes, target[kept])

    left_out = np.array([score(np.arange(70) != row) for row in range(70)])
    members = [target == label for label in range(classes)]
    outcomes = metric.outcomes(predictions, target, chances, folds=folds)
    assert sum(outcomes[m].var(ddof=1) / m.sum() for m in members) / classes**2 == pytest.approx(
        sum((m.sum() - 1) * left_out[m].var() for m in members)
    )


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_rows_are_ranked_only_within_their_fold(name):
    target = np.array([0, 0, 1, 0, 0, 1, 0, 0], dtype=float)
    folds, second = np.array([0, 0, 0, 1, 1, 1, 2, 2]), np.array([1, 2, 3, 5, 6, 7, 8, 9]) / 10
    metric, chances = Metric(name), np.column_stack([1 - second, second])
    assert metric.score(metric.outcomes(target, target, chances, folds=folds), target) == 1
    pooled = metric.score_of(target, target, chances)
    assert pooled < 0.6
    singles = metric.outcomes(target, target, chances, folds=np.arange(8))
    assert metric.score(singles, target) == pytest.approx(pooled)


@pytest.mark.parametrize("name", CLASSIFYING)
def test_a_better_arm_has_a_positive_gap_and_missing_classes_do_no_harm(name):
    predictions, target, chances = drawn(3, rows=300, batch=(3,))
    metric = Metric(name)
    good = metric.outcomes(predictions, target, chances)
    bad = metric.outcomes(predictions[:, ::-1], target, chances[:, ::-1])
    gap = metric.contrast([1, -1], [good, bad], target)
    assert gap.ci_low > 0
    assert gap.estimate == pytest.approx(
        np.mean(metric.merit(metric.score(good, target)) - metric.merit(metric.score(bad, target)))
    )
    score, low, high = metric.interval(good, target)
    assert 0 < low < score < high
    one = target == 2
    assert np.isfinite(metric.outcomes(predictions[:, one], target[one], chances[:, one])).all()
    assert np.isfinite(metric.score_of(predictions, target, chances[..., :2])).all()


def test_the_positive_class_is_the_rarer_and_can_be_pinned():
    metric, target = Metric("f1"), np.array([0.0, 1, 1])
    assert metric.positive_class(target) == 0
    assert metric.pinned(target).positive_class(1 - target) == 0
    assert metric.positive_class(np.arange(3.0)) is None
