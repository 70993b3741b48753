"""Adam from one starting point, on a body and its linear head. It can be paused and carried on."""

from collections.abc import Iterable, Iterator

import numpy as np

from qreferee.models.training.layers import Body
from qreferee.models.training.steps import adam_step, through_head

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
        self._moments = np.zeros((2, len(self._everything)))
        self.losses: list[float] = []

    def scaled(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs - self.centre) * self.scale

    def _through_head(
        self, outputs: np.ndarray, targets: np.ndarray, head: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        outputs, targets = np.ascontiguousarray(outputs, float), np.ascontiguousarray(targets)
        return through_head(outputs, self.centre, self.scale, head, targets, self._classifies)

    def loss(self, z: np.ndarray, targets: np.ndarray) -> float:
        """The mean loss where the run now stands, without its penalty."""
        return self._through_head(self._body.forward(z, self.weights)[-1], targets, self._head)[0]

    def loss_and_gradient(
        self, z: np.ndarray, targets: np.ndarray, weights: np.ndarray, head: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The mean loss without its penalty, and its gradient in the weights and then the head."""
        values = self._body.forward(z, weights)
        loss, in_outputs, in_head = self._through_head(values[-1], targets, head)
        in_body = self._body.gradient(values, weights, in_outputs)
        return loss, np.concatenate([in_body, in_head.ravel()])

    def advance(self, rates: Iterable[float], rows: Iterable[Batch]) -> None:
        """Take a step at each rate."""
        for rate, batch in zip(rates, rows, strict=False):
            loss, gradient = self.loss_and_gradient(*batch, self.weights, self._head)
            self.losses.append(loss)
            adam_step(
                self._everything, gradient, self._decay, self._moments, rate, len(self.losses)
            )

    def recent_loss(self, steps: int) -> float:
        """The mean loss of the last steps, which is infinite if the run has left the numbers."""
        loss = np.mean(self.losses[-steps:])
        return float(loss) if np.isfinite(loss + self.weights.sum()) else np.inf
