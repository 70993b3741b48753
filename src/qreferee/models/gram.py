"""Gram matrices of the classical kernels. A bandwidth means the same in any unit of the rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

# Less spread than this, relative to the rows' size, is rounding error and must not be magnified.
_ROUNDING = 1e-10


@dataclass
class Scaled(ABC):
    """A kernel of rows that are centred, and scaled to a mean squared length of 1, in training."""

    gamma: float

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        self.centre_, spread = z.mean(axis=0), np.linalg.norm(z.std(axis=0))
        self.spread_ = spread if spread > _ROUNDING * np.abs(z).max() else np.inf
        return self

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        left = (a - self.centre_) / self.spread_
        return self.between(left, left if b is None else (b - self.centre_) / self.spread_)

    @abstractmethod
    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The kernel between scaled rows."""


class Gaussian(Scaled):
    """exp(−γ‖a − b‖²)."""

    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        exponent = (2 * self.gamma * a) @ b.T
        exponent -= self.gamma * np.sum(a * a, axis=1)[:, None]
        exponent -= self.gamma * np.sum(b * b, axis=1)
        return np.exp(exponent, out=exponent)


class Laplacian(Scaled):
    """exp(−γ‖a − b‖₁ / √inputs)."""

    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        exponent = cdist(a, b, "cityblock")
        exponent *= -self.gamma / np.sqrt(a.shape[1])
        return np.exp(exponent, out=exponent)


@dataclass
class Polynomial(Scaled):
    """((1 + γ a·b) / (1 + γ))^degree, which is near 1 on the diagonal as the others are."""

    degree: int

    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        base = (1 + (self.gamma * a) @ b.T) / (1 + self.gamma)
        # NumPy's power takes several times as long as these few products.
        gram = base.copy()
        for _ in range(self.degree - 1):
            gram *= base
        return gram
