"""Tables and figures of a two-factor design: budgets, mean squares, cells and shrinkage."""

from dataclasses import dataclass

from qreferee.claims.exhibit_parts import (
    Row,
    decimals,
    gap_cells,
    gap_columns,
    gap_series,
    integers,
    scientific,
    signed,
    texts,
)
from qreferee.claims.mechanism.factorial import Factorial
from qreferee.evaluation.variant import Variant
from qreferee.findings import Exhibits, Figure, Panel, Series, Table
from qreferee.statistics.components import Attribution
from qreferee.statistics.gap import Gap


@dataclass(frozen=True)
class Shrinkage:
    """The best cell against the best naive and tuned rivals, each chosen on validation rows."""

    cell: Variant
    rival: Variant
    untuned: Variant
    naive: Gap
    parity: Gap
    difference: Gap


@dataclass(frozen=True)
class Outcome:
    """`found` is None if the design was refused."""

    design: Factorial
    found: Attribution | None
    shrinkage: Shrinkage | None


def attribution_exhibits(
    name: str, operator: str, dynamics: str, outcomes: dict[str, Outcome]
) -> Exhibits:
    designs = {label: outcome.design for label, outcome in outcomes.items()}
    found = {label: outcome.found for label, outcome in outcomes.items() if outcome.found}
    shrunk = {label: outcome.shrinkage for label, outcome in outcomes.items() if outcome.shrinkage}
    metric = next(iter(designs.values())).evidence.metric
    tables, figures = [_budgets(name, designs)], [_cells(name, operator, dynamics, designs)]
    if found:
        score = metric.label if metric.classifies else "mean squared error"
        tables.append(_components(name, operator, dynamics, score, found))
    if shrunk:
        tables.append(_choices(name, operator, dynamics, shrunk))
        tables.append(_shrinkage_table(name, metric.gap_label, shrunk))
        figures.append(_shrinkage_figure(name, metric.gap_label, shrunk))
    return Exhibits(tables=tables, figures=figures)


def _budgets(name: str, designs: dict[str, Factorial]) -> Table:
    return Table(
        name=f"{name}_budget",
        caption=(
            "The budget filter. A row is one cell with one seed. Its ratio is its completed trials "
            "× width over the same for the rival that differs most, both read from the ledger."
        ),
        columns=[
            *texts("Slice"),
            *integers("Rows", "Kept"),
            *decimals("Least ratio", "Greatest ratio"),
            *texts("Balanced"),
        ],
        rows=[
            [
                label,
                design.kept.size,
                int(design.kept.sum()),
                float(design.ratios.min()),
                float(design.ratios.max()),
                design.is_balanced,
            ]
            for label, design in designs.items()
        ],
    )


def _components(
    name: str, operator: str, dynamics: str, score: str, found: dict[str, Attribution]
) -> Table:
    sources = {
        "operator": operator,
        "dynamics": dynamics,
        "interaction": f"{operator} × {dynamics}",
        "seed": "seed",
        "residual": "residual",
    }
    parts = {label: attribution.components for label, attribution in found.items()}
    return Table(
        name=f"{name}_components",
        caption=(
            f"Mean squares and variance components of test {score}, with seeds as blocks. The "
            "components are unbiased and so can be negative; the share clips them at 0."
        ),
        columns=[
            *texts("Slice", "Source"),
            *integers("df"),
            *scientific("Mean square", "Component", digits=2),
        ],
        rows=[
            [label, source, part.dof[key], part.mean_squares[key], part.variances[key]]
            for label, part in parts.items()
            for key, source in sources.items()
        ],
    )


def _cells(name: str, operator: str, dynamics: str, designs: dict[str, Factorial]) -> Figure:
    def panel(label: str, design: Factorial) -> Panel:
        series = [
            Series(
                label=f"{operator} {row[0].variant.where[operator]}",
                x=[str(cell.variant.where[dynamics]) for cell in row],
                y=[design.evidence.mean(cell.dataset, cell.variant) for cell in row],
            )
            for row in design.cells
        ]
        return Panel(title=label, series=series)

    metric = next(iter(designs.values())).evidence.metric
    return Figure(
        name=f"{name}_cells",
        caption=f"Test {metric.label} in each cell of the design, as the mean over all seeds.",
        kind="lines",
        x_label=dynamics,
        y_label=metric.label,
        panels=[panel(*pair) for pair in designs.items()],
    )


def _choices(name: str, operator: str, dynamics: str, shrunk: dict[str, Shrinkage]) -> Table:
    def levels(variant: Variant) -> list[str]:
        return [str(variant.where[axis]) for axis in (operator, dynamics) if axis in variant.where]

    return Table(
        name=f"{name}_choices",
        caption="The best cell, tuned rival and naive rival on validation rows.",
        columns=texts("Slice", "Cell", "Tuned rival", "Naive rival"),
        rows=[
            [
                label,
                ", ".join(levels(one.cell)),
                ", ".join([one.rival.arm, *levels(one.rival)]),
                one.untuned.arm,
            ]
            for label, one in shrunk.items()
        ],
    )


def _shrinkage_table(name: str, quantity: str, shrunk: dict[str, Shrinkage]) -> Table:
    rows: list[Row] = [
        [label, one.naive.estimate, one.parity.estimate, *gap_cells(one.difference)]
        for label, one in shrunk.items()
    ]
    return Table(
        name=f"{name}_shrinkage",
        caption=(
            f"The {quantity} from the best cell to the best rival at its defaults (naive), and to "
            "the best tuned rival (parity). All three are chosen on validation rows. Shrinkage is "
            "the naive gap less the parity gap."
        ),
        columns=[*texts("Slice"), *signed("Naive", "Parity"), *gap_columns("Shrinkage")],
        rows=rows,
    )


def _shrinkage_figure(name: str, quantity: str, shrunk: dict[str, Shrinkage]) -> Figure:
    labels, found = list(shrunk), shrunk.values()
    series = [
        gap_series("parity gap", labels, [one.parity for one in found]),
        gap_series("naive gap", labels, [one.naive for one in found]),
        gap_series("shrinkage", labels, [one.difference for one in found]),
    ]
    return Figure(
        name=f"{name}_shrinkage",
        caption="The best cell's gap to the best tuned and naive rivals, with 95% intervals.",
        kind="intervals",
        y_label=quantity,
        panels=[Panel(series=series, guides={"no gap": 0})],
    )
