"""Adam from one starting point, on a body and its linear head. It can be paused and carried on."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import expit

from qreferee.models.training.layers import Body

_MOMENTUM, _SECOND_MOMENTUM = 0.9, 0.99
# Outputs that hardly vary at first may grow as they train, so they are magnified no further.
_LEAST_SPREAD = 0.05

Batch = tuple[np.ndarray, np.ndarray]  # rows, and their targets


def batches(z: np.ndarray, targets: np.ndarray, size: int, seed: list[int]) -> Iterator[Batch]:
    rng, size = np.random.default_rng(seed), min(size, len(z))
    while True:
        order = rng.permutation(len(z))[: len(z) - len(z) % size].reshape(-1, size)
        yield from zip(z[order], targets[order], strict=True)


def falling_rates(first: float, steps: int) -> list[float]:
    """Learning rates that fall to 0 along a cosine."""
    return (first * np.cos(np.pi / 2 * np.arange(steps) / steps) ** 2).tolist()


def drawn_head(rng: np.random.Generator, width: int, scores: int, spread: float) -> np.ndarray:
    """A column for each of the head's scores, whose last entry is its bias."""
    return rng.normal(0, spread / np.sqrt(width), (width + 1, scores))


class Descent:
    """The state of one run. `first` holds the body's outputs at `start`, on some training rows."""

    def __init__(
        self,
        body: Body,
        start: np.ndarray,
        first: np.ndarray,
        head: np.ndarray,
        weight_decay: float,
        classifies: bool,
    ) -> None:
        self._body, self._classifies = body, classifies
        # One scale for all outputs, so that a learning rate means the same for every body.
        self.centre = first.mean(axis=0)
        self.scale = np.sqrt(first.shape[1]) / max(np.linalg.norm(first.std(0)), _LEAST_SPREAD)
        self._everything = np.append(start, head)
        self.weights = self._everything[: len(start)]
        self._head = self._everything[len(start) :].reshape(head.shape)
        self._decay = weight_decay * np.append(body.decays, np.arange(head.size) < head[:-1].size)
        self._mean, self._square = np.zeros((2, len(self._everything)))
        self.losses: list[float] = []

    def scaled(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs - self.centre) * self.scale

    def loss(self, z: np.ndarray, targets: np.ndarray) -> float:
        """The summed loss where the run now stands, without its penalty."""
        outputs = self.scaled(self._body.forward(z, self.weights)[-1])
        return _loss(outputs @ self._head[:-1] + self._head[-1], targets, self._classifies)[0]

    def loss_and_gradient(
        self, z: np.ndarray, targets: np.ndarray, weights: np.ndarray, head: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The mean loss without its penalty, and its gradient in the weights and then the head."""
        values = self._body.forward(z, weights)
        outputs = self.scaled(values[-1])
        loss, slope = _loss(outputs @ head[:-1] + head[-1], targets, self._classifies)
        slope /= len(z)
        in_body = self._body.gradient(values, weights, slope @ (self.scale * head[:-1].T))
        return loss / len(z), np.concatenate([in_body, (outputs.T @ slope).ravel(), slope.sum(0)])

    def advance(self, rates: Iterable[float], rows: Iterable[Batch]) -> None:
        """Take a step at each rate."""
        everything, mean, square = self._everything, self._mean, self._square
        for rate, batch in zip(rates, rows, strict=False):
            loss, gradient = self.loss_and_gradient(*batch, self.weights, self._head)
            self.losses.append(loss)
            gradient += self._decay * everything
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _SECOND_MOMENTUM) * (gradient * gradient - square)
            count = len(self.losses)
            unbiased = rate * (1 - _SECOND_MOMENTUM**count) ** 0.5 / (1 - _MOMENTUM**count)
            everything -= unbiased * mean / (np.sqrt(square) + 1e-9)

    def recent_loss(self, steps: int) -> float:
        """The mean loss of the last steps, which is infinite if the run has left the numbers."""
        loss = np.mean(self.losses[-steps:])
        return float(loss) if np.isfinite(loss + self.weights.sum()) else np.inf


def _loss(scores: np.ndarray, targets: np.ndarray, classifies: bool) -> tuple[float, np.ndarray]:
    """The summed loss, and its derivative in the scores."""
    if not classifies:
        errors = scores - targets
        return np.vdot(errors, errors) / 2, errors
    if scores.shape[1] == 1:
        return np.logaddexp(0, scores).sum() - np.vdot(scores, targets), expit(scores) - targets
    totals = np.logaddexp.reduce(scores, axis=1, keepdims=True)
    return totals.sum() - np.vdot(scores, targets), np.exp(scores - totals) - targets
