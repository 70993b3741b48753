"""The claim that classical spins reproduce a sampled reservoir's risk to within a stated bound."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from qreferee.claims.claim import Contrast, Probe, probes_by_dataset, ruled_slice
from qreferee.claims.counted_costs import Cost, Prices
from qreferee.claims.emulation.simulability_exhibits import simulability_exhibits
from qreferee.claims.emulation.simulability_terms import boundary_terms
from qreferee.claims.pairing import ArmClaim
from qreferee.claims.slicing import briefly_labelled
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding, Slice, Value
from qreferee.statistics.bounds import shot_error_bound
from qreferee.statistics.verdicts import Ruling, bound_ruling
from qreferee.strict import Name

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_LEAST_SHOTS = 8


class Simulability(ArmClaim):
    """A case is one seed of one variant. A slice holds the cases of one stratum."""

    delta: float = Field(0.05, gt=0, lt=1, description="The chance that the shot term may fail.")
    strata: dict[Name, Annotated[list[int], Field(min_length=1)]] = Field(
        {}, description="Named groups of shot counts; by default each count stands alone."
    )
    prices: Prices = Prices()

    needs = "tables"
    combination = "every"

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        variants = [variant for _, variant in self.subjects(experiment)]
        if {(variant.model, variant.policy) for variant in variants} != {("ising", "fixed")}:
            raise ValueError(f"arm: '{self.arm}' needs `model: ising` and the fixed policy")
        counts = {variant.fixed.get("shots") or 0 for variant in variants}
        if min(counts) < _LEAST_SHOTS:
            raise ValueError(f"arm: '{self.arm}' must fix or sweep 'shots', from {_LEAST_SHOTS} up")
        grouped = sorted(count for group in self.strata.values() for count in group)
        if self.strata and grouped != sorted(counts):
            raise ValueError(f"strata: must hold each of the shot counts {sorted(counts)} once")

    def probes(self, experiment: Experiment) -> list[Probe]:
        return probes_by_dataset(self.subjects(experiment), experiment.seeds, 0.15)

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        yield boundary_terms(tuned)

    def _stratum(self, variant: Variant) -> dict[str, Value]:
        shots = variant.fixed["shots"]
        rest = {axis: value for axis, value in variant.where.items() if axis != "shots"}
        named = next((name for name, group in self.strata.items() if shots in group), None)
        return rest | ({"stratum": named} if named else {"shots": shots})

    def _cases(self, terms: "pd.DataFrame") -> "pd.DataFrame":
        """The measured terms, with the bounds that they give and the gaps that those limit."""
        shot_term = [
            shot_error_bound(width, shots, self.delta)
            for width, shots in zip(terms["width"], terms["shots"], strict=True)
        ]
        cases = terms.assign(shot_term=shot_term)
        extra_price = self.prices.of(Cost(cases["extra_multiply_adds"], cases["extra_shots"]))
        signed = cases["risk_quantum"] - cases["risk_surrogate"]
        bound, measured = (
            cases["readout_norm"] * (cases[error] + cases["simulation_error"]) + cases["mismatch"]
            for error in ("shot_term", "shot_error")
        )
        return cases.assign(
            admissible=cases["in_range"] & cases["independent"],
            gap=signed.abs(),
            bound=bound,
            measured_bound=measured,
            residual=signed.abs() - bound,
            priced_gap=abs(signed + extra_price),
            priced_bound=bound + abs(extra_price),
            priced_residual=abs(signed + extra_price) - bound - abs(extra_price),
        )

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        cases = self._cases(evidence.probes[name])
        groups: dict[str, tuple[dict[str, Value], list[Variant]]] = {}
        for dataset, variant in self.subjects(evidence.experiment):
            where: dict[str, Value] = {"dataset": dataset, **self._stratum(variant)}
            groups.setdefault(repr(where), (where, []))[1].append(variant)
        slices, members = [], []
        for where, variants in groups.values():
            dataset, names = str(where["dataset"]), [variant.name for variant in variants]
            members.append(cases[(cases["dataset"] == dataset) & cases["variant"].isin(names)])
            slices.append(
                self._slice(where, members[-1], evidence.failed_audits(dataset, variants))
            )
        finding = self.finding(
            name,
            f"the risks of {self.arm} and of classical spins differ by no more than the "
            "finite-shot bound",
            "",
            briefly_labelled(slices),
            simulability_exhibits(name, slices, members, self.prices),
        )
        finding.remarks = _remarks(cases)
        return finding

    def _slice(self, where: dict[str, Value], cases: "pd.DataFrame", failed: list[str]) -> Slice:
        kept = cases[cases["admissible"]]
        ruling = bound_ruling(
            kept["gap"],
            kept["bound"],
            value_range=kept["risk_without_features"],
            why_vacuous="it reaches the risk of a readout that ignores the features",
            allowed_rate=self.delta,
            failed_audits=failed,
        )
        left_out = {
            "range": (~cases["in_range"]).sum(),
            "shot-independence": (~cases["independent"]).sum(),
        }
        notes = [f"{count} failed the {check} check" for check, count in left_out.items() if count]
        reason = "; ".join([ruling.reason, *notes])
        return ruled_slice(where, Ruling(ruling.verdict, reason))


def _remarks(cases: "pd.DataFrame") -> list[str]:
    kept = cases[cases["admissible"]]
    remarks = [f"{len(kept)} of {len(cases)} cases are admissible."]
    if len(kept):
        held = [
            f"holds in {(kept['gap'] <= kept[bound] + 1e-9).sum()} and is vacuous in "
            f"{(kept[bound] >= kept['risk_without_features']).sum()}"
            for bound in ("bound", "measured_bound")
        ]
        remarks[0] += (
            f" Of these, the bound {held[0]}. With the measured feature error in place of the "
            f"shot term, it {held[1]}. The largest gap in risk is {kept['gap'].max():.3g}."
        )
    return remarks
