"""Gram matrices from a function that was written for two matrices, or for two rows."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from qreferee.errors import ModelError


@dataclass
class FunctionKernel:
    """The user's function as a kernel. It gets whole matrices if it is seen to take them."""

    function: Callable[[np.ndarray, np.ndarray], Any]
    row_scale: float = 1.0

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        # Sizes that differ from each other and from the columns, so that no shape fits by chance.
        sizes = [size for size in (2, 3, 4) if size != z.shape[1]][:2]
        a, b = (self.row_scale * np.resize(z, (size, z.shape[1])) for size in sizes)
        try:
            with warnings.catch_warnings(action="ignore"):
                self.takes_matrices_ = np.shape(self.function(a, b)) == (len(a), len(b))
        except Exception:
            # If the fault is not the shape, the call on two rows reports it.
            self.takes_matrices_ = False
        return self

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        left, right = self.row_scale * a, self.row_scale * (a if b is None else b)
        if self.takes_matrices_:
            return _real(self.function(left, right))
        gram = np.empty((len(left), len(right)))
        for i, row in enumerate(left):
            for j in range(i if b is None else 0, len(right)):
                gram[i, j] = self._between(row, right[j])
        return gram if b is not None else np.triu(gram) + np.triu(gram, 1).T

    def _between(self, a: np.ndarray, b: np.ndarray) -> float:
        value = _real(self.function(a.copy(), b.copy()))
        if value.size != 1:
            raise ModelError(f"it returned {value.size} values for two rows. A kernel returns one.")
        return value.item()


def _real(returned: Any) -> np.ndarray:
    values = np.real_if_close(np.asarray(returned))
    if np.iscomplexobj(values):
        raise ModelError("it returned complex values. Return their squared size, as a fidelity is.")
    return values.astype(float)
