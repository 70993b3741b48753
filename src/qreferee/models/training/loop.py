"""The training that circuits and their rivals share: one head, loss, optimiser and step count."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from math import ceil, log
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from qreferee.models.contract import FailedTrial
from qreferee.models.training.descent import Descent, batches, drawn_head, falling_rates
from qreferee.models.training.layers import Body
from qreferee.models.training.schedule import Schedule, head_outputs

_POINTS_ON_A_CURVE = 20
_BATCHES_FOR_VARIANCE = 20
_ROWS_FOR_SCALE = 512
# After these shares of the steps, the better half of the starts go on, and then only the best.
_HEATS = (0.1, 0.25)
# A refit takes this share of the steps again, from this share of the learning rate.
_REFIT_STEPS, _REFIT_RATE = 0.5, 0.3


@dataclass
class Learner:
    """A body and a linear head, trained together by Adam. The head is then solved exactly.

    The loss is cross-entropy or squared error, plus half of `weight_decay` times the squares of
    the head's weights and of those that decay. The learning rate falls to 0 along a cosine.
    Several starts race on the same batches: the body's own, and others that each trial draws anew.

    Given more rows than `tuned_rows`, it first repeats tuning's fit on that many, since other
    batches could lead a good start astray. Then it carries on gently with all of them.
    A `deployed` body, such as the same circuit under noise, takes the trained weights and gets
    the head.
    """

    make_body: Callable[[int, int], Body]  # from the counts of inputs and of the head's scores
    schedule: Schedule
    classifies: bool
    seed: int
    deployed: Body | None = None
    tuned_rows: int | None = None

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        schedule, tuned = self.schedule, y[: self.tuned_rows]
        self._y = y
        if self.classifies:
            self.classes_ = np.unique(y)
            one_hot = (y[:, None] == self.classes_).astype(float)
            self._targets = one_hot[:, -head_outputs(len(self.classes_)) :]
        else:
            self._targets = ((y - tuned.mean()) / (tuned.std() or 1))[:, None]
        self.body = self.make_body(z.shape[1], self._targets.shape[1])
        self._rates = falling_rates(schedule.learning_rate, schedule.steps_for(len(tuned)))
        with np.errstate(all="ignore"):
            runs = [self._begun(z, start) for start in self._starts()]
            _finite(runs[0].centre)
            self._run = self._raced(z, runs)
            self.weights_ = _finite(self._run.weights.copy())
            if len(tuned) < len(y):
                self._carry_on(z)
        self.steps_ = sum(len(run.losses) for run in runs)
        self.head_ = self._solved_head(self._outputs(z, self.weights_))
        scores, outputs = self._targets.shape[1], len(self._run.centre)
        self.n_parameters_ = len(self.weights_) + (outputs + 1) * scores
        self.training_ = (
            f"a linear head, {'cross-entropy' if self.classifies else 'squared error'}, and "
            f"{len(self._rates):,} steps of Adam on batches of {schedule.batch_size} rows"
        ) + (f", from the best of {schedule.starts} starts" if schedule.starts > 1 else "")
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

        The scores are accuracy or R², each with a head of its own. `start_spread` is how far the
        best start's score lies above the worst's, if each is trained to the end.
        `gradient_variance` is the mean square of the loss's gradient in the body's initial weights,
        over random heads.
        """
        losses = self._run.losses
        stretches = np.array_split(losses, min(_POINTS_ON_A_CURVE, len(losses)))
        return {
            "learning_curve": [float(stretch.mean()) for stretch in stretches],
            "gradient_variance": self._gradient_variance(z),
            "initial_score": self._score(self._outputs(z, self.body.initial)),
            "trained_score": float(self.head_.score(self._outputs(z, self.weights_), self._y)),
            "start_spread": self._start_spread(z),
        }

    def _outputs(self, z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._run.scaled((self.deployed or self.body).forward(z, weights)[-1])

    def _solved_head(self, outputs: np.ndarray) -> Any:
        penalty = len(outputs) * self.schedule.weight_decay
        head = LogisticRegression(C=1 / penalty) if self.classifies else Ridge(penalty)
        with warnings.catch_warnings():
            # Classes that the body has separated leave the optimum far out, and any point serves.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return head.fit(_finite(outputs), self._y)

    def _score(self, outputs: np.ndarray) -> float:
        return float(self._solved_head(outputs).score(outputs, self._y))

    def _starts(self) -> list[np.ndarray]:
        # Drawn from the setting too, so that a search tries new starts at no cost in trials.
        setting = self.schedule.learning_rate, self.schedule.weight_decay
        rng = np.random.default_rng([self.seed, *(round(1e4 * log(x)) % 2**32 for x in setting)])
        others = (self.body.redrawn(rng, number) for number in range(self.schedule.starts - 1))
        return [self.body.initial, *others]

    def _begun(self, z: np.ndarray, start: np.ndarray) -> Descent:
        first = self.body.forward(z[: self.tuned_rows][:_ROWS_FOR_SCALE], start)[-1]
        rng = np.random.default_rng([self.seed, 2])
        head = drawn_head(rng, first.shape[1], self._targets.shape[1], 0.5)
        return Descent(self.body, start, first, head, self.schedule.weight_decay, self.classifies)

    def _raced(self, z: np.ndarray, runs: Sequence[Descent]) -> Descent:
        """The run that leads after the heats, trained to the end."""
        tuned = slice(self.tuned_rows)
        # Batches have a stream of their own, so that every arm and start sees the same ones.
        rows = batches(z[tuned], self._targets[tuned], self.schedule.batch_size, [self.seed, 1])
        done = 0
        for share, kept in zip(_HEATS, (ceil(len(runs) / 2), 1), strict=True):
            rates = self._rates[done : ceil(share * len(self._rates))]
            heat, done = list(islice(rows, len(rates))), done + len(rates)
            for run in runs:
                run.advance(rates, heat)
            runs = sorted(runs, key=lambda run: run.recent_loss(ceil(done / 3)))[:kept]
        runs[0].advance(self._rates[done:], rows)
        return runs[0]

    def _carry_on(self, z: np.ndarray) -> None:
        """Train further on all the rows, and keep the result if it fits them better."""
        run, schedule = self._run, self.schedule
        before, steps = run.loss(z, self._targets), ceil(_REFIT_STEPS * len(self._rates))
        run.advance(
            falling_rates(_REFIT_RATE * schedule.learning_rate, steps),
            batches(z, self._targets, schedule.batch_size, [self.seed, 4]),
        )
        if run.loss(z, self._targets) < before:
            self.weights_ = run.weights

    def _start_spread(self, z: np.ndarray) -> float:
        scores = []
        with np.errstate(all="ignore"):
            for start in self._starts() if self.schedule.starts > 1 else ():
                run = self._raced(z, [self._begun(z, start)])
                outputs = run.scaled(self.body.forward(z, run.weights)[-1])
                scores += [self._score(outputs)] if np.isfinite(outputs).all() else []
        return max(scores, default=0) - min(scores, default=0)

    def _gradient_variance(self, z: np.ndarray) -> float:
        rng, initial = np.random.default_rng([self.seed, 3]), self.body.initial
        run, squares = self._begun(z, initial), []
        rows = batches(z, self._targets, self.schedule.batch_size, [self.seed, 5])
        for batch in islice(rows, _BATCHES_FOR_VARIANCE):
            # Without the magnification of the outputs, which would hide a barren plateau.
            head = drawn_head(rng, len(run.centre), self._targets.shape[1], 1 / run.scale)
            head[-1] = 0
            squares.append(run.loss_and_gradient(*batch, initial, head)[1][: len(initial)] ** 2)
        return float(np.mean(squares))


def _finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise FailedTrial("it gave NaN or infinite values")
    return values
