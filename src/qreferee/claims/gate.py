"""A gate: later claims are confirmatory only if validation rows show a gap worth explaining."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from qreferee.claims.claim import Claim, Contrast, listed, ruled_slice
from qreferee.claims.exhibits import gathered, table
from qreferee.claims.overall import overall
from qreferee.claims.pairing import PairedClaim, Pairing
from qreferee.claims.slicing import briefly_labelled
from qreferee.claims.validation import best_on_validation, validation_merits
from qreferee.findings import Finding, Slice, Verdict
from qreferee.statistics.gap import Gap
from qreferee.statistics.verdicts import Ruling
from qreferee.strict import unknown

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

# A mean of accuracies that equals the threshold must not miss it by rounding.
_ROUNDING = 1e-12


class Gate(PairedClaim):
    """A condition on validation rows. Its finding is "supported" when it is open."""

    threshold: float = Field(description="The gap on validation rows that one slice must reach.")
    when_shut: Literal["stop", "explore"] = Field(
        "stop", description="Leave the gated claims untested, or mark them exploratory."
    )

    combination = "some"

    def statement(self, evidence: "Evidence") -> str:
        return (
            f"{self.arm} leads {listed(self.against)} on validation rows by a "
            f"{evidence.metric.gap_label} of at least {self.threshold:g} in some slice"
        )

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        judged = [self._judge(evidence, pairing) for pairing in self.pairings(evidence.experiment)]
        slices = briefly_labelled([piece for piece, _ in judged])
        verdict = overall(slices, self.combination).verdict
        deciding = max((s for s in slices if s.verdict == verdict), key=lambda s: s.estimate or 0)
        is_open = verdict == "supported"
        rows = [
            {
                "Slice": piece.label,
                "Best rival": piece.against,
                "Validation gap": piece.estimate,
                "Opens": piece.verdict == "supported",
                "Test gap": tested,
            }
            for piece, (_, tested) in zip(slices, judged, strict=True)
        ]
        caption = (
            f"The {evidence.metric.gap_label} between {self.arm} and its best rival on validation "
            f"rows. One slice at {self.threshold:g} or more opens the gate; the gap on test rows "
            "plays no part in that."
        )
        opening = table(f"{name}_opening", caption, rows, floats="+.4f")
        return Finding(
            claim=name,
            kind=self.kind,
            verdict=verdict,
            statement=self.statement(evidence),
            sentence=(
                f"The gate is {'open' if is_open else 'shut'}: against {listed(self.against)}, "
                f"{self.arm} does best on {deciding.label}, where {deciding.reason}."
            ),
            quantity=f"{evidence.metric.gap_label} on validation rows",
            slices=slices,
            exhibits=gathered(opening, numbers={"open": is_open}),
            remarks=["A gate decides whether to go on. It is no evidence of an advantage."],
        )

    def _judge(self, evidence: "Evidence", pairing: Pairing) -> tuple[Slice, Gap]:
        """The ruling on validation rows, and the same gap on test rows."""
        dataset, variant = pairing.dataset, pairing.variant
        rival = best_on_validation(evidence, dataset, pairing.rivals)
        own, other = (validation_merits(evidence, dataset, v).mean() for v in (variant, rival))
        gap = float(own - other)
        verdict: Verdict = "supported"
        comparison = f"which reaches {self.threshold:g}"
        if gap < self.threshold - _ROUNDING:
            verdict, comparison = "unsupported", f"under {self.threshold:g}"
        elif failed := evidence.failed_audits(dataset, pairing.members):
            verdict = "inconclusive"
            comparison += f", but an audit failed ({', '.join(failed)})"
        ruling = Ruling(verdict, f"the gap on validation rows is {gap:+z.4f}, {comparison}")
        piece = ruled_slice(
            pairing.where, ruling, estimate=gap, min_effect=self.threshold, against=rival.arm
        )
        return piece, evidence.gap(dataset, variant, rival)


def gates_before(name: str, claims: Mapping[str, Claim]) -> Iterator[tuple[str, Gate]]:
    """The claim's gate, that gate's own, and so on. Raise `ValueError` on a broken chain."""
    passed = [name]
    while (named := claims[passed[-1]].gate) is not None:
        key, gate = f"claims.{passed[-1]}.gate", claims.get(named)
        if not isinstance(gate, Gate):
            gates = [other for other, claim in claims.items() if isinstance(claim, Gate)]
            fault = unknown("gate", named, gates) if gates else "no claim has `kind: gate`"
            raise ValueError(f"{key}: {fault}")
        if named in passed:
            raise ValueError(f"{key}: '{named}' would wait on itself")
        passed.append(named)
        yield named, gate
