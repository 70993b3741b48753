"""An arm's outcomes along one setting, and the gaps between the points of that curve."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from qreferee.claims.claim import Contrast
from qreferee.claims.slicing import Where, grouped
from qreferee.claims.validation import validation_merits
from qreferee.evaluation.variant import Variant
from qreferee.statistics.gap import Gap

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


@dataclass(frozen=True)
class Curve:
    """One slice along `axis`, whether the arm was tuned afresh at each value or only refitted.

    For each of `values`, `outcomes` has a (seeds, test rows) array and `validation` a mean merit.
    `variants` are those behind it, for the audits. `most` is how far two outcomes can differ.
    """

    evidence: "Evidence"
    where: Where
    axis: str
    values: Sequence[Any]
    variants: Sequence[Variant]
    outcomes: Sequence[np.ndarray]
    validation: Sequence[float] = ()
    most: float = 1

    @property
    def dataset(self) -> str:
        return str(self.where["dataset"])

    @property
    def interior(self) -> range:
        return range(1, len(self.values) - 1)

    def best(self, positions: Iterable[int]) -> int:
        """The one of these positions that validation rows choose."""
        return max(positions, key=lambda position: self.validation[position])

    def combine(self, weights: Mapping[int, float]) -> Gap:
        """A weighted sum of the points at these positions, on test rows."""
        outcomes = [self.outcomes[position] for position in weights]
        return self.evidence.contrast(
            self.dataset, [*weights.values()], outcomes, most=self.most, of=self.variants
        )

    def gain(self, position: int, over: int) -> Gap:
        return self.combine({position: 1, over: -1})

    def failed_audits(self) -> list[str]:
        return self.evidence.failed_audits(self.dataset, self.variants)

    def contrast(self, position: int, over: int) -> Contrast:
        where = self.where | {self.axis: self.values[position]}
        return Contrast(where, self.gain(position, over), None, self.failed_audits())


def swept_curves(
    evidence: "Evidence", subjects: Iterable[tuple[str, Variant]], axis: str
) -> list[Curve]:
    """The variants that differ along the swept number `axis` alone, in ascending order."""
    curves = []
    for where, variants in grouped(subjects, [axis]):
        dataset, at = str(where["dataset"]), {variant.where[axis]: variant for variant in variants}
        values = sorted(at, key=lambda value: float(value or 0))
        ordered = [at[value] for value in values]
        outcomes = [evidence.outcomes(dataset, variant) for variant in ordered]
        merits = [validation_merits(evidence, dataset, variant).mean() for variant in ordered]
        curves.append(Curve(evidence, where, axis, values, ordered, outcomes, merits))
    return curves
