"""The claim that an arm with optimised weights is Pareto-dominant in score and counted cost."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from operator import ge
from typing import TYPE_CHECKING, Any

from qreferee.claims.claim import Contrast, Probe, listed, probes_by_dataset, slice_label
from qreferee.claims.cost.operator_checks import (
    KERNEL_ROWS,
    failed_operator_audits,
    operator_diagnostics,
)
from qreferee.claims.counted_costs import check_counted, counted_cost
from qreferee.claims.exhibit_parts import decimals, gap_cells, gap_columns, integers, texts
from qreferee.claims.pairing import Pairing
from qreferee.claims.slicing import briefly_labelled, telling
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Column, Exhibits, Figure, Finding, Panel, Series, Slice, Table

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

# Each diagnostic's worst case over seeds, and how it is printed.
_DIAGNOSTICS = {
    "primal_dual": ("max", Column(heading="Primal–dual", style="scientific", digits=1)),
    "least_eigenvalue": ("min", Column(heading="Least eigenvalue", style="scientific", digits=1)),
    "l1_slack": ("min", Column(heading="L1 slack", style="number", digits=2)),
    "l2_slack": ("min", Column(heading="L2 slack", style="number", digits=2)),
    "stationarity": ("max", Column(heading="Slope left", style="number")),
    "weight_kept": ("min", Column(heading="Weight kept", style="number", digits=2)),
}


class OperatorFrontier(Superiority):
    reads_timings = True

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        for pairing in self.pairings(experiment):
            if pairing.variant.policy != "weighted":
                raise ValueError(
                    f"arm: '{self.arm}' needs `policy: weighted`. If it sweeps policies, add "
                    "`only: {policy: [weighted]}` to the claim."
                )
            check_counted("arm", [pairing.variant])
            check_counted("against", pairing.rivals)

    def probes(self, experiment: Experiment) -> list[Probe]:
        weighted = ((p.dataset, v) for p in self.pairings(experiment) for v in _weighted(p))
        return probes_by_dataset(weighted, experiment.seeds, 0.4)

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        yield operator_diagnostics(tuned)

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        pairings, measured = self.pairings(evidence.experiment), evidence.probes[name]
        slices = []
        for pairing, contrast in zip(pairings, contrasts, strict=True):
            failed = failed_operator_audits(_rows_of(measured, pairing.dataset, _weighted(pairing)))
            audited = replace(contrast, failed_audits=[*contrast.failed_audits, *failed])
            slices.append(self._slice(evidence, pairing, audited))
        datasets = {pairing.dataset for pairing in pairings}
        dominated = {piece.where["dataset"] for piece in slices if piece.verdict == "supported"}
        exhibits = _frontier(name, evidence, pairings)
        exhibits.tables.append(_diagnostics_table(name, measured))
        exhibits.numbers = {"dominant data sets": len(dominated)}
        quantity = evidence.metric.gap_label
        finding = self.finding(
            name,
            f"{self.arm} beats {listed(self.against)} by a {quantity} of at least "
            f"{evidence.min_effect(self.min_effect):g}, at no higher counted cost,",
            quantity,
            briefly_labelled(slices),
            exhibits,
        )
        faults = failed_operator_audits(measured)
        finding.remarks = [
            f"It is Pareto-dominant on {len(dominated)} of {len(datasets)} data sets.",
            f"The weights fail these audits: {listed(faults)}."
            if faults
            else "The weights pass the primal–dual, positivity, norm and local-optimum audits.",
        ]
        return finding

    def _slice(self, evidence: "Evidence", pairing: Pairing, contrast: Contrast) -> Slice:
        piece = self.signed_slice(contrast, evidence.min_effect(self.min_effect))
        own = counted_cost(evidence, pairing.dataset, pairing.variant)
        theirs = [(counted_cost(evidence, pairing.dataset, v), v.arm) for v in pairing.rivals]
        dearer = []
        for key, spent in asdict(own).items():
            least, cheapest = min((getattr(cost, key), arm) for cost, arm in theirs)
            if spent > least:
                unit = key.replace("_", "-")
                dearer.append(f"{spent:,.0f} {unit} a row where {cheapest} takes {least:,.0f}")
        if dearer:
            piece.verdict = "unsupported"
            piece.reason = f"it takes {', and '.join(dearer)}; on score alone, {piece.reason}"
        return piece


def _weighted(pairing: Pairing) -> list[Variant]:
    return [v for v in (pairing.variant, *pairing.rivals) if v.policy == "weighted"]


def _rows_of(measured: "pd.DataFrame", dataset: str, variants: list[Variant]) -> "pd.DataFrame":
    names = [variant.name for variant in variants]
    return measured[(measured["dataset"] == dataset) & measured["variant"].isin(names)]


def _unweighted(experiment: Experiment, dataset: str, variant: Variant) -> Variant | None:
    """The same model under the fixed policy, if the study fitted it."""
    if variant.policy != "weighted":
        return None
    same = {"model", "rank", "fixed", "search", "trials", "width"}
    wanted = variant.model_dump(include=same)
    fixed = (other for other in experiment.variants(dataset) if other.policy == "fixed")
    return next((other for other in fixed if other.model_dump(include=same) == wanted), None)


def _frontier(name: str, evidence: "Evidence", pairings: list[Pairing]) -> Exhibits:
    """Every arm of the claim, and each weighted one's twin under the fixed policy."""
    rows: list[list[Any]] = []
    panels, sign = [], evidence.metric.sign
    for pairing, where in zip(pairings, telling([p.where for p in pairings]), strict=True):
        dataset, label = pairing.dataset, slice_label(where)
        members = [pairing.variant, *pairing.rivals]
        twins = {v.name: _unweighted(evidence.experiment, dataset, v) for v in members}
        members += [twin for twin in twins.values() if twin and twin.name not in twins]
        points = [(counted_cost(evidence, dataset, v), evidence.mean(dataset, v)) for v in members]
        merits = [(-cost.multiply_adds, -cost.shots, sign * score) for cost, score in points]
        arms, series = [variant.arm for variant in members], []
        for variant, (cost, score), merit in zip(members, points, merits, strict=True):
            shown = variant.arm if arms.count(variant.arm) == 1 else variant.name
            beaten = any(other != merit and all(map(ge, other, merit)) for other in merits)
            twin = twins.get(variant.name)
            gap = evidence.gap(dataset, variant, twin) if twin else None
            gain = gap_cells(gap) if gap else [None, None]
            counts = [round(cost.multiply_adds), round(cost.shots)]
            rows.append([label, shown, score, *counts, "no" if beaten else "yes", *gain])
            series.append(Series(label=shown, x=[cost.multiply_adds], y=[score]))
        panels.append(Panel(title=label, series=series))
    caption = f"Test {evidence.metric.label} against the counted cost of a predicted row."
    table = Table(
        name=f"{name}_costs",
        caption=f"{caption} An arm is on the frontier if no other is as good in score, "
        "multiply-adds and shots, and better in one. The gain is over the same model with fixed "
        "columns.",
        columns=[
            *texts("Data set", "Arm"),
            *decimals("Score"),
            *integers("Multiply-adds", "Shots"),
            *texts("On frontier"),
            *gap_columns("Gain from weights"),
        ],
        rows=rows,
    )
    figure = Figure(
        name=f"{name}_costs",
        caption=f"{caption} Multiply-adds include simulation and the readout.",
        kind="points",
        x_label="multiply-adds a row",
        y_label=evidence.metric.label,
        log_x=True,
        panels=panels,
    )
    return Exhibits(tables=[table], figures=[figure])


def _diagnostics_table(name: str, measured: "pd.DataFrame") -> Table:
    rows: list[list[Any]] = []
    for (dataset, variant), cells in measured.groupby(["dataset", "variant"], sort=False):
        worst = [float(cells[key].agg(which)) for key, (which, _) in _DIAGNOSTICS.items()]
        rows.append([dataset, variant, *worst, ", ".join(failed_operator_audits(cells)) or "none"])
    return Table(
        name=f"{name}_diagnostics",
        caption="Diagnostics of the weights, each the worst over seeds. The kernel is checked on "
        f"up to {KERNEL_ROWS} training rows. A slack is the unused share of a norm's limit. The "
        "slope left is 0 at a local optimum. Weight kept is the share held by the columns in use.",
        columns=[
            *texts("Data set", "Arm"),
            *(column for _, column in _DIAGNOSTICS.values()),
            *texts("Audits failed"),
        ],
        rows=rows,
    )
