"""The terms of the simulability bound, and its conditions, measured on one tuned cell.

    |R_Q − R_S| ≤ B_w (shot term + ε_sim) + ξ_opt

A risk is the mean Euclidean distance from scores to targets on test rows, a loss with L = 1.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from qreferee.claims.counted_costs import Cost, row_cost
from qreferee.evaluation.ridge import RidgePath
from qreferee.statistics.independence import ShotIndependence, shot_independence

if TYPE_CHECKING:
    from qreferee.evaluation.batch import Tuned
    from qreferee.evaluation.cell import Cell

_RECORDED_SHOTS = 2**14
_RECORDED_ROWS = 128
_FALSE_ALARM = 0.001


def boundary_terms(tuned: "Tuned") -> dict[str, Any]:
    """The surrogate is classical spins with the cell's own Hamiltonian, gain and time."""
    cell, setting, test = tuned.cell, tuned.setting, tuned.cell.rows.test
    noiseless = cell.variant.model_copy(update={"fixed": cell.variant.fixed | {"shots": None}})
    spins = replace(cell, variant=noiseless.model_copy(update={"model": "classical_spins"}))
    with cell.blamed("its chosen trial", setting):
        sampled, emulated = cell.features(setting), spins.features(setting)
        exact = replace(cell, variant=noiseless).features(setting)[test]
        in_range, checks = _shot_checks(tuned)
    quantum = cell.readout(sampled, tuned.penalty)
    surrogate = spins.readout(emulated, spins.validate_features(emulated).penalty or tuned.penalty)
    targets, width = cell.rows.targets[test], sampled.shape[1]

    def risk(readout: RidgePath, features: np.ndarray) -> float:
        return _mean_distance(readout.predict(features[test])[:, 0], targets)

    shots = (cell.variant.fixed | setting)["shots"]
    costs = [_cost(model, tuned, width) for model in (cell, spins)]
    return {
        "width": width,
        "shots": shots,
        "risk_quantum": risk(quantum, sampled),
        "risk_surrogate": risk(surrogate, emulated),
        "risk_without_features": _mean_distance(quantum.intercept, targets),
        "readout_norm": np.linalg.norm(quantum.weights[0], ord=2),
        "shot_error": _mean_distance(sampled[test], exact),
        "simulation_error": _mean_distance(exact, emulated[test]),
        "mismatch": abs(risk(quantum, emulated) - risk(surrogate, emulated)),
        "extra_multiply_adds": costs[0].multiply_adds - costs[1].multiply_adds,
        "extra_shots": costs[0].shots - costs[1].shots,
        "in_range": in_range and bool(np.abs(sampled).max() <= 1),
        "independent": all(check.passed for check in checks),
        "lag_correlation": max((c.lag_correlations[0] for c in checks), key=abs, default=np.nan),
        "effective_share": min((c.effective_shots for c in checks), default=np.nan)
        / min(shots, _RECORDED_SHOTS),
    }


def _cost(cell: "Cell", tuned: "Tuned", width: int) -> Cost:
    model, shape = cell.variant.configured(tuned.setting), cell.request(tuned.setting).shape
    return row_cost(model, shape, width, cell.rows.targets.shape[1])


def _mean_distance(points: np.ndarray, others: np.ndarray) -> float:
    return float(np.linalg.norm(points - others, axis=1).mean())


def _shot_checks(tuned: "Tuned") -> tuple[bool, list[ShotIndependence]]:
    """Whether outcomes are ±1, and if so each setting's independence, on the first test rows."""
    cell, rows = tuned.cell, tuned.cell.rows
    reservoir = cell.transformer(tuned.setting)
    settings = reservoir.n_settings_
    # Equal rows get equal draws, which would count one chance correlation many times.
    z = np.unique(rows.z[rows.test][:_RECORDED_ROWS], axis=0)
    z = z[: max(1, _RECORDED_SHOTS // reservoir.shots)]
    records = [reservoir.shot_record(z, at)[:, :_RECORDED_SHOTS] for at in range(settings)]
    if not (np.abs(records) == 1).all():
        return False, []
    return True, [shot_independence(r, false_alarm=_FALSE_ALARM / settings) for r in records]
