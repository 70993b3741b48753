"""The design in which Boltzmann machines are trained towards the ground states of Ising targets."""

from typing import TYPE_CHECKING, Self, cast

from pydantic import model_validator

from qreferee.claims.assessment import families
from qreferee.claims.boltzmann.design import Design
from qreferee.claims.boltzmann.success_gain import SuccessGain
from qreferee.protocol.boltzmann_jobs import BoltzmannJobs, parameter_seeds
from qreferee.protocol.planner import Planner
from qreferee.protocol.schema import Protocol
from qreferee.simulators.boltzmann.instances import instance_seeds

if TYPE_CHECKING:
    from qreferee.claims.boltzmann.evidence import Evidence
    from qreferee.claims.summary.overview import Overview
    from qreferee.store.context import Context


class Boltzmann(Design, Protocol):
    design: str = "boltzmann"

    @model_validator(mode="after")
    def _check_claims(self) -> Self:
        self.check_claims()
        for names in families(self.claims):
            if len({self.claims[name].alpha for name in names}) > 1:
                raise ValueError(f"claims.{names[0]}.alpha: must be one for the whole family")
        if shared := {n.lower() for n in self.claims} & {n.lower() for n in self.secondary}:
            raise ValueError(f"secondary: '{min(shared)}' already names a claim; rename it")
        return self

    @property
    def _gains(self) -> dict[str, SuccessGain]:
        return cast(dict[str, SuccessGain], self.claims)

    def commitment(self) -> dict[str, int]:
        return {
            "master_seed": self.ensemble.master_seed,
            **instance_seeds(self.ensemble, "engineering"),
            **instance_seeds(self.ensemble, "confirmatory"),
            **parameter_seeds(self.training),
            "bootstrap_seed": self.bootstrap.seed,
        }

    def add_jobs(self, planner: Planner, seeds: str) -> dict[str, list[str]]:
        jobs = BoltzmannJobs(self, planner, seeds)
        trained = jobs.add_trajectories()
        groups = {"seeds": [seeds]}
        groups |= {name: [jobs.drawn.output(name)] for name in ("instances", "representations")}
        groups |= {name: [j.output(name) for j in trained] for name in ("trajectories", "replays")}
        if self.longer_budget:
            cells = [cell for c in self._gains.values() for cell in (c.treatment, c.control)]
            longer = jobs.add_longer_trajectories(cells, self.longer_budget)
            groups["longer"] = [job.output("longer_trajectories") for job in longer]
        return groups

    def evidence(self, context: "Context") -> "Evidence":
        from qreferee.claims.boltzmann.evidence import Evidence

        groups, freeze = context.parameters["groups"], context.parameters["freeze"] or {}
        frames = {name: context.frame(group) for name, group in groups.items()}
        return Evidence(
            design=self,
            claims=self._gains,
            seeds=frames["seeds"].set_index("name")["seed"].to_dict(),
            instances=frames["instances"],
            resources=frames["representations"],
            trajectories=frames["trajectories"],
            replays=frames["replays"],
            longer=frames.get("longer"),
            amended=freeze.get("exploratory", ()),
        )

    def overview(self, evidence: "Evidence", draft: bool) -> "Overview":
        from qreferee.claims.boltzmann.overview import overview

        return overview(evidence, draft)
