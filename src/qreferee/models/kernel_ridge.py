"""RBF kernel ridge for classes or numbers, with the readout's penalty nλ and a free offset.

scikit-learn's `KernelRidge` neither classifies nor centres its targets.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

_ROWS_AT_ONCE = 1024


def solve_dual(kernel: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """α = (K + nλI)⁻¹ y."""
    shifted = kernel.copy()
    shifted.flat[:: len(kernel) + 1] += len(kernel) * penalty
    # The matrix is symmetric, and its transpose is in the order that LAPACK factors in place.
    factor = cho_factor(shifted.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets, check_finite=False)


@dataclass
class RbfRidge:
    gamma: float
    penalty: float
    classifies: bool

    def _kernel(self, z: np.ndarray) -> np.ndarray:
        # −γ‖a − b‖² as one product, with the squared norms as two more columns.
        a, b = z, self.rows_
        left = np.column_stack([2 * a, -np.sum(a * a, axis=1), -np.ones(len(a))])
        right = np.column_stack([b, np.ones(len(b)), np.sum(b * b, axis=1)])
        exponent = (self.gamma * left) @ right.T
        return np.exp(exponent, out=exponent)

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        self.rows_ = z
        targets = y
        if self.classifies:
            self.classes_ = np.unique(y)
            targets = y[:, None] == self.classes_
        self.offset_ = targets.mean(axis=0)
        self.dual_ = solve_dual(self._kernel(z), targets - self.offset_, self.penalty)
        return self

    def predict(self, z: np.ndarray) -> np.ndarray:
        chunks = np.array_split(z, -(-len(z) // _ROWS_AT_ONCE))
        scores = np.concatenate([self._kernel(rows) @ self.dual_ for rows in chunks]) + self.offset_
        return self.classes_[scores.argmax(axis=1)] if self.classifies else scores
