"""A small neural network that needs little tuning: two hidden ReLU layers, trained by AdamW."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from qreferee.models.learners.base import Learner, as_outputs, linked

_MOMENTUM, _MEMORY = 0.9, 0.99
# Keeps a dead unit's moments from fading into denormal numbers, which are slow.
_TINY = 1e-12


@dataclass
class DenseNetwork(Learner):
    """The learning rate rises for a tenth of the `updates`, and then falls to zero."""

    units: int
    batch: int
    updates: int
    learning_rate: float
    weight_decay: float

    def _learn(self, z: np.ndarray, y: np.ndarray, classes: int) -> None:
        rng = np.random.default_rng(self.seed)
        # One unit for all columns keeps the proportions of pixels, which share theirs.
        self.mean_, self.spread_ = z.mean(axis=0), z.var(axis=0).mean() ** 0.5 or 1.0
        z = ((z - self.mean_) / self.spread_).astype(np.float32)
        wanted = as_outputs(y, classes).astype(np.float32)
        sizes = [z.shape[1], self.units, self.units, wanted.shape[1]]
        # Every layer is a view of one vector, so that a step of Adam takes a few operations in all.
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
        parameters, gradient, mean, square, decay = np.zeros((5, count), np.float32)
        self.layers_, slopes = _layers(parameters, sizes), _layers(gradient, sizes)
        for layer, decaying in zip(self.layers_, _layers(decay, sizes), strict=True):
            layer[:] = rng.uniform(-1, 1, layer.shape) / np.sqrt(len(layer) - 1)
            decaying[:-1] = self.weight_decay

        batch = min(self.batch, len(z))
        epochs = [rng.permutation(len(z)) for _ in range(-(-self.updates * batch // len(z)))]
        batches = np.concatenate(epochs)[: self.updates * batch].reshape(-1, batch)
        for step, rows in enumerate(batches, 1):
            self._fill_slopes(z[rows], wanted[rows], slopes)
            gradient += _TINY
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _MEMORY) * (gradient * gradient - square)
            done = step / (self.updates + 1)
            rate = self.learning_rate * min(10 * done, (1 - done) / 0.9)
            unbiased = (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step)
            parameters -= rate * (unbiased * mean / (np.sqrt(square) + 1e-6) + decay * parameters)

    def _fill_slopes(self, z: np.ndarray, wanted: np.ndarray, slopes: list[np.ndarray]) -> None:
        """The gradient of the log loss, or half the squared error, summed over these rows."""
        *inputs, raw = self._activations(z)
        error = linked(raw, self.classifies, axis=1) - wanted
        for depth in reversed(range(len(slopes))):
            np.dot(inputs[depth].T, error, out=slopes[depth][:-1])
            error.sum(axis=0, out=slopes[depth][-1])
            if depth:
                error = np.dot(error, self.layers_[depth][:-1].T)
                error *= inputs[depth] > 0

    def _activations(self, z: np.ndarray) -> list[np.ndarray]:
        found = [z]
        for layer in self.layers_:
            values = np.dot(found[-1], layer[:-1])
            values += layer[-1]
            found.append(values if layer is self.layers_[-1] else np.maximum(values, 0, out=values))
        return found

    def _answers(self, z: np.ndarray) -> np.ndarray:
        return linked(
            self._activations((z - self.mean_) / self.spread_)[-1], self.classifies, axis=1
        )


def _layers(vector: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
    """Each layer's weights, (inputs + 1, outputs), with the biases last."""
    shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
    parts = np.split(vector, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
