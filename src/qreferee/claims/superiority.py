"""The claim that an arm beats each of its rivals by a margin that matters."""

from typing import TYPE_CHECKING

from pydantic import Field

from qreferee.claims.claim import Contrast, listed
from qreferee.claims.pairing import PairedClaim
from qreferee.findings import Finding

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class Superiority(PairedClaim):
    min_effect: float | None = Field(
        None, ge=0, description="The least gap that matters: 0.015 in accuracy, 0.05 in log error."
    )

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        least, quantity = evidence.min_effect(self.min_effect), evidence.metric.gap_label
        return self.finding(
            name,
            f"{self.arm} beats {listed(self.against)} by a {quantity} of at least {least:g}",
            quantity,
            [self.signed_slice(contrast, least) for contrast in contrasts],
        )
