"""What the learners share: classes or numbers go in, and come out again in their own terms."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit


@dataclass
class Learner(ABC):
    """An estimator in scikit-learn's style, which learns class indices or standardised numbers."""

    classifies: bool
    seed: int

    @abstractmethod
    def _learn(self, z: np.ndarray, y: np.ndarray, classes: int) -> None:
        """`classes` is 0 for numbers."""

    @abstractmethod
    def _answers(self, z: np.ndarray) -> np.ndarray:
        """(rows, outputs): the number, the second of two classes' probability, or each class's."""

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        z = np.ascontiguousarray(z, dtype=float)
        if self.classifies:
            self.classes_, indices = np.unique(y, return_inverse=True)
            self._learn(z, indices, len(self.classes_))
            return self
        # The largest goes first, so that no square overflows.
        largest = np.abs(y).max() or 1.0
        self.centre_, self.unit_ = y.mean(), largest * ((y / largest).std() or 1.0)
        self._learn(z, (y - self.centre_) / self.unit_, 0)
        return self

    def predict_proba(self, z: np.ndarray) -> np.ndarray:
        chances = self._answers(np.ascontiguousarray(z, dtype=float))
        if chances.shape[1] > 1:
            return chances
        return np.hstack([1 - chances, chances])[:, : len(self.classes_)]

    def predict(self, z: np.ndarray) -> np.ndarray:
        if self.classifies:
            return self.classes_[self.predict_proba(z).argmax(axis=1)]
        return self.centre_ + self.unit_ * self._answers(np.ascontiguousarray(z, dtype=float))[:, 0]


def as_outputs(y: np.ndarray, classes: int) -> np.ndarray:
    """The (rows, outputs) that `Learner._answers` aims at."""
    return (y[:, None] == np.arange(classes) if classes > 2 else y[:, None]).astype(float)


def linked(raw: np.ndarray, classifies: bool, axis: int) -> np.ndarray:
    """Probabilities from logits along `axis`, one of which stands for two classes. Numbers stay."""
    if not classifies:
        return raw
    if raw.shape[axis] == 1:
        return expit(raw)
    powers = np.exp(raw - raw.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)
