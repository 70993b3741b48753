"""Are the shots of a measurement independent, as Hoeffding's bound needs them to be?"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_MAX_LAG = 10
_MIN_SHOTS = 8


@dataclass(frozen=True)
class ShotIndependence:
    """How far a record of shots is from independent draws.

    `lag_correlations` start at lag 1. `effective_shots` independent ones would be as precise.
    """

    passed: bool
    p_value: float
    lag_correlations: tuple[float, ...]
    effective_shots: float


def shot_independence(records: ArrayLike, *, false_alarm: float = 0.001) -> ShotIndependence:
    """Test ±1 outcomes of shape (rows, shots, qubits) for correlation from shot to shot.

    Each lag up to 10 is tested, and so is their sum, which sets the effective sample size.
    Independent shots fail at most at the rate `false_alarm`, by a normal approximation that wants
    some hundreds of shots in all. Rows may differ in their means and qubits may be correlated
    within a shot. Records that never vary fail, since a stuck device gives just those.
    """
    from scipy.special import ndtr

    outcomes = np.asarray(records)
    if outcomes.ndim != 3 or outcomes.size == 0 or outcomes.shape[1] < _MIN_SHOTS:
        raise ValueError(
            f"records must have shape (rows, shots, qubits) with at least {_MIN_SHOTS} shots; "
            f"got {outcomes.shape}"
        )
    if not np.all(np.abs(outcomes) == 1):
        raise ValueError("records must hold only +1 and -1; turn bits b into 1 - 2b")
    shots = outcomes.shape[1]
    lags = np.arange(1, min(_MAX_LAG, shots // 4) + 1)
    products, variance, product_variance = np.zeros(len(lags)), 0.0, 0.0
    for row in outcomes:
        centred = row - row.mean(axis=0)
        covariance = centred.T @ centred / (shots - 1)
        products += [np.vdot(centred[:-lag], centred[lag:]) for lag in lags]
        variance += np.trace(covariance)
        product_variance += np.sum(covariance**2)
    if variance == 0:
        return ShotIndependence(False, 0.0, (1.0,) * len(lags), 1.0)

    # Centring a row on its own mean lowers each correlation by 1 / shots.
    correlations = products / ((shots - lags) * variance) + 1 / shots
    scores = correlations * variance * np.sqrt((shots - lags) / product_variance)
    scores = np.append(scores, scores.sum() / np.sqrt(len(lags)))
    p_value = min(1.0, float(len(scores) * 2 * ndtr(-np.abs(scores).max())))
    inflation = 1 + 2 * np.sum((1 - lags / shots) * correlations)
    effective = float(shots / np.clip(inflation, 1, shots))
    return ShotIndependence(p_value > false_alarm, p_value, tuple(correlations.tolist()), effective)
