"""Metrics, each a function of one outcome per row: a hit or a miss, or a squared error."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

MetricName = Literal["accuracy", "balanced_accuracy", "rmse", "nrmse"]


@dataclass(frozen=True)
class Metric:
    name: MetricName

    @property
    def classifies(self) -> bool:
        return self.name.endswith("accuracy")

    @property
    def task(self) -> Literal["classification", "regression"]:
        return "classification" if self.classifies else "regression"

    @property
    def label(self) -> str:
        return self.name.replace("_", " ") if self.classifies else self.name.upper()

    @property
    def gap_label(self) -> str:
        return f"gap in {self.label}" if self.classifies else f"log ratio of {self.label}"

    @property
    def min_effect(self) -> float:
        return 0.015 if self.classifies else 0.05

    @property
    def sign(self) -> int:
        """Times a score, this gives a merit: a number that is better when higher."""
        return 1 if self.classifies else -1

    def outcomes(self, predictions: np.ndarray, target: np.ndarray) -> np.ndarray:
        if self.classifies:
            return (predictions == target).astype(float)
        return (predictions - target) ** 2

    def score(self, outcomes: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Reduce the last axis of `outcomes`, which runs over the rows of `target`."""
        if self.name == "accuracy":
            return outcomes.mean(axis=-1)
        if self.name == "balanced_accuracy":
            # Whole hits per class, so that equal scores tie exactly.
            members = target[:, None] == np.unique(target)
            return (outcomes @ members / members.sum(axis=0)).mean(axis=-1)
        unit = (target.std() or 1.0) if self.name == "nrmse" else 1.0
        return np.sqrt(outcomes.mean(axis=-1)) / unit
