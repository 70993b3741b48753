"""The claim that an arm's advantage appears once data sets are hard enough."""

from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast, listed
from qreferee.claims.exhibit_parts import decimals, gap_cells, gap_columns, integers, signed, texts
from qreferee.claims.pairing import Pairing, check_arm_names
from qreferee.claims.superiority import Superiority
from qreferee.claims.validation import best_on_validation, validation_merits
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Exhibits, Figure, Finding, Panel, Series, Table
from qreferee.statistics.verdicts import Ruling

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class DifficultyThreshold(Superiority):
    """The hard sets are all but the easiest."""

    order_by: str = Field("linear", description="The arm whose validation error orders the sets.")
    kappa: float = Field(1.0, ge=0, description="Standard errors taken off a robust margin.")

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        check_arm_names(experiment, "order_by", [self.order_by])
        datasets = dict.fromkeys(pairing.dataset for pairing in self.pairings(experiment))
        if len(datasets) < 2:
            raise ValueError("arm: a ladder needs the arm and its rivals on two or more data sets")
        if experiment.metric == "rmse":
            raise ValueError("order_by: an RMSE cannot order data sets. Use `metric: nrmse`.")
        for dataset in datasets:
            if not experiment.variants(dataset, self.order_by):
                raise ValueError(f"order_by: the arm '{self.order_by}' is not run on {dataset}")

    def _error(self, evidence: "Evidence", dataset: str) -> float:
        variants = evidence.experiment.variants(dataset, self.order_by)
        best = best_on_validation(evidence, dataset, variants)
        score = evidence.mean(dataset, best, "validation")
        return 1 - score if evidence.metric.classifies else score

    def _validation_margin(self, evidence: "Evidence", pairing: Pairing) -> float:
        """The robust margin on validation rows, where only the seeds' spread is known."""
        rival = best_on_validation(evidence, pairing.dataset, pairing.rivals)
        own, other = (
            validation_merits(evidence, pairing.dataset, v) for v in (pairing.variant, rival)
        )
        gaps = own - other
        return float(gaps.mean() - self.kappa * gaps.std(ddof=1) / np.sqrt(len(gaps)))

    def _ladder(self, evidence: "Evidence") -> list[Pairing]:
        """From easy to hard, at the one variant with the best worst margin on the hard sets."""
        pairings = self.pairings(evidence.experiment)
        errors = {d: self._error(evidence, d) for d in {pairing.dataset for pairing in pairings}}
        ladders: dict[str, list[Pairing]] = {}
        for pairing in sorted(pairings, key=lambda pairing: errors[pairing.dataset]):
            ladders.setdefault(pairing.variant.name, []).append(pairing)
        return max(
            ladders.values(),
            key=lambda ladder: min(self._validation_margin(evidence, rung) for rung in ladder[1:]),
        )

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        every = {repr(contrast.where): contrast for contrast in super().contrasts(name, evidence)}
        return [every[repr(pairing.where)] for pairing in self._ladder(evidence)]

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        least, quantity = evidence.min_effect(self.min_effect), evidence.metric.gap_label
        slices = [self.signed_slice(contrast, least) for contrast in contrasts]
        datasets = [str(contrast.where["dataset"]) for contrast in contrasts]
        positive = [contrast.is_ahead(self.alpha) for contrast in contrasts]
        index = next((at + 1 for at in range(len(positive)) if all(positive[at:])), None)
        robust = [c.gap.estimate - self.kappa * c.gap.std_error for c in contrasts]
        exhibits = self._exhibits(name, evidence, contrasts, robust, positive)
        exhibits.numbers = {"index": index, "robust margin": min(robust[1:])}
        # Whatever the threshold, the hardest set lies beyond it, so that set decides.
        hardest = slices[-1]
        ruling = Ruling(hardest.verdict, f"on the hardest set, {datasets[-1]}, {hardest.reason}")
        statement = (
            f"{self.arm} beats {listed(self.against)} by a {quantity} of at least {least:g} from "
            "some difficulty on"
        )
        finding = self.finding(name, statement, quantity, slices, exhibits, ruling)
        finding.remarks = [
            f"The threshold index is {index} of {len(slices)}: from {datasets[index - 1]} on, "
            "every adjusted lower bound is positive."
            if index
            else "There is no threshold index: the hardest set has no positive lower bound that "
            "survives adjustment and the audits.",
            f"The least robust margin beyond the easiest set is {min(robust[1:]):+.3f}.",
        ]
        return finding

    def _exhibits(
        self,
        name: str,
        evidence: "Evidence",
        contrasts: list[Contrast],
        robust: list[float],
        positive: list[bool],
    ) -> Exhibits:
        datasets = [str(contrast.where["dataset"]) for contrast in contrasts]
        errors = [self._error(evidence, dataset) for dataset in datasets]
        gaps = [contrast.gap for contrast in contrasts]
        rows: list[list[Any]] = [
            [
                *(at + 1, datasets[at], errors[at], contrasts[at].against),
                *gap_cells(gap),
                robust[at],
                "yes" if positive[at] else "no",
            ]
            for at, gap in enumerate(gaps)
        ]
        caption = (
            f"The margin of {self._ladder(evidence)[0].variant.name} over its best rival, on data "
            f"sets ordered by the validation error of {self.order_by}."
        )
        table = Table(
            name=f"{name}_ladder",
            caption=f"{caption} The robust margin is Δ − {self.kappa:g}σ. A lower bound counts as "
            "positive only after adjustment.",
            columns=[
                *integers("Index"),
                *texts("Data set"),
                *decimals("Error"),
                *texts("Best rival"),
                *gap_columns("Margin"),
                *signed("Robust margin"),
                *texts("Positive bound"),
            ],
            rows=rows,
        )
        series = [
            Series(label=dataset, x=[error], y=[gap.estimate], low=[gap.ci_low], high=[gap.ci_high])
            for dataset, error, gap in zip(datasets, errors, gaps, strict=True)
        ]
        figure = Figure(
            name=f"{name}_ladder",
            caption=f"{caption} Bars are 95% intervals.",
            kind="points",
            x_label=f"validation error of {self.order_by}",
            y_label=evidence.metric.gap_label,
            panels=[Panel(series=series, guides={"level with the rival": 0})],
        )
        return Exhibits(tables=[table], figures=[figure])
