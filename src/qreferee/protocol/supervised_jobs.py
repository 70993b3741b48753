"""The jobs that one data set needs."""

from functools import cache
from math import inf
from typing import Any

from qreferee.claims.claim import Probe
from qreferee.datasets.source import Profile
from qreferee.errors import ProtocolError
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.splits import Sizes
from qreferee.evaluation.variant import COLUMNS, Variant
from qreferee.protocol.dataset_checks import check_dataset
from qreferee.protocol.packing import Work, packed
from qreferee.protocol.planner import Planner
from qreferee.protocol.seal import sealed_profile
from qreferee.store.digests import digest_bytes
from qreferee.store.engines import engine_digest, engines_of
from qreferee.store.jobs import Job
from qreferee.store.user_files import read_user_file

_SEARCH_SECONDS = 0.002
_MB_PER_NUMBER = 8e-6


class DatasetJobs:
    """Plans the jobs of a table. Creating one plans its materialisation and preparation."""

    prepare_stage = "prepare"
    # Past this, running a model again is quicker than storing and reading its features.
    most_stored_mb = 100

    def __init__(self, protocol: Experiment, name: str, planner: Planner, seeds: str) -> None:
        self._protocol, self._name, self._planner, self._seeds = protocol, name, planner, seeds
        self._source = source = protocol.datasets[name]
        described = planner.profile(source)
        profile, seal = sealed_profile(planner.study, planner.freeze, name, source, described)
        self.profile = profile
        self._sizes = self._part_sizes()
        self._folds = protocol.splitter(name, profile, planner.draft).folds
        self._ledgers: dict[tuple[int, str], str] = {}
        self._engine_digest = cache(engine_digest)
        try:
            check_dataset(planner.study.project, protocol, name, profile, self._sizes)
        except ValueError as error:
            raise ProtocolError(f"{planner.study.protocol} is refused:\n  {error}") from None
        planner.alarms += profile.alarms
        self._shared = protocol.shared(name, profile)
        planner.departures[name] = profile.departures

        self._table_mb = table_mb = profile.rows * profile.inputs * _MB_PER_NUMBER
        parameters = {
            "dataset": name,
            "source": source.model_dump(mode="json", exclude={"train", "validation", "test"}),
            "seeds": protocol.data_seeds() if source.is_series else [],
            "identity": profile.identity,
            "seal": seal,
            "digest": planner.freeze and planner.freeze["data"][name]["digest"],
        }
        stored = planner.add(
            "materialize", name, parameters, [], seconds=table_mb / 30, memory_mb=10 * table_mb
        )
        rank, splits = max(protocol.sweep.rank, default=None), len(protocol.seeds) * self._folds
        columns = 4 + (rank or profile.inputs * source.is_series)
        self._prepared_mb = splits * sum(self._sizes) * columns * _MB_PER_NUMBER
        self.prepared = planner.add(
            self.prepare_stage,
            name,
            {
                "dataset": name,
                "seeds": protocol.data_seeds(),
                **self._split(),
                "rank": rank,
                "scaling": source.scaling,
            },
            [stored.output("dataset"), seeds],
            seconds=splits * table_mb / 100,
            memory_mb=10 * table_mb + self._prepared_mb,
            disk_mb=table_mb + self._prepared_mb,
        )

    def _part_sizes(self) -> Sizes:
        splitter = self._protocol.splitter(self._name, self.profile, self._planner.draft)
        return splitter.sizes(self.profile.rows - self.profile.held_back, self.profile.held_back)

    def _split(self) -> dict[str, Any]:
        splitter = self._protocol.splitter(self._name, self.profile, self._planner.draft)
        folds = splitter.folds if splitter.folds > 1 else None
        # A claim on a device counts its shots from the sizes.
        return {"folds": folds, "caps": splitter.caps, "sizes": self._sizes}

    def confirmatory_rows(self) -> int:
        """The rows that the frozen study scores or, if none are held back, that a draft does."""
        profile = self.profile
        splitter = self._protocol.splitter(self._name, profile, draft=not profile.held_back)
        return splitter.scored_rows(profile.rows - profile.held_back, profile.held_back)

    def _trial_seconds(self, variant: Variant) -> float:
        return trial_seconds(variant, self._sizes, self.profile)

    def _code_of(self, variants: list[Variant]) -> dict[str, dict[str, str]]:
        """The digests of the user's files and of the simulators that these variants run."""
        paths = {path for variant in variants for path in variant.typical_model.files()}
        engines = {name for v in variants for name in engines_of(v.declaration.__module__)}
        project = self._planner.study.project
        return {
            "files": {path: digest_bytes(read_user_file(project, path)) for path in sorted(paths)},
            "engines": {engine: self._engine_digest(engine) for engine in sorted(engines)},
        }

    def add_fits(self) -> list[tuple[Job, Job]]:
        """Plan tuning, features and readouts. Return each tuning job with its readout."""
        groups: dict[tuple[Any, ...], list[tuple[Variant, float]]] = {}
        repeats = self._folds * max(1, len(self._protocol.parity.tuning_seeds))
        for variant in sorted(self._protocol.variants(self._name), key=lambda v: v.rank or 0):
            # A user's model has jobs of its own, so that its failure costs no other arm's work.
            built_in = "matched arms" if variant.is_matched else "challengers"
            label = variant.arm if variant.typical_model.files() else built_in
            key = (label, _stores_features(variant), engines_of(variant.declaration.__module__))
            seconds = repeats * self._trial_seconds(variant)
            groups.setdefault(key, []).append((variant, seconds))
        searches = list(enumerate(self._protocol.searches))
        return [
            self._add_batch(f"{self._name}, {label}", batch)
            for (label, *_), members in groups.items()
            for batch in packed([Work(v, *search, s) for search in searches for v, s in members])
        ]

    def _add_batch(self, label: str, searches: list[Work]) -> tuple[Job, Job]:
        add, tuning_seeds = self._planner.add, sorted(self._protocol.parity.tuning_seeds)
        variants = list({work.variant.name: work.variant for work in searches}.values())
        position = {variant.name: index for index, variant in enumerate(variants)}
        shared = self._shared | self._code_of(variants)
        memory = self._memory_mb(variants)
        once = 1.5 * sum(work.trial_seconds * len(work.seeds) for work in searches)
        once /= len(tuning_seeds) or 1

        tuned = add(
            "tune",
            label,
            shared
            | {
                "variants": [variant.model_dump(mode="json") for variant in variants],
                "searches": [
                    # A seed that tunes for itself needs no number, so others may be added freely.
                    [position[work.variant.name], work.number if tuning_seeds else 0, work.seeds]
                    for work in searches
                ],
                "tuning_seeds": tuning_seeds,
            },
            [*self._rows("development", variants), self._seeds],
            seconds=sum(work.seconds for work in searches),
            memory_mb=memory,
        )
        scored = [(seed, work.variant) for work in searches for seed in work.seeds]
        self._ledgers |= {(seed, v.name): tuned.output("ledger") for seed, v in scored}
        inputs = self._scoring_inputs(variants, [tuned.output("ledger")])
        columns = self._folds * sum(variant.width for _, variant in scored)
        disk = sum(self._sizes) * columns * _MB_PER_NUMBER
        if _stores_features(variants[0]) and disk <= self.most_stored_mb:
            made = add(
                "features", label, shared, inputs, seconds=once, memory_mb=memory, disk_mb=disk
            )
            inputs, once = [*inputs, made.output("features")], disk / 150
        return tuned, add("readout", label, shared, inputs, seconds=once, memory_mb=memory)

    def _memory_mb(self, variants: list[Variant]) -> float:
        rows = sum(self._sizes)
        numbers = max(
            4 * min(rows, _most_rows(v)) ** 2
            if v.family == "kernel"
            else 8 * rows * (v.pool or v.width)
            for v in variants
        )
        columns = (4 + 4 * self._folds) * self._table_mb * self._reads_columns(variants)
        return 3 * self._prepared_mb + columns + numbers * _MB_PER_NUMBER + 200

    def _reads_columns(self, variants: list[Variant]) -> bool:
        wanted = (v.rank is None or COLUMNS in v.search or v.train_size for v in variants)
        return not self._source.is_series and any(wanted)

    def _rows(self, name: str, variants: list[Variant]) -> list[str]:
        """The `development` or `scored` rows, with the table's own columns if these need them."""
        names = [name, f"{name}_inputs"] if self._reads_columns(variants) else [name]
        return [*map(self.prepared.output, names)]

    def _scoring_inputs(self, variants: list[Variant], ledgers: list[str]) -> list[str]:
        rows = [*self._rows("development", variants), *self._rows("scored", variants)]
        return [*rows, self._seeds, *ledgers]

    def add_probe(self, kind: str, probe: Probe) -> Job:
        cells = [[seed, name] for seed in probe.seeds for name in probe.variants]
        ledgers = dict.fromkeys(
            self._ledgers[seed, name] for seed in probe.seeds for name in probe.variants
        )
        variants = [v for v in self._protocol.variants(self._name) if v.name in probe.variants]
        parameters = {"kind": kind, "settings": probe.settings, "cells": cells}
        return self._planner.add(
            probe.stage,
            f"{self._name}, {kind}",
            self._shared | parameters | self._code_of(variants),
            self._scoring_inputs(variants, list(ledgers)),
            seconds=probe.seconds * self._folds,
            memory_mb=3 * self._prepared_mb + 800,
        )


def trial_seconds(variant: Variant, sizes: Sizes, profile: Profile) -> float:
    """A rough time for one trial on one fold, its readout or solver included."""
    rows = variant.train_size or sizes.train + sizes.validation
    shape = variant.shape(variant.typical_setting(), rows, profile.inputs)
    shared = {
        "features": rows * shape.width * (shape.width + 10 * profile.classes) / 1e10,
        "kernel": min(sizes.train, rows, _most_rows(variant)) ** 3 / 1e10,
    }
    own = variant.typical_model.seconds(shape)
    return own + shared.get(variant.family or "", 0) + _SEARCH_SECONDS


def _most_rows(variant: Variant) -> float:
    return getattr(variant.typical_model, "max_rows", None) or inf


def _stores_features(variant: Variant) -> bool:
    return variant.is_matched and variant.family == "features"
