"""Scores on validation rows, where everything that a claim chooses is chosen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.variant import Variant

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


def validation_merits(evidence: "Evidence", dataset: str, variant: Variant) -> np.ndarray:
    return merits(evidence, dataset, variant, "validation")


def merits(evidence: "Evidence", dataset: str, variant: Variant, column: str) -> np.ndarray:
    return as_merits(evidence, dataset, evidence.cells_of(dataset, variant)[column].to_numpy())


def selection_merits(evidence: "Evidence", dataset: str, variant: Variant) -> np.ndarray:
    """The best trial's merit on the very rows that chose it: one for each search that ran."""
    if not evidence.experiment.parity.tuning_seeds:
        return validation_merits(evidence, dataset, variant)
    ledger = evidence.ledger
    searched = (ledger["dataset"] == dataset) & (ledger["variant"] == variant.name)
    trials = ledger[searched & ~ledger["chosen"]].dropna(subset="score")
    found = trials.assign(merit=as_merits(evidence, dataset, trials["score"].to_numpy()))
    return found.groupby("search")["merit"].max().to_numpy()


def as_merits(evidence: "Evidence", dataset: str, scores: np.ndarray) -> np.ndarray:
    """Scores on the scale of a gap, where higher is better."""
    metric = evidence.metric
    if not on_log_scale(metric):
        return metric.merit(scores)
    relative = metric.name == "nrmse"
    floor = evidence.experiment.error_floor if relative else evidence.error_floor(dataset)
    return metric.merit(scores, floor)


def merit_label(metric: Metric) -> str:
    return (
        f"−log {metric.label}" if on_log_scale(metric) else "−" * (metric.sign < 0) + metric.label
    )


def on_log_scale(metric: Metric) -> bool:
    return metric.scale == "log ratio"


def best_on_validation(evidence: "Evidence", dataset: str, variants: Sequence[Variant]) -> Variant:
    return max(variants, key=lambda variant: validation_merits(evidence, dataset, variant).mean())
