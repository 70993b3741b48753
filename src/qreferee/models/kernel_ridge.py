"""RBF kernel ridge for classes or numbers, with the readout's penalty nλ and a free offset.

scikit-learn's `KernelRidge` neither classifies nor centres its targets.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

_ROWS_AT_ONCE = 128


def solve_dual(kernel: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """α = (K + nλI)⁻¹ y."""
    return _solve_in_place(kernel.copy(), targets, penalty)


def _solve_in_place(kernel: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Reads the upper triangle alone."""
    kernel.flat[:: len(kernel) + 1] += len(kernel) * penalty
    # The transpose is in the order that LAPACK factors in place.
    factor = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets, check_finite=False)


@dataclass
class RbfRidge:
    gamma: float
    penalty: float
    classifies: bool

    def _kernel(self, z: np.ndarray, first: int = 0) -> np.ndarray:
        """Between `z` and the training rows from `first` on."""
        # −γ‖a − b‖² as one product, with the squared norms as two more columns.
        left = np.column_stack([2 * z, -np.sum(z * z, axis=1), -np.ones(len(z))])
        exponent = (self.gamma * left) @ self.rows_[first:].T
        return np.exp(exponent, out=exponent)

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        self.rows_ = np.column_stack([z, np.ones(len(z)), np.sum(z * z, axis=1)])
        targets = y
        if self.classifies:
            self.classes_ = np.unique(y)
            targets = y[:, None] == self.classes_
        self.offset_ = targets.mean(axis=0)
        upper = np.empty((len(z), len(z)))
        for first in range(0, len(z), _ROWS_AT_ONCE):
            block = slice(first, first + _ROWS_AT_ONCE)
            upper[block, first:] = self._kernel(z[block], first)
        self.dual_ = _solve_in_place(upper, targets - self.offset_, self.penalty)
        return self

    def predict_proba(self, z: np.ndarray) -> np.ndarray:
        """The fitted targets. For classes they estimate probabilities, but may leave [0, 1]."""
        chunks = np.array_split(z, -(-len(z) // _ROWS_AT_ONCE))
        return np.concatenate([self._kernel(rows) @ self.dual_ for rows in chunks]) + self.offset_

    def predict(self, z: np.ndarray) -> np.ndarray:
        scores = self.predict_proba(z)
        return self.classes_[scores.argmax(axis=1)] if self.classifies else scores
