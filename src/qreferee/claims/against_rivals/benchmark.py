"""The claim that an arm forecasts better than each rival, with the customary tables beside it."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from qreferee.claims.against_rivals.naive import (
    Twins,
    check_twins,
    shrinkage_exhibits,
    shrinkage_rows,
)
from qreferee.claims.claim import Contrast, listed, slice_label
from qreferee.claims.exhibits import Row, figure, gathered, split, table
from qreferee.claims.pairing import Pairing
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Finding

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

_BLOCK_LENGTH = 20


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

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        name, experiment, label = finding.claim, evidence.experiment, evidence.metric.label
        rows, shrunk = [], []
        for pairing in self.pairings(experiment):
            rows += self._customary_tests(evidence, pairing)
            shrunk += shrinkage_rows(evidence, slice_label(pairing.where), pairing, self.naive)
        medians = [
            {"Series": series} | {row["Arm"]: np.median(row["Scores"]) for row in own}
            for series, own in split(rows, "Series").items()
        ]
        finding.exhibits = gathered(
            table(
                f"{name}_medians",
                f"Median test {label} over {len(experiment.seeds)} seeds. In every test, errors "
                f"under {experiment.error_floor:g} of the target's spread tie.",
                medians,
                floats="error",
            ),
            table(
                f"{name}_forecast_tests",
                f"Customary tests, run on each of {len(experiment.seeds)} seeds. DM is the median "
                "Diebold–Mariano statistic (HAC), positive where the first arm beats this one, and "
                "p its median p. Wins and losses count the first arm's seeds with p ≤ "
                f"{self.alpha:g}, unadjusted. The last column counts the seeds whose "
                f"{1 - self.level:.0%} model confidence set keeps the arm. No verdict rests on "
                "this table.",
                rows,
                {"Features": "integer", "DM": "+.2f", "p": "p"},
                omit=["Scores"],
            ),
            figure(
                f"{name}_errors",
                "Each arm's test error: the median over seeds, with its quartiles.",
                rows,
                "intervals",
                "Arm",
                "Scores",
                panel="Series",
                y_label=label,
                log_y=True,
            ),
            *shrinkage_exhibits(name, finding.quantity, shrunk),
        )
        if weak := [f"{r['Rival']} on {r['Slice']}" for r in shrunk if r["Shrinkage"].ci_high < 0]:
            finding.remarks.append(
                f"The naive twin clearly beats {listed(weak)}. The rival's search missed that "
                "setting, so the gap to it flatters the arm."
            )

    def _customary_tests(self, evidence: "Evidence", pairing: Pairing) -> list[Row]:
        """Both tests see one seed at a time, so each is run on every seed and then counted."""
        from qreferee.statistics.forecasts import model_confidence_set

        dataset, members = pairing.dataset, {pairing.label_of(v): v for v in pairing.members}
        floor = evidence.metric.outcomes(np.array(evidence.error_floor(dataset)), np.array(0.0))
        losses = {a: np.maximum(evidence.outcomes(dataset, v), floor) for a, v in members.items()}
        own = next(iter(losses.values()))
        block = min(_BLOCK_LENGTH, max(1, own.shape[1] // 4))
        kept = [
            model_confidence_set(
                dict(zip(losses, seed, strict=True)),
                level=self.level,
                block_length=block,
                resamples=self.resamples,
            ).included
            for seed in zip(*losses.values(), strict=True)
        ]
        rows = []
        for arm, variant in members.items():
            cells = evidence.cells_of(dataset, variant)
            tested = _diebold_mariano(own, losses[arm], self.alpha)
            rows.append(
                {"Series": slice_label(pairing.where), "Arm": arm, "Features": cells["width"].max()}
                | (dict.fromkeys(tested) if losses[arm] is own else tested)
                | {"In set": sum(arm in each for each in kept), "Scores": cells["score"].to_numpy()}
            )
        return rows


def _diebold_mariano(own: np.ndarray, rival: np.ndarray, alpha: float) -> Row:
    from qreferee.statistics.forecasts import diebold_mariano

    tests = [diebold_mariano(*seed) for seed in zip(own, rival, strict=True)]
    statistics, p_values = np.array([(test.statistic, test.p_value) for test in tests]).T
    clear = statistics[p_values <= alpha]
    return {
        "DM": np.median(statistics),
        "p": np.median(p_values),
        "Wins": np.sum(clear > 0),
        "Losses": np.sum(clear < 0),
    }
