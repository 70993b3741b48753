"""Scores on validation rows, where everything that a claim chooses is chosen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from qreferee.evaluation.variant import Variant

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


def validation_merits(evidence: "Evidence", dataset: str, variant: Variant) -> np.ndarray:
    return merits(evidence, dataset, variant, "validation")


def merits(evidence: "Evidence", dataset: str, variant: Variant, column: str) -> np.ndarray:
    """Each seed's accuracy or −log error, so that differences are on the scale of a gap."""
    return _merits(evidence, dataset, evidence.cells_of(dataset, variant)[column].to_numpy())


def selection_merits(evidence: "Evidence", dataset: str, variant: Variant) -> np.ndarray:
    """The best trial's merit on the very rows that chose it: one for each search that ran."""
    if not evidence.experiment.parity.tuning_seeds:
        return validation_merits(evidence, dataset, variant)
    ledger = evidence.ledger
    searched = (ledger["dataset"] == dataset) & (ledger["variant"] == variant.name)
    scores = ledger.loc[searched & ~ledger["chosen"], "score"].to_numpy()
    return _merits(evidence, dataset, scores).max(keepdims=True)


def _merits(evidence: "Evidence", dataset: str, scores: np.ndarray) -> np.ndarray:
    if evidence.metric.classifies:
        return scores
    unit = 1.0 if evidence.metric.name == "nrmse" else evidence.test_rows(dataset)["target"].std()
    floor = max(evidence.experiment.error_floor * unit, np.finfo(float).tiny)
    return -np.log(np.maximum(scores, floor))


def best_on_validation(evidence: "Evidence", dataset: str, variants: Sequence[Variant]) -> Variant:
    return max(variants, key=lambda variant: validation_merits(evidence, dataset, variant).mean())
