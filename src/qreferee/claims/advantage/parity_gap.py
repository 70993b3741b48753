"""The claim that an advantage survives parity, and how much untuned rivals would flatter it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast, listed
from qreferee.claims.exhibit_parts import Row, gap_cells, gap_columns, gap_series
from qreferee.claims.naive import check_twins, twin_of
from qreferee.claims.pairing import ArmNames, Pairing
from qreferee.claims.slicing import briefly_labelled
from qreferee.claims.superiority import Superiority
from qreferee.claims.validation import selection_merits
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Column, Exhibits, Figure, Finding, Panel, Slice, Table
from qreferee.statistics.comparison import Gap
from qreferee.statistics.verdicts import Ruling, signed_ruling

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

ORDER_AUDIT = "naive gap at least the parity gap on validation rows"
_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Duel:
    """The arm against one rival, tuned and naive. `on_validation` is each search's shrinkage."""

    rival: str
    parity: Gap
    naive: Gap
    shrinkage: Gap
    on_validation: np.ndarray


class ParityGap(Superiority):
    naive: ArmNames = Field(description="Each arm of `against` at its defaults, in that order.")
    min_seed_share: float = Field(
        0.65, ge=0, le=1, description="The least share of seeds with a positive gap."
    )
    sensitivity: float = Field(
        0.1, gt=0, lt=1, description="Thresholds are also loosened and tightened by this share."
    )

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        check_twins(experiment, self.against, self.naive)
        for pairing in self.pairings(experiment):
            self._twins(experiment, pairing)

    def _twins(self, experiment: Experiment, pairing: Pairing) -> list[tuple[Variant, Variant]]:
        names = dict(zip(self.against, self.naive, strict=True))
        return [
            (rival, twin_of(experiment, pairing.dataset, rival, names[rival.arm]))
            for rival in pairing.rivals
        ]

    def _duels(self, evidence: "Evidence", pairing: Pairing) -> list[_Duel]:
        dataset, variant = pairing.dataset, pairing.variant
        return [
            _Duel(
                rival.name if rival.where.keys() - variant.where.keys() else rival.arm,
                evidence.gap(dataset, variant, rival),
                evidence.gap(dataset, variant, twin),
                evidence.gap(dataset, rival, twin),
                selection_merits(evidence, dataset, rival)
                - selection_merits(evidence, dataset, twin),
            )
            for rival, twin in self._twins(evidence.experiment, pairing)
        ]

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        least, quantity = evidence.min_effect(self.min_effect), evidence.metric.gap_label
        duels = [self._duels(evidence, pairing) for pairing in self.pairings(evidence.experiment)]
        audited = [_audited(*pair) for pair in zip(contrasts, duels, strict=True)]
        shares = [min(_positive_share(duel.parity) for duel in group) for group in duels]
        slices = briefly_labelled(
            [
                contrast.sliced(self._ruling(contrast, share, least, 0), least)
                for contrast, share in zip(audited, shares, strict=True)
            ]
        )
        exhibits = Exhibits(
            tables=[
                self._acceptance(name, slices, audited, shares, least),
                _shrinkage_table(name, quantity, slices, duels),
            ],
            figures=[_ladder(name, quantity, slices, duels, least)],
            numbers={"accepted": sum(piece.verdict == "supported" for piece in slices)},
        )
        statement = (
            f"{self.arm} beats {listed(self.against)}, all tuned alike, by a {quantity} of at "
            f"least {least:g}"
        )
        finding = self.finding(name, statement, quantity, slices, exhibits)
        return finding.model_copy(update={"remarks": [_order_remark(duels)]})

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
                Column(heading="Slice"),
                Column(heading="Gap", style="signed", digits=4),
                Column(heading="Adj. p", style="p"),
                Column(heading="r", style="number", digits=2),
                *(Column(heading=level) for level in levels),
            ],
            rows=rows,
        )


def _spelt(thresholds: tuple[float, ...]) -> str:
    return "(" + ", ".join(f"{threshold:.3g}" for threshold in thresholds) + ")"


def _positive_share(gap: Gap) -> float:
    return float(np.mean(np.array(gap.per_seed) > _ROUNDING))


def _reversals(duels: list[_Duel]) -> int:
    """Tuning starts from the default, so on the rows that chose it, it cannot have done harm."""
    return sum(int(np.sum(duel.on_validation < -_ROUNDING)) for duel in duels)


def _audited(contrast: Contrast, duels: list[_Duel]) -> Contrast:
    if not _reversals(duels):
        return contrast
    return replace(contrast, failed_audits=[*contrast.failed_audits, ORDER_AUDIT])


def _order_remark(groups: list[list[_Duel]]) -> str:
    duels = [duel for group in groups for duel in group]
    cells = sum(len(duel.on_validation) for duel in duels)
    if reversals := _reversals(duels):
        return (
            f"An audit failed: on validation rows a naive rival beats its tuned twin in "
            f"{reversals} of {cells} cells, so it is not that twin's first trial."
        )
    return f"On validation rows the naive gap is at least the parity gap in all {cells} cells."


def _shrinkage_table(
    name: str, quantity: str, slices: list[Slice], duels: list[list[_Duel]]
) -> Table:
    rows: list[Row] = [
        [
            piece.label,
            duel.rival,
            duel.naive.estimate,
            duel.parity.estimate,
            *gap_cells(duel.shrinkage),
        ]
        for piece, group in zip(slices, duels, strict=True)
        for duel in group
    ]
    return Table(
        name=f"{name}_shrinkage",
        caption=(
            f"The {quantity} to each rival at its defaults (naive) and tuned (parity). Shrinkage "
            "is the first less the second. It cannot be negative on validation rows; on test "
            "rows it is an estimate, and can be."
        ),
        columns=[
            Column(heading="Slice"),
            Column(heading="Rival"),
            Column(heading="Naive", style="signed"),
            Column(heading="Parity", style="signed"),
            *gap_columns("Shrinkage"),
        ],
        rows=rows,
    )


def _ladder(
    name: str, quantity: str, slices: list[Slice], duels: list[list[_Duel]], least: float
) -> Figure:
    def panel(piece: Slice, group: list[_Duel]) -> Panel:
        rivals = [duel.rival for duel in group]
        return Panel(
            title=piece.label,
            series=[
                gap_series("rival tuned (parity)", rivals, [duel.parity for duel in group]),
                gap_series("rival at its defaults (naive)", rivals, [d.naive for d in group]),
            ],
            guides={"no gap": 0, "minimum effect": least},
        )

    return Figure(
        name=f"{name}_ladder",
        caption="The gap to each rival, tuned and at its defaults, with 95% intervals.",
        kind="intervals",
        y_label=quantity,
        panels=[panel(*pair) for pair in zip(slices, duels, strict=True)],
    )
