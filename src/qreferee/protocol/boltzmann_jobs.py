"""The jobs of a Boltzmann study, with instances packed so that start-up costs little."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from qreferee.claims.boltzmann.comparison import Cell, cells_of
from qreferee.claims.boltzmann.design import Design
from qreferee.findings import Alarm
from qreferee.protocol.planner import Planner
from qreferee.simulators.boltzmann.instances import instance_seeds
from qreferee.simulators.boltzmann.settings import Ensemble, Training
from qreferee.store.artifacts import read_artifact, read_provenance
from qreferee.store.jobs import Job

_JOB_SECONDS = 8
_STORED_MB_PER_STATE = 1.2e-4
_HELD_MB_PER_STATE = 1.5e-3
# The widest elimination that inference accepts, and the memory that it takes.
_WIDEST, _WIDEST_MB = 14, 400
_FEW_INSTANCES = 20
# The targets of the study `qbm`, whose outcomes are public.
PUBLISHED = Ensemble(master_seed=20260825)


def parameter_seeds(training: Training) -> dict[str, int]:
    return {f"parameter_seed_{n}": seed for n, seed in enumerate(training.parameter_seeds, 1)}


def _published_among(design: Design) -> int:
    """How many confirmatory instances are public, unless the study says that it repeats them."""
    ensemble, sizes = design.ensemble, {"engineering_instances", "confirmatory_instances"}
    if design.reproduces or ensemble.model_dump(exclude=sizes) != PUBLISHED.model_dump(
        exclude=sizes
    ):
        return 0
    ours, public = (instance_seeds(each, "confirmatory").values() for each in (ensemble, PUBLISHED))
    return len({*ours} & {*public})


class BoltzmannJobs:
    """Creating one plans the instances: engineering ones for a draft, else confirmatory ones."""

    def __init__(self, design: Design, planner: Planner, seeds: str) -> None:
        self._design, self._planner, self._seeds = design, planner, seeds
        ensemble = design.ensemble
        self._instances = instance_seeds(
            ensemble, "engineering" if planner.draft else "confirmatory"
        )
        self._raise_alarms()
        self.drawn = planner.add(
            "instances",
            "",
            {
                "ensemble": ensemble.model_dump(mode="json", exclude={"master_seed"}),
                "instances": list(self._instances),
                "graphs": design.training.graphs,
            },
            [seeds],
            seconds=1 + 0.05 * len(self._instances),
        )

    def _raise_alarms(self) -> None:
        planner, count = self._planner, self._design.ensemble.confirmatory_instances
        if count < _FEW_INSTANCES:
            detail = (
                f"Resampling {count} confirmatory instances gives intervals that tend to be too "
                f"narrow. Raise ensemble.confirmatory_instances to {_FEW_INSTANCES} or more."
            )
            planner.alarms.append(Alarm(name="few instances", detail=detail))
        if public := _published_among(self._design):
            detail = (
                f"{public} of the {count} confirmatory instances are those of the study qbm, whose "
                "outcomes are public. Choose another ensemble.master_seed."
            )
            planner.alarms.append(Alarm(name="public outcomes", detail=detail))
        if planner.draft:
            return
        # One stream gives both kinds of seed, so fewer engineering instances free drafted ones.
        drafted = {
            seed
            for path in planner.study.project.glob("results/*/artifacts/instances/*.parquet")
            if read_provenance(path)["recipe"]["draft"]
            for seed in read_artifact(path)["base_seed"].to_pylist()
        }
        if seen := drafted.intersection(self._instances.values()):
            detail = f"Drafts had already used {len(seen)} of the {count} confirmatory seeds."
            planner.alarms.append(Alarm(name="overlap", detail=detail))

    def add_trajectories(self) -> list[Job]:
        training = self._design.training
        return self._add("trajectories", cells_of(training), training.max_states, {})

    def add_longer_trajectories(self, cells: Sequence[Cell], max_states: int) -> list[Job]:
        cells = sorted(set(cells))
        parts = [
            {"graphs": [graph], "arms": [{"method": method, "initialization": initialization}]}
            for method, initialization, graph in cells
        ]
        return self._add("longer_trajectories", cells, max_states, {"parts": parts})

    def _add(
        self, stage: str, cells: Sequence[Cell], max_states: int, more: dict[str, Any]
    ) -> list[Job]:
        ensemble, training = self._design.ensemble, self._design.training
        edges = ensemble.spins * ensemble.degree / 2
        # A random regular graph's treewidth grows with its cycles, and the cost doubles with it.
        width = min(1 + (edges - ensemble.spins) / 3, ensemble.spins - 1, _WIDEST)
        full_seconds = 6e-10 * 2**width * (ensemble.spins + edges) ** 2
        states = max_states * len(training.parameter_seeds)
        rows = states * len(cells)
        seconds = rows * 4e-5 * (ensemble.spins / 16) ** 2
        seconds += states * full_seconds * sum(cell.graph == "full" for cell in cells)
        settings = training.model_dump(mode="json", exclude={"parameter_seeds"})
        shared = more | {
            "training": settings | {"max_states": max_states},
            "seed_names": list(parameter_seeds(training)),
        }
        names = list(self._instances)
        size = ceil(len(names) / ceil(len(names) * seconds / _JOB_SECONDS))
        return [
            self._planner.add(
                stage,
                batch[0] if len(batch) == 1 else f"{batch[0]} and {len(batch) - 1} more",
                shared | {"instances": batch},
                [self._seeds, self.drawn.output("instances"), self.drawn.output("terms")],
                seconds=len(batch) * seconds,
                memory_mb=_WIDEST_MB * 2 ** (width - _WIDEST) + rows * _HELD_MB_PER_STATE,
                disk_mb=len(batch) * rows * _STORED_MB_PER_STATE * (stage == "trajectories"),
            )
            for batch in (names[start : start + size] for start in range(0, len(names), size))
        ]
