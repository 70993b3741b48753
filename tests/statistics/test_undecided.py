"""Verdicts that rest on a handful of rows, and what an undecided study says it would take."""

import re
from dataclasses import replace

import numpy as np
import pytest

from qreferee.evaluation.metrics import Metric
from qreferee.statistics.comparison import compare, contrast
from qreferee.statistics.gap import across_sets, against_all, pool
from qreferee.statistics.verdicts import equivalence_ruling, signed_ruling


def ruled(gap, least=0.05):
    return signed_ruling(gap, min_effect=least, p_adjusted=gap.p_value)


def error_gap(target, predictions, name="rmse"):
    metric = Metric(name)
    return metric.contrast([1, -1], metric.outcomes(predictions, target), target)


def halved_error(rng, rows=1000):
    target = rng.normal(size=rows)
    return target, target + np.array([0.5, 1])[:, None, None] * rng.normal(size=(2, 3, rows))


@pytest.mark.parametrize("name", ["rmse", "mae"])
@pytest.mark.parametrize("count", [1, 10, 25])
@pytest.mark.parametrize("size", [1e12, 1e160])
def test_wild_targets_decide_nothing(size, count, name):
    target, predictions = halved_error(np.random.default_rng(0))
    target[:count] = size
    gap = error_gap(target, predictions, name)
    for whole in (gap, gap.rescaled(-1), pool([gap, gap]), against_all({"a": gap})[1]):
        for ruling in (ruled(whole), equivalence_ruling(whole, margin=0.05)):
            assert ruling.verdict == "inconclusive"
            assert f"rests on {count} test row" in ruling.reason


def test_targets_that_only_dilute_a_gap_cannot_hide_it():
    target, predictions = halved_error(np.random.default_rng(0))
    target[:10] = 60
    gap = error_gap(target, predictions)
    assert gap.ci_high < 0.05
    assert re.search(r"rests on 10 test rows .* otherwise \+0\.[67]", ruled(gap).reason)


def test_a_rival_that_fails_on_ten_rows_is_not_beaten_by_that_alone():
    rng = np.random.default_rng(0)
    target = rng.normal(size=1000)
    predictions = target + rng.normal(size=(2, 3, 1000))
    predictions[1, :, :10] = 1e6
    gap = error_gap(target, predictions)
    assert gap.ci_low > 1 and not gap.is_positive
    assert ruled(gap).verdict == "inconclusive"
    predictions[:, :, 0] = 1e200
    assert "too far out" in ruled(error_gap(target, predictions)).reason


@pytest.mark.parametrize("unit", [1e160, 1e300, 1e-170])
def test_targets_of_any_size_give_the_same_gap(unit):
    target, predictions = halved_error(np.random.default_rng(0))
    gap = error_gap(target * unit, predictions * unit)
    assert gap.ci_low == pytest.approx(error_gap(target, predictions).ci_low)
    score = Metric("rmse").score_of(predictions[1, 0] * unit, target * unit)
    assert score / unit == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("studies", [60, pytest.param(1000, marks=pytest.mark.long)])
@pytest.mark.parametrize("rows", [150, 1000])
@pytest.mark.parametrize("tails", ["t3", "lognormal"])
def test_ordinary_heavy_tails_lose_no_verdicts(tails, rows, studies):
    rng, decided = np.random.default_rng(0), np.zeros(2)
    for _ in range(studies):
        size = np.exp(rng.normal(size=rows))
        target = size if tails == "lognormal" else rng.normal(size=rows)
        errors = size * rng.normal(size=rows) if tails == "lognormal" else rng.standard_t(3, rows)
        errors = errors * (1 + 0.3 * rng.normal(size=(2, 1, rows))) * np.ones((2, 3, 1))
        gap = error_gap(target, target + np.array([0.75, 1])[:, None, None] * errors)
        decided += [ruled(g).verdict == "supported" for g in (gap, replace(gap, handful=None))]
    print(f"\n{tails}, {rows} rows: {decided[0]:g} of {decided[1]:g} verdicts kept")
    assert decided[0] + 1 >= 0.97 * decided[1] > 10


def test_a_class_of_one_or_two_rows_is_named_and_decides_nothing():
    labels = np.repeat([0, 1, 2], [500, 500, 2])
    a, b = np.random.default_rng(0).random((2, 3, len(labels))) < 0.8
    a[:, labels == 2], b[:, labels == 2] = True, False
    gap = compare(a, b, strata=labels, balanced=True)
    assert gap.handful.without.estimate == pytest.approx(np.mean(1.0 * a[:, :1000] - b[:, :1000]))
    for ruling in (ruled(gap), equivalence_ruling(gap, margin=0.9)):
        assert ruling.verdict == "inconclusive"
        assert "the 2 test rows of a rare class" in ruling.reason
    binary = compare(a, b, strata=labels == 2, balanced=True)
    assert equivalence_ruling(binary, margin=5).verdict == "inconclusive"


def test_the_rows_that_a_ruling_asks_for_would_decide_it():
    rng = np.random.default_rng(0)

    def study(rows):
        d = rng.normal(size=rows) + 0.5 * rng.normal(size=(5, rows))
        return d, contrast(0.1 + d, bounded=False)

    d, _ = study(100)
    reason = ruled(contrast(0.1 + d - d.mean(), bounded=False)).reason
    asked = int(re.search(r"about ([\d,]+) test rows instead of 100", reason)[1].replace(",", ""))
    assert (
        0.65 < np.mean([ruled(study(asked)[1]).verdict == "supported" for _ in range(200)]) < 0.95
    )


def test_a_ruling_asks_for_seeds_or_searches_when_rows_would_not_help():
    d = np.array([0.3, 0.3, -0.2, -0.2, 0.1, 0.1])[:, None] + np.zeros(500)
    assert "seeds instead of 6, not more rows" in ruled(contrast(d, bounded=False)).reason
    shared = contrast(d, bounded=False, searches=[0, 0, 1, 1, 2, 2])
    assert "searches instead of 3" in ruled(shared).reason


@pytest.mark.parametrize("studies", [200, pytest.param(4000, marks=pytest.mark.long)])
@pytest.mark.parametrize("world", ["3 searches", "2 sets", "3 sets", "8 sets"])
def test_luck_of_searches_and_of_data_sets_is_in_the_interval(world, studies):
    rng, count = np.random.default_rng(0), int(world[0])

    def gap():
        luck = 0.3 * rng.normal(size=count)
        if "searches" in world:
            d = np.repeat(luck, 4)[:, None] + rng.normal(size=(4 * count, 50))
            return contrast(d, bounded=False, searches=np.repeat(range(count), 4))
        sets = [true + rng.normal(size=(3, rng.integers(20, 200))) for true in luck]
        return across_sets([contrast(d, bounded=False) for d in sets])

    rate = np.mean([gap().p_value < 0.05 for _ in range(studies)])
    print(f"\n{world}: {rate:.1%}")
    assert rate <= 0.05 + 3.5 * np.sqrt(0.05 * 0.95 / studies)


@pytest.mark.parametrize("name", ["balanced_accuracy", "roc_auc", "f1", "brier", "mae"])
def test_planning_inverts_itself_and_minds_rare_classes(name):
    metric = Metric(name)
    rows = metric.rows_needed(0.02, [9, 1])
    assert metric.detectable(rows, [9, 1]) <= 0.02 < metric.detectable(int(0.9 * rows), [9, 1])
    assert (rows > 2 * metric.rows_needed(0.02)) == metric.balanced
