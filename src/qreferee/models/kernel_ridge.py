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


def as_centres(z: np.ndarray) -> np.ndarray:
    """Rows with two more columns, which make −‖a − b‖² one product in `rbf`."""
    return np.column_stack([z, np.ones(len(z)), np.sum(z * z, axis=1)])


def rbf(z: np.ndarray, centres: np.ndarray, gamma: float) -> np.ndarray:
    """exp(−γ‖a − b‖²) between each row of `z` and each of the centres."""
    left = np.column_stack([2 * z, -np.sum(z * z, axis=1), -np.ones(len(z))])
    exponent = (gamma * left) @ centres.T
    return np.exp(exponent, out=exponent)


@dataclass
class RbfRidge:
    gamma: float
    penalty: float
    classifies: bool

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        self.centres_ = as_centres(z)
        targets = y
        if self.classifies:
            self.classes_ = np.unique(y)
            targets = y[:, None] == self.classes_
        self.offset_ = targets.mean(axis=0)
        upper = np.empty((len(z), len(z)))
        for first in range(0, len(z), _ROWS_AT_ONCE):
            block = slice(first, first + _ROWS_AT_ONCE)
            upper[block, first:] = rbf(z[block], self.centres_[first:], self.gamma)
        self.dual_ = _solve_in_place(upper, targets - self.offset_, self.penalty)
        return self

    def predict_proba(self, z: np.ndarray) -> np.ndarray:
        """The fitted targets. For classes they estimate probabilities, but may leave [0, 1]."""
        chunks = np.array_split(z, -(-len(z) // _ROWS_AT_ONCE))
        fitted = [rbf(rows, self.centres_, self.gamma) @ self.dual_ for rows in chunks]
        return np.concatenate(fitted) + self.offset_

    def predict(self, z: np.ndarray) -> np.ndarray:
        scores = self.predict_proba(z)
        return self.classes_[scores.argmax(axis=1)] if self.classifies else scores
