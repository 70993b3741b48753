import numpy as np
import pytest
from scipy.optimize import minimize

from qreferee.evaluation.operator import OperatorLimits
from qreferee.evaluation.operator_weights import TOLERANCE, OperatorProblem, project
from qreferee.evaluation.policies import SELECTORS, Pool


def pool_of(seed, rows=60, columns=12):
    """Correlated standardised columns, and unit-variance targets that the first three explain."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    features = (features - features.mean(axis=0)) / features.std(axis=0)
    targets = features[:, :3] @ [[1, 0], [0, 1], [1, -1]] + 0.3 * rng.normal(size=(rows, 2))
    targets -= targets.mean(axis=0)
    return features, targets / np.sqrt(targets.var(axis=0).sum())


def problem_of(features, targets, width, limits):
    rows = len(features)
    gram, moments = features.T @ features / rows, features.T @ targets / rows
    return OperatorProblem(gram, moments, rows, width, limits)


def kernel_objective(weights, features, targets, width, limits):
    rows = len(features)
    kernel = (features * weights**2) @ features.T + limits.jitter * np.eye(rows)
    alpha = np.linalg.solve(kernel + rows * limits.penalty * np.eye(rows), targets)
    fit = np.sum((kernel @ alpha - targets) ** 2) / rows
    ridge = limits.penalty * np.sum(alpha * (kernel @ alpha))
    return fit + ridge + limits.cost_weight * weights.sum() / width


def slsqp(objective, start, l1, l2):
    limits = [lambda a: l1 - a.sum(), lambda a: l2**2 - a @ a]
    return minimize(
        objective,
        start,
        method="SLSQP",
        bounds=[(0, None)] * len(start),
        constraints=[{"type": "ineq", "fun": limit} for limit in limits],
        options={"ftol": 1e-12},
    )


def test_the_objective_and_gradient_are_those_of_the_kernel_form():
    features, targets = pool_of(0)
    limits = OperatorLimits(jitter=0.5, cost_weight=0.05)
    weights = np.random.default_rng(1).random(12) * (np.arange(12) != 4)
    value, gradient = problem_of(features, targets, 4, limits).evaluate(weights)

    def dual(at):
        return kernel_objective(at, features, targets, 4, limits)

    assert value == pytest.approx(dual(weights), rel=1e-10)
    slopes = [(dual(weights + step) - dual(weights - step)) / 2e-6 for step in 1e-6 * np.eye(12)]
    np.testing.assert_allclose(gradient, slopes, atol=1e-7)


@pytest.mark.parametrize(("l1", "l2"), [(2, 9), (9, 1), (2, 1.1), (99, 99)])
def test_the_projection_is_the_nearest_feasible_point(l1, l2):
    for seed in range(4):
        point = np.random.default_rng(seed).normal(0.5, 1, 10)
        nearest = slsqp(lambda a, to=point: np.sum((a - to) ** 2), np.zeros(10), l1, l2).x
        np.testing.assert_allclose(project(point, l1, l2), nearest, atol=1e-4)


@pytest.mark.parametrize(
    "given", [{}, {"l1": 0.3}, {"l2": 0.2}, {"cost_weight": 0}, {"cost_weight": 0.2}, {"l1": 50}]
)
@pytest.mark.parametrize("seed", range(3))
def test_the_weights_are_feasible_and_another_solver_cannot_improve_them(given, seed):
    features, targets = pool_of(seed)
    limits = OperatorLimits(**given)
    optimum, (l1, l2) = problem_of(features, targets, 4, limits).solve(), limits.radii(4)
    weights = optimum.weights
    assert weights.min() >= 0
    assert weights.sum() <= l1 * (1 + 1e-9) and np.linalg.norm(weights) <= l2 * (1 + 1e-9)
    assert optimum.stationarity <= TOLERANCE
    polished = slsqp(lambda a: kernel_objective(a, features, targets, 4, limits), weights, l1, l2)
    assert optimum.objective == pytest.approx(polished.fun, abs=3e-4)


def test_a_dearer_column_leaves_fewer_in_use():
    features, targets = pool_of(0)
    cheap, dear = (
        problem_of(features, targets, 12, OperatorLimits(cost_weight=price)).solve().weights
        for price in (0, 0.5)
    )
    assert np.count_nonzero(dear) < np.count_nonzero(cheap)
    assert dear.sum() < cheap.sum()


def test_the_policy_keeps_the_useful_columns_with_their_weights_in_any_units():
    features, targets = pool_of(2)
    rescaled = features * np.geomspace(1e-3, 1e3, 12) + 7
    plain, other = (
        SELECTORS["weighted"](Pool(x, y, 3, 0, OperatorLimits()))
        for x, y in ((features, targets), (rescaled, 1e4 * targets - 5))
    )
    assert sorted(plain.columns) == sorted(other.columns) == [0, 1, 2]
    largest = np.sort(plain.optimum.weights)[::-1][:3]
    np.testing.assert_allclose(other.apply(rescaled).std(axis=0), largest, rtol=1e-6)


@pytest.mark.parametrize("varying", [0, 2])
def test_constant_columns_get_no_weight(varying):
    features, targets = pool_of(3)
    features[:, varying:] = 1.5
    kept = SELECTORS["weighted"](Pool(features, targets, 4, 0, OperatorLimits())).apply(features)
    assert np.isfinite(kept).all()
    assert np.count_nonzero(kept.std(axis=0)) == varying
