"""One slice of a two-factor design, after the rows with an unequal budget are dropped."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import TYPE_CHECKING

import numpy as np

from qreferee.claims.pairing import Pairing
from qreferee.evaluation.variant import Variant
from qreferee.statistics.components import VarianceShare, attribute

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


@dataclass(frozen=True)
class Factorial:
    """A design of two swept factors, with a row for each cell and seed.

    `ratios` holds each row's budget over the most distant rival's.
    `ratios` and `kept` have the shape (operators, dynamics, seeds), and `cells` the first two.
    """

    evidence: "Evidence"
    cells: list[list[Pairing]]
    ratios: np.ndarray
    kept: np.ndarray

    @classmethod
    def filtered(
        cls, evidence: "Evidence", cells: list[list[Pairing]], tolerance: float
    ) -> "Factorial":
        ratios = np.array([[_budget_ratios(evidence, cell) for cell in row] for row in cells])
        return cls(evidence, cells, ratios, np.abs(ratios - 1) <= tolerance + 1e-12)

    @property
    def dataset(self) -> str:
        return self.cells[0][0].dataset

    @property
    def levels(self) -> tuple[np.ndarray, ...]:
        """The positions of the operators, dynamics and seeds that still have a row."""
        return tuple(np.unique(positions) for positions in np.nonzero(self.kept))

    @property
    def is_balanced(self) -> bool:
        """Losing a whole seed or level leaves a smaller design that is still balanced."""
        sizes = [len(positions) for positions in self.levels]
        return min(sizes) >= 2 and bool(self.kept.sum() == np.prod(sizes))

    @property
    def pairings(self) -> list[Pairing]:
        operators, dynamics, _ = self.levels
        return [self.cells[i][j] for i in operators for j in dynamics]

    @property
    def rivals(self) -> list[Variant]:
        return list({v.name: v for pairing in self.pairings for v in pairing.rivals}.values())

    def outcomes(self, variant: Variant) -> np.ndarray:
        return self.evidence.outcomes(self.dataset, variant)[self.levels[2]]

    @cached_property
    def attribution(self) -> VarianceShare | None:
        """None if the design is refused as unbalanced."""
        if not self.is_balanced:
            return None
        outcomes = np.array([self.outcomes(pairing.variant) for pairing in self.pairings])
        table = outcomes.reshape(*map(len, self.levels), -1)
        sampling, rows = self.evidence.sampling(self.dataset), table.shape[-1]
        if sampling.pop("blocks", None):
            # Rows that follow each other in time are resampled in stretches.
            sampling["groups"] = np.arange(rows) // isqrt(rows)
        if "searches" in sampling:
            sampling["searches"] = sampling["searches"][self.levels[2]]
        return attribute(table, across_folds=self.evidence.has_folds(self.dataset), **sampling)

    def failed_audits(self) -> list[str]:
        variants = [*(pairing.variant for pairing in self.pairings), *self.rivals]
        seeds = np.sort(self.evidence.experiment.seeds)[self.levels[2]]
        return self.evidence.failed_audits(self.dataset, variants, seeds.tolist())


def _budget_ratios(evidence: "Evidence", pairing: Pairing) -> np.ndarray:
    def budgets(variant: Variant) -> np.ndarray:
        cells = evidence.cells_of(pairing.dataset, variant)
        return (cells["trials"] * cells["width"]).to_numpy(float)

    ratios = budgets(pairing.variant) / np.array([budgets(rival) for rival in pairing.rivals])
    return np.take_along_axis(ratios, np.abs(ratios - 1).argmax(axis=0)[None], axis=0)[0]
