"""Classical stand-ins for a tuned arm's features, and the kernel bound between the two."""

from dataclasses import replace
from typing import Any

import numpy as np

from qreferee.claims.replay import predicted, replay, tuned_model
from qreferee.claims.settings.separation import standardised
from qreferee.evaluation.batch import Tuned
from qreferee.evaluation.cell import Cell
from qreferee.evaluation.ridge import RidgePath
from qreferee.models.abilities import Emulated, Sampled
from qreferee.models.random_maps import Nystroem
from qreferee.statistics.bounds import kernel_null

_GAMMAS = (0.01, 0.1, 1.0)
_PENALTIES = (1e-6, 1e-4, 1e-2)


def fitted_features(cell: Cell, features: np.ndarray, landmarks: int) -> np.ndarray:
    """`features` as predicted from the inputs alone, by ridge on a Nyström basis.

    It learns on training rows. Its bandwidth and penalty give the least error on validation rows.
    """
    rows, request = cell.rows, cell.request({})
    width = min(landmarks, request.shape.rows)
    request = replace(request, shape=replace(request.shape, width=width))
    # The bandwidths suit inputs of unit variance, whichever scaling the arm chose.
    z = rows.z if rows.scaling == "standard" else standardised(rows.z, rows.z[rows.train])
    best, least = features, np.inf
    for gamma in _GAMMAS:
        basis = Nystroem(gamma=gamma).build(request).fit(z[rows.train]).transform(z)
        path = RidgePath(basis[rows.train], features[rows.train], _PENALTIES)
        misses = path.predict(basis[rows.validation]) - features[rows.validation][:, None]
        errors = np.square(misses).mean(axis=(0, 2))
        if errors.min() < least:
            weights, least = path.weights[errors.argmin()], errors.min()
            best = (basis - path.mean) @ weights + path.intercept
    return best


def feature_pair(tuned: Tuned, emulator: str, landmarks: int) -> tuple[np.ndarray, np.ndarray]:
    """The arm's features and the emulator's."""
    cell = tuned.cell
    if emulator == "fitted":
        with cell.naming_failures("its chosen trial", tuned.setting):
            features = cell.features(tuned.setting)
        return features, fitted_features(cell, features, landmarks)
    model = tuned_model(tuned)
    if emulator == "exact" and isinstance(model, Sampled):
        model = model.without_shots()
    assert isinstance(model, Emulated)
    stand_in = model.emulators()["gates_removed" if emulator == "gates_removed" else "mean_field"]
    # Left alone, a product state may be simulated by the very emulator under test.
    return replay(tuned, model.on_whole_state()), replay(tuned, stand_in)


def _as_read(cell: Cell, features: np.ndarray, readout: RidgePath) -> np.ndarray:
    """The features centred and scaled as the readout sees them."""
    spread = features[cell.fitted_rows].std(axis=0) if cell.variant.standardised else 1.0
    return (features - readout.mean) / np.where(readout.constant, np.inf, spread)


def audit_cell(tuned: Tuned, quantum: np.ndarray, classical: np.ndarray) -> dict[str, Any]:
    """Fit the readout to both sets of features at the tuned penalty, and compare on test rows."""
    cell, rows, fitted = tuned.cell, tuned.cell.rows, tuned.cell.fitted_rows
    phi_q, phi_c = (_as_read(cell, f, cell.readout(f, tuned.penalty)) for f in (quantum, classical))
    targets = rows.targets[fitted] - rows.targets[fitted].mean(axis=0)
    null = kernel_null(
        phi_q[fitted],
        phi_c[fitted],
        targets,
        phi_q[rows.test],
        phi_c[rows.test],
        ridge=tuned.penalty,
    )
    return {
        "epsilon_k": null.epsilon_k,
        "observed": null.observed,
        "bound": null.bound,
        # As far apart as two targets can lie: two classes' one-hot rows, or the extreme values.
        "range": np.sqrt(2) if rows.classifies else np.ptp(targets),
        "predicted": predicted(tuned, classical),
    }
