"""What a Boltzmann protocol says beside its claims."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from qreferee.claims.boltzmann.comparison import Comparison, cells_of
from qreferee.simulators.boltzmann.settings import (
    MAX_STATES_PER_CELL,
    Ensemble,
    Graph,
    Seed,
    Training,
)
from qreferee.statistics.clusters import MAX_DRAWS
from qreferee.strict import Name, Strict, unknown

Text = Annotated[str, Field(min_length=1, max_length=2000)]


class Bootstrap(Strict):
    """The resampling of instances behind every interval and p-value."""

    seed: Seed = Field(default=0, description="Each family of comparisons starts afresh from it.")
    resamples: int = Field(default=20_000, ge=1000, description="Resamples per comparison.")


class Preparation(Strict):
    """The criterion that one representation is much cheaper to prepare than another."""

    graph: Graph = Field(default="problem_tree", description="The cheap representation.")
    against: Graph = Field(default="full", description="The costly one.")
    max_width: int = Field(
        default=1, ge=1, description="On every instance `graph` keeps to it; `against` exceeds it."
    )
    max_ratio: float = Field(
        default=0.5, gt=0, le=1, description="Limit on the median ratios of entries and of CNOTs."
    )


class Original(Strict):
    """A published study that this one repeats."""

    of: Text = Field(description='Completes "This is a reproduction of ...".')
    credit: Text = Field(description="The full reference, for the report's credits.")
    commitment_hash: str | None = Field(
        default=None, pattern="^[0-9a-f]{64}$", description="Its hash of the instance seeds."
    )
    successes: dict[str, Annotated[int, Field(ge=0)]] = Field(
        default={}, description="Its success counts, by method/initialization/graph."
    )
    notes: list[Text] = Field(default=[], description="Sentences for the methods paragraph.")


class Design(Strict):
    ensemble: Ensemble = Field(default=Ensemble(), description="The Ising targets.")
    training: Training = Field(default=Training(), description="What is run on each target.")
    bootstrap: Bootstrap = Field(default=Bootstrap(), description="How instances are resampled.")
    secondary: dict[Name, Comparison] = Field(
        default={}, description="Comparisons that get an interval and no verdict."
    )
    preparation: Preparation | None = Field(
        default=None, description="A criterion on resources that the study must meet to pass."
    )
    longer_budget: int | None = Field(
        default=None, description="Recorded states in an exploratory rerun of the claims' arms."
    )
    reproduces: Original | None = Field(default=None, description="The study that this repeats.")

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for name, comparison in self.secondary.items():
            try:
                comparison.check_cells(self.training)
            except ValueError as error:
                raise ValueError(f"secondary.{name}.{error}") from None
        if rule := self.preparation:
            if rule.graph == rule.against:
                raise ValueError("preparation.against: must differ from preparation.graph")
            for key, graph in (("graph", rule.graph), ("against", rule.against)):
                if graph not in self.training.graphs:
                    raise ValueError(
                        f"preparation.{key}: {graph} is not run; add it to training.graphs"
                    )
        arms = [cell.name for cell in cells_of(self.training)]
        for arm in self.reproduces.successes if self.reproduces else ():
            if arm not in arms:
                raise ValueError(f"reproduces.successes: {unknown('arm', arm, arms)}")
        return self

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        ensemble, seeds = self.ensemble, len(self.training.parameter_seeds)
        widest = max(ensemble.engineering_instances, ensemble.confirmatory_instances, seeds)
        if self.bootstrap.resamples * widest > MAX_DRAWS:
            raise ValueError(
                f"bootstrap.resamples: the limit for a study this size is {MAX_DRAWS // widest:,}"
            )
        least, most = self.training.max_states, MAX_STATES_PER_CELL // seeds
        if self.longer_budget is not None and not least < self.longer_budget <= most:
            raise ValueError(
                f"longer_budget: must exceed training.max_states ({least:,}) and be at most "
                f"{most:,}, or be left out"
            )
        return self
