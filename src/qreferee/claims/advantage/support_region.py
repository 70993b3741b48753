"""The ranks at which an arm beats every rival, joined into unbroken runs."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from qreferee.claims.claim import Contrast, listed, slice_label
from qreferee.claims.exhibit_parts import Row, gap_cells, gap_series, integers, signed, texts
from qreferee.claims.pairing import Pairing
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Column, Exhibits, Figure, Finding, Panel, Table
from qreferee.statistics.gap import Gap

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


def runs(grid: Sequence[int], inside: Collection[int | None]) -> list[tuple[int, int]]:
    """The first and last rank of each maximal run of the grid's ranks that are `inside`."""
    groups = ([*run] for kept, run in groupby(sorted(grid), lambda rank: rank in inside) if kept)
    return [(run[0], run[-1]) for run in groups]


def _spelt(regions: list[tuple[int, int]]) -> str:
    return listed([f"{a} to {b}" if a < b else a for a, b in regions]) if regions else "none"


def _curve(pairing: Pairing) -> str:
    """What slices that differ in rank alone have in common."""
    return slice_label({axis: value for axis, value in pairing.where.items() if axis != "rank"})


class SupportRegion(Superiority):
    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if len({pairing.variant.rank for pairing in self.pairings(experiment)}) < 2:
            raise ValueError(
                "kind: a support region needs two or more values of sweep.rank at which the arm "
                "and all its rivals run. For one rank, use superiority."
            )
        if len({experiment.arms[rival].role == "challenger" for rival in self.against}) > 1:
            raise ValueError(
                "against: matched rivals and challengers are reported apart. Make a claim for each."
            )

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        least, quantity = evidence.min_effect(self.min_effect), evidence.metric.gap_label
        curves: dict[str, list[tuple[Pairing, Contrast]]] = {}
        paired = zip(self.pairings(evidence.experiment), contrasts, strict=True)
        for pairing, contrast in sorted(paired, key=lambda pair: pair[0].variant.rank or 0):
            curves.setdefault(_curve(pairing), []).append((pairing, contrast))
        regions = {
            label: runs(
                evidence.experiment.sweep.rank,
                [pairing.variant.rank for pairing, c in curve if c.is_ahead(self.alpha)],
            )
            for label, curve in curves.items()
        }
        exhibits = self._exhibits(name, evidence, curves)
        exhibits.numbers = {f"region {label}": _spelt(found) for label, found in regions.items()}
        finding = self.finding(
            name,
            f"{self.arm} beats {listed(self.against)} at every rank by a {quantity} of at least "
            f"{least:g}",
            quantity,
            [self.signed_slice(contrast, least) for contrast in contrasts],
            exhibits,
        )
        found = "; ".join(
            f"{_spelt(ranks)} on {label}" for label, ranks in regions.items() if ranks
        )
        finding.remarks = [
            f"Support regions, the ranks at which every adjusted lower bound is positive: {found}."
            if found
            else "There is no support region: at no rank is every adjusted lower bound positive."
        ]
        return finding

    def _exhibits(
        self, name: str, evidence: "Evidence", curves: dict[str, list[tuple[Pairing, Contrast]]]
    ) -> Exhibits:
        quantity, rows, panels = evidence.metric.gap_label, [], []
        for label, curve in curves.items():
            gaps = [self._gaps(evidence, pairing) for pairing, _ in curve]
            for (pairing, contrast), by_rival in zip(curve, gaps, strict=True):
                row: Row = [label, pairing.variant.rank, contrast.is_ahead(self.alpha)]
                for gap in by_rival.values():
                    row += gap_cells(gap)
                rows.append(row)
            ranks = [str(pairing.variant.rank) for pairing, _ in curve]
            series = [gap_series(arm, ranks, [at[arm] for at in gaps]) for arm in self.against]
            panels.append(Panel(title=label, series=series, guides={"no gap": 0}))
        columns = [*texts("Data set"), *integers("Rank"), *texts("In a region")]
        for rival in self.against:
            columns += [
                *signed(f"Gap to {rival}"),
                Column(heading=f"Interval, {rival}", style="interval"),
            ]
        caption = f"The {quantity} of {self.arm} to each rival by rank, with 95% intervals."
        rule = " A rank is in a support region if all its lower bounds are positive once adjusted."
        figure = Figure(
            name=f"{name}_by_rank",
            caption=caption,
            kind="points",
            x_label="rank",
            y_label=quantity,
            panels=panels,
        )
        table = Table(name=f"{name}_regions", caption=caption + rule, columns=columns, rows=rows)
        return Exhibits(tables=[table], figures=[figure])

    def _gaps(self, evidence: "Evidence", pairing: Pairing) -> dict[str, Gap]:
        """The gap to each rival arm: to its hardest variant, if it has sweeps of its own."""
        return {
            arm: min(
                (
                    evidence.gap(pairing.dataset, pairing.variant, rival)
                    for rival in pairing.rivals
                    if rival.arm == arm
                ),
                key=lambda gap: gap.estimate,
            )
            for arm in self.against
        }
