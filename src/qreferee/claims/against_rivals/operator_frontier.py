"""The claim that an arm with optimised weights is Pareto-dominant in score and counted cost."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from operator import ge
from typing import TYPE_CHECKING, Any, ClassVar

from qreferee.claims.against_rivals.operator_checks import (
    KERNEL_ROWS,
    failed_operator_audits,
    operator_diagnostics,
)
from qreferee.claims.claim import Contrast, Probe, listed, probes_by_dataset
from qreferee.claims.counted_costs import (
    check_counted,
    counted_cost,
    is_counted_on_rows,
    probed_cost,
)
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.folds import Merge
from qreferee.claims.pairing import Pairing
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding, Slice

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

# Each diagnostic's worst case, and its heading and format.
_DIAGNOSTICS = {
    "primal_dual": (max, "Primal–dual", ".1e"),
    "least_eigenvalue": (min, "Least eigenvalue", ".1e"),
    "l1_slack": (min, "L1 slack", ".2f"),
    "l2_slack": (min, "L2 slack", ".2f"),
    "stationarity": (max, "Slope left", ".3f"),
    "weight_kept": (min, "Weight kept", ".2f"),
}


@dataclass(frozen=True)
class _Costed(Contrast):
    """A contrast, with a phrase for each cost in which some rival is cheaper."""

    dearer: tuple[str, ...] = ()


class OperatorFrontier(Superiority):
    reads_timings = True
    has_brief_labels = True
    over_folds: ClassVar[dict[str, Merge]] = {key: each[0] for key, each in _DIAGNOSTICS.items()}

    def statement(self, evidence: "Evidence") -> str:
        return f"{super().statement(evidence)} at no higher counted cost"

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
        measured = (
            (pairing.dataset, variant)
            for pairing in self.pairings(experiment)
            for variant in _shown(experiment, pairing)
            if variant.policy == "weighted" or is_counted_on_rows(variant)
        )
        return probes_by_dataset(measured, experiment.seeds, 0.4)

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        weighted = tuned.cell.variant.policy == "weighted"
        yield probed_cost(tuned) | (operator_diagnostics(tuned) if weighted else {})

    def contrast(self, name: str, evidence: "Evidence", pairing: Pairing) -> Contrast:
        found, dataset = super().contrast(name, evidence, pairing), pairing.dataset
        cells = _weighted_cells(name, evidence)
        cells = cells[cells["variant"].isin([variant.name for variant in pairing.members])]
        failed = [*found.failed_audits, *failed_operator_audits(cells[cells["dataset"] == dataset])]
        own, *others = (asdict(counted_cost(evidence, name, dataset, v)) for v in pairing.members)
        dearer = []
        for key, spent in own.items():
            offers = zip(others, pairing.rivals, strict=True)
            least, cheapest = min((cost[key], rival.arm) for cost, rival in offers)
            if spent > least:
                unit = key.replace("_", "-")
                dearer.append(f"{spent:,.0f} {unit} a row where {cheapest} takes {least:,.0f}")
        return _Costed(found.where, found.gap, found.against, failed, dearer=tuple(dearer))

    def rule(self, evidence: "Evidence", contrast: Contrast) -> Slice:
        piece = super().rule(evidence, contrast)
        if isinstance(contrast, _Costed) and contrast.dearer:
            costs = ", and ".join(contrast.dearer)
            piece.verdict = "unsupported"
            piece.reason = f"it takes {costs}; on score alone, {piece.reason}"
        return piece

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        name, pairings = finding.claim, self.pairings(evidence.experiment)
        rows = [
            {"Data set": piece.label} | row
            for piece, pairing in zip(finding.slices, pairings, strict=True)
            for row in _frontier(name, evidence, pairing)
        ]
        measured = _weighted_cells(name, evidence)
        diagnostics = [
            {"Data set": dataset, "Arm": variant}
            | {heading: worst(cells[key]) for key, (worst, heading, _) in _DIAGNOSTICS.items()}
            | {"Audits failed": ", ".join(failed_operator_audits(cells)) or "none"}
            for (dataset, variant), cells in measured.groupby(["dataset", "variant"], sort=False)
        ]
        dominated = {s.where["dataset"] for s in finding.slices if s.verdict == "supported"}
        caption = f"Test {evidence.metric.label} against the counted cost of a predicted row."
        finding.exhibits = gathered(
            table(
                f"{name}_costs",
                f"{caption} An arm is on the frontier if no other is as good in score, "
                "multiply-adds and shots, and better in one. The gain is over the same model with "
                "fixed columns.",
                rows,
            ),
            table(
                f"{name}_diagnostics",
                "Diagnostics of the weights, each the worst over seeds. The kernel is checked on "
                f"up to {KERNEL_ROWS} training rows. A slack is the unused share of a norm's "
                "limit. The slope left is 0 at a local optimum. Weight kept is the share held by "
                "the columns in use.",
                diagnostics,
                {heading: spec for _, heading, spec in _DIAGNOSTICS.values()},
            ),
            figure(
                f"{name}_costs",
                f"{caption} Multiply-adds include simulation and the readout.",
                rows,
                "points",
                "Multiply-adds",
                "Score",
                x_label="multiply-adds a row",
                series="Arm",
                panel="Data set",
                y_label=evidence.metric.label,
                log_x=True,
            ),
            numbers={"dominant data sets": len(dominated)},
        )
        datasets = {pairing.dataset for pairing in pairings}
        finding.remarks = [
            f"It is Pareto-dominant on {len(dominated)} of {len(datasets)} data sets.",
            f"The weights fail these audits: {listed(faults)}."
            if (faults := failed_operator_audits(measured))
            else "The weights pass the primal–dual, positivity, norm and local-optimum audits.",
        ]


def _weighted_cells(name: str, evidence: "Evidence") -> "pd.DataFrame":
    variants = (v for group in evidence.experiment.all_variants.values() for v in group)
    measured = evidence.probes[name]
    return measured[measured["variant"].isin([v.name for v in variants if v.policy == "weighted"])]


def _unweighted(experiment: Experiment, dataset: str, variant: Variant) -> Variant | None:
    """The same model under the fixed policy, if the study fitted it."""
    if variant.policy != "weighted":
        return None
    same = {"model", "rank", "fixed", "search", "trials", "width"}
    wanted = variant.model_dump(include=same)
    fixed = (other for other in experiment.variants(dataset) if other.policy == "fixed")
    return next((other for other in fixed if other.model_dump(include=same) == wanted), None)


def _shown(experiment: Experiment, pairing: Pairing) -> list[Variant]:
    """Every arm of the slice, and each weighted one's twin under the fixed policy."""
    twins = (_unweighted(experiment, pairing.dataset, variant) for variant in pairing.members)
    return [*{v.name: v for v in (*pairing.members, *twins) if v}.values()]


def _frontier(name: str, evidence: "Evidence", pairing: Pairing) -> Iterator[Row]:
    dataset, members = pairing.dataset, _shown(evidence.experiment, pairing)
    points = [
        (counted_cost(evidence, name, dataset, v), evidence.mean(dataset, v)) for v in members
    ]
    merits = [(-c.multiply_adds, -c.shots, evidence.metric.sign * score) for c, score in points]
    arms = [variant.arm for variant in members]
    for variant, (cost, score), merit in zip(members, points, merits, strict=True):
        twin = _unweighted(evidence.experiment, dataset, variant)
        beaten = any(other != merit and all(map(ge, other, merit)) for other in merits)
        yield {
            "Arm": variant.arm if arms.count(variant.arm) == 1 else variant.name,
            "Score": score,
            "Multiply-adds": round(cost.multiply_adds),
            "Shots": round(cost.shots),
            "On frontier": "no" if beaten else "yes",
            "Gain from weights": evidence.gap(dataset, variant, twin) if twin else None,
        }
