"""The training that circuits and their rivals share: one head, loss, optimiser and step count."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from qreferee.models.contract import FailedTrial
from qreferee.models.training.layers import Body
from qreferee.models.training.schedule import Schedule, head_outputs

_POINTS_ON_A_CURVE = 20
_MOMENTUM, _SECOND_MOMENTUM = 0.9, 0.99
# Outputs that hardly vary at first may grow as they train, so they are magnified no further.
_LEAST_SPREAD = 0.05
_BATCHES_FOR_VARIANCE = 20


@dataclass
class Learner:
    """A body and a linear head, trained together by Adam. The head is then solved exactly.

    The loss is cross-entropy or squared error, plus half of `weight_decay` times the squares of
    the head's weights and of those that decay. The learning rate falls to 0 along a cosine.
    A `deployed` body, such as the same circuit under noise, takes the trained weights and gets
    the head.
    """

    make_body: Callable[[int, int], Body]  # from the counts of inputs and of the head's scores
    schedule: Schedule
    classifies: bool
    seed: int
    deployed: Body | None = None

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        self._y = y
        if self.classifies:
            self.classes_ = np.unique(y)
            one_hot = (y[:, None] == self.classes_).astype(float)
            self._targets = one_hot[:, -head_outputs(len(self.classes_)) :]
        else:
            self._targets = ((y - y.mean()) / (y.std() or 1))[:, None]
        self.body = self.make_body(z.shape[1], self._targets.shape[1])
        first = _finite(self.body.forward(z, self.body.initial)[-1])
        # One scale for all outputs, so that a learning rate means the same for every body.
        self._centre = first.mean(axis=0)
        self._scale = np.sqrt(first.shape[1]) / max(np.linalg.norm(first.std(0)), _LEAST_SPREAD)
        self.steps_ = self.schedule.steps_for(len(z))
        with np.errstate(all="ignore"):
            self.weights_, self._losses = self._descend(z)
        self.head_ = self._solved_head(self._outputs(z, self.weights_))
        self.n_parameters_ = len(self.weights_) + (first.shape[1] + 1) * self._targets.shape[1]
        self.training_ = (
            f"a linear head, {'cross-entropy' if self.classifies else 'squared error'}, and "
            f"{self.steps_:,} steps of Adam on batches of {self.schedule.batch_size} rows"
        )
        return self

    def predict(self, z: np.ndarray) -> np.ndarray:
        return self._answer(self.head_.predict, z)

    def predict_proba(self, z: np.ndarray) -> np.ndarray:
        return self._answer(self.head_.predict_proba, z)

    def _answer(self, head: Callable[[np.ndarray], np.ndarray], z: np.ndarray) -> np.ndarray:
        """The head's answer for each row, or NaN for a row outside the body's domain."""
        outputs = self._outputs(z, self.weights_)
        lacking = ~np.isfinite(outputs).all(axis=1)
        answers = head(np.where(lacking[:, None], 0, outputs))
        return np.where(lacking, np.nan, answers.T).T if lacking.any() else answers

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        """How training went on the rows `z` that it was fitted to.

        The scores are accuracy or R², each with a head of its own. `gradient_variance` is the
        mean square of the loss's gradient in the body's initial weights, over random heads.
        """
        first, last = self._outputs(z, self.body.initial), self._outputs(z, self.weights_)
        stretches = np.array_split(self._losses, min(_POINTS_ON_A_CURVE, len(self._losses)))
        return {
            "learning_curve": [float(stretch.mean()) for stretch in stretches],
            "gradient_variance": self._gradient_variance(z),
            "initial_score": float(self._solved_head(first).score(first, self._y)),
            "trained_score": float(self.head_.score(last, self._y)),
        }

    def _outputs(self, z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        outputs = (self.deployed or self.body).forward(z, weights)[-1]
        return (outputs - self._centre) * self._scale

    def _solved_head(self, outputs: np.ndarray) -> Any:
        penalty = len(outputs) * self.schedule.weight_decay
        head = LogisticRegression(C=1 / penalty) if self.classifies else Ridge(penalty)
        with warnings.catch_warnings():
            # Classes that the body has separated leave the optimum far out, and any point serves.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return head.fit(_finite(outputs), self._y)

    def _batches(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        rows = len(self._targets)
        size = min(self.schedule.batch_size, rows)
        while True:
            yield from rng.permutation(rows)[: rows - rows % size].reshape(-1, size)

    def _drawn_head(self, rng: np.random.Generator, spread: float) -> np.ndarray:
        """A column for each output of the head, whose last entry is its bias."""
        width = len(self._centre)
        return rng.normal(0, spread / np.sqrt(width), (width + 1, self._targets.shape[1]))

    def loss_and_gradient(
        self, z: np.ndarray, targets: np.ndarray, weights: np.ndarray, head: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The mean loss without its penalty, and its gradient in the weights and then the head."""
        values = self.body.forward(z, weights)
        outputs = (values[-1] - self._centre) * self._scale
        loss, slope = _loss(outputs @ head[:-1] + head[-1], targets, self.classifies)
        slope /= len(z)
        in_body = self.body.gradient(values, weights, slope @ (self._scale * head[:-1].T))
        return loss / len(z), np.concatenate([in_body, (outputs.T @ slope).ravel(), slope.sum(0)])

    def _descend(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The body's trained weights, and the loss at each step."""
        # Batches have a stream of their own, so that every arm sees the same ones.
        batches = self._batches(np.random.default_rng([self.seed, 1]))
        head = self._drawn_head(np.random.default_rng([self.seed, 2]), 0.5)
        everything, size = np.append(self.body.initial, head), len(self.body.initial)
        weights, head = everything[:size], everything[size:].reshape(head.shape)
        decays = np.append(self.body.decays, np.arange(head.size) < head[:-1].size)
        decay = self.schedule.weight_decay * decays

        counts = np.arange(1, self.steps_ + 1)
        rates = self.schedule.learning_rate * np.cos(np.pi / 2 * (counts - 1) / self.steps_) ** 2
        rates *= np.sqrt(1 - _SECOND_MOMENTUM**counts) / (1 - _MOMENTUM**counts)
        mean, square = np.zeros((2, len(everything)))
        losses = np.empty(self.steps_)
        for step, (rate, rows) in enumerate(zip(rates, batches, strict=False)):
            losses[step], gradient = self.loss_and_gradient(
                z[rows], self._targets[rows], weights, head
            )
            gradient += decay * everything
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _SECOND_MOMENTUM) * (gradient * gradient - square)
            everything -= rate * mean / (np.sqrt(square) + 1e-9)
        return _finite(weights), losses

    def _gradient_variance(self, z: np.ndarray) -> float:
        rng, initial = np.random.default_rng([self.seed, 3]), self.body.initial
        squares = []
        for _, rows in zip(range(_BATCHES_FOR_VARIANCE), self._batches(rng), strict=False):
            # Without the magnification of the outputs, which would hide a barren plateau.
            head = self._drawn_head(rng, 1 / self._scale)
            head[-1] = 0
            gradient = self.loss_and_gradient(z[rows], self._targets[rows], initial, head)[1]
            squares.append(gradient[: len(initial)] ** 2)
        return float(np.mean(squares))


def _loss(scores: np.ndarray, targets: np.ndarray, classifies: bool) -> tuple[float, np.ndarray]:
    """The summed loss, and its derivative in the scores."""
    if not classifies:
        errors = scores - targets
        return np.vdot(errors, errors) / 2, errors
    if scores.shape[1] == 1:
        return np.logaddexp(0, scores).sum() - np.vdot(scores, targets), expit(scores) - targets
    totals = np.logaddexp.reduce(scores, axis=1, keepdims=True)
    return totals.sum() - np.vdot(scores, targets), np.exp(scores - totals) - targets


def _finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise FailedTrial("it gave NaN or infinite values")
    return values
