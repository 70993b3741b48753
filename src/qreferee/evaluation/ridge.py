"""The shared readout: ridge on standardised features, for all penalties from one factorisation.

It minimises ‖y − Φw − b‖² + nλ‖w‖², with a free intercept b.
"""

from collections.abc import Sequence

import numpy as np

# Below this penalty the Gram matrix has lost digits that matter, and the SVD takes over.
_GRAM_FLOOR = 1e-9
_CONSTANT = 1e-12


class RidgePath:
    """Fit (rows, width) features to (rows, outputs) targets.

    `weights` is (penalties, width, outputs) and applies to features less `mean`, in their own
    units. `constant` marks the columns that do not vary, which get no weight.
    """

    def __init__(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        penalties: Sequence[float],
        standardise: bool = True,
    ) -> None:
        rows, width = features.shape
        self.mean, self.intercept = features.mean(axis=0), targets.mean(axis=0)
        centred, residual = features - self.mean, targets - self.intercept
        spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / rows)
        self.constant = spread <= _CONSTANT * np.maximum(np.abs(self.mean), 1)
        scale = 1 / np.where(self.constant, np.inf, spread if standardise else 1)
        if min(penalties) >= _GRAM_FLOOR and width <= rows:
            squares, basis = np.linalg.eigh((centred.T @ centred) * np.outer(scale, scale))
            projected = basis.T @ (scale[:, None] * (centred.T @ residual))
        else:
            scaled = centred * scale
            if width < rows:
                # Rotating the targets along with the features spares forming the tall factor.
                triangle = np.asarray(np.linalg.qr(np.hstack([scaled, residual]), mode="r"))
                scaled, residual = np.hsplit(triangle[:width], [width])
            left, singular, right = np.linalg.svd(scaled, full_matrices=False)
            squares, basis = singular**2, right.T
            projected = singular[:, None] * (left.T @ residual)
        shrinkage = 1 / (np.maximum(squares, 0) + rows * np.asarray(penalties)[:, None])
        self.weights = (scale[:, None] * basis) @ (shrinkage[:, :, None] * projected)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Scores of shape (rows, penalties, outputs)."""
        penalties, width, outputs = self.weights.shape
        scores = (features - self.mean) @ self.weights.transpose(1, 0, 2).reshape(width, -1)
        return scores.reshape(-1, penalties, outputs) + self.intercept


def solve_primal(features: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """The weights at one penalty, without standardising."""
    columns = targets.reshape(len(targets), -1)
    weights = RidgePath(features, columns, [penalty], standardise=False).weights[0]
    return weights.reshape(features.shape[1:] + targets.shape[1:])
