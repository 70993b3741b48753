"""Claims that are decided by gaps: each is a gain that matters, or lies within a margin.

A kind says which gaps to take, in `contrasts`, and what they mean, in `statement`.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from qreferee.claims.claim import Claim, Contrast
from qreferee.claims.slicing import briefly_labelled
from qreferee.claims.validation import on_log_scale
from qreferee.findings import Finding, Slice
from qreferee.statistics.verdicts import Ruling

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

_TIE = "it is a tie, since the two errors are equal or both under the error floor"


class GapClaim(Claim):
    """A claim with a slice for each of its contrasts."""

    # Whether labels leave out the swept values that all slices share.
    has_brief_labels: ClassVar[bool] = False
    # Whether a gap is one between two scores, so that an error floor can make it a tie.
    compares_scores: ClassVar[bool] = True

    @abstractmethod
    def rule(self, evidence: "Evidence", contrast: Contrast) -> Slice:
        """The verdict on one contrast."""

    def quantity(self, evidence: "Evidence") -> str:
        return evidence.metric.gap_label

    def ruling(self, evidence: "Evidence", slices: list[Slice]) -> Ruling | None:
        """The verdict on the whole claim, if the usual combination of slices does not give it."""
        return None

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        """Add the kind's exhibits and remarks, on which no verdict rests."""

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        slices = [self.rule(evidence, contrast) for contrast in contrasts]
        for piece, contrast in zip(slices, contrasts, strict=True):
            level = contrast.gap.estimate == 0 and not any(contrast.gap.per_seed)
            if level and on_log_scale(evidence.metric) and self.compares_scores:
                piece.reason = _TIE + f"; {piece.reason}" * (piece.verdict == "inconclusive")
        slices = briefly_labelled(slices) if self.has_brief_labels else slices
        statement, ruling = self.statement(evidence), self.ruling(evidence, slices)
        finding = self.finding(name, statement, self.quantity(evidence), slices, ruling=ruling)
        self.annotate(finding, evidence, contrasts)
        return finding


class Gain(GapClaim):
    """A claim that each gap is positive and large enough to matter."""

    min_effect: float | None = Field(
        None, ge=0, description="The least gap that matters: 0.015 in accuracy, 0.05 in log error."
    )

    def least(self, evidence: "Evidence") -> float:
        return evidence.min_effect(self.min_effect)

    def by_enough(self, evidence: "Evidence") -> str:
        return f"by a {self.quantity(evidence)} of at least {self.least(evidence):g}"

    def rule(self, evidence: "Evidence", contrast: Contrast) -> Slice:
        return self.signed_slice(contrast, self.least(evidence))


class WithinMargin(GapClaim):
    """A claim that each gap is too small to matter, in either direction."""

    margin: float = Field(gt=0, description="Gaps within plus or minus this do not matter.")

    combination = "unsigned"
    judges_equivalence = True

    def rule(self, evidence: "Evidence", contrast: Contrast) -> Slice:
        return self.equivalence_slice(contrast, evidence.min_effect(self.margin))
