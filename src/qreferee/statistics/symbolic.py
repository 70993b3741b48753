"""The symbolic preflight: derive each identity, then hold the production code to it."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from qreferee.findings import Audit
from qreferee.statistics import bounds, comparison, components, utility
from qreferee.statistics.rows import Floats

Solver = Callable[[Floats, Floats, float], Floats]
_TOLERANCE = 1e-8


def preflight(ridge_solver: Solver, dual_solver: Solver) -> list[Audit]:
    """One audit for each identity that the analyses rest on.

    `ridge_solver(features, targets, penalty)` returns weights for centred inputs, and
    `dual_solver(kernel, targets, penalty)` returns α. Targets are (rows, 1); `penalty` is λ.
    """
    rng = np.random.default_rng(0)
    return [
        *_ridge(ridge_solver, dual_solver, rng),
        _difference_in_differences(rng),
        _stationarity(rng),
        _mean_squares(rng),
        _kernel_bound(rng),
        _shot_bound(rng),
    ]


def _audit(name: str, identity: str, remainder: sp.Basic, errors: ArrayLike) -> Audit:
    """`remainder` must vanish as algebra, and `errors`, the code's departures, as numbers."""
    derived = bool(sp.Matrix([remainder]).expand().is_zero_matrix)
    agrees = bool(np.all(np.abs(errors) < _TOLERANCE))
    if not derived:
        outcome = "could not be derived"
    elif agrees:
        outcome = f"was derived, and the code agrees to {_TOLERANCE:g}"
    else:
        outcome = f"was derived, but the code is off by {np.max(np.abs(errors)):.2g}"
    return Audit(name=name, passed=derived and agrees, detail=f"{identity} {outcome}.")


def _ridge(ridge_solver: Solver, dual_solver: Solver, rng: np.random.Generator) -> list[Audit]:
    rows, width = 4, 2
    phi = sp.Matrix(rows, width, sp.symbols(f"phi:{rows * width}"))
    y, w = sp.Matrix(sp.symbols(f"y:{rows}")), sp.Matrix(sp.symbols(f"w:{width}"))
    lam = sp.Symbol("lam", positive=True)
    loss = (phi * w - y).dot(phi * w - y) / rows + lam * w.dot(w)
    gradient = sp.Matrix([loss]).jacobian(w).T
    hessian = gradient.jacobian(w)
    normal = phi.T * phi + rows * lam * sp.eye(width)
    evaluate = sp.lambdify([list(phi), list(y), lam, list(w)], [loss, gradient, hessian])

    slopes, rises, mismatches = [], [], []
    for ridge in 10 ** rng.uniform(-3, 0, size=3):
        data = rng.normal(size=(rows, width + 1))
        features, targets = np.hsplit(data - data.mean(axis=0), [width])
        weights = np.ravel(ridge_solver(features.copy(), targets.copy(), ridge))
        alpha = np.ravel(dual_solver(features @ features.T, targets.copy(), ridge))
        problem, step = (features.ravel(), targets.ravel(), ridge), rng.normal(size=width)
        least, slope, curvature = evaluate(*problem, weights)
        slopes.append(slope)
        rises.append(evaluate(*problem, weights + step)[0] - least - step @ curvature @ step / 2)
        mismatches.append(features.T @ alpha - weights)
    return [
        _audit(
            "ridge normal equation",
            "The condition (F'F + nλI) w = F'y",
            gradient - 2 * (normal * w - phi.T * y) / rows,
            slopes,
        ),
        _audit(
            "ridge Hessian",
            "The positive curvature 2F'F/n + 2λI about the solution",
            hessian - 2 * normal / rows,
            rises,
        ),
        _audit(
            "primal-dual equivalence",
            "The identity w = F'α with α = inverse(K + nλI) y",
            normal * phi.T - phi.T * (phi * phi.T + rows * lam * sp.eye(rows)),
            mismatches,
        ),
    ]


def _difference_in_differences(rng: np.random.Generator) -> Audit:
    base, first, second, joint = effects = sp.symbols("base first second joint")
    cells = [base + first * a + second * b + joint * a * b for a in (0, 1) for b in (0, 1)]
    signs = [1, -1, -1, 1]
    values = rng.normal(size=(len(effects), 3, 8))
    differences = np.tensordot(signs, sp.lambdify(effects, cells)(*values), axes=1)
    estimate = comparison.contrast(differences, bounded=False).estimate
    return _audit(
        "difference in differences",
        "The cancellation of both main effects",
        sp.Matrix(cells).dot(signs) - joint,
        estimate - values[-1].mean(),
    )


def _stationarity(rng: np.random.Generator) -> Audit:
    eta, rise, bend, beta = sp.symbols("eta rise bend beta", positive=True)
    score, cost = rise * eta - bend * eta**2, eta + eta**2
    (optimum,) = sp.solve((score - beta * cost).diff(eta), eta, check=False)
    values = {rise: rng.uniform(1, 2), bend: rng.uniform(1, 2), beta: rng.uniform(0.2, 0.5)}
    expected = float(optimum.subs(values))
    grid = np.append(np.linspace(0, 1, 1001), expected)
    scores, costs = sp.lambdify(eta, [score.subs(values), cost])(grid)
    return _audit(
        "utility stationarity",
        "The condition dA/dη = β dT/dη at the best coupling",
        sp.cancel((score.diff(eta) - beta * cost.diff(eta)).subs(eta, optimum)),
        grid[utility.best_setting(scores, costs, values[beta])] - expected,
    )


