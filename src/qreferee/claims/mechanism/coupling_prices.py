"""Which coupling is worth its interaction time, as a table and a figure."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from qreferee.claims.exhibit_parts import Row, decimals, gap_columns, signed, texts
from qreferee.claims.mechanism.coupling_grid import Square, mean_contrast
from qreferee.claims.validation import validation_merits
from qreferee.evaluation.variant import Variant
from qreferee.findings import Exhibits, Figure, Panel, Series, Table
from qreferee.models.contract import Range
from qreferee.models.ising import Ising
from qreferee.simulators.ising.counts import layer_count
from qreferee.statistics.utility import best_settings, utility

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


def _merit_and_time(
    evidence: "Evidence", dataset: str, variants: Sequence[Variant]
) -> tuple[float, float]:
    """Mean validation merit, in the units of a gap, and mean two-qubit interaction time."""
    times = []
    for variant in variants:
        cells = evidence.cells_of(dataset, variant)
        for setting, inputs in zip(cells["setting"], cells["inputs"], strict=True):
            model = cast(Ising, variant.configured(json.loads(setting)))
            times.append(model.coupling * model.time * layer_count(inputs, model.n_qubits))
    merits = [validation_merits(evidence, dataset, variant) for variant in variants]
    return float(np.mean(merits)), float(np.mean(times))


def _priced(
    evidence: "Evidence", squares: Sequence[Square], side: int, beta: Range
) -> tuple[list[Row], Panel]:
    """Table rows and a panel for one data set, under the policy on that `side` of its squares."""
    dataset, policy = squares[0].dataset, squares[0].coupled[side].policy
    couplings = [0.0, *sorted({square.coupling for square in squares})]
    groups = [[s for s in squares if s.coupling == coupling] for coupling in couplings[1:]]
    variants = [[square.uncoupled[side] for square in groups[0]]]
    variants += [[square.coupled[side] for square in group] for group in groups]
    merits, times = zip(*(_merit_and_time(evidence, dataset, v) for v in variants), strict=True)
    gaps = [mean_contrast(evidence, g, [1 - side, side, side - 1, -side]) for g in groups]
    gains = [0.0, *(gap.estimate for gap in gaps)]
    intervals = [[0.0, 0.0], *([gap.ci_low, gap.ci_high] for gap in gaps)]
    rows: list[Row] = []
    for regime in best_settings(merits, times, beta.low, beta.high):
        best, price = regime.setting, regime.beta_high
        chosen = [price, couplings[best], times[best], gains[best]]
        net = float(utility(gains, times, price)[best])
        rows.append([f"{dataset}, {policy}", *chosen, [*intervals[best]], net])
    series = [
        Series(label=f"β = {price:g}", x=[*couplings], y=utility(gains, times, price).tolist())
        for price in np.linspace(beta.low, beta.high, 3)
    ]
    return rows, Panel(title=f"{dataset}, {policy}", series=series, guides={"no gain": 0})


def price_exhibits(
    name: str, evidence: "Evidence", squares: Sequence[Square], beta: Range
) -> Exhibits:
    priced = [
        _priced(evidence, [square for square in squares if square.dataset == dataset], side, beta)
        for dataset in dict.fromkeys(square.dataset for square in squares)
        for side in (0, 1)
    ]
    defined = (
        f"Utility is the {evidence.metric.gap_label} to coupling 0, less β times the interaction "
        "time T (coupling × time × layers). Both are means over seeds and any other sweeps."
    )
    table = Table(
        name=f"{name}_best_coupling",
        caption=f"The best coupling as the price β rises from {beta.low:g}, chosen on validation "
        f"rows and scored on test rows. {defined}",
        columns=[
            *texts("Data set and policy"),
            *decimals("β up to", digits=4),
            *decimals("Best coupling", "T", digits=2),
            *gap_columns("Gap"),
            *signed("Utility at that β"),
        ],
        rows=[row for rows, _ in priced for row in rows],
    )
    figure = Figure(
        name=f"{name}_utility",
        caption=f"Utility of each coupling on test rows, at three prices. {defined}",
        kind="lines",
        x_label="coupling",
        y_label="utility",
        panels=[panel for _, panel in priced],
    )
    return Exhibits(tables=[table], figures=[figure])
