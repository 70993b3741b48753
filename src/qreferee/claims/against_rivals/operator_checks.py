"""Diagnostics of the weighted policy, measured on the columns that really reach the readout."""

from typing import TYPE_CHECKING, Any

import numpy as np

from qreferee.evaluation.policies import Weighting
from qreferee.evaluation.ridge import solve_primal

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.evaluation.batch import Tuned

# The dual form takes time cubic in the rows, so it is checked on this many.
KERNEL_ROWS = 500
_PRIMAL_DUAL_LIMIT = 1e-5
_ROUNDING = 1e-8


def operator_diagnostics(tuned: "Tuned") -> dict[str, Any]:
    """A slack is the unused share of a limit, so a negative one is a violation."""
    cell, train = tuned.cell, tuned.cell.rows.train
    with cell.naming_failures("its chosen trial", tuned.setting):
        candidates = cell.candidates(tuned.setting)
        weighting = cell.selection(candidates)
    limits = cell.variant.operator
    assert limits is not None and isinstance(weighting, Weighting)
    features = weighting.apply(candidates[train])
    # A standardised column's spread is its weight.
    weights, found = features.std(axis=0), weighting.optimum.weights
    l1, l2 = limits.radii(cell.variant.width)
    difference, least = _primal_against_dual(
        features[:KERNEL_ROWS], cell.rows.targets[train][:KERNEL_ROWS], tuned.penalty, limits.jitter
    )
    return {
        "primal_dual": difference,
        "least_eigenvalue": least,
        "l1_slack": 1 - max(weights.sum(), found.sum()) / l1,
        "l2_slack": 1 - max(np.linalg.norm(weights), np.linalg.norm(found)) / l2,
        "stationarity": weighting.optimum.stationarity,
        "weight_kept": weights.sum() / found.sum() if found.any() else 1.0,
    }


def _primal_against_dual(
    features: np.ndarray, targets: np.ndarray, penalty: float, jitter: float
) -> tuple[float, float]:
    """The most that fitted scores differ, over the largest target, and K's least eigenvalue."""
    rows = len(features)
    features, targets = features - features.mean(axis=0), targets - targets.mean(axis=0)
    values, vectors = np.linalg.eigh(features @ features.T + jitter * np.eye(rows))
    alpha = vectors @ (vectors.T @ targets / (values + rows * penalty)[:, None])
    primal = solve_primal(features, targets, penalty + jitter / rows)
    difference = np.abs(features @ (primal - features.T @ alpha)).max()
    return float(difference / (np.abs(targets).max() or 1)), float(values[0])


def failed_operator_audits(diagnostics: "pd.DataFrame") -> list[str]:
    from qreferee.evaluation.operator_weights import TOLERANCE

    passed = {
        "primal–dual agreement": diagnostics["primal_dual"] <= _PRIMAL_DUAL_LIMIT,
        "positive kernel": diagnostics["least_eigenvalue"] > 0,
        "norm limits": (diagnostics[["l1_slack", "l2_slack"]] >= -_ROUNDING).all(axis=1),
        "local optimum": diagnostics["stationarity"] <= TOLERANCE,
    }
    return [name for name, cells in passed.items() if not cells.all()]
