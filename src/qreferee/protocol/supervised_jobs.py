"""The jobs that one data set needs."""

from math import inf
from typing import TYPE_CHECKING, Any

from qreferee.claims.claim import Probe
from qreferee.datasets.source import Profile
from qreferee.evaluation.splits import Sizes, part_sizes
from qreferee.evaluation.variant import Variant
from qreferee.protocol.dataset_checks import check_dataset
from qreferee.protocol.packing import Work, packed
from qreferee.protocol.planner import Planner
from qreferee.store.digests import digest_bytes
from qreferee.store.jobs import Job
from qreferee.store.user_files import read_user_file

if TYPE_CHECKING:
    from qreferee.protocol.supervised import Supervised

_SAMPLER_SECONDS = 0.002
_MB_PER_NUMBER = 8e-6


class DatasetJobs:
    """Creating one plans the data set's materialisation and preparation."""

    prepare_stage = "prepare"
    most_stored_mb = inf

    def __init__(self, protocol: "Supervised", name: str, planner: Planner, seeds: str) -> None:
        self._protocol, self._name, self._planner, self._seeds = protocol, name, planner, seeds
        self._source = source = protocol.datasets[name]
        self._profile = profile = planner.profile(source)
        self._sizes = self._part_sizes(profile, planner.draft)
        self._ledgers: dict[tuple[int, str], str] = {}
        check_dataset(planner.study, protocol, name, profile, self._sizes)
        planner.alarms += profile.alarms
        self._shared = {
            "dataset": name,
            "metric": protocol.metric,
            "penalties": protocol.parity.penalties,
            "refit": protocol.parity.refit,
        }
        table_mb = profile.rows * profile.inputs * _MB_PER_NUMBER
        parameters = {
            "dataset": name,
            "source": source.model_dump(mode="json", exclude={"train", "validation", "test"}),
            "seeds": protocol.data_seeds() if source.is_series else [],
            "identity": profile.identity,
            "digest": planner.freeze and planner.freeze["data"][name]["digest"],
        }
        stored = planner.add(
            "materialize", name, parameters, [], seconds=table_mb / 30, memory_mb=10 * table_mb
        )
        rank = max(protocol.sweep.rank, default=None)
        self._prepared_mb = (
            len(protocol.seeds) * sum(self._sizes) * (rank or profile.inputs) * _MB_PER_NUMBER
        )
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
            seconds=len(protocol.seeds) * table_mb / 100,
            memory_mb=10 * table_mb + self._prepared_mb,
            disk_mb=table_mb / 4 + self._prepared_mb,
        )

    def _part_sizes(self, profile: Profile, draft: bool) -> Sizes:
        caps = (self._source.train, self._source.validation, self._source.test)
        return part_sizes(profile.rows - profile.held_back, profile.held_back, caps, draft)

    def _split(self) -> dict[str, Any]:
        return {"sizes": self._sizes}

    def confirmatory_rows(self) -> int:
        return self._part_sizes(self._profile, draft=False).test

    def _trial_seconds(self, variant: Variant) -> float:
        train, validation, _ = self._sizes
        setting, rows = variant.typical_setting(), train + validation
        shape = variant.shape(setting, rows, self._profile.inputs)
        readout = rows * shape.width * (shape.width + 10 * self._profile.classes) / 1e10
        own = variant.typical_model.seconds(shape)
        return own + readout * variant.has_shared_readout + _SAMPLER_SECONDS

    def _user_files(self, variants: list[Variant]) -> dict[str, str]:
        paths = {path for variant in variants for path in variant.typical_model.files()}
        project = self._planner.study.project
        return {path: digest_bytes(read_user_file(project, path)) for path in sorted(paths)}

    def add_fits(self) -> list[tuple[Job, Job]]:
        """Plan tuning, features and readouts. Return each tuning job with its readout."""
        groups: dict[tuple[str, bool], list[tuple[Variant, float]]] = {}
        for variant in sorted(self._protocol.variants(self._name), key=lambda v: v.rank or 0):
            # A user's model has jobs of its own, so that its failure costs no other arm's work.
            built_in = "matched arms" if variant.is_matched else "challengers"
            label = variant.arm if variant.typical_model.files() else built_in
            groups.setdefault((label, variant.is_matched), []).append(
                (variant, self._trial_seconds(variant))
            )
        return [
            self._add_batch(f"{self._name}, {label}", batch)
            for (label, _), members in groups.items()
            for batch in packed(self._work(members))
        ]

    def _work(self, members: list[tuple[Variant, float]]) -> list[Work]:
        seeds, tuning = sorted(self._protocol.seeds), sorted(self._protocol.parity.tuning_seeds)
        if tuning:
            return [Work(tuning[0], v, len(tuning) * seconds, seeds) for v, seconds in members]
        return [Work(seed, *member, [seed]) for seed in seeds for member in members]

    def _add_batch(self, label: str, cells: list[Work]) -> tuple[Job, Job]:
        add, variants = self._planner.add, {cell.variant.name: cell.variant for cell in cells}
        position = {name: index for index, name in enumerate(variants)}
        shared: dict[str, Any] = self._shared | {"files": self._user_files([*variants.values()])}
        matrix_mb = (
            sum(self._sizes) * _MB_PER_NUMBER * max(v.pool or v.width for v in variants.values())
        )
        memory = 3 * self._prepared_mb + 8 * matrix_mb + 200
        tuning_seeds = sorted(self._protocol.parity.tuning_seeds)
        once = 1.5 * sum(cell.trial_seconds * len(cell.scored_on) for cell in cells)
        once /= len(tuning_seeds) or 1
        tuned = add(
            "tune",
            label,
            shared
            | {
                "variants": [variant.model_dump(mode="json") for variant in variants.values()],
                "cells": [[cell.seed, position[cell.variant.name]] for cell in cells],
                "tuning_seeds": tuning_seeds,
                "evaluation_seeds": cells[0].scored_on if tuning_seeds else [],
            },
            [self.prepared.output("development"), self._seeds],
            seconds=sum(cell.seconds for cell in cells),
            memory_mb=memory,
        )
        scored = [(seed, cell.variant) for cell in cells for seed in cell.scored_on]
        self._ledgers |= {(seed, v.name): tuned.output("ledger") for seed, v in scored}
        inputs = self._scoring_inputs([tuned.output("ledger")])
        disk = sum(self._sizes) * _MB_PER_NUMBER * sum(variant.width for _, variant in scored)
        if cells[0].variant.is_matched and disk <= self.most_stored_mb:
            made = add(
                "features", label, shared, inputs, seconds=once, memory_mb=memory, disk_mb=disk
            )
            inputs, once = [*inputs, made.output("features")], disk / 150
        return tuned, add("readout", label, shared, inputs, seconds=once, memory_mb=memory)

    def _scoring_inputs(self, ledgers: list[str]) -> list[str]:
        return [*map(self.prepared.output, ("development", "scored")), self._seeds, *ledgers]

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
            self._shared | parameters | {"files": self._user_files(variants)},
            self._scoring_inputs(list(ledgers)),
            seconds=probe.seconds,
            memory_mb=3 * self._prepared_mb + 800,
        )
