"""What a study of fitted arms recorded, arranged for claims to question."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qreferee.claims.audits import parity_audits
from qreferee.datasets.source import RECORDED
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.variant import Variant
from qreferee.findings import Audit
from qreferee.statistics.comparison import contrast, contrast_errors
from qreferee.statistics.gap import Gap

_CELL = ["dataset", "variant", "seed"]


@dataclass(frozen=True)
class Evidence:
    """`ledger` has a row per trial, and `results` a row per cell with its `score` and `outcomes`.

    `scored` holds each data set's test rows, seed by seed. `probes` is keyed by claim.
    `timings` differ from run to run, so only their presence may reach a finding.
    """

    experiment: Experiment
    ledger: pd.DataFrame
    results: pd.DataFrame
    scored: dict[str, pd.DataFrame]
    probes: dict[str, pd.DataFrame] = field(default_factory=dict)
    timings: pd.DataFrame | None = None
    preflight: Sequence[Audit] = ()

    @property
    def metric(self) -> Metric:
        return self.experiment.scoring

    @property
    def datasets(self) -> list[str]:
        """The data sets on which some arm runs."""
        return [name for name in self.experiment.datasets if self.experiment.variants(name)]

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Each cell's chosen trial, with its `validation` score, test `score` and `trials` run."""
        tuning_seeds = self.experiment.parity.tuning_seeds
        searched = self.ledger[~self.ledger["chosen"]] if tuning_seeds else self.ledger
        search = _CELL[:2] if tuning_seeds else _CELL
        trials = searched.groupby(search).size().rename("trials")
        chosen = self.ledger[self.ledger["chosen"]].rename(columns={"score": "validation"})
        cells = chosen.join(trials, on=search).merge(self.results, on=_CELL, validate="1:1")
        return cells.sort_values(_CELL, ignore_index=True)

    @cached_property
    def _positions(self) -> dict[Any, np.ndarray]:
        return self.cells.groupby(["dataset", "variant"]).indices

    def cells_of(self, dataset: str, *variants: Variant) -> pd.DataFrame:
        """Variant by variant, each in ascending order of seed."""
        return self.cells.iloc[np.concatenate([self._positions[dataset, v.name] for v in variants])]

    def outcomes(self, dataset: str, variant: Variant) -> np.ndarray:
        """(seeds, test rows): hits, or squared errors."""
        return np.stack(self.cells_of(dataset, variant)["outcomes"].to_list())

    def probed(self, claim: str, dataset: str, variant: Variant) -> pd.DataFrame:
        """What a claim's probes measured on one variant, in ascending order of seed."""
        rows = self.probes[claim]
        own = (rows["dataset"] == dataset) & (rows["variant"] == variant.name)
        return rows[own].sort_values("seed")

    def mean(self, dataset: str, variant: Variant, column: str = "score") -> float:
        return float(self.cells_of(dataset, variant)[column].mean())

    def test_rows(self, dataset: str) -> pd.DataFrame:
        rows = self.scored[dataset]
        return rows[rows["seed"] == rows["seed"].iloc[0]]

    def sampling(self, dataset: str) -> dict[str, Any]:
        """How the test rows were sampled, as options for `compare` and its relatives."""
        rows = self.test_rows(dataset)
        if self.experiment.on_series:
            recorded = rows["replicate"].iloc[0] == RECORDED
            return {"blocks": "auto"} if recorded else {"independent": True}
        options = {"groups": None if rows["unit"].is_unique else rows["unit"].to_numpy()}
        if not self.metric.classifies:
            return options
        balanced = self.metric.name == "balanced_accuracy"
        return options | {"strata": rows["target"].to_numpy(), "balanced": balanced}

    def min_effect(self, declared: float | None) -> float:
        return self.metric.min_effect if declared is None else declared

    def error_floor(self, dataset: str) -> float:
        """The RMSE under which errors tie."""
        return float(self.experiment.error_floor * self.test_rows(dataset)["target"].std(ddof=0))

    def contrast(
        self,
        dataset: str,
        weights: Sequence[float],
        outcomes: Sequence[np.ndarray],
        *,
        most: float = 1,
    ) -> Gap:
        """A weighted sum of merits on this data set's test rows: accuracies, or −log RMSEs.

        `most` is how far two outcomes of a classification can differ.
        """
        if self.metric.classifies:
            differences = np.tensordot(weights, outcomes, axes=1)
            limit = most * float(np.abs(weights).sum() + abs(sum(weights))) / 2
            return contrast(differences, bounded=True, **self.sampling(dataset)).within(limit)
        floor = self.error_floor(dataset)
        return contrast_errors(weights, outcomes, floor=floor, **self.sampling(dataset))

    def gap(self, dataset: str, variant: Variant, rival: Variant) -> Gap:
        return self.contrast(
            dataset, [1, -1], [self.outcomes(dataset, v) for v in (variant, rival)]
        )

    def failed_audits(
        self, dataset: str, variants: Sequence[Variant], seeds: Sequence[int] | None = None
    ) -> list[str]:
        """The parity audits that these variants fail among themselves, by default on all seeds."""
        cells = self.cells_of(dataset, *variants)
        audited = cells if seeds is None else cells[cells["seed"].isin(seeds)]
        audits = parity_audits(audited, variants, self.experiment.parity)
        naive = ["no naive arm"] * any(variant.naive for variant in variants)
        return [audit.name for audit in audits if not audit.passed] + naive
