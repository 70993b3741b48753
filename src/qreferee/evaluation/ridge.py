"""The shared readout: ridge on standardised features, for all penalties from one factorisation.

It minimises ‖y − Φw − b‖² + nλ‖w‖², with a free intercept b.
"""

from collections.abc import Sequence

import numpy as np

# Below this penalty, for features of unit spread, the Gram matrix has lost digits that matter.
_GRAM_FLOOR = 1e-9
_CONSTANT = 1e-12
_HUGE = 1e100
_PANEL = 32  # columns that LAPACK factors at a time


class RidgePath:
    """Fit (rows, width) features to (rows, outputs) targets.

    `weights` is (penalties, width, outputs) and applies to features less `mean`, in their own
    units. `constant` marks the columns that do not vary, which get no weight.
    """

    weights: np.ndarray
    constant: np.ndarray

    def __init__(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        penalties: Sequence[float],
        standardise: bool = True,
    ) -> None:
        rows, width = features.shape
        features = np.asarray(features, float)
        with np.errstate(over="ignore", invalid="ignore"):
            self.mean, self.intercept = features.mean(axis=0), targets.mean(axis=0)
            centred, residual = features - self.mean, targets - self.intercept
            spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / rows)
        if not spread.max(initial=0) < _HUGE and np.isfinite(features).all():
            # Squares of these would overflow, so they are fitted in larger units.
            units = np.maximum(np.abs(features).max(axis=0 if standardise else None), 1)
            small = RidgePath(features / units, targets, penalties, standardise)
            self.mean, self.constant = small.mean * units, small.constant
            self.weights = small.weights / np.reshape(units, (-1, 1))
            return
        self.constant = spread <= _CONSTANT * np.maximum(np.abs(self.mean), 1)
        scale = 1 / np.where(self.constant, np.inf, spread if standardise else 1)
        shifts = rows * np.asarray(penalties, float)
        largest = 1 if standardise else spread.max(initial=1)
        if min(penalties) < _GRAM_FLOOR * largest**2 or min(rows, width) < 2:
            centred *= scale
            solved = _solve_by_svd(centred, residual, shifts)
        elif width <= rows:
            gram = (centred.T @ centred) * np.outer(scale, scale)
            solved = solve_shifted(gram, scale[:, None] * (centred.T @ residual), shifts)
        else:
            centred *= scale
            solved = centred.T @ solve_shifted(centred @ centred.T, residual, shifts)
        solved *= scale[:, None]
        self.weights = solved.reshape(width, len(shifts), targets.shape[1]).transpose(1, 0, 2)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Scores of shape (rows, penalties, outputs)."""
        penalties, width, outputs = self.weights.shape
        scores = (features - self.mean) @ self.weights.transpose(1, 0, 2).reshape(width, -1)
        scores += np.tile(self.intercept, penalties)
        return scores.reshape(-1, penalties, outputs)


def solve_shifted(gram: np.ndarray, right: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """(gram + shift·I)⁻¹ right for each shift, side by side. Spoils `gram`.

    A shift leaves the tridiagonal form tridiagonal, and that costs a quarter of the eigenvectors.
    """
    from scipy.linalg import eigh_tridiagonal, lapack

    if right.shape[1] * len(shifts) > 3 * len(gram):  # enough columns to repay the eigenvectors
        squares, basis = np.linalg.eigh(gram)
        return _shrink(basis, squares, basis.T @ right, shifts)
    packed, diagonal, beside, factors, _ = lapack.dsytrd(
        gram.T, lower=True, lwork=_PANEL * len(gram), overwrite_a=True
    )
    # With an idle reflector in front, these are laid out as those of a QR factorisation.
    reflectors = np.roll(packed, 1, axis=1), np.append(0, factors)

    def rotate(columns: np.ndarray, transpose: str) -> np.ndarray:
        room = lapack.dormqr("L", transpose, *reflectors, columns, -1, overwrite_c=True)[1][0]
        return lapack.dormqr("L", transpose, *reflectors, columns, int(room), overwrite_c=True)[0]

    rotated = rotate(np.array(right, float, order="F"), "T")
    solved = np.empty((len(shifts), *rotated.T.shape))
    for block, shift in zip(solved, shifts, strict=True):
        *_, block.T[:], failed = lapack.dptsv(diagonal + shift, beside, rotated)
        if failed:
            # Rounding, or a kernel estimated from shots, has left a negative eigenvalue.
            squares, basis = eigh_tridiagonal(diagonal, beside)
            block.T[:] = _shrink(basis, squares, basis.T @ rotated, np.array([shift]))
    return rotate(solved.reshape(-1, len(gram)).T, "N")


def _solve_by_svd(features: np.ndarray, targets: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The ridge weights for each shift, side by side, without squaring the features.

    A QR factorisation first makes the features square, and its long factor is never formed.
    """
    from scipy.linalg import lapack, svd

    rows, width = features.shape
    if rows < width:
        packed, blocks, _ = lapack.dgeqrt(min(_PANEL, rows), features.T)
        solved = _solve_by_svd(np.triu(packed[:rows]).T, targets, shifts)
        return lapack.dgemqrt(packed, blocks, np.pad(solved, [(0, width - rows), (0, 0)]))[0]
    if 0 < width < rows:
        packed = lapack.dgeqrt(min(_PANEL, width), np.hstack([features, targets]))[0]
        features, targets = np.hsplit(np.triu(packed[:width]), [width])
    try:
        left, singular, right = np.linalg.svd(features, full_matrices=False)
    except np.linalg.LinAlgError:
        # LAPACK's quick method fails to converge on a few matrices. Its older one does not.
        left, singular, right = svd(features, full_matrices=False, lapack_driver="gesvd")
    return _shrink(right.T, singular**2, singular[:, None] * (left.T @ targets), shifts)


def _shrink(
    basis: np.ndarray, squares: np.ndarray, projected: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    shrunk = projected[:, None] / (np.maximum(squares, 0)[:, None] + shifts)[..., None]
    return basis @ shrunk.reshape(len(squares), len(shifts) * projected.shape[1])


def solve_primal(features: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """The weights at one penalty, without standardising."""
    columns = targets.reshape(len(targets), -1)
    weights = RidgePath(features, columns, [penalty], standardise=False).weights[0]
    return weights.reshape(features.shape[1:] + targets.shape[1:])
