"""The claim that an arm, at the setting most worth its cost, beats rivals charged the same way."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from qreferee.claims.claim import Contrast, listed
from qreferee.claims.counted_costs import Cost, Prices, check_counted, counted_cost
from qreferee.claims.exhibit_parts import decimals, integers, texts
from qreferee.claims.pairing import ONE_OR_MORE, check_arm_names
from qreferee.claims.superiority import Superiority
from qreferee.claims.validation import merits, validation_merits
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Exhibits, Figure, Finding, Panel, Series, Table
from qreferee.statistics.gap import against_all
from qreferee.statistics.utility import best_setting, best_settings

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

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

    def _points(self, evidence: "Evidence", dataset: str, *arms: str) -> list[_Point]:
        return [
            _Point(
                variant,
                float(validation_merits(evidence, dataset, variant).mean()),
                cost := counted_cost(evidence, dataset, variant),
                self.prices.of(cost),
            )
            for arm in arms
            for variant in evidence.experiment.variants(dataset, arm)
            if all(value in self.only.get(axis, [value]) for axis, value in variant.where.items())
        ]

    def _chosen(self, evidence: "Evidence", dataset: str) -> list[_Point]:
        """The arm's operating point, then each rival's."""
        groups = [[self.arm, *self.along], *([rival] for rival in self.against)]
        offered = (self._points(evidence, dataset, *arms) for arms in groups)
        return [points[best_setting(*_merits_and_prices(points), beta=1)] for points in offered]

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        contrasts = []
        for dataset in self._datasets(evidence.experiment):
            own, *rivals = points = self._chosen(evidence, dataset)
            gaps = {
                rival.variant.arm: evidence.gap(dataset, own.variant, rival.variant).rescaled(
                    shift=rival.price - own.price
                )
                for rival in rivals
            }
            hardest, gap = against_all(gaps)
            failed = evidence.failed_audits(dataset, [point.variant for point in points])
            contrasts.append(
                Contrast({"dataset": dataset, **own.variant.where}, gap, hardest, failed)
            )
        return contrasts

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        least, quantity = (
            evidence.min_effect(self.min_effect),
            f"cost-adjusted {evidence.metric.gap_label}",
        )
        figures = (self._sweep_figure(name, evidence, arm) for arm in (self.arm, *self.along))
        finding = self.finding(
            name,
            f"{self.arm} at its operating point beats {listed(self.against)} at theirs by a "
            f"{quantity} of at least {least:g}",
            quantity,
            [self.signed_slice(contrast, least) for contrast in contrasts],
            Exhibits(
                tables=[self._points_table(name, evidence), self._prices_table(name, evidence)],
                figures=[figure for figure in figures if figure],
            ),
        )
        own = self._most_points(evidence, self.arm, *self.along)
        if own > (theirs := min(self._most_points(evidence, rival) for rival in self.against)):
            finding.remarks.append(
                f"The choice favours {self.arm}: it had up to {own} tuned settings to choose from, "
                f"and a rival only {theirs}."
            )
        return finding

    def _most_points(self, evidence: "Evidence", *arms: str) -> int:
        datasets = self._datasets(evidence.experiment)
        return max(len(self._points(evidence, dataset, *arms)) for dataset in datasets)

    def _points_table(self, name: str, evidence: "Evidence") -> Table:
        rows: list[list[Any]] = [
            [
                *(dataset, point.variant.name, round(point.cost.multiply_adds)),
                *(round(point.cost.shots), point.price, evidence.mean(dataset, point.variant)),
                _test_merit(evidence, dataset, point.variant) - point.price,
            ]
            for dataset in self._datasets(evidence.experiment)
            for point in self._chosen(evidence, dataset)
        ]
        return Table(
            name=f"{name}_points",
            caption="Each arm's operating point, chosen on validation rows and scored on test "
            f"rows. Utility is {_merit_label(evidence)} less the price of a predicted row, at "
            f"{self.prices.spelled}.",
            columns=[
                *texts("Data set", "Operating point"),
                *integers("Multiply-adds", "Shots"),
                *decimals("Price", "Score", "Utility"),
            ],
            rows=rows,
        )

    def _prices_table(self, name: str, evidence: "Evidence") -> Table:
        rows: list[list[Any]] = []
        for dataset in self._datasets(evidence.experiment):
            points = self._points(evidence, dataset, self.arm, *self.along)
            for regime in best_settings(*_merits_and_prices(points), 0, _DEAREST):
                variant = points[regime.setting].variant
                score = evidence.mean(dataset, variant)
                rows.append([dataset, regime.beta_low, regime.beta_high, variant.name, score])
        return Table(
            name=f"{name}_prices",
            caption=f"Where the operating point moves as both prices are scaled from 0 to "
            f"{_DEAREST} times those declared, with its test {evidence.metric.label}.",
            columns=[
                *texts("Data set"),
                *decimals("From", "To", digits=2),
                *texts("Operating point"),
                *decimals("Score"),
            ],
            rows=rows,
        )

    def _sweep_figure(self, name: str, evidence: "Evidence", arm: str) -> Figure | None:
        """Score and utility along an arm's sweep, if that is one numeric axis."""
        datasets = self._datasets(evidence.experiment)
        offered = {d: points for d in datasets if (points := self._points(evidence, d, arm))}
        places: list[dict[str, Any]] = [p.variant.where for ps in offered.values() for p in ps]
        axes = {axis for place in places for axis in place if place[axis] != places[0][axis]}
        if len(axes) != 1:
            return None
        (axis,) = axes
        levels = [place[axis] for place in places]
        if not all(isinstance(level, int | float) for level in levels):
            return None
        panels = []
        for dataset, points in offered.items():
            x: list[Any] = []
            scores, prices = [], []
            for point in sorted(points, key=lambda point: float(point.variant.where[axis] or 0)):
                x.append(point.variant.where[axis])
                scores.append(_test_merit(evidence, dataset, point.variant))
                prices.append(point.price)
            net = [score - price for score, price in zip(scores, prices, strict=True)]
            series = [
                Series(label="before costs", x=x, y=[*scores]),
                Series(label="utility", x=x, y=[*net]),
            ]
            panels.append(Panel(title=dataset, series=series))
        return Figure(
            name=f"{name}_{arm}",
            caption=f"{arm} along {axis}, on test rows, before and after the price of a row.",
            kind="lines",
            x_label=axis,
            y_label=_merit_label(evidence),
            log_x=0 < 8 * min(levels) <= max(levels),
            panels=panels,
        )


def _merits_and_prices(points: list[_Point]) -> tuple[list[float], list[float]]:
    return [point.merit for point in points], [point.price for point in points]


def _test_merit(evidence: "Evidence", dataset: str, variant: Variant) -> float:
    return float(merits(evidence, dataset, variant, "score").mean())


def _merit_label(evidence: "Evidence") -> str:
    return evidence.metric.label if evidence.metric.classifies else f"−log {evidence.metric.label}"
