"""Success counts and the planned comparisons between them."""

import numpy as np

from qreferee.claims.boltzmann.comparison import WORDS
from qreferee.claims.boltzmann.evidence import Evidence
from qreferee.claims.boltzmann.success_gain import QUANTITY
from qreferee.claims.boltzmann.tabulate import (
    ARM_COLUMNS,
    GAIN,
    INTERVAL,
    arm_cells,
    defined,
    gain_numbers,
    gain_series,
)
from qreferee.claims.exhibit_parts import Row, decimals, gap_cells, integers, texts
from qreferee.findings import Column, Exhibits, Figure, Panel, Series, Table
from qreferee.statistics.clusters import ClusterEffect

_CURVE_POINTS = 41
_PAIRS = "Pairs count the successes of treatment only / control only / both / neither."


def success_exhibits(evidence: Evidence, published: dict[str, int]) -> Exhibits:
    successes = {cell: int(rows["success"].sum()) for cell, rows in evidence.cells.items()}
    runs = len(evidence.trajectories) // len(successes)
    table = Table(
        name="successes",
        caption=(
            f"Successes in {runs:,} runs, by optimiser and start. Then come the mean step of first "
            "success, the median of each run's least normalised gap, and the mean final "
            "probability of the ground state."
        ),
        columns=[
            *ARM_COLUMNS,
            *integers("Successes", *["Published"] * bool(published)),
            *decimals("Step", digits=1),
            *decimals("Least gap", "Probability"),
        ],
        rows=[
            [
                *arm_cells(cell),
                successes[cell],
                *[published.get(cell.name)] * bool(published),
                defined(rows["first_success_step"].mean()),
                rows["minimum_normalized_gap"].median(),
                rows["final_pstar"].mean(),
            ]
            for cell, rows in evidence.cells.items()
        ],
    )
    return Exhibits(
        tables=[table],
        figures=[_curves(evidence)],
        numbers={f"successes {cell.name}": count for cell, count in successes.items()},
    )


def _curves(evidence: Evidence) -> Figure:
    steps = np.unique(np.linspace(0, evidence.design.training.max_states - 1, _CURVE_POINTS) // 1)
    panels: dict[str, list[Series]] = {}
    for cell, rows in evidence.cells.items():
        reached = rows["first_success_step"].to_numpy() <= steps[:, None]
        curve = Series(label=WORDS[cell.graph], x=steps.tolist(), y=reached.mean(axis=1).tolist())
        panels.setdefault(", ".join(cell.words[:2]), []).append(curve)
    return Figure(
        name="successes",
        caption="The share of trajectories that have succeeded by each step.",
        kind="lines",
        x_label="step",
        y_label="success rate",
        panels=[Panel(title=t, series=s, guides={"all runs": 1}) for t, s in panels.items()],
    )


def _pairs(effect: ClusterEffect) -> str:
    return f"{effect.treatment_only}/{effect.control_only}/{effect.both}/{effect.neither}"


def primary_exhibits(evidence: Evidence) -> Exhibits:
    rows: list[Row] = []
    for name, claim in evidence.claims.items():
        effect = evidence.effects[name]
        label = name + " (exploratory)" * (name in evidence.amended)
        raw: Row = [f"raw {100 * (1 - claim.alpha):.3g}%", [effect.ci_low, effect.ci_high]]
        holm: Row = [
            f"Holm {100 * effect.holm_confidence:.3g}%",
            [effect.holm_low, effect.holm_high],
        ]
        rows.append([label, effect.estimate, _pairs(effect), *raw, effect.p_value])
        rows.append([label, "", "", *holm, effect.holm_p_value])
    described = "; ".join(f"{name}, {c.described()}" for name, c in evidence.claims.items())
    table = Table(
        name="primary_effects",
        caption=(
            f"Gains in success rate: {described}. Holm's intervals are not simultaneous, and a "
            f"tie in p gives the earlier claim the higher level. {_PAIRS}"
        ),
        columns=[
            *texts("Claim"),
            GAIN,
            *texts("Pairs", "Level"),
            INTERVAL,
            Column(heading="p", style="p", digits=5),
        ],
        rows=rows,
    )
    return Exhibits(tables=[table])


def secondary_exhibits(evidence: Evidence) -> Exhibits:
    if not (comparisons := evidence.design.secondary):
        return Exhibits()
    effects = evidence.compare(comparisons, evidence.trajectories)
    caption = "Secondary comparisons, with unadjusted 95% intervals. They carry no verdict."
    table = Table(
        name="secondary_effects",
        caption=f"{caption} {_PAIRS}",
        columns=[*texts("Name", "Comparison"), GAIN, INTERVAL, *texts("Pairs")],
        rows=[
            [name, comparisons[name].described(), *gap_cells(effect), _pairs(effect)]
            for name, effect in effects.items()
        ],
    )
    labelled = {f"{name}: {comparisons[name].described()}": e for name, e in effects.items()}
    figure = Figure(
        name=table.name,
        caption=caption,
        kind="intervals",
        y_label=QUANTITY,
        panels=[Panel(series=[gain_series(labelled)], guides={"no gain": 0})],
    )
    return Exhibits(tables=[table], figures=[figure], numbers=gain_numbers(effects))
