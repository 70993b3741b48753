"""Chosen products as a trained body: each factor learns its own frequency and phase."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self

import numpy as np

from qreferee.models.contract import Request
from qreferee.models.products.maps import ProductMap
from qreferee.models.training.layers import Body
from qreferee.models.training.loop import Learner
from qreferee.models.training.schedule import Schedule, head_outputs

# A plain value starts as a sine of this frequency, which is close to a straight line.
_NEARLY_STRAIGHT = 0.5
# How far the weights of a repeated product start from those of its first copy.
_JITTER = 0.3


@dataclass(frozen=True, eq=False)
class WaveProducts:
    """Products of cos(frequency · x + phase) over runs of columns, which begin at `firsts`.

    `owners` holds each column's product. The weights are all frequencies, and then all phases.
    """

    firsts: np.ndarray
    owners: np.ndarray
    initial: np.ndarray

    @property
    def decays(self) -> np.ndarray:
        return np.zeros(len(self.initial), dtype=bool)

    def _angles(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return x * weights[: len(self.owners)] + weights[len(self.owners) :]

    def forward(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.multiply.reduceat(np.cos(self._angles(x, weights)), self.firsts, axis=1)

    def backward(
        self, x: np.ndarray, weights: np.ndarray, cotangent: np.ndarray, to_inputs: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        angles = self._angles(x, weights)
        products = np.multiply.reduceat(np.cos(angles), self.firsts, axis=1)
        # No float has a cosine of exactly 0, so the tangent divides it out of its product safely.
        slopes = np.tan(angles) * (-cotangent * products).take(self.owners, axis=1)
        gradient = np.concatenate([np.einsum("ij,ij->j", slopes, x), slopes.sum(axis=0)])
        return gradient, slopes * weights[: len(self.owners)] if to_inputs else None


@dataclass
class ProductLearner:
    """The fewest chosen products that have the parameters asked for, in the shared loop."""

    chooser: ProductMap
    schedule: Schedule
    request: Request

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        request, classifies = self.request, self.chooser.classifies
        # A refit chooses on the rows that tuning chose on, and so trains the same products.
        tuned = slice(request.tuned_rows)
        chosen = self.chooser.pursued(z[tuned], y[tuned])
        scores = head_outputs(len(np.unique(y))) if classifies else 1
        products, count = [], scores
        for product in cycle(chosen):
            products.append(product)
            if (count := count + 2 * len(product) + scores) >= request.shape.width:
                break

        degrees = np.array([len(product) for product in products])
        factors, owners = np.concatenate(products), np.repeat(np.arange(len(products)), degrees)
        angles = len(self.chooser.factors.arguments(z[:1])[0])
        is_wave = factors < 2 * angles
        self._columns = np.where(is_wave, factors // 2, factors - angles)
        is_cosine = is_wave & (factors % 2 == 0)
        initial = np.array([np.where(is_wave, 1, _NEARLY_STRAIGHT), (is_cosine - 1) * np.pi / 2])
        jitter = np.random.default_rng(request.seed).normal(0, _JITTER, initial.shape)
        initial += jitter * (owners >= len(chosen))
        body = Body([WaveProducts(degrees.cumsum() - degrees, owners, initial.ravel())])

        self.learner = Learner(
            lambda inputs, scores: body,
            self.schedule,
            classifies,
            request.seed,
            tuned_rows=request.tuned_rows,
        ).fit(self._rows(z), y)
        self.n_parameters_, self.training_ = self.learner.n_parameters_, self.learner.training_
        if classifies:
            self.classes_ = self.learner.classes_
        return self

    def _rows(self, z: np.ndarray) -> np.ndarray:
        """For each row, the argument of each factor of each product."""
        return np.vstack(self.chooser.factors.arguments(z))[self._columns].T.copy()

    def predict(self, z: np.ndarray) -> np.ndarray:
        return self.learner.predict(self._rows(z))

    def predict_proba(self, z: np.ndarray) -> np.ndarray:
        return self.learner.predict_proba(self._rows(z))

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        return self.learner.diagnostics(self._rows(z))
