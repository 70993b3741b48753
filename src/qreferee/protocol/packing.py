"""Cells packed into jobs, so that start-up costs little."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, sqrt

from qreferee.evaluation.variant import Variant

_LONGEST_JOB_SECONDS = 120


@dataclass(frozen=True)
class Work:
    """A cell to be tuned, with a rough time for one trial and the seeds that it is scored on."""

    seed: int
    variant: Variant
    trial_seconds: float
    scored_on: list[int]

    @property
    def seconds(self) -> float:
        return self.trial_seconds * (self.variant.trials if self.variant.search else 1)


def packed(cells: list[Work]) -> Iterator[list[Work]]:
    """Runs of about equal cost. More work makes jobs both longer and more numerous."""
    total = sum(cell.seconds for cell in cells)
    share = total / ceil(max(sqrt(total / 6), total / _LONGEST_JOB_SECONDS))
    batch, filled = [], 0.0
    for cell in cells:
        batch.append(cell)
        filled += cell.seconds
        if filled >= share:
            yield batch
            batch, filled = [], 0.0
    if batch:
        yield batch
