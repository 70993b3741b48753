"""Chosen products as a trained body: their factors learn frequencies and phases."""

from dataclasses import dataclass
from itertools import cycle
from math import ceil, cos, tan
from typing import Any, Self

import numpy as np

from qreferee.models.contract import Request
from qreferee.models.products.factors import Product
from qreferee.models.products.maps import ProductMap
from qreferee.models.training.layers import Body
from qreferee.models.training.loop import Learner
from qreferee.models.training.schedule import Schedule, head_outputs
from qreferee.simulators.compiled import kernel

# A plain value starts as a sine of this frequency, which is close to a straight line.
_NEARLY_STRAIGHT = 0.5
# How far the weights of a repeated product start from those of its first copy.
_JITTER = 0.3


@kernel(error_model="numpy")
def _products(x: np.ndarray, weights: np.ndarray, owners: np.ndarray) -> np.ndarray:
    trained, products = len(weights) // 2, np.ones((len(x), owners[-1] + 1))
    for row in range(len(x)):
        for at in range(len(owners)):
            angle = x[row, at] * weights[at] + weights[trained + at] if at < trained else x[row, at]
            products[row, owners[at]] *= cos(angle)
    return products


@kernel(error_model="numpy")
def _gradient(
    x: np.ndarray, weights: np.ndarray, owners: np.ndarray, cotangent: np.ndarray
) -> np.ndarray:
    trained, gradient = len(weights) // 2, np.zeros(len(weights))
    products = _products(x, weights, owners)
    for row in range(len(x)):
        for at in range(trained):
            # No float has a cosine of exactly 0, so the tangent divides it out safely.
            tangent = tan(x[row, at] * weights[at] + weights[trained + at])
            slope = -tangent * products[row, owners[at]] * cotangent[row, owners[at]]
            gradient[at] += slope * x[row, at]
            gradient[trained + at] += slope
    return gradient


@dataclass(frozen=True, eq=False)
class WaveProducts:
    """Products of cos(frequency · x + phase) over runs of columns. It must be the first layer.

    `owners` holds each column's product. The weights are the frequencies of the leading columns,
    and then their phases. Any further columns are angles already.
    """

    owners: np.ndarray
    initial: np.ndarray

    @property
    def decays(self) -> np.ndarray:
        return np.zeros(len(self.initial), dtype=bool)

    def forward(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return _products(x, weights, self.owners)

    def backward(
        self, x: np.ndarray, weights: np.ndarray, cotangent: np.ndarray, to_inputs: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        return _gradient(x, weights, self.owners, cotangent), None


@dataclass
class ProductLearner:
    """Chosen products in the shared loop, with as many parameters as are asked for.

    These go first to the head's weights, since a circuit's encoding costs it none. The rest go to
    frequencies and phases, and any that are still left to further copies of the products.
    """

    chooser: ProductMap
    schedule: Schedule
    request: Request

    def _body(self, chosen: list[Product], angles: int, scores: int) -> Body:
        wanted = self.request.shape.width - scores
        products = chosen[: max(1, (wanted - 2) // scores)]
        originals, copies = len(products), cycle(chosen)
        while sum(2 * len(product) + scores for product in products) < wanted:
            products.append(next(copies))
        degrees = np.array([len(product) for product in products])
        factors, owners = np.concatenate(products), np.repeat(np.arange(len(products)), degrees)
        trained = max(1, ceil((wanted - scores * len(products)) / 2))

        is_wave = factors < 2 * angles
        is_cosine = is_wave & (factors % 2 == 0)
        waves = np.array([np.where(is_wave, 1, _NEARLY_STRAIGHT), (is_cosine - 1) * np.pi / 2])
        jitter = np.random.default_rng(self.request.seed).normal(0, _JITTER, waves.shape)
        waves += jitter * (owners >= originals)
        self._columns = np.where(is_wave, factors // 2, factors - angles)
        self._fixed = np.where(np.arange(len(factors)) < trained, [[1], [0]], waves)
        return Body([WaveProducts(owners, waves[:, :trained].ravel())])

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        request, classifies = self.request, self.chooser.classifies
        # A refit chooses on the rows that tuning chose on, and so trains the same products.
        chosen = self.chooser.pursued(z[: request.tuned_rows], y[: request.tuned_rows])
        angles = len(self.chooser.factors.arguments(z[:1])[0])
        body = self._body(chosen, angles, head_outputs(len(np.unique(y))) if classifies else 1)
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
        arguments = np.vstack(self.chooser.factors.arguments(z))[self._columns].T
        return np.ascontiguousarray(arguments * self._fixed[0] + self._fixed[1])

    def predict(self, z: np.ndarray) -> np.ndarray:
        return self.learner.predict(self._rows(z))

    def predict_proba(self, z: np.ndarray) -> np.ndarray:
        return self.learner.predict_proba(self._rows(z))

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        return self.learner.diagnostics(self._rows(z))
