"""The two classical feature maps that scikit-learn lacks."""

from dataclasses import dataclass
from math import factorial
from typing import Self

import numpy as np

from qreferee.simulators.compiled import kernel

_ROWS_IN_CACHE = 128
_SERIES = tuple(1 / factorial(order) for order in range(12, 0, -1))


@kernel(error_model="numpy", fastmath={"contract"})
def leak_towards_tanh(state: np.ndarray, drive: np.ndarray, leak_rate: float) -> None:
    """state += leak_rate · (tanh(drive) − state), on flat arrays.

    Unlike NumPy's tanh in double precision, which would take most of a step, this vectorises.
    """
    for unit in range(len(state)):
        # tanh x = u / (u + 2) for u = exp(2x) − 1: a series at 2x / 128, doubled seven times.
        x = min(max(drive[unit], -20.0), 20.0) / 64
        u = 0.0
        for order in range(12):
            u = x * (u + _SERIES[order])
        for _ in range(7):
            u *= u + 2
        state[unit] += leak_rate * (u / (u + 2) - state[unit])


@dataclass
class RandomLayer:
    """tanh(z W + b), with normal weights and biases."""

    width: int
    seed: int
    input_scaling: float
    bias_scaling: float

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        rng, inputs = np.random.default_rng(self.seed), z.shape[1]
        self.weights_ = rng.normal(0, self.input_scaling / np.sqrt(inputs), (inputs, self.width))
        self.bias_ = rng.normal(0, self.bias_scaling, self.width)
        return self

    def transform(self, z: np.ndarray) -> np.ndarray:
        return np.tanh(z @ self.weights_ + self.bias_)


@dataclass
class RowEchoState:
    """An echo state network that reads one row's inputs as a sequence and gives its last state.

    So that it is a strong rival, the leading component comes last and the recurrent matrix is
    orthogonal: a dense random one forgets most of a long row.
    """

    width: int
    seed: int
    spectral_radius: float
    input_scaling: float
    bias_scaling: float
    leak_rate: float

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        rng = np.random.default_rng(self.seed)
        self.weights_ = self.input_scaling * rng.uniform(-1, 1, self.width)
        self.bias_ = self.bias_scaling * rng.uniform(-1, 1, self.width)
        orthogonal = np.linalg.qr(rng.normal(size=(self.width, self.width))).Q
        self.recurrent_ = self.spectral_radius * orthogonal
        return self

    def transform(self, z: np.ndarray) -> np.ndarray:
        # One product per step serves the state, the input and the bias.
        weights = np.column_stack([self.recurrent_.T, self.weights_, self.bias_])
        states = np.empty((len(z), self.width))
        for start in range(0, len(z), _ROWS_IN_CACHE):
            rows = z[start : start + _ROWS_IN_CACHE]
            stacked = np.zeros((self.width + 2, len(rows)))
            state, stacked[-1] = stacked[:-2], 1
            for component in rows.T[::-1]:
                stacked[-2] = component
                leak_towards_tanh(state.ravel(), (weights @ stacked).ravel(), self.leak_rate)
            states[start : start + _ROWS_IN_CACHE] = state.T
        return states
