"""The two classical feature maps that scikit-learn lacks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_ROWS_IN_CACHE = 256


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
    leak_rate: float

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        rng = np.random.default_rng(self.seed)
        self.weights_, self.bias_ = self.input_scaling * rng.uniform(-1, 1, (2, self.width))
        orthogonal = np.linalg.qr(rng.normal(size=(self.width, self.width))).Q
        self.recurrent_ = self.spectral_radius * orthogonal
        return self

    def transform(self, z: np.ndarray) -> np.ndarray:
        # One product per step serves the state, the input and the bias.
        weights = np.vstack([self.recurrent_, self.weights_, self.bias_])
        states = np.empty((len(z), self.width))
        for start in range(0, len(z), _ROWS_IN_CACHE):
            rows = z[start : start + _ROWS_IN_CACHE]
            state = np.zeros((len(rows), self.width))
            drive = np.ones((len(rows), self.width + 2))
            for component in rows.T[::-1]:
                drive[:, :-2], drive[:, -2] = state, component
                state += self.leak_rate * (np.tanh(drive @ weights) - state)
            states[start : start + _ROWS_IN_CACHE] = state
        return states
