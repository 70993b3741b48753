"""Bounds on what separates a quantum readout from an emulated one. Proofs: docs/methods.md."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qreferee.statistics.rows import Floats


@dataclass(frozen=True)
class EmulatorDistance:
    """How far an emulator's predictions lie from an arm's, and the bound on that.

    `epsilon_k` is ‖K_q − K_c‖₂. `observed` and `bound` hold a value for each test row.
    """

    epsilon_k: float
    observed: Floats
    bound: Floats


def kernel_null(
    train_q: ArrayLike,
    train_c: ArrayLike,
    targets: ArrayLike,
    test_q: ArrayLike,
    test_c: ArrayLike,
    *,
    ridge: float,
) -> EmulatorDistance:
    """How far two ridge predictors differ, and how far their kernels allow them to.

        |f_q(x) − f_c(x)| ≤ ‖α_q‖ (‖k_q(x) − k_c(x)‖ + ε_K ‖φ_c(x)‖ / (2 √(nλ)))

    Features are (rows, width), quantum (q) and classical (c); the widths may differ. Both
    readouts use λ = `ridge` and no intercept, so centre features and targets first. For targets
    of shape (rows, outputs), the gap is a Euclidean distance and ‖α_q‖ a spectral norm.
    Time and memory are linear in the number of rows.
    """
    phi_q, phi_c, y, x_q, x_c = arrays = [
        np.asarray(values, dtype=float) for values in (train_q, train_c, targets, test_q, test_c)
    ]
    if not (
        phi_q.ndim == phi_c.ndim == x_q.ndim == x_c.ndim == 2
        and y.ndim in (1, 2)
        and len(phi_q) == len(phi_c) == len(y) > 0
        and x_q.shape == (len(x_c), phi_q.shape[1])
        and x_c.shape[1] == phi_c.shape[1]
    ):
        raise ValueError(
            "train_q, train_c and targets must share their rows, as must test_q and test_c, and "
            f"each arm must keep its width; got shapes {[array.shape for array in arrays]}"
        )
    if not all(np.isfinite(array).all() for array in arrays):
        raise ValueError("features and targets must not hold NaN or infinity")
    if not ridge > 0:
        raise ValueError(f"ridge must be positive; got {ridge}")
    y = y.reshape(len(y), -1)
    penalty = len(y) * ridge

    # Both kernels live in the span of the stacked features. In an orthonormal basis of that span
    # the features become the small factor R, and every norm is unchanged.
    r_q, r_c = np.hsplit(np.linalg.qr(np.hstack([phi_q, phi_c]), mode="r"), [phi_q.shape[1]])
    epsilon_k = float(np.abs(np.linalg.eigvalsh(r_q @ r_q.T - r_c @ r_c.T)).max())
    kernel_gaps = np.linalg.norm(x_q @ r_q.T - x_c @ r_c.T, axis=1)

    weights_q, weights_c = _ridge_weights(phi_q, y, penalty), _ridge_weights(phi_c, y, penalty)
    alpha_norm = np.linalg.norm(y - phi_q @ weights_q, ord=2) / penalty
    refit = epsilon_k * np.linalg.norm(x_c, axis=1) / (2 * np.sqrt(penalty))
    observed = np.linalg.norm(x_q @ weights_q - x_c @ weights_c, axis=1)
    return EmulatorDistance(epsilon_k, observed, alpha_norm * (kernel_gaps + refit))


def shot_error_bound(width: int, shots: int, delta: float = 0.05) -> float:
    """√(2p log(2p/δ) / m): Hoeffding's limit on the error of p features from m shots each.

    It bounds the Euclidean error of one row with probability 1 − δ, for independent shots with
    outcomes in [−1, 1]. Features read from the same shots may be correlated.
    """
    if width < 1 or shots < 1 or not 0 < delta < 1:
        raise ValueError(f"need width ≥ 1, shots ≥ 1, 0 < delta < 1; got {width}, {shots}, {delta}")
    return float(np.sqrt(2 * width * np.log(2 * width / delta) / shots))


def _ridge_weights(features: Floats, targets: Floats, penalty: float) -> Floats:
    left, singular, right = np.linalg.svd(features, full_matrices=False)
    return (right.T * (singular / (singular**2 + penalty))) @ (left.T @ targets)
