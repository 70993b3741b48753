"""The claim that an arm beats its rivals on average over data sets like those of the study."""

from dataclasses import replace
from typing import TYPE_CHECKING

from qreferee.claims.claim import Contrast, listed, slice_label
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.pairing import Pairing
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Finding, Value
from qreferee.statistics.gap import Gap, across_sets, spread_between

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

_ALL = "all data sets"


class Pooled(Superiority):
    """One gap over all data sets, which weigh alike, at each of the arm's swept values."""

    def statement(self, evidence: "Evidence") -> str:
        return f"{super().statement(evidence)} on average over data sets like these"

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        for first, *others in self._pools(experiment):
            if not others:
                raise ValueError(
                    f"kind: a pooled claim needs two or more data sets, and {first.variant.name} "
                    f"meets its rivals on '{first.dataset}' alone. For one, use superiority."
                )
            if any(_rivals(other) != _rivals(first) for other in others):
                raise ValueError(
                    "against: a pooled claim needs each rival to run at the same swept values on "
                    "every data set."
                )

    def _pools(self, experiment: Experiment) -> list[list[Pairing]]:
        pools: dict[str, list[Pairing]] = {}
        for pairing in self.pairings(experiment):
            pools.setdefault(pairing.variant.name, []).append(pairing)
        return list(pools.values())

    def _by_set(self, evidence: "Evidence", pool: list[Pairing], rival: str) -> list[Gap]:
        return [
            evidence.gap(pairing.dataset, pairing.variant, variant)
            for pairing in pool
            for variant in pairing.rivals
            if variant.name == rival
        ]

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        """Each rival is pooled by itself, since a user would choose one for all data sets."""
        contrasts = []
        for pool in self._pools(evidence.experiment):
            rivals = _rivals(pool[0])
            gaps = {rival: across_sets(self._by_set(evidence, pool, rival)) for rival in rivals}
            failed = [audit for p in pool for audit in evidence.failed_audits(p.dataset, p.members)]
            where: dict[str, Value] = {"over": f"{len(pool)} data sets", **pool[0].variant.where}
            found = Contrast.to_hardest(where, gaps, list(dict.fromkeys(failed)))
            contrasts.append(replace(found, against=rivals[str(found.against)]))
        return contrasts

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        by_set: list[Row] = []
        spreads: list[Row] = []
        for pool, contrast in zip(self._pools(evidence.experiment), contrasts, strict=True):
            swept, arms = slice_label(pool[0].variant.where), _rivals(pool[0])
            for rival, pooled in contrast.gaps.items():
                gaps = self._by_set(evidence, pool, rival)
                label = f"{arms[rival]} at {swept}" if swept else arms[rival]
                label = label if len(arms) == len(self.against) else f"{label} ({rival})"
                by_set += [
                    {"Rival": label, "Data set": dataset, "Gap": gap}
                    for dataset, gap in zip(
                        [*(p.dataset for p in pool), _ALL], [*gaps, pooled], strict=True
                    )
                ]
                ahead, spread = sum(gap.estimate > 0 for gap in gaps), spread_between(gaps)
                spreads.append(
                    {"Rival": label, "Pooled gap": pooled, "Spread": spread, "Sets ahead": ahead}
                )
                if len(contrasts) == 1 and pooled.estimate == contrast.gap.estimate:
                    finding.remarks = [
                        f"{self.arm} is ahead of {arms[rival]} on {ahead} of {len(gaps)} data "
                        + (
                            f"sets. The true gaps have a standard deviation of about {spread:.2g}."
                            if spread
                            else "sets. Their gaps differ by no more than noise would explain."
                        )
                    ]
        each = f"The {finding.quantity} of {self.arm} to {listed(self.against)}"
        caption = f"{each} on each data set and over them all, with 95% intervals."
        finding.exhibits = gathered(
            table(
                f"{finding.claim}_spread",
                f"{each}, pooled over data sets. The spread is the standard deviation of the "
                "sets' gaps, less their own noise.",
                spreads,
            ),
            table(f"{finding.claim}_by_set", caption, by_set),
            figure(
                f"{finding.claim}_by_set",
                caption,
                by_set,
                "intervals",
                "Data set",
                "Gap",
                panel="Rival",
                guides={"no gap": 0},
                y_label=finding.quantity,
            ),
        )


def _rivals(pairing: Pairing) -> dict[str, str]:
    """Each rival variant's arm, by the variant's name."""
    return {rival.name: rival.arm for rival in pairing.rivals}
