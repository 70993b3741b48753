"""Arms of a Boltzmann study, and comparisons between two of them."""

from typing import NamedTuple

from pydantic import Field

from qreferee.claims.claim import listed
from qreferee.simulators.boltzmann.settings import Graph, Initialization, Method, Training
from qreferee.strict import Strict

WORDS = {
    "adam": "Adam",
    "exact_natural": "natural gradient",
    "restarted_adam": "restarted Adam",
    "ray_projection_cooling": "cooling along the target",
    "random": "random start",
    "target_biased": "target-biased start",
    "chain": "chain",
    "random_tree": "random tree",
    "problem_tree": "problem tree",
    "full": "full graph",
}


class Cell(NamedTuple):
    """One representation under one optimiser and start: an `arm` in `scores.parquet`."""

    method: Method
    initialization: Initialization
    graph: Graph

    @property
    def name(self) -> str:
        return "/".join(self)

    @property
    def words(self) -> list[str]:
        return [WORDS[part] for part in self]


def cells_of(training: Training) -> list[Cell]:
    return [
        Cell(arm.method, arm.initialization, graph)
        for arm in training.arms
        for graph in training.graphs
    ]


class Change(Strict):
    """How a control differs from its treatment. A key that is left out is shared."""

    method: Method | None = None
    initialization: Initialization | None = None
    graph: Graph | None = None


class Comparison(Strict):
    """The success rate of a treatment minus that of a control, paired by instance and seed."""

    method: Method = Field(description="The treatment's optimiser.")
    initialization: Initialization = Field(description="The treatment's start.")
    graph: Graph = Field(description="The treatment's representation.")
    against: Change = Field(description="What the control does differently.")

    @property
    def treatment(self) -> Cell:
        return Cell(self.method, self.initialization, self.graph)

    @property
    def control(self) -> Cell:
        return self.treatment._replace(**self.against.model_dump(exclude_none=True))

    def described(self, link: str = "−") -> str:
        """Such as "problem tree − chain (Adam, target-biased start)"."""
        pairs = list(zip(self.treatment.words, self.control.words, strict=True))
        shared = ", ".join(ours for ours, theirs in pairs if ours == theirs)
        sides = zip(*(pair for pair in pairs if pair[0] != pair[1]), strict=True)
        return f" {link} ".join(map(listed, sides)) + f" ({shared})" * bool(shared)

    def check_cells(self, training: Training) -> None:
        if self.control == self.treatment:
            raise ValueError("against: must change the method, initialization or graph")
        arms = [(arm.method, arm.initialization) for arm in training.arms]
        for key, cell in (("", self.treatment), ("against.", self.control)):
            if cell.graph not in training.graphs:
                raise ValueError(f"{key}graph: {cell.graph} is not run; add it to training.graphs")
            if (cell.method, cell.initialization) not in arms:
                raise ValueError(
                    f"{key}method: {cell.method} with the initialization {cell.initialization} is "
                    "not run; add that pair to training.arms"
                )
