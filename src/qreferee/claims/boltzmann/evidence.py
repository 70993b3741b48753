"""What a Boltzmann study recorded, arranged for claims to question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from qreferee.claims.assessment import families
from qreferee.claims.boltzmann.comparison import Cell, Comparison, cells_of
from qreferee.claims.boltzmann.design import Design
from qreferee.claims.boltzmann.success_gain import SuccessGain
from qreferee.findings import Audit
from qreferee.statistics.clusters import ClusterEffect, cluster_bootstrap

_ROUNDING = 1e-9


def rows_of(trajectories: pd.DataFrame, cell: Cell) -> pd.DataFrame:
    return trajectories[(trajectories[list(Cell._fields)] == list(cell)).all(axis=1)]


@dataclass(frozen=True)
class Evidence:
    """What a Boltzmann study recorded, arranged for claims to question.

    `trajectories`, `replays` and `longer` have a row per trajectory. `seeds` is the commitment.
    `amended` names the claims that were changed after results existed.
    """

    design: Design
    claims: Mapping[str, SuccessGain]
    seeds: Mapping[str, int]
    instances: pd.DataFrame
    resources: pd.DataFrame
    trajectories: pd.DataFrame
    replays: pd.DataFrame
    longer: pd.DataFrame | None = None
    amended: Sequence[str] = ()

    @cached_property
    def cells(self) -> dict[Cell, pd.DataFrame]:
        return {cell: rows_of(self.trajectories, cell) for cell in cells_of(self.design.training)}

    @cached_property
    def effects(self) -> dict[str, ClusterEffect]:
        return self.claim_effects(self.trajectories)

    def claim_effects(
        self, trajectories: pd.DataFrame, resample_seeds: bool = False
    ) -> dict[str, ClusterEffect]:
        """Each claim's effect on `success`, with Holm's adjustment within its family."""
        effects: dict[str, ClusterEffect] = {}
        for names in families(self.claims):
            family = {name: self.claims[name] for name in names}
            effects |= self.compare(family, trajectories, family[names[0]].alpha, resample_seeds)
        return effects

    def compare(
        self,
        comparisons: Mapping[str, Comparison],
        trajectories: pd.DataFrame,
        alpha: float = 0.05,
        resample_seeds: bool = False,
    ) -> dict[str, ClusterEffect]:
        """One fresh generator serves the comparisons in order."""

        def wins(cell: Cell) -> pd.DataFrame:
            rows = rows_of(trajectories, cell)
            return rows.pivot(index="instance_id", columns="seed", values="success")

        return cluster_bootstrap(
            {name: (wins(c.treatment), wins(c.control)) for name, c in comparisons.items()},
            seed=self.seeds["bootstrap_seed"],
            replicates=self.design.bootstrap.resamples,
            alpha=alpha,
            resample_seeds=resample_seeds,
        )

    @cached_property
    def audits(self) -> list[Audit]:
        training, instances = self.design.training, self.instances
        wanted = sorted((i, s) for i in instances["instance_id"] for s in training.parameter_seeds)
        paired = sum(
            sorted(zip(rows["instance_id"], rows["seed"], strict=True)) == wanted
            for rows in self.cells.values()
        )
        committed = sum(
            self.seeds[row.instance_id] == row.base_seed
            and row.spectral_gap >= self.design.ensemble.min_gap
            for row in instances.itertuples()
        )
        floor = 1 - training.success_gap
        pstar = self.trajectories.loc[self.trajectories["success"], "final_pstar"]
        certified = int((pstar >= floor - _ROUNDING).sum())
        counts = {
            "instances": (
                committed,
                len(instances),
                "instances come from their committed seed and have the least spectral gap or more",
            ),
            "pairing": (paired, len(self.cells), "arms ran once on every instance and seed"),
            "certificate": (
                certified,
                len(pstar),
                f"successes put at least {floor:g} on the ground state, as their energy implies",
            ),
        }
        return [
            Audit(name=name, passed=good == total, detail=f"{good:,} of {total:,} {what}.")
            for name, (good, total, what) in counts.items()
        ]
