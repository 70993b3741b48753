"""An arm's grid of coupling by policy, and which coupling is worth its interaction time."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from qreferee.claims.exhibits import Row, figure, table
from qreferee.claims.validation import validation_merits
from qreferee.evaluation.variant import Variant
from qreferee.findings import Figure, Table, Value
from qreferee.models.abilities import Coupled
from qreferee.models.contract import Range
from qreferee.statistics.gap import Gap
from qreferee.statistics.utility import best_settings, utility

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


@dataclass(frozen=True)
class Square:
    """One slice's four variants: coupled and uncoupled, each under the two policies in order."""

    dataset: str
    coupled: tuple[Variant, Variant]
    uncoupled: tuple[Variant, Variant]

    @property
    def coupling(self) -> float:
        return self.coupled[0].fixed["coupling"]

    @property
    def variants(self) -> list[Variant]:
        return [*self.coupled, *self.uncoupled]

    @property
    def where(self) -> dict[str, Value]:
        swept = self.coupled[0].where.items()
        others = {axis: value for axis, value in swept if axis not in ("coupling", "policy")}
        return {"dataset": self.dataset, **others}


def mean_contrast(evidence: "Evidence", squares: Sequence[Square], weights: Sequence[float]) -> Gap:
    """The mean of one contrast over squares of one data set, which share seeds and test rows."""
    dataset = squares[0].dataset
    variants = [variant for square in squares for variant in square.variants]
    outcomes = [evidence.outcomes(dataset, variant) for variant in variants]
    shares = [weight / len(squares) for weight in weights] * len(squares)
    return evidence.contrast(dataset, shares, outcomes, of=variants)


def _merit_and_time(
    evidence: "Evidence", dataset: str, variants: Sequence[Variant]
) -> tuple[float, float]:
    """Mean validation merit, in the units of a gap, and mean two-qubit interaction time."""
    times = []
    for variant in variants:
        cells = evidence.fits_of(dataset, variant)
        for setting, inputs in zip(cells["setting"], cells["inputs"], strict=True):
            model = cast(Coupled, variant.configured(json.loads(setting)))
            times.append(model.interaction_time(inputs))
    merits = [validation_merits(evidence, dataset, variant) for variant in variants]
    return float(np.mean(merits)), float(np.mean(times))


def _priced(
    evidence: "Evidence", squares: Sequence[Square], side: int, beta: Range
) -> tuple[list[Row], list[Row]]:
    """The best couplings and all utilities on one data set, under the policy on that `side`."""
    dataset, policy = squares[0].dataset, squares[0].coupled[side].policy
    couplings = [0.0, *sorted({square.coupling for square in squares})]
    groups = [[s for s in squares if s.coupling == coupling] for coupling in couplings[1:]]
    variants = [[square.uncoupled[side] for square in groups[0]]]
    variants += [[square.coupled[side] for square in group] for group in groups]
    merits, times = zip(*(_merit_and_time(evidence, dataset, v) for v in variants), strict=True)
    gaps = [mean_contrast(evidence, g, [1 - side, side, side - 1, -side]) for g in groups]
    gains, place = [0.0, *(gap.estimate for gap in gaps)], f"{dataset}, {policy}"
    best: list[Row] = [
        {
            "Data set and policy": place,
            "β up to": regime.beta_high,
            "Best coupling": couplings[at := regime.setting],
            "T": times[at],
            "Gap": gaps[at - 1] if at else None,
            "Utility at that β": utility(gains, times, regime.beta_high)[at],
        }
        for regime in best_settings(merits, times, beta.low, beta.high)
    ]
    utilities: list[Row] = [
        {"on": place, "at": f"β = {price:g}", "coupling": coupling, "utility": net}
        for price in np.linspace(beta.low, beta.high, 3)
        for coupling, net in zip(couplings, utility(gains, times, price), strict=True)
    ]
    return best, utilities


def price_exhibits(
    name: str, evidence: "Evidence", squares: Sequence[Square], beta: Range
) -> tuple[Table, Figure]:
    priced = [
        _priced(evidence, [square for square in squares if square.dataset == dataset], side, beta)
        for dataset in dict.fromkeys(square.dataset for square in squares)
        for side in (0, 1)
    ]
    defined = (
        f"Utility is the {evidence.metric.gap_label} to coupling 0, less β times the interaction "
        "time T (coupling × time × layers). Both are means over seeds and any other sweeps."
    )
    return table(
        f"{name}_best_coupling",
        f"The best coupling as the price β rises from {beta.low:g}, chosen on validation rows and "
        f"scored on test rows. {defined}",
        [row for best, _ in priced for row in best],
        {"β up to": ".4f", "Best coupling": ".2f", "T": ".2f", "Utility at that β": "+.3f"},
    ), figure(
        f"{name}_utility",
        f"Utility of each coupling on test rows, at three prices. {defined}",
        [row for _, utilities in priced for row in utilities],
        "lines",
        "coupling",
        "utility",
        series="at",
        panel="on",
        guides={"no gain": 0},
        y_label="utility",
    )
