import tracemalloc

import numpy as np
import pytest
from scipy.stats import binom

from qreferee.statistics.bounds import kernel_null, shot_error_bound


@pytest.mark.parametrize("rows", [3, 40])
def test_kernel_null_equals_the_dense_computation(rows):
    rng = np.random.default_rng(0)
    q, c, y = rng.normal(size=(50, 5)), rng.normal(size=(50, 7)), rng.normal(size=(rows, 3))
    k_q, k_c = q @ q[:rows].T, c @ c[:rows].T
    a_q, a_c = (np.linalg.solve(k[:rows] + rows * 0.01 * np.eye(rows), y) for k in (k_q, k_c))
    epsilon = np.linalg.norm((k_q - k_c)[:rows], 2)
    refit = epsilon * np.linalg.norm(c, axis=1) / (2 * np.sqrt(rows * 0.01))
    found = kernel_null(q[:rows], c[:rows], y, q, c, ridge=0.01)
    assert found.epsilon_k == pytest.approx(epsilon)
    assert found.observed == pytest.approx(np.linalg.norm(k_q @ a_q - k_c @ a_c, axis=1))
    assert found.bound == pytest.approx(
        np.linalg.norm(a_q, 2) * (np.linalg.norm(k_q - k_c, axis=1) + refit)
    )


def test_the_bound_holds_on_random_problems():
    rng = np.random.default_rng(1)
    for _ in range(500):
        rows, width, outputs = rng.integers(1, 8, size=3)
        q = rng.normal(size=(rows + 5, width)) * 10 ** rng.uniform(-2, 1)
        c = q + rng.normal(size=q.shape) * 10 ** rng.uniform(-4, 0)
        y, ridge = rng.normal(size=(rows, outputs)), 10 ** rng.uniform(-6, 1)
        found = kernel_null(q[:rows], c[:rows], y, q, c, ridge=ridge)
        assert np.all(found.observed <= found.bound)


def test_counterexample_to_the_uncorrected_bound():
    found = kernel_null([[0.1]], [[0.05]], [1], [[1]], [[1]], ridge=1e-4)
    largest_alpha, largest_feature, epsilon = 1 / (0.05**2 + 1e-4), 1, found.epsilon_k
    uncorrected = 2 * largest_alpha * largest_feature * epsilon + largest_alpha * epsilon**2
    assert (uncorrected, found.observed[0], found.bound[0]) == pytest.approx(
        (5.79, 9.33, 42.08), abs=0.005
    )


def test_an_exact_emulator_of_a_full_size_study_needs_no_kernel_matrix():
    rng = np.random.default_rng(2)
    features, y = rng.normal(size=(2000, 108)), rng.normal(size=(2000, 10))
    tracemalloc.start()
    found = kernel_null(features, features, y, features, features, ridge=1e-2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2000 * 2000 * 8 / 2
    assert found.epsilon_k < 1e-9
    assert found.observed.max() < 1e-12


def test_the_shot_bound_covers_outcomes_of_plus_and_minus_one():
    def exceeded(limit):
        return 2 * binom.sf(1024 * (1 + limit) / 2, 1024, 0.5)

    limit = shot_error_bound(1, 1024, 0.05)
    assert exceeded(limit) == pytest.approx(0.0065, abs=0.0005)
    assert exceeded(limit / 2) == pytest.approx(0.179, abs=0.001)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="must share their rows"):
        kernel_null([[1], [2]], [[1]], [1], [[1]], [[1]], ridge=1)
    with pytest.raises(ValueError, match="ridge must be positive"):
        kernel_null([[1]], [[1]], [1], [[1]], [[1]], ridge=0)
    with pytest.raises(ValueError, match="shots"):
        shot_error_bound(3, 0)