def _mean_squares(rng: np.random.Generator) -> Audit:
    """A mean square is y'Py / tr P for a projector P, so its mean is tr(P Cov y) / tr P."""
    shape = policies, families, seeds = 2, 3, 4
    varies = {"operator": {0}, "dynamics": {1}, "seed": {2}, "interaction": {0, 1}}
    varies["residual"] = {0, 1, 2}
    sigma = {name: sp.Symbol(name) for name in varies}

    def product(axes: set[int], inside: Callable, outside: Callable) -> np.ndarray:
        factors = [(inside if axis in axes else outside)(size) for axis, size in enumerate(shape)]
        return reduce(np.kron, [np.array(factor) for factor in factors])

    def average(size: int) -> sp.Matrix:
        return sp.ones(size) / size

    projectors = {
        name: product(axes, lambda size: sp.eye(size) - average(size), average)
        for name, axes in varies.items()
        if name != "residual"
    }
    projectors["residual"] = (
        product({0, 1, 2}, sp.eye, sp.eye)
        - product(set(), average, average)
        - sum(projectors.values())
    )
    covariances = {name: product(axes, sp.eye, sp.ones) for name, axes in varies.items()}
    expected = {
        name: sum(sigma[source] * np.sum(p * covariances[source]) for source in varies) / p.trace()
        for name, p in projectors.items()
    }

    y = rng.normal(size=policies * families * seeds)
    observed = [y @ p.astype(float) @ y / float(p.trace()) for p in projectors.values()]
    system = sp.Matrix(list(expected.values())).jacobian(list(sigma.values()))
    estimates = np.linalg.solve(np.array(system, dtype=float), observed)
    found = components.variance_components(y.reshape(shape))
    return _audit(
        "expected mean squares",
        "The estimator of each variance component",
        sp.Matrix(
            [
                expected["operator"]
                - expected["interaction"]
                - families * seeds * sigma["operator"],
                expected["dynamics"]
                - expected["interaction"]
                - policies * seeds * sigma["dynamics"],
            ]
        ),
        [
            (found.mean_squares[name] - square, found.variances[name] - estimate)
            for name, square, estimate in zip(expected, observed, estimates, strict=True)
        ],
    )


def _kernel_bound(rng: np.random.Generator) -> Audit:
    # With A = K + nλI, the dual solutions differ by inverse(A_c) (K_c − K_q) α_q.
    a_q, a_c = sp.symbols("A_q A_c", commutative=False)
    resolvent = sp.expand(a_q**-1 - a_c**-1 - a_c**-1 * (a_c - a_q) * a_q**-1)
    # Along a singular value s of the features, that difference reaches a prediction with this gain.
    s, mu = sp.symbols("s mu", positive=True)
    gain = s / (s**2 + mu)
    peak = gain.subs(s, sp.sqrt(mu))
    shortfall = sp.cancel(peak - gain - peak * (s - sp.sqrt(mu)) ** 2 / (s**2 + mu))

    rows, ridge = 6, rng.uniform(0.01, 0.1)
    quantum, classical, y = rng.normal(size=(9, 3)), rng.normal(size=(9, 4)), rng.normal(size=rows)
    k_q, k_c = quantum @ quantum[:rows].T, classical @ classical[:rows].T
    alpha_q, alpha_c = (
        np.linalg.solve(k[:rows] + rows * ridge * np.eye(rows), y) for k in (k_q, k_c)
    )
    gaps = np.abs(k_q @ alpha_q - k_c @ alpha_c)
    refit = np.linalg.norm((k_q - k_c)[:rows], ord=2) * float(peak.subs(mu, rows * ridge))
    limits = np.linalg.norm(alpha_q) * (
        np.linalg.norm(k_q - k_c, axis=1) + refit * np.linalg.norm(classical, axis=1)
    )
    found = bounds.kernel_null(quantum[:rows], classical[:rows], y, quantum, classical, ridge=ridge)
    return _audit(
        "kernel bound",
        "The bound on the gap between two ridge predictors",
        sp.Matrix([int(resolvent != 0), shortfall]),
        [found.bound / limits - 1, found.observed - gaps, np.maximum(gaps - limits, 0)],
    )


def _shot_bound(rng: np.random.Generator) -> Audit:
    p, m, delta, t = sp.symbols("p m delta t", positive=True)
    # Hoeffding for outcomes that span 2, summed over p features that are each within √t.
    failure = p * 2 * sp.exp(-2 * m * t / 2**2)
    (square,) = sp.solve(sp.expand_log(sp.log(failure / delta)), t, check=False)
    width, shots, level = (
        int(rng.integers(2, 300)),
        int(rng.integers(32, 1024)),
        rng.uniform(0.01, 0.1),
    )
    limit = float(sp.sqrt(p * square).subs({p: width, m: shots, delta: level}))
    return _audit(
        "shot bound",
        "The shot error sqrt(2p log(2p/δ) / m)",
        sp.expand_log(p * square - 2 * p * sp.log(2 * p / delta) / m),
        bounds.shot_error_bound(width, shots, level) - limit,
    )
