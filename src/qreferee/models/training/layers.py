"""The layers that come before the shared head. Each keeps its weights in one flat vector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Protocol

import numpy as np
from scipy.special import expit

Elementwise = Callable[[np.ndarray], np.ndarray]
# Other starts for angles, each a share of the first and a spread. Each kind suits some circuits.
_ANGLE_STARTS = ((0, 1.0), (1, 0.5), (0, 0.3))


class Layer(Protocol):
    """A function of rows and weights. `decays` says whether a penalty pulls the weights to 0."""

    @property
    def initial(self) -> np.ndarray: ...

    @property
    def decays(self) -> np.ndarray: ...

    def forward(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray: ...

    def backward(
        self, x: np.ndarray, weights: np.ndarray, cotangent: np.ndarray, to_inputs: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The gradients of sum(cotangent · forward) in the weights and, if asked, in `x`."""


@dataclass(frozen=True, eq=False)
class Dense:
    """x W + b. The weights are W, row by row, then b if there is one."""

    inputs: int
    outputs: int
    initial: np.ndarray

    @classmethod
    def drawn(
        cls, inputs: int, outputs: int, rng: np.random.Generator, scale: float, bias_scale: float
    ) -> "Dense":
        """A layer whose units have the spread `scale` on standardised inputs."""
        matrix = rng.normal(0, scale / np.sqrt(inputs), inputs * outputs)
        return cls(inputs, outputs, np.append(matrix, bias_scale * rng.uniform(-1, 1, outputs)))

    @property
    def decays(self) -> np.ndarray:
        return np.arange(len(self.initial)) < self.inputs * self.outputs

    def _split(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = self.inputs * self.outputs
        return weights[:size].reshape(self.inputs, self.outputs), weights[size:]

    def forward(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        matrix, bias = self._split(weights)
        return x @ matrix + bias if len(bias) else x @ matrix

    def backward(
        self, x: np.ndarray, weights: np.ndarray, cotangent: np.ndarray, to_inputs: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        matrix, bias = self._split(weights)
        gradient = np.concatenate([(x.T @ cotangent).ravel(), cotangent.sum(axis=0)[: len(bias)]])
        return gradient, cotangent @ matrix.T if to_inputs else None


def _silu_slope(x: np.ndarray) -> np.ndarray:
    gate = expit(x)
    return gate * (1 + x * (1 - gate))


# Each function, then its derivative.
ACTIVATIONS: dict[str, tuple[Elementwise, Elementwise]] = {
    "identity": (np.positive, np.ones_like),
    "tanh": (np.tanh, lambda x: 1 - np.tanh(x) ** 2),
    "relu": (lambda x: np.maximum(x, 0), lambda x: x > 0),
    "silu": (lambda x: x * expit(x), _silu_slope),
    "sigmoid": (expit, lambda x: expit(x) * expit(-x)),
    "cos": (np.cos, lambda x: -np.sin(x)),
}


@dataclass(frozen=True)
class Activation:
    """`factor` times one of `ACTIVATIONS`, on each value."""

    name: str
    factor: float = 1.0

    initial = np.empty(0)
    decays = np.empty(0, dtype=bool)

    def forward(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.factor * ACTIVATIONS[self.name][0](x)

    def backward(
        self, x: np.ndarray, weights: np.ndarray, cotangent: np.ndarray, to_inputs: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        return weights, self.factor * cotangent * ACTIVATIONS[self.name][1](x)


class Body:
    """Layers in a row, with all their weights in one vector."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = list(layers)
        ends = list(accumulate(len(layer.initial) for layer in layers))
        self.places = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        self.initial = np.concatenate([layer.initial for layer in layers])
        self.decays = np.concatenate([layer.decays for layer in layers])

    def redrawn(self, rng: np.random.Generator, number: int) -> np.ndarray:
        """Another start. A layer with weights that decay is drawn again at its own scale."""
        kept, spread = _ANGLE_STARTS[number % len(_ANGLE_STARTS)]
        start = rng.normal(size=len(self.initial))
        for layer, place in zip(self.layers, self.places, strict=True):
            if not layer.decays.any():
                start[place] = kept * layer.initial + spread * start[place]
                continue
            for alike in filter(np.any, (layer.decays, ~layer.decays)):
                start[place][alike] *= np.sqrt(np.mean(layer.initial[alike] ** 2))
        return start

    def forward(self, x: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        """What each layer was given, and then the last one's outputs."""
        values = [x]
        for layer, place in zip(self.layers, self.places, strict=True):
            values.append(layer.forward(values[-1], weights[place]))
        return values

    def gradient(
        self, values: list[np.ndarray], weights: np.ndarray, cotangent: np.ndarray
    ) -> np.ndarray:
        """The gradient of sum(cotangent · outputs), given the `values` of `forward`."""
        gradient = np.empty(len(weights))
        for index in reversed(range(len(self.layers))):
            place = self.places[index]
            gradient[place], earlier = self.layers[index].backward(
                values[index], weights[place], cotangent, place.start > 0
            )
            if place.start == 0 or earlier is None:
                break
            cotangent = earlier
        return gradient
