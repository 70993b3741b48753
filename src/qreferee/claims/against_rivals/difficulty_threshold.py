"""The claim that an arm's advantage appears once data sets are hard enough."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.pairing import Pairing, check_arm_names
from qreferee.claims.superiority import Superiority
from qreferee.claims.validation import best_on_validation, validation_merits
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Finding, Slice
from qreferee.statistics.verdicts import Ruling

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class DifficultyThreshold(Superiority):
    """Superiority on a ladder of data sets, of which all but the easiest count as hard."""

    order_by: str = Field("linear", description="The arm whose validation error orders the sets.")
    kappa: float = Field(1.0, ge=0, description="Standard errors taken off a robust margin.")

    def statement(self, evidence: "Evidence") -> str:
        return f"{super().statement(evidence)} from some difficulty on"

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        check_arm_names(experiment, "order_by", [self.order_by])
        datasets = dict.fromkeys(pairing.dataset for pairing in self.pairings(experiment))
        if len(datasets) < 2:
            raise ValueError("arm: a ladder needs the arm and its rivals on two or more data sets")
        if experiment.metric in ("rmse", "mae"):
            raise ValueError(
                f"order_by: an {experiment.scoring.label} has each data set's own units, so it "
                "cannot order them. Use `metric: nrmse`."
            )
        for dataset in datasets:
            if not experiment.variants(dataset, self.order_by):
                raise ValueError(f"order_by: the arm '{self.order_by}' is not run on {dataset}")

    def _error(self, evidence: "Evidence", dataset: str) -> float:
        variants = evidence.experiment.variants(dataset, self.order_by)
        best = best_on_validation(evidence, dataset, variants)
        score = evidence.mean(dataset, best, "validation")
        return 1 - score if evidence.metric.sign > 0 else score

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
        return [self.contrast(name, evidence, pairing) for pairing in self._ladder(evidence)]

    def ruling(self, evidence: "Evidence", slices: list[Slice]) -> Ruling:
        """Whatever the threshold, the hardest set lies beyond it, so that set decides."""
        last = slices[-1]
        return Ruling(last.verdict, f"on the hardest set, {last.where['dataset']}, {last.reason}")

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        rows: list[Row] = [
            {
                "Index": index,
                "Data set": contrast.where["dataset"],
                "Error": self._error(evidence, str(contrast.where["dataset"])),
                "Best rival": contrast.against,
                "Margin": contrast.gap,
                "Robust margin": contrast.gap.estimate - self.kappa * contrast.gap.std_error,
                "Positive bound": contrast.is_ahead(self.alpha),
            }
            for index, contrast in enumerate(contrasts, 1)
        ]
        ahead = [row["Positive bound"] for row in rows]
        index = next((at + 1 for at in range(len(rows)) if all(ahead[at:])), None)
        robust = min(row["Robust margin"] for row in rows[1:])
        caption = (
            f"The margin of {self._ladder(evidence)[0].variant.name} over its best rival, on data "
            f"sets ordered by the validation error of {self.order_by}."
        )
        finding.exhibits = gathered(
            table(
                f"{finding.claim}_ladder",
                f"{caption} The robust margin is Δ − {self.kappa:g}σ. A lower bound counts as "
                "positive only after adjustment.",
                rows,
                {"Robust margin": "+.3f"},
            ),
            figure(
                f"{finding.claim}_ladder",
                f"{caption} Bars are 95% intervals.",
                rows,
                "points",
                "Error",
                "Margin",
                series="Data set",
                guides={"level with the rival": 0},
                x_label=f"validation error of {self.order_by}",
                y_label=finding.quantity,
            ),
            numbers={"index": index, "robust margin": robust},
        )
        finding.remarks = [
            f"The threshold index is {index} of {len(rows)}: from {rows[index - 1]['Data set']} "
            "on, every adjusted lower bound is positive."
            if index
            else "There is no threshold index: the hardest set has no positive lower bound that "
            "survives adjustment and the audits.",
            f"The least robust margin beyond the easiest set is {robust:+.3f}.",
        ]
