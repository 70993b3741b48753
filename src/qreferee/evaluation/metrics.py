"""Metrics. Each gives every row one outcome, from which come its score and the gaps between arms.

An outcome is a hit or a miss, a loss, or the row's jackknife pseudo-value. A class is its index, as
a float. Predictions have shape (..., rows) and probabilities (..., rows, classes).
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from qreferee.statistics import jackknife
from qreferee.statistics.comparison import contrast, contrast_errors
from qreferee.statistics.gap import Gap, Handful
from qreferee.statistics.handful import heavy_losses, wild_targets
from qreferee.statistics.power import detectable_gap, detectable_log_ratio, two_figures

MetricName = Literal[
    "accuracy", "balanced_accuracy", "roc_auc", "average_precision", "f1", "log_loss", "brier",
    "rmse", "nrmse", "mae",
]  # fmt: skip
Task = Literal["classification", "regression"]


@dataclass(frozen=True)
class _Traits:
    label: str
    min_effect: float
    sign: int = 1
    task: Task = "classification"
    balanced: bool = False
    needs_probabilities: bool = False
    # For planning: a gap's standard error between two similar arms, against accuracy's or RMSE's.
    row_noise: float = 1.0


_TRAITS: dict[MetricName, _Traits] = {
    "accuracy": _Traits("accuracy", 0.015),
    "balanced_accuracy": _Traits("balanced accuracy", 0.015, balanced=True),
    "roc_auc": _Traits("ROC AUC", 0.015, balanced=True, needs_probabilities=True, row_noise=0.65),
    "average_precision": _Traits(
        "average precision", 0.015, balanced=True, needs_probabilities=True
    ),
    "f1": _Traits("F1", 0.015, balanced=True),
    # A gain of 0.015 in accuracy brings about these gains with it, if the arms are calibrated.
    "log_loss": _Traits("log loss", 0.03, sign=-1, needs_probabilities=True, row_noise=1.2),
    "brier": _Traits("Brier score", 0.01, sign=-1, needs_probabilities=True, row_noise=0.5),
    "rmse": _Traits("RMSE", 0.05, sign=-1, task="regression"),
    "nrmse": _Traits("NRMSE", 0.05, sign=-1, task="regression"),
    "mae": _Traits("MAE", 0.05, sign=-1, task="regression", row_noise=1.1),
}
_RANKINGS = {"roc_auc": jackknife.roc_auc, "average_precision": jackknife.average_precision}
_JACKKNIFED = {*_RANKINGS, "f1"}
# Larger errors count as this one, whose square is finite. A gap that meets it decides nothing.
_WORST_ERROR = 2.0**490


@dataclass(frozen=True)
class Metric:
    """A way to score predictions, which agrees with scikit-learn's function of the same name.

    Of two classes, F1 and average precision score the `positive` one, by default the rarer. Of
    more, they and ROC AUC are the mean over classes of each against the rest.
    """

    name: MetricName
    positive: int | None = None

    @property
    def task(self) -> Task:
        return _TRAITS[self.name].task

    @property
    def classifies(self) -> bool:
        return self.task == "classification"

    @property
    def label(self) -> str:
        return _TRAITS[self.name].label

    @property
    def scale(self) -> Literal["difference", "log ratio"]:
        """How a gap is formed from two scores."""
        return "difference" if self.classifies else "log ratio"

    @property
    def gap_label(self) -> str:
        if not self.classifies:
            return f"log ratio of {self.label}"
        return f"{'gap' if self.sign > 0 else 'reduction'} in {self.label}"

    @property
    def min_effect(self) -> float:
        return _TRAITS[self.name].min_effect

    @property
    def sign(self) -> int:
        """Times a score, this gives a number that is better when higher."""
        return _TRAITS[self.name].sign

    @property
    def needs_probabilities(self) -> bool:
        return _TRAITS[self.name].needs_probabilities

    @property
    def ranks(self) -> bool:
        """Whether only the order of each class's scores matters, so that any scores will do."""
        return self.name in _RANKINGS

    @property
    def balanced(self) -> bool:
        """Whether classes weigh alike, in an arm's decisions and in the mean of the outcomes."""
        return _TRAITS[self.name].balanced

    @property
    def has_positive_class(self) -> bool:
        return self.name in ("f1", "average_precision")

    @property
    def beside(self) -> list["Metric"]:
        """The task's other usual metrics, which are reported but decide nothing."""
        usual = [name for name, traits in _TRAITS.items() if traits.task == self.task]
        return [replace(self, name=name) for name in usual if name not in (self.name, "nrmse")]

    def positive_class(self, target: np.ndarray) -> int | None:
        """The rarer of two classes, or the second if they tie. None if there are more."""
        if self.positive is not None or not self.classifies or target.max() > 1:
            return self.positive
        return int(target.mean() <= 0.5)

    def pinned(self, target: np.ndarray) -> "Metric":
        """This metric with its positive class fixed, so that every subset of rows agrees on it."""
        return replace(self, positive=self.positive_class(target))

    def outcomes(
        self,
        predictions: np.ndarray,
        target: np.ndarray,
        probabilities: np.ndarray | None = None,
        *,
        folds: np.ndarray | None = None,
    ) -> np.ndarray:
        """One outcome for each row. `folds` says which rows were scored by the same fitted model.

        A pseudo-value depends on the other rows, so give all of a seed's scored rows at once.
        """
        if self.name in _JACKKNIFED:
            tallies = self._tallies(predictions, target, probabilities, folds)
            return jackknife.pseudo_values(tallies, target)
        if self.needs_probabilities:
            return self._losses(self._by_class(probabilities, target), target)
        if self.classifies:
            return (predictions == target).astype(float)
        unit = _unit(target)
        return np.minimum(np.abs(predictions / unit - target / unit), _WORST_ERROR) ** self._power

    def score(self, outcomes: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Reduce the last axis of `outcomes`, which runs over the rows of `target`."""
        if self.balanced:
            # Whole hits per class, so that equal scores tie exactly.
            members = target[:, None] == np.unique(target)
            return (outcomes @ members / members.sum(axis=0)).mean(axis=-1)
        mean = outcomes.mean(axis=-1)
        if self.classifies:
            return mean
        error = (mean if self.name == "mae" else np.sqrt(mean)) * _unit(target)
        return error / (self.spread(target) or 1.0) if self.name == "nrmse" else error

    @staticmethod
    def spread(target: np.ndarray) -> float:
        """The target's standard deviation, however large its values."""
        return float((target / _unit(target)).std() * _unit(target))

    def score_of(
        self, predictions: np.ndarray, target: np.ndarray, probabilities: np.ndarray | None = None
    ) -> np.ndarray:
        """The score alone, for tuning. It skips the pseudo-values, so equal scores tie exactly."""
        if self.name not in _JACKKNIFED:
            return self.score(self.outcomes(predictions, target, probabilities), target)
        tallies = self._tallies(predictions, target, probabilities, None)
        return np.mean([tally.score for tally in tallies], axis=0)

    def merit(self, scores: np.ndarray, floor: float = 0.0) -> np.ndarray:
        """Scores on the scale of a gap, better when higher. Errors under `floor` tie."""
        if self.classifies:
            return self.sign * scores
        return -np.log(np.maximum(scores, max(floor, np.finfo(float).tiny)))

    def contrast(
        self,
        weights: Sequence[float],
        outcomes: Sequence[np.ndarray],
        target: np.ndarray,
        *,
        floor: float = 0.0,
        most: float = 1,
        **sampling: Any,
    ) -> Gap:
        """A weighted sum of the arms' merits, from each arm's outcomes of shape (seeds, rows).

        Errors under `floor` tie. `most` is how far two scores of a classification can differ.
        `sampling` holds options of `compare`; the classes and their weights come from `target`.
        """
        sampling = {k: v for k, v in sampling.items() if k not in ("strata", "balanced")}
        if not self.classifies:
            floor /= _unit(target)
            gap = contrast_errors(weights, outcomes, floor=floor, power=self._power, **sampling)
            wild = None if sampling.get("independent") else wild_targets(target, self._power)
            if np.max(outcomes) >= _WORST_ERROR**self._power:
                wild = wild or Handful("predictions too far out to score", None)
            return replace(gap, handful=wild or gap.handful)
        limit = most * float(np.abs(weights).sum() + abs(sum(weights))) / 2 * self._highest(target)
        sampling |= {"strata": target, "balanced": self.balanced}

        def gap_of(arms: np.ndarray) -> Gap:
            differences = self.sign * np.tensordot(weights, arms, axes=1)
            return contrast(differences, bounded=True, **sampling).within(limit)

        arms = np.asarray(outcomes)
        if self.name == "log_loss":
            return replace(gap_of(arms), handful=heavy_losses(arms, gap_of))
        return gap_of(arms)

    def interval(
        self, outcomes: np.ndarray, target: np.ndarray, **sampling: Any
    ) -> tuple[float, float, float]:
        """One arm's mean score over seeds, and the ends of its 95% interval."""
        score = float(self.score(outcomes, target).mean())
        gap = self.contrast([1], [outcomes], target, most=np.inf, **sampling)
        reach = gap.ci_high - gap.estimate
        if not self.classifies:
            factor = float(np.exp(min(reach, 100)))
            return score, score / factor, score * factor
        return score, max(score - reach, 0.0), min(score + reach, self._highest(target))

    def detectable(self, n_rows: int, class_shares: Sequence[float] | None = None) -> float:
        """The gap that `n_rows` test rows find with 80% power, estimated before any arm has run.

        `class_shares` are the classes' sizes, in any unit. They matter if classes weigh alike.
        """
        if not self.classifies:
            return detectable_log_ratio(max(n_rows, 1)) * _TRAITS[self.name].row_noise
        effective = float(n_rows)
        if self.balanced and class_shares is not None:
            sizes = np.array([share for share in class_shares if share > 0], dtype=float)
            effective *= len(sizes) ** 2 / np.sum(sizes.sum() / sizes)
        return detectable_gap(max(effective, 1), 0.1 * _TRAITS[self.name].row_noise ** 2)

    def rows_needed(self, effect: float, class_shares: Sequence[float] | None = None) -> int:
        """The test rows, to two figures, that make a gap of `effect` detectable."""

        def enough(rows: int) -> bool:
            return self.detectable(rows, class_shares) <= effect

        return two_figures(bisect_left(range(10**15), True, lo=1, key=enough))

    @property
    def _power(self) -> int:
        return 1 if self.name == "mae" else 2

    def _highest(self, target: np.ndarray) -> float:
        if self.name == "log_loss":
            return np.inf
        return 2.0 if self.name == "brier" and target.max() > 1 else 1.0

    def _by_class(self, probabilities: np.ndarray | None, target: np.ndarray) -> np.ndarray:
        """Probabilities with a column for every class, even one that the model never saw."""
        if probabilities is None:
            raise ValueError(f"{self.label} needs a score for each class, not only labels")
        if (unseen := int(target.max()) + 1 - probabilities.shape[-1]) > 0:
            return np.pad(probabilities, [(0, 0)] * (probabilities.ndim - 1) + [(0, unseen)])
        return probabilities

    def _losses(self, probabilities: np.ndarray, target: np.ndarray) -> np.ndarray:
        truth = target[:, None] == np.arange(probabilities.shape[-1])
        if self.name == "log_loss":
            return -np.log(np.maximum(probabilities[..., truth], np.finfo(float).eps))
        return ((probabilities - truth) ** 2).sum(axis=-1) / (2 if truth.shape[1] == 2 else 1)

    def _tallies(
        self,
        predictions: np.ndarray,
        target: np.ndarray,
        probabilities: np.ndarray | None,
        folds: np.ndarray | None,
    ) -> list[jackknife.ScoreRatio]:
        """A tally for each class that is scored."""
        present, positive = np.unique(target).astype(int).tolist(), self.positive_class(target)
        scored = [positive] if positive in present else present
        if not self.ranks:
            return [jackknife.f1(predictions == label, target == label) for label in scored]
        scores = self._by_class(probabilities, target)
        if len(present) < 2:
            # One class cannot be ranked against another, so every setting ties.
            nothing = np.zeros(scores.shape[:-1])
            return [jackknife.ScoreRatio(nothing[..., 0] + 1, np.asarray(2), nothing, nothing)]
        return [
            jackknife.within_folds(_RANKINGS[self.name], scores[..., label], target == label, folds)
            for label in scored
        ]


def _unit(target: np.ndarray) -> float:
    """The unit of errors: 1, unless their squares could leave the range of a double."""
    size = np.abs(target).max()
    return 2.0**600 if size > 1e100 else 2.0**-600 if 0 < size < 1e-100 else 1.0
