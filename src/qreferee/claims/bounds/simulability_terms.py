"""The terms of the simulability bound, and its conditions, measured on one tuned cell.

    |R_Q − R_S| ≤ B_w (shot term + ε_sim) + ξ_opt

A risk is the mean Euclidean distance from scores to targets on test rows, a loss with L = 1.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from qreferee.claims.counted_costs import model_cost
from qreferee.claims.replay import replay, tuned_model
from qreferee.evaluation.ridge import RidgePath
from qreferee.models.abilities import Emulated, Sampled
from qreferee.statistics.independence import ShotIndependence, shot_independence

if TYPE_CHECKING:
    from qreferee.evaluation.batch import Tuned

_RECORDED_SHOTS = 2**14
_RECORDED_ROWS = 128
_FALSE_ALARM = 0.001


def boundary_terms(tuned: "Tuned") -> dict[str, Any]:
    """The surrogate is the tuned model's mean field, which chooses a penalty of its own."""
    cell, model, test = tuned.cell, tuned_model(tuned), tuned.cell.rows.test
    assert isinstance(model, Sampled) and isinstance(model, Emulated)
    mean_field, shots = model.emulators()["mean_field"], model.model_dump()["shots"]
    with cell.naming_failures("its chosen trial", tuned.setting):
        sampled = cell.features(tuned.setting)
        in_range, checks = _shot_checks(tuned, model, shots)
    exact = replay(tuned, model.without_shots())[test]
    emulated = replay(tuned, mean_field, validation=True)
    quantum = cell.readout(sampled, tuned.penalty)
    surrogate = cell.readout(emulated, cell.validate_features(emulated).penalty or tuned.penalty)
    targets, width = cell.rows.targets[test], sampled.shape[1]

    def risk(readout: RidgePath, features: np.ndarray) -> float:
        return _mean_distance(readout.predict(features[test])[:, 0], targets)

    costs = [model_cost(tuned, each) for each in (model, mean_field)]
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


def _mean_distance(points: np.ndarray, others: np.ndarray) -> float:
    return float(np.linalg.norm(points - others, axis=1).mean())


def _shot_checks(tuned: "Tuned", model: Sampled, shots: int) -> tuple[bool, list[ShotIndependence]]:
    """Whether outcomes lie within ±1, and each recorded setting's independence, on test rows."""
    fitted, inputs = tuned.cell.transformer(tuned.setting), tuned.cell.inputs(tuned.setting)
    # Equal rows get equal draws, which would count one chance correlation many times.
    z = np.unique(inputs[tuned.cell.rows.test][:_RECORDED_ROWS], axis=0)
    z = z[: max(1, _RECORDED_SHOTS // shots)]
    records = [record[:, :_RECORDED_SHOTS] for record in model.shot_records(fitted, z)]
    if model.largest_outcome(fitted, z) > 1 or not (np.abs(records) == 1).all():
        return False, []
    return True, [shot_independence(r, false_alarm=_FALSE_ALARM / len(records)) for r in records]
