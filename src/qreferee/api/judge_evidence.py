"""Arms whose predictions were made elsewhere, scored on the same rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qreferee.api.judge_predictions import Predictions
from qreferee.evaluation.metrics import Metric
from qreferee.statistics.gap import Gap

# As in a study, errors under this share of the target's spread tie.
_ERROR_FLOOR = 1e-6


@dataclass(frozen=True)
class PredictionEvidence:
    """The predictions of an `arm` and its rivals, and the rows that they are scored on.

    `target` holds numbers, or indices into `classes`. `folds` has shape (runs, rows). `sampling`
    holds options of `compare`.
    """

    arm: str
    arms: dict[str, Predictions]
    metric: Metric
    target: np.ndarray
    classes: list[Any] | None
    folds: np.ndarray | None
    sampling: dict[str, Any]
    _outcomes: dict[tuple[str, Metric], np.ndarray] = field(default_factory=dict)

    @property
    def rivals(self) -> list[str]:
        return [name for name in self.arms if name != self.arm]

    @property
    def labels(self) -> dict[str, str]:
        """Each arm in words, which are the name that the user gave it."""
        return {name: name for name in self.arms}

    names = labels

    @property
    def runs(self) -> int:
        return max(predictions.runs for predictions in self.arms.values())

    @property
    def metrics(self) -> list[Metric]:
        """The metric that decides, then the usual others that every arm can be scored by."""
        arms = self.arms.values()
        return [self.metric, *(m for m in self.metric.beside if not any(a.lack(m) for a in arms))]

    def min_effect(self, declared: float | None) -> float:
        return self.metric.min_effect if declared is None else float(declared)

    def outcomes(self, name: str, metric: Metric) -> np.ndarray:
        """Of shape (runs, rows)."""
        if (name, metric) not in self._outcomes:
            given, runs = self.arms[name], []
            for run in range(given.runs):
                scores = None if given.scores is None else given.scores[run]
                folds = None if self.folds is None else self.folds[run % len(self.folds)]
                runs.append(metric.outcomes(given.decided[run], self.target, scores, folds=folds))
            self._outcomes[name, metric] = np.stack(runs)
        return self._outcomes[name, metric]

    def scores(self, name: str, metric: Metric) -> np.ndarray:
        return metric.score(self.outcomes(name, metric), self.target)

    def interval(self, name: str) -> tuple[float, float, float]:
        return self.metric.interval(self._paired(name), self.target, **self.sampling)

    def gap(self, rival: str) -> Gap:
        floor = _ERROR_FLOOR * self.metric.spread(self.target)
        outcomes = [self._paired(self.arm), self._paired(rival)]
        gap = self.metric.contrast([1, -1], outcomes, self.target, floor=floor, **self.sampling)
        return gap if self.folds is None else gap.across_folds()

    def _paired(self, name: str) -> np.ndarray:
        """A single run is repeated, which leaves its interval the rows' variance and no more."""
        shape = max(self.runs, 2), len(self.target)
        return np.broadcast_to(self.outcomes(name, self.metric), shape)
