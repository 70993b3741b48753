"""The claim that an arm and a rival differ by less than a margin."""

from typing import TYPE_CHECKING

from pydantic import Field

from qreferee.claims.claim import Contrast, listed
from qreferee.claims.pairing import PairedClaim
from qreferee.findings import Finding

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class Equivalence(PairedClaim):
    margin: float = Field(gt=0, description="Gaps within plus or minus this do not matter.")

    combination = "unsigned"
    judges_equivalence = True

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        """A slice for each rival, since a gap in either direction counts."""
        return [
            Contrast(
                pairing.where
                | rival.where
                | ({"rival": rival.arm} if len(self.against) > 1 else {}),
                evidence.gap(pairing.dataset, pairing.variant, rival),
                rival.arm,
                evidence.failed_audits(pairing.dataset, [pairing.variant, rival]),
            )
            for pairing in self.pairings(evidence.experiment)
            for rival in pairing.rivals
        ]

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        slices = [self.equivalence_slice(contrast, self.margin) for contrast in contrasts]
        quantity = evidence.metric.gap_label
        rivals = "each of " * (len(self.against) > 1) + listed(self.against)
        statement = f"{self.arm} differs from {rivals} by a {quantity} under {self.margin:g}"
        return self.finding(name, statement, quantity, slices)
