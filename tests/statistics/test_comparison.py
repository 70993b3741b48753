from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats
from scipy.stats import ttest_rel
from support.gaps import compare_errors

from qreferee.statistics.comparison import compare, contrast
from qreferee.statistics.gap import Gap, against_all, pool


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def twice(row):
    """Two equal seeds, so that all the variance comes from rows."""
    return np.array([row, row])


def test_interval_follows_the_written_rule(rng):
    a, b = rng.random((2, 5, 60)) < 0.7
    d = a.astype(float) - b
    v_seed = d.mean(axis=1).var(ddof=1) / 5
    v_row = d.mean(axis=0).var(ddof=1) / 60 + 2 / 62**2
    dof = (v_seed + v_row) ** 2 / (v_seed**2 / 4 + v_row**2 / 59)
    t = stats.t(dof, d.mean(), np.sqrt(v_seed + v_row))
    gap = compare(a.tolist(), b)
    assert (gap.ci_low, gap.ci_high) == pytest.approx(t.interval(0.95))
    assert gap.interval(0.9) == pytest.approx(t.interval(0.9))
    assert gap.p_value == pytest.approx(2 * min(t.cdf(0), t.sf(0)))
    assert gap.per_seed == pytest.approx(d.mean(axis=1))


@pytest.mark.parametrize("balanced", [False, True])
def test_row_variance_equals_a_stratified_bootstrap(rng, balanced):
    classes = [rng.normal(mean, 1, size) for mean, size in [(0, 4), (3, 20), (-2, 60)]]
    sizes = np.array([len(rows) for rows in classes])
    weights = np.ones(3) / 3 if balanced else sizes / sizes.sum()
    # Drawing one row fewer than a class holds makes the bootstrap variance unbiased.
    draws = weights @ [rng.choice(rows, (20000, len(rows) - 1)).mean(axis=1) for rows in classes]
    labels = np.repeat(["a", "b", "c"], sizes)
    gap = contrast(twice(np.concatenate(classes)), bounded=False, strata=labels, balanced=balanced)
    assert gap.estimate == pytest.approx(weights @ [rows.mean() for rows in classes])
    assert gap.std_error == pytest.approx(draws.std(), rel=0.02)


def test_group_variance_equals_a_bootstrap_of_whole_groups(rng):
    groups, labels = np.repeat(np.arange(80), 10), rng.random(800) < 0.3
    d = rng.normal(size=80)[groups] + 2 * labels + rng.normal(size=800)
    counts = rng.multinomial(80, np.ones(80) / 80, size=4000)[:, groups]
    draws = sum(counts[:, k] @ d[k] / counts[:, k].sum(axis=1) for k in (labels, ~labels)) / 2
    gap = contrast(twice(d), bounded=False, groups=groups, strata=labels, balanced=True)
    assert gap.std_error == pytest.approx(draws.std(), rel=0.04)


