"""The ranks at which an arm beats every rival, joined into unbroken runs."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from qreferee.claims.claim import Contrast, listed, slice_label
from qreferee.claims.exhibits import Row, figure, gathered, split, table
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Finding

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


def runs(grid: Sequence[int], inside: Collection[int | None]) -> list[tuple[int, int]]:
    """The first and last rank of each maximal run of the grid's ranks that are `inside`."""
    groups = ([*run] for kept, run in groupby(sorted(grid), lambda rank: rank in inside) if kept)
    return [(run[0], run[-1]) for run in groups]


def _spelt(regions: list[tuple[int, int]]) -> str:
    return listed([f"{a} to {b}" if a < b else a for a, b in regions]) if regions else "none"


class SupportRegion(Superiority):
    def statement(self, evidence: "Evidence") -> str:
        return f"{self.arm} beats {listed(self.against)} at every rank {self.by_enough(evidence)}"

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

    def _rows(self, evidence: "Evidence", contrasts: list[Contrast]) -> list[Row]:
        """The gap to each rival arm: to its hardest variant, if it has sweeps of its own."""
        rows: list[Row] = []
        for pairing, contrast in zip(self.pairings(evidence.experiment), contrasts, strict=True):
            rest = {axis: value for axis, value in pairing.where.items() if axis != "rank"}
            row: Row = {"Data set": slice_label(rest), "Rank": pairing.variant.rank}
            row["In a region"] = contrast.is_ahead(self.alpha)
            for arm in self.against:
                gaps = (contrast.gaps[rival.name] for rival in pairing.rivals if rival.arm == arm)
                row[f"Gap to {arm}"] = min(gaps, key=lambda gap: gap.estimate)
            rows.append(row)
        curves = split(rows, "Data set").values()
        return [row for curve in curves for row in sorted(curve, key=lambda row: row["Rank"])]

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        rows, grid = self._rows(evidence, contrasts), evidence.experiment.sweep.rank
        regions = {
            label: runs(grid, [row["Rank"] for row in curve if row["In a region"]])
            for label, curve in split(rows, "Data set").items()
        }
        caption = f"The {finding.quantity} of {self.arm} to each rival by rank, with 95% intervals."
        rule = " A rank is in a support region if all its lower bounds are positive once adjusted."
        finding.exhibits = gathered(
            table(f"{finding.claim}_regions", caption + rule, rows),
            figure(
                f"{finding.claim}_by_rank",
                caption,
                [row | {"Rank": str(row["Rank"])} for row in rows],
                "points",
                "Rank",
                [f"Gap to {arm}" for arm in self.against],
                panel="Data set",
                guides={"no gap": 0},
                y_label=finding.quantity,
            ),
            numbers={f"region {label}": _spelt(found) for label, found in regions.items()},
        )
        found = "; ".join(f"{_spelt(each)} on {label}" for label, each in regions.items() if each)
        finding.remarks = [
            f"Support regions, the ranks at which every adjusted lower bound is positive: {found}."
            if found
            else "There is no support region: at no rank is every adjusted lower bound positive."
        ]
