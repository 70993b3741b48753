"""The claim that an arm beats each of its rivals by a margin that matters."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from qreferee.claims.claim import Contrast, listed
from qreferee.claims.gaps import Gain
from qreferee.claims.pairing import PairedClaim, Pairing
from qreferee.findings import Finding, Slice

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class Superiority(Gain, PairedClaim):
    """A gain over the hardest rival in each slice. The kinds in `rivals` are presets of it."""

    def statement(self, evidence: "Evidence") -> str:
        names = evidence.names
        rivals = listed([names[arm] for arm in self.against])
        return f"{names[self.arm]} beats {rivals} {self.by_enough(evidence)}"

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        return [self.contrast(name, evidence, p) for p in self.pairings(evidence.experiment)]

    def contrast(self, name: str, evidence: "Evidence", pairing: Pairing) -> Contrast:
        dataset, rivals = pairing.dataset, {rival.name: rival for rival in pairing.rivals}
        gaps = {key: evidence.gap(dataset, pairing.variant, v) for key, v in rivals.items()}
        failed = evidence.failed_audits(dataset, pairing.members)
        found = Contrast.to_hardest(pairing.where, gaps, failed)
        handicaps = evidence.handicaps(dataset, pairing.variant)
        hardest = rivals[str(found.against)]
        own, theirs = (evidence.mean(dataset, v, "fitted_rows") for v in (pairing.variant, hardest))
        if theirs > own and hardest.train_size == pairing.variant.train_size:
            handicaps.append("its `max_rows` gave it fewer rows than that rival had")
        return replace(found, against=hardest.arm, handicaps=handicaps)

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        finding, labels = (
            super().conclude(name, evidence, contrasts),
            evidence.labels,
        )
        finding.rival_names = {arm: labels[arm] for arm in self.against}
        return finding

    def deciders(self, slices: list[Slice]) -> list[str]:
        hardest = Counter(piece.against for piece in slices if piece.against)
        if len(self.against) < 2 or not hardest:
            return []
        if len(hardest) == 1:
            gap = "The gap" if len(slices) == 1 else "Each gap"
            return [f"{gap} is to {listed([*hardest])}, the hardest rival on test rows."]
        tally = listed([f"{rival} in {count}" for rival, count in hardest.most_common()])
        return [f"Each comparison is with its hardest rival on test rows: {tally}."]
