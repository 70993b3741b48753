"""Tables and figures of a utility surface, its shape and its entanglement."""

from collections.abc import Callable
from math import isnan

from qreferee.claims.claim import slice_label
from qreferee.claims.geometry import CUTS
from qreferee.claims.slicing import Row, Where, gap_cells, gap_columns, gap_series, telling
from qreferee.claims.utility_curve import UtilityCurve
from qreferee.evaluation.variant import spell
from qreferee.findings import Column, Exhibits, Figure, Panel, Series, Table

Named = list[tuple[Where, UtilityCurve]]


def utility_exhibits(name: str, over: str, curves: list[UtilityCurve]) -> Exhibits:
    named = list(zip(telling([curve.where for curve in curves]), curves, strict=True))
    has_entropy = any(value is not None for c in curves for value in _entropies(c, CUTS[0]))
    return Exhibits(
        tables=[
            _conditions(name, over, named),
            _curvatures(name, over, named),
            _surface(name, over, named, CUTS if has_entropy else ()),
        ],
        figures=[_utility(name, over, named), *[_entropy(name, over, named)] * has_entropy],
        numbers={"conditions hold": sum(curve.shape.conditions == "hold" for curve in curves)},
    )


def _entropies(curve: UtilityCurve, cut: str) -> list[float | None]:
    means = (float(cells[cut].astype(float).mean()) for cells in curve.measured)
    return [None if isnan(mean) else mean for mean in means]


def _conditions(name: str, over: str, named: Named) -> Table:
    rows: list[Row] = [
        [
            slice_label(where),
            curve.grid[curve.peak],
            *gap_cells(curve.shape.first_slope),
            *gap_cells(curve.shape.last_slope),
            curve.shape.conditions,
        ]
        for where, curve in named
    ]
    return Table(
        name=f"{name}_conditions",
        caption=(
            f"The best interior {over} on validation rows, and the slope of utility over the first "
            "and last steps on test rows. That best value is the unique optimum only where the "
            "conditions hold: the first slope is positive, and the last slope and every second "
            "difference are negative."
        ),
        columns=[
            Column(heading="Slice"),
            Column(heading="Best"),
            *gap_columns("First slope"),
            *gap_columns("Last slope"),
            Column(heading="Conditions"),
        ],
        rows=rows,
    )


def _curvatures(name: str, over: str, named: Named) -> Table:
    rows: list[Row] = [
        [slice_label(where), value, *gap_cells(gap)]
        for where, curve in named
        for value, gap in zip(curve.grid[1:-1], curve.shape.curvatures, strict=True)
    ]
    return Table(
        name=f"{name}_curvature",
        caption=(
            f"Second differences of utility at each interior {over}, scaled as second derivatives. "
            "A concave curve has them all negative."
        ),
        columns=[
            Column(heading="Slice"),
            Column(heading=over.capitalize()),
            *gap_columns("Second difference"),
        ],
        rows=rows,
    )


def _surface(name: str, over: str, named: Named, cuts: tuple[str, ...]) -> Table:
    rows: list[Row] = []
    for where, curve in named:
        terms = curve.mean_terms()
        values = [*terms.tolist(), curve.weights.utility(*terms).tolist()]
        values += [_entropies(curve, cut) for cut in cuts]
        rows += [[slice_label(where), *point] for point in zip(curve.grid, *values, strict=True)]
    weights = named[0][1].weights
    headings = ["Silhouette", "Margin", "Error", "Utility", *(f"Entropy, {cut}" for cut in cuts)]
    return Table(
        name=f"{name}_surface",
        caption=(
            f"Utility is {weights.silhouette:g} × silhouette + {weights.margin:g} × margin − "
            f"{weights.error:g} × error. Each is a mean over seeds and test rows."
        ),
        columns=[
            Column(heading="Slice"),
            Column(heading=over.capitalize()),
            *(Column(heading=heading, style="number") for heading in headings),
        ],
        rows=rows,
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
        kind="lines",
        x_label=over,
        y_label="gain in utility",
        panels=[
            Panel(title=dataset, series=series, guides={start: 0})
            for dataset, series in _by_dataset(named, gains).items()
        ],
    )


def _entropy(name: str, over: str, named: Named) -> Figure:
    def across(cut: str) -> dict[str, list[Series]]:
        return _by_dataset(
            named,
            lambda label, curve: Series(
                label=label, x=[f"{value:g}" for value in curve.grid], y=_entropies(curve, cut)
            ),
        )

    by_cut = {cut: across(cut) for cut in CUTS}
    return Figure(
        name=f"{name}_entropy",
        caption=(
            "Entanglement entropy over its maximum, across the two halves of the register and "
            "across its even and odd qubits (checkerboard)."
        ),
        kind="heatmap",
        x_label=over,
        y_label="entropy over its maximum",
        panels=[
            Panel(title=f"{dataset}, {cut}", series=by_cut[cut][dataset])
            for dataset in by_cut[CUTS[0]]
            for cut in CUTS
        ],
    )
