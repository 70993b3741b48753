"""Searches packed into jobs, so that start-up costs little."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, sqrt

from qreferee.evaluation.variant import Variant

_LONGEST_JOB_SECONDS = 120


@dataclass(frozen=True)
class Work:
    """The tuning of one variant for some seeds, with a rough time for one trial in all its folds.

    `number` tells it from the variant's other searches.
    """

    variant: Variant
    number: int
    seeds: list[int]
    trial_seconds: float

    @property
    def seconds(self) -> float:
        return self.trial_seconds * self.variant.distinct_trials


def packed(searches: list[Work]) -> Iterator[list[Work]]:
    """Runs of about equal cost. More work makes jobs both longer and more numerous."""
    total = sum(work.seconds for work in searches)
    share = total / ceil(max(sqrt(total / 6), total / _LONGEST_JOB_SECONDS))
    batch, filled = [], 0.0
    for work in searches:
        batch.append(work)
        filled += work.seconds
        if filled >= share:
            yield batch
            batch, filled = [], 0.0
    if batch:
        yield batch
