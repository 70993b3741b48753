"""The claim that an arm, at the setting most worth its cost, beats rivals charged the same way."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from qreferee.claims.claim import Contrast, Probe, listed, probes_by_dataset
from qreferee.claims.counted_costs import (
    Prices,
    check_counted,
    counted_cost,
    is_counted_on_rows,
    probed_cost,
)
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.pairing import ONE_OR_MORE, check_arm_names
from qreferee.claims.superiority import Superiority
from qreferee.claims.validation import merit_label, merits, validation_merits
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Figure, Finding
from qreferee.models.abilities import Cost
from qreferee.statistics.utility import best_setting, best_settings

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_DEAREST = 10


@dataclass(frozen=True)
class _Point:
    """A variant with its mean merit on validation rows, its cost and that cost's price."""

    variant: Variant
    merit: float
    cost: Cost
    price: float


class OperatingPoint(Superiority):
    along: Annotated[list[str], ONE_OR_MORE] = Field(
        [], description="Arms that move the same model along other axes."
    )
    prices: Prices = Prices()

    def quantity(self, evidence: "Evidence") -> str:
        return f"cost-adjusted {evidence.metric.gap_label}"

    def statement(self, evidence: "Evidence") -> str:
        return (
            f"{self.arm} at its operating point beats {listed(self.against)} at theirs "
            f"{self.by_enough(evidence)}"
        )

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        check_arm_names(experiment, "along", self.along)
        model = experiment.arms[self.arm].model
        for arm in self.along:
            if experiment.arms[arm].model != model:
                raise ValueError(f"along: '{arm}' must have the model of '{self.arm}', {model}")
            Superiority(kind=self.kind, arm=arm, against=self.against).check(experiment)
        for key, arms in {"arm": [self.arm], "along": self.along, "against": self.against}.items():
            check_counted(key, (v for arm in arms for v in experiment.all_variants[arm]))

    def _datasets(self, experiment: Experiment) -> list[str]:
        return list(dict.fromkeys(pairing.dataset for pairing in self.pairings(experiment)))

    def omissions(self, evidence: "Evidence") -> list[str]:
        """Each arm chooses among its own settings, so only a whole data set can be left out."""
        experiment = evidence.experiment
        ruled = self._datasets(experiment)
        return self.left_out(
            experiment, [s for s in self.subjects(experiment) if s[0] not in ruled]
        )

    def _offered(self, experiment: Experiment, dataset: str, *arms: str) -> list[Variant]:
        return [
            variant
            for arm in arms
            for variant in experiment.variants(dataset, arm)
            if all(value in self.only.get(axis, [value]) for axis, value in variant.where.items())
        ]

    def probes(self, experiment: Experiment) -> list[Probe]:
        counted = (
            (dataset, variant)
            for dataset in self._datasets(experiment)
            for variant in self._offered(experiment, dataset, self.arm, *self.along, *self.against)
            if is_counted_on_rows(variant)
        )
        return probes_by_dataset(counted, experiment.seeds, 0.1)

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        yield probed_cost(tuned)

    def _choices(self, name: str, evidence: "Evidence") -> dict[str, list[list[_Point]]]:
        """On each data set, the points open to the arm, and then those open to each rival."""

        def point(dataset: str, variant: Variant) -> _Point:
            cost = counted_cost(evidence, name, dataset, variant)
            merit = float(validation_merits(evidence, dataset, variant).mean())
            return _Point(variant, merit, cost, self.prices.of(cost))

        groups = [[self.arm, *self.along], *([rival] for rival in self.against)]
        return {
            dataset: [
                [point(dataset, v) for v in self._offered(evidence.experiment, dataset, *arms)]
                for arms in groups
            ]
            for dataset in self._datasets(evidence.experiment)
        }

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        contrasts = []
        for dataset, choices in self._choices(name, evidence).items():
            own, *rivals = points = [_best(offered) for offered in choices]
            gaps = {
                rival.variant.arm: evidence.gap(dataset, own.variant, rival.variant).rescaled(
                    shift=rival.price - own.price
                )
                for rival in rivals
            }
            where = {"dataset": dataset, **own.variant.where}
            failed = evidence.failed_audits(dataset, [point.variant for point in points])
            contrasts.append(Contrast.to_hardest(where, gaps, failed))
        return contrasts

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        name, choices = finding.claim, self._choices(finding.claim, evidence)
        chosen = [_row(evidence, d, _best(offered)) for d in choices for offered in choices[d]]
        regimes = [
            {"Data set": dataset, "From": float(regime.beta_low), "To": float(regime.beta_high)}
            | {"Operating point": (variant := own[regime.setting].variant).name}
            | {"Score": evidence.mean(dataset, variant)}
            for dataset, (own, *_) in choices.items()
            for regime in best_settings(*_merits_and_prices(own), 0, _DEAREST)
        ]
        swept = [_row(evidence, d, point) for d in choices for point in choices[d][0]]
        finding.exhibits = gathered(
            table(
                f"{name}_points",
                "Each arm's operating point, chosen on validation rows and scored on test rows. "
                f"Utility is {merit_label(evidence.metric)} less the price of a predicted row, at "
                f"{self.prices.spelled}.",
                chosen,
                omit=["variant", "Before costs"],
            ),
            table(
                f"{name}_prices",
                f"Where the operating point moves as both prices are scaled from 0 to {_DEAREST} "
                f"times those declared, with its test {evidence.metric.label}.",
                regimes,
                {"From": ".2f", "To": ".2f"},
            ),
            *_sweep_figures(name, merit_label(evidence.metric), swept),
        )
        own, *others = (max(map(len, each)) for each in zip(*choices.values(), strict=True))
        if own > min(others):
            finding.remarks.append(
                f"The choice favours {self.arm}: it had up to {own} tuned settings to choose from, "
                f"and a rival only {min(others)}."
            )


def _merits_and_prices(points: list[_Point]) -> tuple[list[float], list[float]]:
    return [point.merit for point in points], [point.price for point in points]


def _best(points: list[_Point]) -> _Point:
    return points[best_setting(*_merits_and_prices(points), beta=1)]


def _row(evidence: "Evidence", dataset: str, point: _Point) -> Row:
    merit = merits(evidence, dataset, point.variant, "score").mean()
    return {
        "variant": point.variant,
        "Data set": dataset,
        "Operating point": point.variant.name,
        "Multiply-adds": round(point.cost.multiply_adds),
        "Shots": round(point.cost.shots),
        "Price": point.price,
        "Score": evidence.mean(dataset, point.variant),
        "Before costs": merit,
        "Utility": merit - point.price,
    }


def _sweep_figures(name: str, y_label: str, swept: list[Row]) -> Iterator[Figure]:
    """Score and utility along the sweep of each arm that sweeps one number."""
    for arm in dict.fromkeys(row["variant"].arm for row in swept):
        rows = [row | row["variant"].where for row in swept if row["variant"].arm == arm]
        axes = [axis for axis in rows[0]["variant"].where if len({row[axis] for row in rows}) > 1]
        if len(axes) != 1 or not all(isinstance(row[axes[0]], int | float) for row in rows):
            continue
        rows.sort(key=itemgetter(axis := axes[0]))
        yield figure(
            f"{name}_{arm}",
            f"{arm} along {axis}, on test rows, before and after the price of a row.",
            rows,
            "lines",
            axis,
            ["Before costs", "Utility"],
            panel="Data set",
            y_label=y_label,
            log_x=0 < 8 * rows[0][axis] <= rows[-1][axis],
        )
