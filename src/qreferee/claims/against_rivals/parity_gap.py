"""The claim that an advantage survives parity, and how much untuned rivals would flatter it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from qreferee.claims.against_rivals.naive import (
    Twins,
    check_twins,
    shrinkage_exhibits,
    shrinkage_rows,
    twins_in,
)
from qreferee.claims.claim import Contrast, listed
from qreferee.claims.counting import all_of
from qreferee.claims.exhibits import gathered, table
from qreferee.claims.pairing import Pairing, counterparts
from qreferee.claims.superiority import Superiority
from qreferee.claims.validation import selection_merits
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Finding, Slice

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

ORDER_AUDIT = "naive gap at least the parity gap on validation rows"
_ROUNDING = 1e-12


class ParityGap(Superiority):
    naive: Twins = Field(description="For each rival, the naive arm: its model at its defaults.")
    min_seed_share: float = Field(
        0.65, ge=0, le=1, description="The least share of seeds with a positive gap."
    )
    sensitivity: float = Field(
        0.1, gt=0, lt=1, description="Thresholds are also loosened and tightened by this share."
    )

    has_brief_labels = True

    def statement(self, evidence: "Evidence") -> str:
        rivals = listed(self.against)
        return f"{self.arm} beats {rivals}, all tuned alike, {self.by_enough(evidence)}"

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        check_twins(experiment, self.against, self.naive, of_each=True)
        for dataset, rival in ((p.dataset, v) for p in self.pairings(experiment) for v in p.rivals):
            twin = self.naive[rival.arm]
            if (count := len(counterparts(experiment, dataset, rival, twin))) != 1:
                raise ValueError(
                    f"naive: '{twin}' has {count} variants to set beside {rival.name} on "
                    f"{dataset}, and needs one. Give it the rival's `only` and no further sweep."
                )

    def _reversed(self, evidence: "Evidence", pairing: Pairing) -> np.ndarray:
        """For each search, whether its first trial, the default, beats its best. None should."""
        harms = [
            selection_merits(evidence, pairing.dataset, twin)
            - selection_merits(evidence, pairing.dataset, rival)
            for rival, twin in twins_in(evidence.experiment, pairing, self.naive)
        ]
        return np.concatenate(harms) > _ROUNDING

    def contrast(self, name: str, evidence: "Evidence", pairing: Pairing) -> Contrast:
        found = super().contrast(name, evidence, pairing)
        failed = [ORDER_AUDIT] if self._reversed(evidence, pairing).any() else []
        return replace(found, failed_audits=[*found.failed_audits, *failed])

    def _thresholds(self, evidence: "Evidence", tightening: float) -> tuple[float, float, float]:
        return (
            self.least(evidence) * (1 + tightening),
            self.alpha * (1 - tightening),
            min(self.min_seed_share * (1 + tightening), 1),
        )

    def rule(self, evidence: "Evidence", contrast: Contrast, tightening: float = 0) -> Slice:
        least, alpha, needed = self._thresholds(evidence, tightening)
        piece = self.model_copy(update={"alpha": alpha}).signed_slice(contrast, least)
        if piece.verdict == "supported" and (share := _seed_share(contrast)) < needed - _ROUNDING:
            piece.verdict = "inconclusive"
            piece.reason += (
                f", but it is positive for only {share:.0%} of seeds, where {needed:.0%} are needed"
            )
        return piece

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        levels = {"Loosened": -self.sensitivity, "Declared": 0, "Tightened": self.sensitivity}
        thresholds = [
            "({:.3g}, {:.3g}, {:.3g}) ".format(*self._thresholds(evidence, by)) + level.lower()
            for level, by in levels.items()
        ]
        pairings, rows, shrunk = self.pairings(evidence.experiment), [], []
        for piece, pairing, c in zip(finding.slices, pairings, contrasts, strict=True):
            shrunk += shrinkage_rows(evidence, piece.label, pairing, self.naive)
            rows.append(
                {"Slice": piece.label, "Gap": piece.estimate, "Adj. p": c.p_adjusted}
                | {"r": _seed_share(c)}
                | {k: self.rule(evidence, c, by).verdict == "supported" for k, by in levels.items()}
            )
        finding.exhibits = gathered(
            table(
                f"{finding.claim}_acceptance",
                "Whether each slice is accepted. The gap is to the hardest rival, and r is the "
                "least share of seeds with a positive gap to any one rival. The thresholds on "
                f"(gap, adjusted p, r) are {listed(thresholds)}.",
                rows,
                {"Gap": "+.4f", "Adj. p": "p", "r": ".2f"},
            ),
            *shrinkage_exhibits(finding.claim, finding.quantity, shrunk),
            numbers={"accepted": sum(piece.verdict == "supported" for piece in finding.slices)},
        )
        reversals = np.concatenate([self._reversed(evidence, pairing) for pairing in pairings])
        finding.remarks = [
            "An audit failed: on validation rows a naive rival beats its tuned twin in "
            f"{reversals.sum()} of {len(reversals)} cells, so it is not that twin's first trial."
            if reversals.any()
            else "On validation rows the naive gap is at least the parity gap in "
            f"{all_of(len(reversals), 'cell')}."
        ]


def _seed_share(contrast: Contrast) -> float:
    """The least share of seeds with a positive gap, over the rivals."""
    return min(float(np.mean(np.array(g.per_seed) > _ROUNDING)) for g in contrast.gaps.values())
