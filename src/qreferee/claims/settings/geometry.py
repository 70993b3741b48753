"""What a tuned cell's features look like: class separation, margin and entanglement."""

from math import ceil
from typing import Any

import numpy as np

from qreferee.claims.settings.separation import (
    calibration_error,
    fit_temperature,
    margins,
    silhouettes_against,
)
from qreferee.evaluation.batch import Tuned
from qreferee.models.abilities import Entangling
from qreferee.statistics.rows import class_weights

CUTS = ("halves", "checkerboard")
REFERENCE_ROWS = 1000
ENTROPY_ROWS = 256


def measure_geometry(tuned: Tuned) -> dict[str, Any]:
    """Silhouette and margin by test row and as validation means; calibration error; entropy."""
    cell, rows = tuned.cell, tuned.cell.rows
    with cell.naming_failures("its chosen trial", tuned.setting):
        features = cell.features(tuned.setting)
        entropies = _entropies(tuned)
    train, validation, test = rows.train, rows.validation, rows.test
    # The final readout may have been refitted on validation rows, so those get their own.
    held_out = cell.fit_features(features, train, validation, [tuned.penalty]).scores[:, 0]
    by_class = np.argsort(rows.y[train], kind="stable")
    picked = by_class[:: ceil(len(by_class) / REFERENCE_ROWS)]
    reference = features[train][picked], rows.y[train][picked]
    labels = rows.y[validation]
    _, weights = class_weights(labels, cell.metric.balanced, len(labels))
    scores = cell.test_scores(features, tuned.penalty)
    return entropies | {
        "silhouette": silhouettes_against(features[test], rows.y[test], *reference),
        "margin": _margins(scores, rows.y[test]),
        "calibration_error": calibration_error(
            scores, rows.y[test], fit_temperature(held_out, labels)
        ),
        "validation_silhouette": weights
        @ silhouettes_against(features[validation], labels, *reference),
        "validation_margin": weights @ _margins(held_out, labels),
    }


def _margins(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    # A class that the readout never saw scores 0, as any all-zero target would.
    missing = max(0, labels.max() + 1 - scores.shape[1])
    return margins(np.pad(scores, ((0, 0), (0, missing))), labels)


def _entropies(tuned: Tuned) -> dict[str, float]:
    """Mean entropy across each cut, or NaN unless the model holds qubits in a pure state."""
    cell, rows = tuned.cell, tuned.cell.rows
    model = cell.variant.configured(tuned.setting)
    if not isinstance(model, Entangling):
        return dict.fromkeys(CUTS, np.nan)
    fitted, z = cell.transformer(tuned.setting), cell.inputs(tuned.setting)[rows.test]
    found = {cut: model.entropy(fitted, z[:: ceil(len(z) / ENTROPY_ROWS)], cut) for cut in CUTS}
    return {cut: np.nan if entropy is None else entropy for cut, entropy in found.items()}
