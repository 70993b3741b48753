"""The solvers that take a kernel: how their C is tuned, and Qiskit's Pegasos on whole matrices."""

from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from qreferee.models.users.qiskit_models.kernels import SwappedKernel
from qreferee.models.users.qiskit_models.swap import Replacement, Swap

# Where `c_shift` leads at its ends, for a kernel with a diagonal of 1 and targets of spread 1.
_LEAST_C, _MOST_C = 0.1, 300.0
# It moves C by at least this factor.
_LEAST_SHIFT = 3.0


def shifted_c(given: float, swap: Swap, y: Any, unit: float = 1.0) -> float:
    """C, moved from the given value toward an end of the usual range.

    A plain factor would not do: from a given C of 10,000, no rival would reach the one it needs.
    """
    if not (given and (shift := swap.arm.c_shift)):
        return given
    unit *= 1.0 if swap.classifies else float(np.std(y)) or 1.0
    low, high = (
        min(_LEAST_C * unit, given / _LEAST_SHIFT),
        max(_MOST_C * unit, given * _LEAST_SHIFT),
    )
    return float(given * ((high if shift > 0 else low) / given) ** abs(shift))


class Pegasos(ClassifierMixin, Replacement):
    """A PegasosQSVC that is given whole Gram matrices, and not a row at each step.

    Qiskit's scores are high for the first class, and the user's own code may count on that.
    A wrapper such as `OneVsRestClassifier` reads them the other way round, so it gets them so.
    """

    _is_wrapped = False

    def __sklearn_clone__(self) -> Self:
        new = super().__sklearn_clone__()
        # Qiskit's own cannot be cloned, so only a wrapper does this once the fit has begun.
        new._is_wrapped = self._swap.labels is not None
        return new

    def fit(self, X: Any, y: Any, sample_weight: None = None) -> Self:
        self.model_, self._rows = copy(self._given), X
        self._kernel = None
        if not self._given.precomputed:
            kernel = self._given.quantum_kernel
            self._kernel = SwappedKernel(getattr(kernel, "given", kernel), self._swap, y)
            self.model_.precomputed = True
        # Pegasos weighs its mean loss by C, where the others weigh the sum.
        self.model_.C = shifted_c(self._given.C, self._swap, y, unit=len(X) / 10)
        self.model_.fit(self._gram(X), np.asarray(y), sample_weight)
        self.classes_ = np.unique(y) if self._is_wrapped else np.unique(y)[::-1]
        return self

    def _gram(self, X: Any) -> np.ndarray:
        if self._kernel is None:
            return np.asarray(X)
        # Qiskit adds this constant to a quantum kernel, but not to a precomputed one.
        return self._kernel.evaluate(X, self._rows) + self.model_._kernel_offset

    def decision_function(self, X: Any) -> np.ndarray:
        scores = self.model_.decision_function(self._gram(X))
        return -scores if self._is_wrapped else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        chances = self.model_.predict_proba(self._gram(X))
        return chances[:, ::-1] if self._is_wrapped else chances

    def predict(self, X: Any) -> np.ndarray:
        return self.model_.predict(self._gram(X))
