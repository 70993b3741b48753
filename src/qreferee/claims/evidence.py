"""What a study of fitted arms recorded, arranged for claims to question."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qreferee.claims.arm_names import arm_labels, in_prose
from qreferee.claims.audits import parity_audits, unsound_twins
from qreferee.claims.departures import departures_of
from qreferee.datasets.source import RECORDED
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.variant import Variant
from qreferee.findings import Audit, Departure
from qreferee.models.contract import Range
from qreferee.statistics.gap import Gap

_SAME_LOSS = 1e-6
# A default search tries each number at a few values well within this many trials.
_FEW_VALUES, _ENOUGH_TRIALS = 3, 12
# In training accuracy or R².
_STARTS_DISAGREE = 0.1
_CELL = ["dataset", "variant", "seed"]


@dataclass(frozen=True)
class Evidence:
    """The ledgers, results and probes of a study.

    `ledger` has a row for each trial. `results` has one for each data set, variant and seed, with
    its `score` and `outcomes`. `scored` holds each data set's test rows, seed by seed. `probes` is
    keyed by claim. `timings` differ from run to run, so only their presence may reach a finding.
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
    def labels(self) -> dict[str, str]:
        """Each arm in words, for a table or a figure."""
        return arm_labels(self.experiment)

    @cached_property
    def names(self) -> dict[str, str]:
        """Each arm in words, for a sentence."""
        return in_prose(self.experiment)

    @cached_property
    def fits(self) -> pd.DataFrame:
        """Each fold's chosen trial and `validation` score, with its seed's test `score`."""
        shared = bool(self.experiment.parity.tuning_seeds)
        searched = self.ledger[~self.ledger["chosen"]] if shared else self.ledger
        search = ["dataset", "variant", "search"] if shared else [*_CELL, "fold"]
        trials = searched.groupby(search).size().rename("trials")
        chosen = self.ledger[self.ledger["chosen"]].rename(columns={"score": "validation"})
        fits = chosen.join(trials, on=search).merge(self.results, on=_CELL, validate="m:1")
        return fits.sort_values([*_CELL, "fold"], ignore_index=True)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The first fold of each data set, variant and seed, with the mean `validation`."""
        validation = self.fits.groupby(_CELL)["validation"].transform("mean")
        return self.fits.assign(validation=validation).drop_duplicates(_CELL, ignore_index=True)

    @cached_property
    def _fit_positions(self) -> dict[Any, np.ndarray]:
        return self.fits.groupby(["dataset", "variant"]).indices

    @cached_property
    def _trial_positions(self) -> dict[Any, np.ndarray]:
        return self.ledger.groupby(["dataset", "variant"]).indices

    def trials_of(self, dataset: str, variant: Variant) -> pd.DataFrame:
        return self.ledger.iloc[self._trial_positions[dataset, variant.name]]

    def fits_of(self, dataset: str, *variants: Variant) -> pd.DataFrame:
        positions = [self._fit_positions[dataset, variant.name] for variant in variants]
        return self.fits.iloc[np.concatenate(positions)].reset_index(drop=True)

    @cached_property
    def _positions(self) -> dict[Any, np.ndarray]:
        return self.cells.groupby(["dataset", "variant"]).indices

    def cells_of(self, dataset: str, *variants: Variant) -> pd.DataFrame:
        """Variant by variant, each in ascending order of seed."""
        return self.cells.iloc[np.concatenate([self._positions[dataset, v.name] for v in variants])]

    def outcomes(self, dataset: str, variant: Variant) -> np.ndarray:
        """(seeds, test rows): one outcome for each row, such as a hit or a squared error."""
        return np.stack(self.cells_of(dataset, variant)["outcomes"].to_list())

    def diagnostics(self, dataset: str, variant: Variant) -> list[dict[str, Any]]:
        """What the fitted model said of itself, in each seed's first fold."""
        return [json.loads(text) for text in self.cells_of(dataset, variant)["diagnostics"]]

    def resource(self, dataset: str, variant: Variant) -> str:
        """What the variant has and its twins lack: entanglement, or photons' interference."""
        return self.diagnostics(dataset, variant)[0].get("resource", variant.declaration.resource)

    def departures(self, dataset: str, variant: Variant) -> list[Departure]:
        records = self.fits_of(dataset, variant), self.trials_of(dataset, variant)
        return departures_of(variant, self.diagnostics(dataset, variant), *records)

    def start_spread(self, dataset: str, variant: Variant) -> float | None:
        """How far apart training ended from several starts, if they disagree widely."""
        spread = np.median([f.get("start_spread") or 0 for f in self.diagnostics(dataset, variant)])
        return float(spread) if spread > _STARTS_DISAGREE else None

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

    def has_folds(self, dataset: str) -> bool:
        return bool(self.test_rows(dataset)["fold"].any())

    def sampling(self, dataset: str, of: Sequence[Variant] = ()) -> dict[str, Any]:
        """How the test rows were sampled, as options for `compare` and its relatives.

        Seeds that share a search count as one, unless the scores are `of` untuned variants alone.
        """
        rows, experiment = self.test_rows(dataset), self.experiment
        options: dict[str, Any] = {}
        is_tuned = not of or any(variant.search for variant in of)
        if is_tuned and experiment.seeds_share_searches:
            options["searches"] = np.arange(len(experiment.seeds)) % len(experiment.searches)
        if experiment.on_series:
            recorded = rows["replicate"].iloc[0] == RECORDED
            return options | ({"blocks": "auto"} if recorded else {"independent": True})
        if "time" in rows:
            options["blocks"] = "auto"
        else:
            options["groups"] = None if rows["unit"].is_unique else rows["unit"].to_numpy()
        if not self.metric.classifies:
            return options
        return options | {"strata": rows["target"].to_numpy(), "balanced": self.metric.balanced}

    def min_effect(self, declared: float | None) -> float:
        return self.metric.min_effect if declared is None else declared

    def error_floor(self, dataset: str) -> float:
        """The RMSE under which errors tie."""
        spread = self.metric.spread(self.test_rows(dataset)["target"].to_numpy())
        return self.experiment.error_floor * spread

    def contrast(
        self,
        dataset: str,
        weights: Sequence[float],
        outcomes: Sequence[np.ndarray],
        *,
        most: float = 1,
        of: Sequence[Variant] = (),
    ) -> Gap:
        """A weighted sum of merits on this data set's test rows: see `Metric.contrast`."""
        target, floor = self.test_rows(dataset)["target"].to_numpy(), self.error_floor(dataset)
        gap = self.metric.contrast(
            weights, outcomes, target, floor=floor, most=most, **self.sampling(dataset, of)
        )
        return gap.across_folds() if self.has_folds(dataset) else gap

    def interval(self, dataset: str, variant: Variant) -> tuple[float, float, float]:
        """One variant's mean score, and the ends of its 95% interval."""
        target, outcomes = self.test_rows(dataset)["target"], self.outcomes(dataset, variant)
        sampling = self.sampling(dataset, [variant])
        _, low, high = self.metric.interval(outcomes, target.to_numpy(), **sampling)
        return self.mean(dataset, variant), low, high

    def is_its_twin_exactly(self, dataset: str, variant: Variant, twin: Variant) -> bool:
        """Equal losses in every fit show one model under two names, which no rows could part."""
        if not twin.typical_model.is_twin:
            return False
        ours, theirs = (self.fits_of(dataset, each).get("loss") for each in (variant, twin))
        return ours is not None and np.allclose(ours, theirs, rtol=_SAME_LOSS, atol=0)

    def gap(self, dataset: str, variant: Variant, rival: Variant) -> Gap:
        if self.is_its_twin_exactly(dataset, variant, rival):
            seeds = len(self.experiment.seeds)
            return Gap.from_error(0, 0, seeds - 1, np.zeros(seeds))
        pair = variant, rival
        return self.contrast(dataset, [1, -1], [self.outcomes(dataset, v) for v in pair], of=pair)

    def failed_audits(
        self, dataset: str, variants: Sequence[Variant], seeds: Sequence[int] | None = None
    ) -> list[str]:
        """The audits that the first of these variants fails against the others.

        By default they cover all seeds.
        """
        fits, (subject, *rivals) = self.fits_of(dataset, *variants), variants
        audited = fits if seeds is None else fits[fits["seed"].isin(seeds)]
        audits = parity_audits(audited, variants, self.experiment.parity, [subject])
        failed = [audit.name for audit in audits if not audit.passed]
        only_twins = rivals and all(rival.typical_model.is_twin for rival in rivals)
        if only_twins and len(unsound_twins(fits, subject, rivals)) == len(rivals):
            failed.append("a sound twin")
        faces_challenger = any(rival.role == "challenger" for rival in rivals)
        if any(
            each.can_flatter or (faces_challenger and each.can_flatter_all_matched_arms)
            for each in self.departures(dataset, subject)
        ):
            failed.append("no departure that can flatter it")
        if any(self.had_short_search(dataset, rival) for rival in rivals):
            failed.append("enough trials to tune its rivals")
        return failed + ["no naive arm"] * any(variant.naive for variant in variants)

    def handicaps(self, dataset: str, variant: Variant) -> list[str]:
        """What may have held the variant back, so that a poor score does not count against it."""
        is_hurt = any(departure.can_hurt for departure in self.departures(dataset, variant))
        spread = self.start_spread(dataset, variant)
        found = {
            "a departure may have hurt it": is_hurt,
            "it had too few trials to be tuned": self.had_short_search(dataset, variant),
            "its starts disagree widely, so a better one may exist": spread,
        }
        return [handicap for handicap, applies in found.items() if applies]

    def had_short_search(self, dataset: str, variant: Variant) -> bool:
        """Whether a search ended before it had tried each number in its range at a few values."""
        if variant.trials >= _ENOUGH_TRIALS or variant.naive:
            return False
        first_search = self.trials_of(dataset, variant)["setting"].iloc[: variant.trials]
        tried = [json.loads(text) for text in first_search]
        return any(
            len({setting[name] for setting in tried if name in setting})
            < min(_FEW_VALUES, space.high - space.low + 1 if space.integer else _FEW_VALUES)
            for name, space in variant.search.items()
            if isinstance(space, Range)
        )
