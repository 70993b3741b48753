"""The claim that an arm forecasts better than each rival, with the customary tables beside it."""

from typing import TYPE_CHECKING

from pydantic import Field

from qreferee.claims.claim import Contrast, listed
from qreferee.claims.naive import Twins, check_twins, duel_figure
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Exhibits, Finding

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class Benchmark(Superiority):
    naive: Twins = Field(
        {}, description="For a rival, the naive arm that is the same model without parity."
    )
    level: float = Field(0.1, gt=0, lt=1, description="The level of the model confidence set.")
    resamples: int = Field(1000, ge=100, le=100_000, description="Its bootstrap's resamples.")

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if not experiment.on_series:
            raise ValueError("kind: benchmark needs time series; on tables, use superiority")
        check_twins(experiment, self.against, self.naive, of_each=False)

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        from qreferee.claims.advantage import benchmark_exhibits as shown

        pairings = self.pairings(evidence.experiment)
        tables = [
            shown.medians(name, evidence, pairings),
            shown.forecast_tests(name, evidence, pairings, self.alpha, self.level, self.resamples),
        ]
        figures = [shown.errors(name, evidence, pairings)]
        if duels := shown.duels(evidence, pairings, self.naive):
            tables.append(shown.parity_table(name, evidence, duels))
            least, quantity = evidence.min_effect(self.min_effect), evidence.metric.gap_label
            figures.append(duel_figure(f"{name}_naive_and_parity", quantity, duels, least))
        finding = super().conclude(name, evidence, contrasts)
        finding.exhibits = Exhibits(tables=tables, figures=figures)
        weak = [
            f"{duel.rival} on {label}"
            for label, group in duels.items()
            for duel in group
            if duel.shrinkage.ci_high < 0
        ]
        if weak:
            finding.remarks.append(
                f"The naive twin clearly beats {listed(weak)}. The rival's search missed that "
                "setting, so the gap to it flatters the arm."
            )
        return finding
