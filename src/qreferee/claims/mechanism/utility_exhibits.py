"""Tables and figures of a utility surface, its shape and its entanglement."""

from collections.abc import Callable
from math import isnan
from typing import Any

from qreferee.claims.claim import slice_label
from qreferee.claims.exhibit_parts import (
    Row,
    decimals,
    gap_cells,
    gap_columns,
    gap_series,
    signed,
    texts,
)
from qreferee.claims.mechanism.geometry import CUTS
from qreferee.claims.mechanism.utility_curve import UtilityCurve
from qreferee.claims.slicing import Where, telling
from qreferee.evaluation.variant import spell
from qreferee.findings import Exhibits, Figure, Panel, Series, Table

Named = list[tuple[Where, UtilityCurve]]
Values = Callable[[UtilityCurve], list[list[float | None]]]

_ENTROPY = (
    "Entanglement entropy over its maximum, across the two halves of the register and across its "
    "even and odd qubits (checkerboard)."
)


def utility_exhibits(name: str, over: str, curves: list[UtilityCurve]) -> Exhibits:
    named = list(zip(telling([curve.where for curve in curves]), curves, strict=True))
    tables = [make(name, over, named) for make in (_conditions, _differences, _surface)]
    figures = [_utility(name, over, named)]
    if any(value is not None for curve in curves for value in _entropies(curve, CUTS[0])):
        tables.append(_entropy_table(name, over, named))
        figures.append(_entropy_figure(name, over, named))
    holding = sum(curve.shape.conditions == "hold" for curve in curves)
    return Exhibits(tables=tables, figures=figures, numbers={"conditions hold": holding})


def _entropies(curve: UtilityCurve, cut: str) -> list[float | None]:
    means = (float(cells[cut].astype(float).mean()) for cells in curve.measured)
    return [None if isnan(mean) else mean for mean in means]


def _conditions(name: str, over: str, named: Named) -> Table:
    rows: list[Row] = [
        [
            slice_label(where),
            curve.grid[curve.peak],
            curve.shape.first_slope.estimate,
            curve.shape.last_slope.estimate,
            curve.shape.conditions,
        ]
        for where, curve in named
    ]
    return Table(
        name=f"{name}_conditions",
        caption=(
            f"The best interior {over} on validation rows, and the slope of utility over the first "
            "and last steps on test rows. That best value is the unique optimum only where the "
            "conditions hold: by their intervals, the first slope is positive, and the last slope "
            "and every second difference are negative."
        ),
        columns=[
            *texts("Slice", "Best"),
            *signed("First slope", "Last slope"),
            *texts("Conditions"),
        ],
        rows=rows,
    )


def _differences(name: str, over: str, named: Named) -> Table:
    rows: list[Row] = []
    for where, curve in named:
        shape = curve.shape
        terms = ["first slope", *(f"curvature at {at:g}" for at in curve.grid[1:-1]), "last slope"]
        gaps = [shape.first_slope, *shape.curvatures, shape.last_slope]
        rows += [
            [slice_label(where), term, *gap_cells(gap)]
            for term, gap in zip(terms, gaps, strict=True)
        ]
    return Table(
        name=f"{name}_differences",
        caption=(
            f"End slopes of utility, and its curvature at each interior {over}: the second "
            "difference, scaled as a second derivative."
        ),
        columns=[*texts("Slice", "Term"), *gap_columns("Estimate")],
        rows=rows,
    )


def _by_point(over: str, named: Named, headings: list[str], values: Values) -> dict[str, Any]:
    """A table's columns and rows, from each curve's list of values for each heading."""
    return {
        "columns": [*texts("Slice", over.capitalize()), *decimals(*headings)],
        "rows": [
            [slice_label(where), *point]
            for where, curve in named
            for point in zip(curve.grid, *values(curve), strict=True)
        ],
    }


def _surface(name: str, over: str, named: Named) -> Table:
    def values(curve: UtilityCurve) -> list[list[float | None]]:
        terms = curve.mean_terms()
        return [*terms.tolist(), curve.weights.utility(*terms).tolist()]

    weights = named[0][1].weights
    return Table(
        name=f"{name}_surface",
        caption=(
            f"Utility is {weights.silhouette:g} × silhouette + {weights.margin:g} × margin − "
            f"{weights.error:g} × error. Each is a mean over seeds and test rows."
        ),
        **_by_point(over, named, ["Silhouette", "Margin", "Error", "Utility"], values),
    )


def _entropy_table(name: str, over: str, named: Named) -> Table:
    headings = [cut.capitalize() for cut in CUTS]
    return Table(
        name=f"{name}_entropy",
        caption=_ENTROPY,
        **_by_point(over, named, headings, lambda curve: [_entropies(curve, cut) for cut in CUTS]),
    )


def _by_dataset(
    named: Named, draw: Callable[[str, UtilityCurve], Series]
) -> dict[str, list[Series]]:
    series: dict[str, list[Series]] = {}
    for where, curve in named:
        rest = {axis: value for axis, value in where.items() if axis != "dataset"}
        series.setdefault(curve.dataset, []).append(draw(spell(rest), curve))
    return series


def _utility(name: str, over: str, named: Named) -> Figure:
    def gains(label: str, curve: UtilityCurve) -> Series:
        later = range(1, len(curve.grid))
        places = [f"{curve.grid[position]:g}" for position in later]
        return gap_series(label, places, [curve.combine({at: 1, 0: -1}) for at in later])

    start = f"{over} {named[0][1].grid[0]:g}"
    return Figure(
        name=f"{name}_utility",
        caption=f"Utility on test rows less its value at {start}, with 95% intervals.",
        kind="points",
        x_label=over,
        y_label="gain in utility",
        panels=[
            Panel(title=dataset, series=series, guides={start: 0})
            for dataset, series in _by_dataset(named, gains).items()
        ],
    )


def _entropy_figure(name: str, over: str, named: Named) -> Figure:
    def across(cut: str) -> dict[str, list[Series]]:
        return _by_dataset(
            named,
            lambda label, curve: Series(
                label=", ".join(filter(None, [cut, label])),
                x=[f"{value:g}" for value in curve.grid],
                y=_entropies(curve, cut),
            ),
        )

    halves, checkerboard = map(across, CUTS)
    return Figure(
        name=f"{name}_entropy",
        caption=_ENTROPY,
        kind="heatmap",
        x_label=over,
        y_label="entropy over its maximum",
        panels=[Panel(title=title, series=halves[title] + checkerboard[title]) for title in halves],
    )
