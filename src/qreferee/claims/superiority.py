"""The claim that an arm beats each of its rivals by a margin that matters."""

from collections import Counter
from typing import TYPE_CHECKING

from pydantic import Field

from qreferee.claims.claim import Contrast, listed
from qreferee.claims.pairing import PairedClaim
from qreferee.findings import Finding, Slice

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class Superiority(PairedClaim):
    min_effect: float | None = Field(
        None, ge=0, description="The least gap that matters: 0.015 in accuracy, 0.05 in log error."
    )

    def deciders(self, slices: list[Slice]) -> list[str]:
        hardest = Counter(piece.against for piece in slices if piece.against)
        if len(self.against) < 2 or not hardest:
            return []
        if len(hardest) == 1:
            gap = "The gap" if len(slices) == 1 else "Each gap"
            return [f"{gap} is to {listed([*hardest])}, the hardest rival on test rows."]
        tally = listed([f"{rival} in {count}" for rival, count in hardest.most_common()])
        return [f"Each comparison is with its hardest rival on test rows: {tally}."]

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        least, quantity = evidence.min_effect(self.min_effect), evidence.metric.gap_label
        return self.finding(
            name,
            f"{self.arm} beats {listed(self.against)} by a {quantity} of at least {least:g}",
            quantity,
            [self.signed_slice(contrast, least) for contrast in contrasts],
        )
