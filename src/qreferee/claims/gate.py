"""A gate: later claims are confirmatory only if validation rows show a gap worth explaining."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from qreferee.claims.claim import Claim, Contrast, listed, ruled_slice
from qreferee.claims.exhibit_parts import Row, gap_cells, gap_columns, signed, texts
from qreferee.claims.overall import overall
from qreferee.claims.pairing import PairedClaim, Pairing
from qreferee.claims.slicing import briefly_labelled
from qreferee.claims.validation import best_on_validation, validation_merits
from qreferee.findings import Exhibits, Finding, Slice, Table, Verdict
from qreferee.statistics.gap import Gap
from qreferee.statistics.verdicts import Ruling
from qreferee.strict import unknown

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

# A mean of accuracies that equals the threshold must not miss it by rounding.
_ROUNDING = 1e-12


class Gate(PairedClaim):
    """Its finding is "supported" when it is open. Test rows play no part in that."""

    threshold: float = Field(description="The gap on validation rows that one slice must reach.")
    when_shut: Literal["stop", "explore"] = Field(
        "stop", description="Leave the gated claims untested, or mark them exploratory."
    )

    combination = "some"

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        return []

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        judged = [self._judge(evidence, pairing) for pairing in self.pairings(evidence.experiment)]
        slices = briefly_labelled([piece for piece, _ in judged])
        verdict = overall(slices, self.combination).verdict
        deciding = max((s for s in slices if s.verdict == verdict), key=lambda s: s.estimate or 0)
        is_open = verdict == "supported"
        return Finding(
            claim=name,
            kind=self.kind,
            verdict=verdict,
            sentence=(
                f"The gate is {'open' if is_open else 'shut'}: against {listed(self.against)}, "
                f"{self.arm} does best on {deciding.label}, where {deciding.reason}."
            ),
            quantity=f"{evidence.metric.gap_label} on validation rows",
            slices=slices,
            exhibits=Exhibits(
                tables=[self._table(name, evidence, slices, [gap for _, gap in judged])],
                numbers={"open": is_open},
            ),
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
        elif failed := evidence.failed_audits(dataset, [variant, *pairing.rivals]):
            verdict = "inconclusive"
            comparison += f", but an audit failed ({', '.join(failed)})"
        ruling = Ruling(verdict, f"the gap on validation rows is {gap:+z.4f}, {comparison}")
        piece = ruled_slice(
            pairing.where, ruling, estimate=gap, min_effect=self.threshold, against=rival.arm
        )
        return piece, evidence.gap(dataset, variant, rival)

    def _table(
        self, name: str, evidence: "Evidence", slices: list[Slice], tested: list[Gap]
    ) -> Table:
        rows: list[Row] = [
            [s.label, s.against, s.estimate, s.verdict == "supported", *gap_cells(gap)]
            for s, gap in zip(slices, tested, strict=True)
        ]
        return Table(
            name=f"{name}_opening",
            caption=(
                f"The {evidence.metric.gap_label} between {self.arm} and its best rival on "
                f"validation rows. One slice at {self.threshold:g} or more opens the gate; the "
                "gap on test rows plays no part in that."
            ),
            columns=[
                *texts("Slice", "Best rival"),
                *signed("Validation gap", digits=4),
                *texts("Opens"),
                *gap_columns("Test gap"),
            ],
            rows=rows,
        )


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
