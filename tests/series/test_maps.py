from itertools import combinations_with_replacement

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from qreferee.models.series_maps import (
    EchoStateNetwork,
    fourier_features,
    largest_modulus,
    leaky_average,
    monomial_count,
    monomials,
    windows,
)

SERIES = np.random.default_rng(1).normal(size=(30, 2))
MAPS = {
    "windows": lambda z: windows(z, 5),
    "leaky": lambda z: leaky_average(z, 0.3, 1.0),
    "monomials": lambda z: monomials(windows(z, 3), 3),
    "fourier": lambda z: fourier_features(windows(z, 3), 20, 0.5, seed=2),
    "echo": lambda z: EchoStateNetwork(20, channels=2, leak=0.5).transform(z),
}


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize("step", [1, 13, 29])
def test_a_later_row_changes_no_earlier_feature(name, step):
    changed = SERIES.copy()
    changed[step:] += 1
    given = changed.copy()
    before, after = MAPS[name](SERIES), MAPS[name](changed)
    np.testing.assert_array_equal(before[:step], after[:step])
    assert (before[step] != after[step]).any()
    np.testing.assert_array_equal(changed, given)


def test_windows_run_oldest_first_over_all_channels():
    assert windows([[1, 2], [3, 4]], 3).tolist() == [[0, 0, 0, 0, 1, 2], [0, 0, 1, 2, 3, 4]]


def test_leaky_average_weighs_the_past_geometrically():
    steps = np.arange(len(SERIES))
    weights = np.tril(0.3 * 0.7 ** np.subtract.outer(steps, steps))
    expected = weights @ SERIES + np.outer(0.7 ** (steps + 1), [2, 5])
    np.testing.assert_allclose(leaky_average(SERIES, 0.3, [2, 5]), expected, atol=1e-14)


def test_monomials_are_every_product():
    row = [2, 3, 5]
    products = [np.prod(each) for k in (1, 2, 3) for each in combinations_with_replacement(row, k)]
    assert monomials([row], 3).tolist() == [products]
    assert monomial_count(3, 3) == len(products)


def test_fourier_features_approach_the_gaussian_kernel():
    features = fourier_features(SERIES, 20_000, 0.4, seed=0)
    np.testing.assert_allclose(features @ features.T, rbf_kernel(SERIES, gamma=0.4), atol=0.03)


@pytest.mark.parametrize("sparsity", [0, 0.5, 0.9])
def test_echo_states_follow_their_formula(sparsity):
    network = EchoStateNetwork(120, channels=2, leak=0.4, spectral_radius=1.1, sparsity=sparsity)
    assert np.abs(np.linalg.eigvals(network.weights)).max() == pytest.approx(1.1, rel=1e-11)
    assert (network.weights == 0).mean() == pytest.approx(sparsity, abs=0.02)
    states = [np.zeros(120)]
    for z in SERIES:
        drive = network.input_weights @ [1, *z] + network.weights @ states[-1]
        states.append(0.6 * states[-1] + 0.4 * np.tanh(drive))
    np.testing.assert_allclose(network.transform(SERIES), states[1:], atol=1e-13)


def test_a_network_without_a_cycle_stays_finite():
    assert np.isfinite(EchoStateNetwork(2, sparsity=0.99).transform(SERIES[:, 0])).all()


@pytest.mark.parametrize(
    ("cases", "largest"), [(20, 200), pytest.param(400, 500, marks=pytest.mark.long)]
)
def test_the_iterative_radius_is_the_true_one(cases, largest):
    rng = np.random.default_rng(0)
    for size in rng.integers(100, largest, cases):
        matrix = rng.uniform(-1, 1, (size, size)) * (rng.random((size, size)) > rng.random())
        expected = np.abs(np.linalg.eigvals(matrix)).max()
        assert largest_modulus(matrix) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: windows(SERIES, 0), "width must be at least 1"),
        (lambda: windows([1, np.nan], 2), "finite"),
        (lambda: windows([], 2), "not empty"),
        (lambda: leaky_average(SERIES, 1.5), "rate must be above 0"),
        (lambda: monomials(windows(SERIES, 100), 5), "the limit is"),
        (lambda: fourier_features(SERIES, 5, 0, 0), "gamma must be above 0"),
        (lambda: EchoStateNetwork(10**6), "units must be from"),
        (lambda: EchoStateNetwork(5).transform(SERIES), "takes 1 channels, not 2"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
