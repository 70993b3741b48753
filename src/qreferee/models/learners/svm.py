"""scikit-learn's RBF support vector machines, on a kernel that is computed as one matrix product.

libsvm computes a kernel pair by pair, which takes most of its time on a few thousand rows.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from qreferee.models.kernel_ridge import as_centres, rbf

_ROWS_AT_ONCE = 500


class OnRbfKernel(BaseEstimator):
    """`machine` is an `SVC` or an `SVR` whose kernel is "precomputed"."""

    def __init__(self, machine: Any, gamma: float) -> None:
        self.machine, self.gamma = machine, gamma

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        self.centres_ = as_centres(z)
        self.machine.fit(rbf(z, self.centres_, self.gamma), y)
        return self

    def predict(self, z: np.ndarray) -> np.ndarray:
        return self._answers(self.machine.predict, z)

    def decision_function(self, z: np.ndarray) -> np.ndarray:
        return self._answers(self.machine.decision_function, z)

    def _answers(self, method: Callable[[np.ndarray], np.ndarray], z: np.ndarray) -> np.ndarray:
        chunks = np.array_split(z, -(-len(z) // _ROWS_AT_ONCE))
        return np.concatenate([method(rbf(rows, self.centres_, self.gamma)) for rows in chunks])
