from dataclasses import replace

import numpy as np
import pytest

from qreferee.statistics import bounds, comparison, components, utility
from qreferee.statistics.symbolic import preflight


def dual(kernel, targets, penalty):
    return np.linalg.solve(kernel + len(targets) * penalty * np.eye(len(kernel)), targets)


def primal(features, targets, penalty):
    return features.T @ dual(features @ features.T, targets, penalty)


def failures(ridge_solver=primal, dual_solver=dual):
    return {audit.name for audit in preflight(ridge_solver, dual_solver) if not audit.passed}


def test_correct_code_passes_every_audit():
    assert [audit.passed for audit in preflight(primal, dual)] == [True] * 8


@pytest.mark.parametrize(
    "wrong",
    [
        lambda features, targets, penalty: primal(features, targets, penalty / len(features)),
        lambda features, targets, penalty: np.full(features.shape[1], np.nan),
    ],
)
def test_a_wrong_ridge_solver_fails(wrong):
    assert failures(wrong) == {"ridge normal equation", "ridge Hessian", "primal-dual equivalence"}


def test_a_wrong_dual_solver_fails():
    assert failures(dual_solver=lambda k, y, p: dual(k, y, 2 * p)) == {"primal-dual equivalence"}


def clipped_and_doubled(found):
    return replace(found, variances={name: 2 * max(v, 0) for name, v in found.variances.items()})


@pytest.mark.parametrize(
    ("audit", "module", "function", "spoil"),
    [
        (
            "difference in differences",
            comparison,
            "contrast",
            lambda gap: replace(gap, estimate=gap.per_seed[0]),
        ),
        ("utility stationarity", utility, "utility", lambda values: -values),
        ("expected mean squares", components, "variance_components", clipped_and_doubled),
        (
            "kernel bound",
            bounds,
            "kernel_null",
            lambda found: replace(found, bound=found.bound * 1.01),
        ),
        ("shot bound", bounds, "shot_error_bound", lambda limit: limit / 2),
    ],
)
def test_a_wrong_implementation_fails_its_own_audit(monkeypatch, audit, module, function, spoil):
    right = getattr(module, function)
    monkeypatch.setattr(module, function, lambda *args, **kwargs: spoil(right(*args, **kwargs)))
    assert failures() == {audit}
