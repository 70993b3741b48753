"""The claim that an arm and a rival differ by less than a margin."""

from typing import TYPE_CHECKING

from qreferee.claims.claim import Contrast, listed
from qreferee.claims.gaps import WithinMargin
from qreferee.claims.pairing import PairedClaim

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class Equivalence(WithinMargin, PairedClaim):
    def statement(self, evidence: "Evidence") -> str:
        rivals = "each of " * (len(self.against) > 1) + listed(self.against)
        quantity = self.quantity(evidence)
        return f"{self.arm} differs from {rivals} by a {quantity} under {self.margin:g}"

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
