"""The claim that an advantage survives parity, and how much untuned rivals would flatter it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast, listed
from qreferee.claims.counting import all_of
from qreferee.claims.exhibit_parts import Row, decimals, gap_cells, gap_columns, signed, texts
from qreferee.claims.naive import Duel, Twins, check_twins, duel_figure, twin_of
from qreferee.claims.pairing import Pairing
from qreferee.claims.slicing import briefly_labelled
from qreferee.claims.superiority import Superiority
from qreferee.claims.validation import selection_merits
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Column, Exhibits, Finding, Slice, Table
from qreferee.statistics.gap import Gap
from qreferee.statistics.verdicts import Ruling, signed_ruling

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

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        check_twins(experiment, self.against, self.naive, of_each=True)
        for pairing in self.pairings(experiment):
            self._twins(experiment, pairing)

    def _twins(self, experiment: Experiment, pairing: Pairing) -> list[tuple[Variant, Variant]]:
        return [
            (rival, twin_of(experiment, pairing.dataset, rival, self.naive[rival.arm]))
            for rival in pairing.rivals
        ]

    def _duels(self, evidence: "Evidence", pairing: Pairing) -> list[Duel]:
        return [
            Duel.of(evidence, pairing, pairing.label_of(rival), rival, twin)
            for rival, twin in self._twins(evidence.experiment, pairing)
        ]

    def _reversed(self, evidence: "Evidence", pairing: Pairing) -> np.ndarray:
        """For each search, whether its first trial, the default, beats its best. None should."""
        harms = [
            selection_merits(evidence, pairing.dataset, twin)
            - selection_merits(evidence, pairing.dataset, rival)
            for rival, twin in self._twins(evidence.experiment, pairing)
        ]
        return np.concatenate(harms) > _ROUNDING

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        least, quantity = evidence.min_effect(self.min_effect), evidence.metric.gap_label
        pairings = self.pairings(evidence.experiment)
        duels = [self._duels(evidence, pairing) for pairing in pairings]
        reversals = [self._reversed(evidence, pairing) for pairing in pairings]
        audited = [
            replace(c, failed_audits=[*c.failed_audits, ORDER_AUDIT]) if found.any() else c
            for c, found in zip(contrasts, reversals, strict=True)
        ]
        shares = [min(_positive_share(duel.parity) for duel in group) for group in duels]
        slices = briefly_labelled(
            [
                contrast.sliced(self._ruling(contrast, share, least, 0), least)
                for contrast, share in zip(audited, shares, strict=True)
            ]
        )
        labelled = {piece.label: group for piece, group in zip(slices, duels, strict=True)}
        exhibits = Exhibits(
            tables=[
                self._acceptance(name, slices, audited, shares, least),
                _shrinkage_table(name, quantity, labelled),
            ],
            figures=[duel_figure(f"{name}_ladder", quantity, labelled, least)],
            numbers={"accepted": sum(piece.verdict == "supported" for piece in slices)},
        )
        statement = (
            f"{self.arm} beats {listed(self.against)}, all tuned alike, by a {quantity} of at "
            f"least {least:g}"
        )
        finding = self.finding(name, statement, quantity, slices, exhibits)
        return finding.model_copy(update={"remarks": [_order_remark(np.concatenate(reversals))]})

    def _thresholds(self, least: float, tightening: float) -> tuple[float, float, float]:
        return (
            least * (1 + tightening),
            self.alpha * (1 - tightening),
            min(self.min_seed_share * (1 + tightening), 1),
        )

    def _ruling(self, contrast: Contrast, share: float, least: float, tightening: float) -> Ruling:
        least, alpha, needed = self._thresholds(least, tightening)
        ruling = signed_ruling(
            contrast.gap,
            min_effect=least,
            p_adjusted=contrast.p_adjusted,
            alpha=alpha,
            failed_audits=contrast.failed_audits,
        )
        if ruling.verdict == "supported" and share < needed - _ROUNDING:
            short = f"it is positive for only {share:.0%} of seeds, where {needed:.0%} are needed"
            return Ruling("inconclusive", f"{ruling.reason}, but {short}")
        return ruling

    def _acceptance(
        self,
        name: str,
        slices: list[Slice],
        contrasts: list[Contrast],
        shares: list[float],
        least: float,
    ) -> Table:
        levels = {"Loosened": -self.sensitivity, "Declared": 0, "Tightened": self.sensitivity}
        tuples = [
            f"{_spelt(self._thresholds(least, by))} {level.lower()}" for level, by in levels.items()
        ]
        rows: list[Row] = [
            [
                piece.label,
                contrast.gap.estimate,
                contrast.p_adjusted,
                share,
                *(
                    self._ruling(contrast, share, least, by).verdict == "supported"
                    for by in levels.values()
                ),
            ]
            for piece, contrast, share in zip(slices, contrasts, shares, strict=True)
        ]
        return Table(
            name=f"{name}_acceptance",
            caption=(
                "Whether each slice is accepted. The gap is to the hardest rival, and r is the "
                "least share of seeds with a positive gap to any one rival. The thresholds on "
                f"(gap, adjusted p, r) are {listed(tuples)}."
            ),
            columns=[
                *texts("Slice"),
                *signed("Gap", digits=4),
                Column(heading="Adj. p", style="p"),
                *decimals("r", digits=2),
                *texts(*levels),
            ],
            rows=rows,
        )


def _spelt(thresholds: tuple[float, ...]) -> str:
    return "(" + ", ".join(f"{threshold:.3g}" for threshold in thresholds) + ")"


def _positive_share(gap: Gap) -> float:
    return float(np.mean(np.array(gap.per_seed) > _ROUNDING))


def _order_remark(reversed_: np.ndarray) -> str:
    cells = len(reversed_)
    if reversals := reversed_.sum():
        return (
            f"An audit failed: on validation rows a naive rival beats its tuned twin in "
            f"{reversals} of {cells} cells, so it is not that twin's first trial."
        )
    return (
        f"On validation rows the naive gap is at least the parity gap in {all_of(cells, 'cell')}."
    )


def _shrinkage_table(name: str, quantity: str, duels: dict[str, list[Duel]]) -> Table:
    rows: list[Row] = [
        [label, duel.rival, duel.naive.estimate, duel.parity.estimate, *gap_cells(duel.shrinkage)]
        for label, group in duels.items()
        for duel in group
    ]
    return Table(
        name=f"{name}_shrinkage",
        caption=(
            f"The {quantity} to each rival at its defaults (naive) and tuned (parity). Shrinkage "
            "is the first less the second. It cannot be negative on validation rows; on test "
            "rows it is an estimate, and can be."
        ),
        columns=[*texts("Slice", "Rival"), *signed("Naive", "Parity"), *gap_columns("Shrinkage")],
        rows=rows,
    )
