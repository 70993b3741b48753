"""The claim that a sampled arm's mean field reproduces its risk to within a stated bound."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from qreferee.claims.bounds.ridge_bound import check_ridge_features
from qreferee.claims.bounds.simulability_terms import boundary_terms
from qreferee.claims.claim import Contrast, Probe, probes_by_dataset, ruled_slice, slice_label
from qreferee.claims.counted_costs import Prices
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.folds import Merge
from qreferee.claims.pairing import ArmClaim
from qreferee.claims.slicing import briefly_labelled, distinguishing
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Exhibits, Finding, Slice, Value
from qreferee.models.abilities import Cost, Emulated, Sampled
from qreferee.statistics.bounds import shot_error_bound
from qreferee.statistics.verdicts import Ruling, bound_ruling
from qreferee.strict import Name

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_LEAST_SHOTS = 8
_RISKS = {
    "risk_quantum": "Quantum risk",
    "risk_surrogate": "Surrogate risk",
    "gap": "Gap",
    "bound": "Bound",
    "residual": "Residual",
    "measured_bound": "Measured bound",
}
_TERMS = {
    "readout_norm": "Readout norm",
    "shot_term": "Shot term",
    "shot_error": "Measured shot error",
    "simulation_error": "Simulation error",
    "mismatch": "Readout mismatch",
}
_PRICED = {"priced_gap": "Gap", "priced_bound": "Bound", "priced_residual": "Residual"}
_CURVES = {
    "bound": "bound",
    "measured_bound": "bound with measured shot error",
    "gap": "gap in risk",
    "risk_without_features": "vacuous above this",
}


class Simulability(ArmClaim):
    """The finite-shot bound, on a slice for each stratum and a case for each seed and variant."""

    delta: float = Field(0.05, gt=0, lt=1, description="The chance that the shot term may fail.")
    strata: dict[Name, Annotated[list[int], Field(min_length=1)]] = Field(
        {}, description="Named groups of shot counts; by default each count stands alone."
    )
    prices: Prices = Prices()

    runs_on = "tables"
    combination = "every"
    # With the largest norm, a bound on each fold is also one on the folds' mean.
    over_folds: ClassVar[dict[str, Merge]] = {
        "readout_norm": max,
        "in_range": all,
        "independent": all,
        "lag_correlation": lambda values: max(values, key=abs),
        "effective_share": min,
    }

    def statement(self, evidence: "Evidence") -> str:
        return (
            f"the risks of {self.arm} and of its classical mean field differ by no more than the "
            "finite-shot bound"
        )

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        variants = [variant for _, variant in self.subjects(experiment)]
        for variant in variants:
            check_ridge_features(self.kind, variant)
            model = variant.typical_model
            if not (isinstance(model, Sampled) and isinstance(model, Emulated)) or variant.pool:
                raise ValueError(
                    f"arm: '{self.arm}' needs `model: ising` or a gate circuit, and no policy"
                )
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
        exhibits = self._exhibits(name, slices, members)
        slices = briefly_labelled(slices)
        finding = self.finding(name, self.statement(evidence), "", slices, exhibits)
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

    def _exhibits(self, name: str, slices: list[Slice], members: "list[pd.DataFrame]") -> Exhibits:
        """`members` holds each slice's cases."""
        _, *axes = distinguishing([piece.where for piece in slices])[0]
        axes = axes or [*slices[0].where][-1:]
        places: list[Row] = [
            {"Data set": s.where["dataset"], "Slice": slice_label({a: s.where[a] for a in axes})}
            for s in slices
        ]
        placed = [*zip(places, members, strict=True)]

        def means(headings: dict[str, str]) -> list[Row]:
            return [
                place
                | {h: cases.loc[cases["admissible"], key].mean() for key, h in headings.items()}
                for place, cases in placed
            ]

        each = "Each is a mean over admissible cases."
        return gathered(
            table(
                f"{name}_risk",
                "The absolute gap in risk between the sampled arm and its mean field, its bound, "
                "the residual (gap less bound), and the bound with the measured shot error. "
                + each,
                means(_RISKS),
            ),
            table(
                f"{name}_terms",
                "The terms of the bound: readout norm × (shot term + simulation error) + mismatch. "
                + each,
                means(_TERMS),
            ),
            table(
                f"{name}_cost",
                f"The same bound for risk plus cost, at {self.prices.spelled}. {each}",
                means(_PRICED),
            ),
            table(
                f"{name}_admissibility",
                "Cases that pass the range and shot-independence checks, with the strongest "
                "correlation at lag 1 and the least effective sample size, as a share of the "
                "shots. Both are blank for a model that draws counts and keeps no record of shots.",
                [place | _admissibility(cases) for place, cases in placed],
                {"Lag correlation": "+.3f", "Effective share": ".2f"},
            ),
            figure(
                f"{name}_bounds",
                "The gap in risk and its bounds, as means over admissible cases. A bound is "
                "vacuous once it reaches the risk of a readout that ignores the features.",
                means(_CURVES),
                "lines",
                "Slice",
                [*_CURVES.values()],
                panel="Data set",
                x_label="",
                y_label="risk",
                log_y=True,
            ),
        )


def _admissibility(cases: "pd.DataFrame") -> Row:
    tested = cases.dropna(subset="lag_correlation")
    return {
        "Cases": len(cases),
        "Admissible": cases["admissible"].sum(),
        "Lag correlation": max(tested["lag_correlation"], key=abs, default=None),
        "Effective share": min(tested["effective_share"], default=None),
    }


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