def test_copying_rows_within_groups_adds_no_evidence(rng):
    a, b = rng.random((2, 3, 8)) < 0.6
    once = compare(a, b)
    copied = compare(a.repeat(25, axis=1), b.repeat(25, axis=1), groups=np.arange(200) // 25)
    assert (copied.ci_low, copied.dof) == pytest.approx((once.ci_low, once.dof))


def test_classes_of_one_row_do_not_hide_the_spread(rng):
    d = twice(rng.normal(size=30))
    alone = contrast(d, bounded=False, strata=np.arange(30))
    assert alone.std_error == pytest.approx(contrast(d, bounded=False).std_error, rel=0.03)


def test_agreeing_on_a_rare_class_rules_little_out():
    hits = np.ones((5, 1000))
    assert compare(hits, hits).ci_high < 0.003
    assert compare(hits, hits, strata=np.arange(1000) < 3, balanced=True).ci_high > 0.4


def test_independent_seeds_get_a_paired_t_test(rng):
    a, b = rng.normal(size=(2, 6, 30))
    expected = stats.ttest_rel(a.mean(axis=1), b.mean(axis=1))
    assert compare(a, b, independent=True).p_value == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(
    "options", [{}, {"blocks": "auto"}, {"groups": np.arange(36) // 6}, {"independent": True}]
)
@pytest.mark.parametrize("function", [compare, compare_errors])
@pytest.mark.parametrize("scale", [0, 1, 50])
def test_identical_arms_tie(rng, function, options, scale):
    scores = scale * rng.random((3, 36))
    gap = function(scores, scores, **options)
    assert (gap.estimate, gap.p_value) == (0, 1)
    assert np.isfinite([gap.ci_low, gap.ci_high, gap.detectable, gap.dof]).all()


@pytest.mark.parametrize(
    ("a", "options", "message"),
    [
        (np.ones((1, 6)), {}, "at least 2 seeds"),
        (np.ones(6), {}, r"shape \(seeds, rows\)"),
        (np.ones((2, 5)), {}, "same shape"),
        ([[1, 0], [1]], {}, "scores_a must be numbers"),
        (np.full((2, 6), np.nan), {}, "scores_a has NaN"),
        (np.ones((2, 6)), {"balanced": True}, "needs strata"),
        (np.ones((2, 6)), {"strata": [0, 1]}, "one label per row"),
        (np.ones((2, 6)), {"groups": [0, 0, 1, 1, 2, np.nan]}, "missing label"),
        (np.ones((2, 6)), {"groups": ["a", "a", "b", "b", "c", None]}, "missing label"),
        (np.ones((2, 6)), {"groups": [0] * 6}, "at least 2 test groups"),
        (np.ones((2, 6)), {"blocks": 4}, "block length from 1 to 3"),
        (np.ones((2, 6)), {"blocks": "often"}, "block length"),
        (np.ones((2, 6)), {"blocks": 2, "groups": range(6)}, "not both"),
    ],
)
def test_bad_input_is_refused(a, options, message):
    with pytest.raises(ValueError, match=message):
        compare(a, np.ones((2, 6)), **options)


def test_error_ratio_matches_a_bootstrap_that_recomputes_it(rng):
    a, b = twice(rng.normal(size=400) ** 2), twice(rng.normal(0, 2, size=400) ** 2)
    rows = rng.integers(400, size=(4000, 400))
    draws = np.log(b[0, rows].mean(axis=1) / a[0, rows].mean(axis=1)) / 2
    gap = compare_errors(a, b)
    assert gap.estimate == pytest.approx(np.log(np.sqrt(b.mean() / a.mean())))
    assert gap.std_error == pytest.approx(draws.std(), rel=0.04)


@pytest.mark.parametrize(("burst", "blocks"), [(1, None), (4, "auto")])
def test_one_blunder_of_the_rival_is_not_a_win(rng, burst, blocks):
    a, b = rng.normal(size=(2, 5, 300)) ** 2
    b[:, 3 : 3 + burst] = 1e6
    gap = compare_errors(a, b, blocks=blocks)
    assert gap.estimate > 3
    assert gap.p_value > 0.05


def test_errors_under_the_floor_tie(rng):
    squared = rng.random((3, 50))
    solved = compare_errors(1e-20 * squared, 1e-14 * squared, floor=1e-6)
    assert (solved.estimate, solved.p_value) == (0, 1)
    assert compare_errors(0 * squared, np.ones((3, 50)), floor=0.1).estimate == pytest.approx(
        np.log(10)
    )
    assert 0 < compare_errors(0 * squared, squared).ci_low < np.inf
    with pytest.raises(ValueError, match="negative"):
        compare_errors(-squared, squared)


def test_a_rescaled_gap_is_that_of_the_rescaled_scores(rng):
    d = rng.normal(size=(4, 50))
    moved, fresh = contrast(d, bounded=False).rescaled(3, 0.2), contrast(3 * d + 0.2, bounded=False)
    assert np.hstack(astuple(moved)) == pytest.approx(np.hstack(astuple(fresh)))


def test_pooling_two_gaps_is_welchs_test(rng):
    first, second = rng.normal(1, 1, size=(5, 1)), rng.normal(0, 3, size=(8, 1))
    pooled = pool(contrast(d, bounded=False, independent=True) for d in (first, second))
    welch = stats.ttest_ind(first[:, 0], -second[:, 0], equal_var=False)
    assert (pooled.p_value, pooled.dof) == pytest.approx((welch.pvalue, welch.df))
    assert pooled.estimate == pytest.approx((first.mean() + second.mean()) / 2)


def test_a_claim_against_several_rivals_is_as_weak_as_its_weakest_part():
    def gap(mean, spread):
        return contrast(mean + spread * np.array([[-1], [0], [1]]), bounded=False, independent=True)

    gaps = {"close": gap(0.1, 0.001), "noisy": gap(0.3, 1)}
    name, hardest = against_all(gaps)
    assert (name, hardest.p_value) == ("close", gaps["noisy"].p_value)
    name, hardest = against_all({"beaten": gap(0.1, 0.001), "ahead": gap(-0.5, 0.001)})
    assert (name, hardest.estimate, hardest.p_value) == ("ahead", pytest.approx(-0.5), 1)


@pytest.mark.parametrize(("rivals", "correlation"), [(1, 0), (5, 0), (5, 0.5), (10, 0.5)])
def test_a_true_gain_is_ruled_out_as_seldom_against_many_rivals_as_one(rivals, correlation, rng):
    studies = 3000
    noise = np.sqrt(1 - correlation) * rng.normal(size=(studies, rivals))
    noise += np.sqrt(correlation) * rng.normal(size=(studies, 1))
    bounds = [
        against_all({str(n): Gap.from_error(1 + e, 1, 1e6, []) for n, e in enumerate(errors)})[1]
        for errors in noise
    ]
    assert 0.012 < np.mean([gap.ci_high < 1 for gap in bounds]) < 0.037


def test_weak_rivals_and_copies_of_the_hardest_leave_its_interval_alone():
    hardest, weak = (Gap.from_error(estimate, 0.01, 20, []) for estimate in (0.02, 0.2))
    assert against_all({"a": hardest, "copy": hardest, "weak": weak})[1] == hardest


def test_seeds_that_share_a_search_count_as_one():
    rng = np.random.default_rng(0)
    searches = np.repeat(["a", "b", "c"], 4)
    luck = np.repeat(rng.normal(size=(3, 1)), 4, axis=0)
    scores = luck + rng.normal(size=(12, 30))
    gap = compare(scores, 0 * scores, independent=True, searches=searches)
    by_search = scores.reshape(3, -1)
    wanted = compare(by_search, 0 * by_search, independent=True)
    assert (gap.ci_low, gap.ci_high) == pytest.approx((wanted.ci_low, wanted.ci_high))
    with pytest.raises(ValueError, match="one search cannot show its luck"):
        compare(scores, 0 * scores, searches=[0] * 12)


FOLD_SCORES = np.array([[0.95, 0.96, 0.94, 0.95, 0.95], [0.64, 0.66, 0.61, 0.65, 0.64]])


@pytest.mark.parametrize("shaped", [np.ravel, np.vstack, np.atleast_2d, lambda s: [s, s, s]])
def test_scores_of_whole_folds_are_refused_with_advice(shaped):
    with pytest.raises(ValueError, match="Give each row's out-of-fold score"):
        compare(*map(shaped, FOLD_SCORES))


def test_mean_scores_of_independent_runs_get_a_paired_t_test():
    gap = compare(*map(np.vstack, FOLD_SCORES), independent=True)
    assert gap.p_value == pytest.approx(ttest_rel(*FOLD_SCORES).pvalue)


@pytest.mark.parametrize("unit", [1e160, 1e-170])
def test_scores_of_any_size_give_the_same_p(unit):
    a, b = np.random.default_rng(0).normal(size=(2, 3, 50))
    assert compare(a * unit, b * unit).p_value == pytest.approx(compare(a, b).p_value)
