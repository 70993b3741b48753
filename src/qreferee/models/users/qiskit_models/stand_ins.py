"""The classical kernels and networks that take the place of a Qiskit model's quantum parts."""

from dataclasses import dataclass, replace
from math import pi
from typing import Any

import numpy as np
from scipy.special import softmax

from qreferee.models.gram import Gaussian, Laplacian, Polynomial, Scaled
from qreferee.models.products.arms import ProductKernel, Products
from qreferee.models.training.layers import Activation, Body, Dense, Layer
from qreferee.models.users.qiskit_models.parts import Part
from qreferee.models.users.qiskit_models.swap import Swap

# The spread of a classical network's first outputs, which is about that of a circuit's.
_FIRST_SPREAD = 0.3


class Linear(Scaled):
    """a·b, with which a kernel machine is a linear model of its rows."""

    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a @ b.T


def classical_kernel(swap: Swap, part: Part) -> Any:
    """An unfitted kernel. Where a model has networks too, their stand-ins bring an RBF kernel."""
    arm = swap.arm
    if arm.stand_in == "products":
        return ProductKernel(**_product_keys(swap, part)).build(swap.request)
    if arm.stand_in == "polynomial":
        return Polynomial(arm.gamma, arm.degree)
    return {"bypass": Linear, "laplacian": Laplacian}.get(arm.stand_in or "", Gaussian)(arm.gamma)


def _product_keys(swap: Swap, part: Part) -> dict[str, Any]:
    return swap.arm.model_dump(include={"factors", "row_scale", "strictness"}) | part.structure


@dataclass(frozen=True)
class Outputs:
    """What a network must return: `count` probabilities, or values that are bounded or not."""

    count: int
    are_probabilities: bool
    are_bounded: bool

    @property
    def scores(self) -> int:
        """Probabilities sum to 1, so the first needs no score of its own."""
        return max(1, self.count - self.are_probabilities)

    def of(self, scores: np.ndarray) -> np.ndarray:
        if self.are_probabilities:
            return softmax(np.insert(scores, 0, 0, axis=1)[:, : self.count], axis=1)
        return np.tanh(scores) if self.are_bounded else scores

    def pulled_back(self, outputs: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        if self.are_probabilities:
            mean = np.einsum("ij,ij->i", outputs, cotangent)[:, None]
            return (outputs * (cotangent - mean))[:, -self.scores :]
        return cotangent * (1 - outputs**2) if self.are_bounded else cotangent


class ClassicalNetwork:
    """The smallest network of the arm's kind that has as many weights as the circuit.

    The bypass is a linear map, whatever its size. Where a model has kernels too, their stand-ins
    bring a hidden layer of tanh units.
    """

    def __init__(
        self, swap: Swap, part: Part, outputs: Outputs, rows: np.ndarray, y: np.ndarray
    ) -> None:
        arm, wanted, scores = swap.arm, part.circuit.n_weights, outputs.scores
        self._outputs, self._products, self._scale = outputs, None, arm.row_scale
        if arm.stand_in == "products":
            terms = max(1, -(-wanted // scores) - 1)
            request = replace(swap.request, shape=replace(swap.request.shape, width=terms))
            self._products = Products(**_product_keys(swap, part)).build(request).fit(rows, y)
            rows, self._scale = self._products.transform(rows), 1.0
        self._centre, spread = rows.mean(axis=0), rows.std(axis=0)
        self._spread = np.where(spread > 1e-10 * np.abs(self._centre), spread, np.inf)

        rng, width = swap.starting_points(), rows.shape[1]
        layers: list[Layer] = []
        if arm.stand_in not in ("bypass", "products"):
            units = max(1, -(-(wanted - scores) // (width + 1 + scores)))
            name, phases = ("cos", pi) if arm.stand_in == "fourier" else ("tanh", 0.5)
            layers, width = [Dense.drawn(width, units, rng, 1.0, phases), Activation(name)], units
        head = Dense.drawn(width, scores, rng, _FIRST_SPREAD, 0)
        self._body = Body([*layers, head])
        self.initial = self._body.initial
        if arm.same_size:
            # The first weights stay as they were drawn, or spare ones do nothing.
            self.initial = np.append(np.zeros(wanted), self.initial)[-wanted:]

    def _all(self, trained: np.ndarray) -> np.ndarray:
        drawn = self._body.initial
        if len(trained) == len(drawn):
            return trained
        return np.append(drawn[: -len(trained)], trained[-len(drawn) :])

    def prepared(self, rows: np.ndarray) -> np.ndarray:
        columns = rows if self._products is None else self._products.transform(rows)
        return self._scale * (columns - self._centre) / self._spread

    def forward(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._outputs.of(self._body.forward(x, self._all(weights))[-1])

    def gradient(self, x: np.ndarray, weights: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        whole = self._all(weights)
        values = self._body.forward(x, whole)
        pulled = self._outputs.pulled_back(self._outputs.of(values[-1]), cotangent)
        gradient = self._body.gradient(values, whole, pulled)
        return np.append(np.zeros(len(weights)), gradient)[-len(weights) :]
