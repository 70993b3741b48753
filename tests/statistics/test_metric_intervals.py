"""Each metric in simulated studies. `pytest -m long -s` on this file prints the error rates."""

from functools import cache
from typing import get_args

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binom

from qreferee.evaluation.metrics import Metric, MetricName

SEEDS, FOLDS = 3, 5
CLASSES = {"even": (1, 1), "rare": (9, 1), "three": (6, 3, 1)}
TAILS = {"normal": 200, "heavy": 3}
CASES = [
    (name, world)
    for name in get_args(MetricName)
    for world in (CLASSES if Metric(name).classifies else TAILS)
    if name != "nrmse"
]


def noise(draw, *shape):
    """Two arms' noise: most of it shared, some each arm's own, and a little each seed's."""
    return 0.85 * draw(shape) + 0.5 * draw((2, 1, *shape)) + 0.17 * draw((2, SEEDS, *shape))


def study(rng, metric, world, rows, lead=0.0, folds=FOLDS):
    """The gap between two arms, of which the first has `lead` more signal or less error."""
    strength = np.array([1 + lead, 1])[:, None, None]
    if not metric.classifies:
        target = rng.normal(size=rows)
        errors = noise(lambda shape: rng.standard_t(TAILS[world], shape), rows) / strength
        return metric.contrast([1, -1], metric.outcomes(target + errors, target), target)
    shares = np.array(CLASSES[world]) / sum(CLASSES[world])
    labels = np.repeat(np.arange(len(shares)), np.round(rows * shares).astype(int))
    signal = 1.3 * strength[..., None] * np.eye(len(shares))[labels]
    evidence = 1.3 * (signal + noise(rng.standard_normal, rows, len(shares)))
    chances, target = softmax(evidence + np.log(shares), axis=-1), labels * 1.0
    predictions = (evidence if metric.balanced else chances).argmax(axis=-1)
    outcomes = []
    for seed in range(SEEDS):
        fold = np.empty(rows)
        fold[np.lexsort((rng.random(rows), labels))] = np.arange(rows) % folds
        outcomes.append(metric.outcomes(predictions[:, seed], target, chances[:, seed], folds=fold))
    return metric.contrast([1, -1], np.stack(outcomes, axis=1), target)


@cache
def studies(name, world, rows, count, lead):
    rng = np.random.default_rng(0)
    return [study(rng, Metric(name), world, rows, lead) for _ in range(count)]


def misses(gaps, truth):
    return sum(not gap.ci_low <= truth <= gap.ci_high for gap in gaps)


@pytest.mark.parametrize("name", [name for name in get_args(MetricName) if name != "nrmse"])
def test_intervals_cover_a_true_gap_and_are_not_idly_wide(name):
    gaps = studies(name, "rare" if Metric(name).classifies else "normal", 300, 100, 0.3)
    estimates = [gap.estimate for gap in gaps]
    assert misses(gaps, np.mean(estimates)) <= binom.ppf(0.999, 100, 0.05)
    assert 0.8 < np.mean([gap.std_error for gap in gaps]) / np.std(estimates) < 1.7


@pytest.mark.long
@pytest.mark.parametrize(("name", "world"), CASES)
def test_error_rates_stay_within_simulation_error_of_nominal(name, world):
    count, found = 1000, []
    for rows in (150, 1000):
        null, apart = (studies.__wrapped__(name, world, rows, count, lead) for lead in (0, 0.3))
        found.append((misses(null, 0), misses(apart, np.mean([gap.estimate for gap in apart]))))
    print(f"\n{name}, {world}: " + "; ".join(f"{a / count:.1%}, {b / count:.1%}" for a, b in found))
    assert np.max(found) <= binom.ppf(0.9999, count, 0.05)


@pytest.mark.parametrize(
    "name", ["accuracy", "roc_auc", "average_precision", "f1", "log_loss", "mae"]
)
def test_one_arms_interval_covers_its_score(name):
    rng, metric, target = np.random.default_rng(0), Metric(name), 1.0 * (np.arange(150) < 30)

    def interval():
        odds = 2 * (2 * target - 1 + rng.normal(size=150)) + np.zeros((2, 1))
        chances = softmax(np.stack([0 * odds, odds], axis=-1), axis=-1)
        said = 1.0 * (odds > 0) if metric.classifies else odds
        return metric.interval(metric.outcomes(said, target, chances), target)

    scores, lows, highs = np.transpose([interval() for _ in range(200)])
    assert np.mean((lows <= scores.mean()) & (scores.mean() <= highs)) >= 0.9
    assert np.mean(highs - lows) < 7 * scores.std()
