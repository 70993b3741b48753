"""Simulated studies with a known truth. `pytest -m long -s` on this file prints the rates."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import binom
from support.gaps import compare_errors

from qreferee.statistics.comparison import compare, contrast
from qreferee.statistics.gap import pool
from qreferee.statistics.power import detectable_gap, detectable_log_ratio

SEEDS = 5


def crossed(rng, row_sd, seed_sd, rows=1000, shift=0.0):
    d = row_sd * rng.normal(size=rows) + seed_sd * rng.normal(size=(SEEDS, 1))
    return contrast(shift + d + 0.2 * rng.normal(size=(SEEDS, rows)), bounded=False)


def same_for_every_seed(hits):
    return np.tile(hits, (SEEDS, 1))


def rare_class(rng, size):
    """Both arms are nearly perfect on the common class and toss a coin on the rare one."""
    labels = np.arange(200) < size
    a, b = rng.random((2, 200)) < np.where(labels, 0.5, 0.99)
    return compare(same_for_every_seed(a), same_for_every_seed(b), strata=labels, balanced=True)


def grouped(rng, sizes, balanced=False):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    skill = rng.beta(2, 1, size=(2, 1, len(sizes)))[:, :, groups]
    a, b = rng.random((2, SEEDS, len(groups))) < skill
    return compare(a, b, groups=groups, strata=groups % 3 if balanced else None, balanced=balanced)


def persistent(rng, rho, shape):
    noise = rng.normal(size=(*shape[:-1], shape[-1] + 100))
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise)[..., 100:]


def series(rng, rho, rows, blocks="auto"):
    d = same_for_every_seed(persistent(rng, rho, (rows,)))
    return contrast(d, bounded=False, blocks=blocks)


def errors(rng, shared, **options):
    """`shared` holds each arm's error on each row; the seeds add little to it."""
    a, b = (shared[:, None] + 0.1 * rng.normal(size=(2, SEEDS, shared.shape[1]))) ** 2
    return compare_errors(a, b, **options)


def generated(rng):
    return compare_errors(*persistent(rng, 0.9, (2, SEEDS, 100)) ** 2, independent=True)


NULL_WORLDS = {
    "rows dominate": lambda rng: crossed(rng, 0.5, 0),
    "seeds dominate": lambda rng: crossed(rng, 0, 0.05),
    "seeds and rows": lambda rng: crossed(rng, 0.5, 0.03),
    "neither": lambda rng: crossed(rng, 0, 0),
    "class of 2": lambda rng: rare_class(rng, 2),
    "class of 3": lambda rng: rare_class(rng, 3),
    "class of 5": lambda rng: rare_class(rng, 5),
    "5 groups": lambda rng: grouped(rng, [40] * 5),
    "40 groups": lambda rng: grouped(rng, [10] * 40),
    "one group holds half the rows": lambda rng: grouped(rng, [200] + [10] * 20),
    "9 groups in 3 classes": lambda rng: grouped(rng, [30] * 9, balanced=True),
    "series, rho 0.5": lambda rng: series(rng, 0.5, 200),
    "series, rho 0.9": lambda rng: series(rng, 0.9, 400),
    "series, rho 0.5, blocks of 25": lambda rng: series(rng, 0.5, 400, blocks=25),
    "RMSE, normal errors": lambda rng: errors(rng, rng.normal(size=(2, 200))),
    "RMSE, heavy tails": lambda rng: errors(rng, rng.standard_t(3, size=(2, 200))),
    "RMSE, rho 0.9": lambda rng: errors(rng, persistent(rng, 0.9, (2, 400)), blocks="auto"),
    "RMSE, a series per seed": generated,
    "3 data sets pooled": lambda rng: pool(crossed(rng, sd, 0.02, 100) for sd in (0.2, 0.5, 1)),
}


def rejection_rate(world, studies):
    rng = np.random.default_rng(0)
    return np.mean([world(rng).p_value < 0.05 for _ in range(studies)])


@pytest.mark.parametrize("studies", [500, pytest.param(5000, marks=pytest.mark.long)])
@pytest.mark.parametrize("name", NULL_WORLDS)
def test_false_positives_stay_within_simulation_error_of_nominal(name, studies):
    rate = rejection_rate(NULL_WORLDS[name], studies)
    print(f"\n{name}: {rate:.1%}")
    assert rate * studies <= binom.ppf(0.999, studies, 0.05)


def test_ignoring_the_dependence_of_a_series_would_be_caught():
    assert rejection_rate(lambda rng: series(rng, 0.9, 400, blocks=None), 100) > 0.4


@pytest.mark.parametrize("studies", [300, pytest.param(5000, marks=pytest.mark.long)])
def test_a_slow_drift_under_fast_noise_lengthens_the_blocks(studies):
    def world(rng):
        d = 0.1**0.5 * persistent(rng, 0.99, (2000,)) + 0.9**0.5 * rng.normal(size=2000)
        return contrast(same_for_every_seed(d), bounded=False, blocks="auto")

    rate = rejection_rate(world, studies)
    print(f"\nslow drift: {rate:.1%}")
    # Blocks from the lag-1 correlation alone give about 40%.
    assert rate < 0.2


@pytest.mark.parametrize(("row_sd", "seed_sd"), [(0.5, 0), (0, 0.05)])
def test_the_detectable_gap_is_found_about_four_times_in_five(row_sd, seed_sd):
    rng = np.random.default_rng(1)
    size = np.sqrt(np.mean([crossed(rng, row_sd, seed_sd).detectable ** 2 for _ in range(200)]))
    assert 0.74 < rejection_rate(lambda rng: crossed(rng, row_sd, seed_sd, shift=size), 400) < 0.88


def test_the_planned_accuracy_gap_is_found_about_four_times_in_five():
    size = detectable_gap(500, disagreement=0.2)

    def world(rng):
        d = rng.choice([1, -1, 0], p=[0.1 + size / 2, 0.1 - size / 2, 0.8], size=500)
        return contrast(same_for_every_seed(d), bounded=True)

    assert 0.74 < rejection_rate(world, 400) < 0.86


def test_the_planned_log_ratio_is_found_about_four_times_in_five():
    ratio = np.exp(detectable_log_ratio(500, correlation=0.6))

    def world(rng):
        a, other = rng.normal(size=(2, 500))
        b = ratio * (0.6 * a + 0.8 * other)
        return compare_errors(same_for_every_seed(a**2), same_for_every_seed(b**2))

    assert 0.74 < rejection_rate(world, 400) < 0.86


def test_the_detectable_gap_of_a_series_is_found_about_four_times_in_five():
    rng = np.random.default_rng(1)
    size = np.mean([series(rng, 0.7, 400).detectable for _ in range(200)])

    def world(rng):
        d = size + persistent(rng, 0.7, (400,))
        return contrast(same_for_every_seed(d), bounded=False, blocks="auto")

    assert 0.72 < rejection_rate(world, 400) < 0.88
