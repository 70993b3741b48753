"""What a claim orders from platforms, and what that costs. Both are known before any tuning."""

from dataclasses import dataclass
from math import ceil
from typing import Self


@dataclass(frozen=True)
class Cost:
    jobs: int = 0
    steps: int = 0
    shots: int = 0

    def __add__(self, other: Self) -> "Cost":
        return Cost(self.jobs + other.jobs, self.steps + other.steps, self.shots + other.shots)

    def __str__(self) -> str:
        return f"{self.jobs:,} job{'s' * (self.jobs != 1)} and up to {self.shots:,} shots"


@dataclass(frozen=True)
class Order:
    """The settings of an `acquire` job.

    `members` counts the circuits of each variant. An `objection` says why no job may be bought.
    """

    platforms: list[str]
    driving: list[str]
    samples: int
    shots: int
    steps_per_job: int
    warm_up: int
    rehearsal: bool
    members: dict[str, int]
    objection: str = ""

    def first_step(self, first_training_row: int) -> int:
        """Rows before this one reach no readout, so no shots are spent on them."""
        return max(0, first_training_row - self.warm_up)

    def cost(self, steps: int, circuits: int = 1) -> Cost:
        """Of `steps` consecutive steps, on each of several circuits."""
        total = circuits * steps
        return Cost(circuits * ceil(steps / self.steps_per_job), total, total * self.shots)
