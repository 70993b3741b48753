"""An Ising arm's grid of coupling by policy, as squares of four variants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from qreferee.evaluation.variant import Variant
from qreferee.findings import Value
from qreferee.statistics.gap import Gap

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


@dataclass(frozen=True)
class Square:
    """One slice's four variants: coupled and uncoupled, each under the two policies in order."""

    dataset: str
    coupled: tuple[Variant, Variant]
    uncoupled: tuple[Variant, Variant]

    @property
    def coupling(self) -> float:
        return self.coupled[0].fixed["coupling"]

    @property
    def variants(self) -> list[Variant]:
        return [*self.coupled, *self.uncoupled]

    @property
    def where(self) -> dict[str, Value]:
        swept = self.coupled[0].where.items()
        others = {axis: value for axis, value in swept if axis not in ("coupling", "policy")}
        return {"dataset": self.dataset, **others}


def mean_contrast(evidence: "Evidence", squares: Sequence[Square], weights: Sequence[float]) -> Gap:
    """The mean of one contrast over squares of one data set, which share seeds and test rows."""
    dataset = squares[0].dataset
    outcomes = [evidence.outcomes(dataset, v) for square in squares for v in square.variants]
    return evidence.contrast(dataset, [w / len(squares) for w in weights] * len(squares), outcomes)
