"""Success counts and the planned comparisons between them."""

import numpy as np

from qreferee.claims.boltzmann.comparison import WORDS
from qreferee.claims.boltzmann.evidence import Evidence
from qreferee.claims.boltzmann.success_gain import QUANTITY
from qreferee.claims.boltzmann.tabulate import arm_columns, gain_numbers
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.findings import Exhibits
from qreferee.statistics.clusters import ClusterEffect

_CURVE_POINTS = 41
_PRIMARY = ("Claim", "Gain", "Pairs", "Level", "Interval", "p")
_PAIRS = "Pairs count the successes of treatment only / control only / both / neither."


def success_exhibits(evidence: Evidence, published: dict[str, int]) -> Exhibits:
    steps = np.unique(np.linspace(0, evidence.design.training.max_states - 1, _CURVE_POINTS) // 1)
    rows, curves, numbers = [], [], {}
    for cell, runs in evidence.cells.items():
        numbers[f"successes {cell.name}"] = successes = int(runs["success"].sum())
        rows.append(
            arm_columns(cell)
            | {"Successes": successes}
            | ({"Published": published.get(cell.name)} if published else {})
            | {"Step": runs["first_success_step"].mean()}
            | {"Least gap": runs["minimum_normalized_gap"].median()}
            | {"Probability": runs["final_pstar"].mean()}
        )
        place = {"training": ", ".join(cell.words[:2]), "graph": WORDS[cell.graph]}
        curves += [
            place | {"step": step, "rate": (runs["first_success_step"] <= step).mean()}
            for step in steps
        ]
    caption = (
        f"Successes in {len(evidence.trajectories) // len(rows):,} runs, by optimiser and start. "
        "Then come the mean step of first success, the median of each run's least normalised gap, "
        "and the mean final probability of the ground state."
    )
    return gathered(
        table("successes", caption, rows, {"Step": ".1f"}),
        figure(
            "successes",
            "The share of trajectories that have succeeded by each step.",
            curves,
            "lines",
            "step",
            "rate",
            series="graph",
            panel="training",
            guides={"all runs": 1},
            y_label="success rate",
        ),
        numbers=numbers,
    )


def _pairs(effect: ClusterEffect) -> str:
    return f"{effect.treatment_only}/{effect.control_only}/{effect.both}/{effect.neither}"


def primary_exhibits(evidence: Evidence) -> Exhibits:
    rows: list[Row] = []
    for name, claim in evidence.claims.items():
        effect = evidence.effects[name]
        label = name + " (exploratory)" * (name in evidence.amended)
        raw = f"raw {100 * (1 - claim.alpha):.3g}%", [effect.ci_low, effect.ci_high]
        holm = f"Holm {100 * effect.holm_confidence:.3g}%", [effect.holm_low, effect.holm_high]
        for cells in (
            (label, effect.estimate, _pairs(effect), *raw, effect.p_value),
            (label, "", "", *holm, effect.holm_p_value),
        ):
            rows.append(dict(zip(_PRIMARY, cells, strict=True)))
    described = "; ".join(f"{name}, {c.described()}" for name, c in evidence.claims.items())
    caption = (
        f"Gains in success rate: {described}. Holm's intervals are not simultaneous, and a tie in "
        f"p gives the earlier claim the higher level. {_PAIRS}"
    )
    formats = {"Gain": "+.3f", "Interval": "interval", "p": ".5p"}
    return gathered(table("primary_effects", caption, rows, formats))


def secondary_exhibits(evidence: Evidence) -> Exhibits:
    if not (comparisons := evidence.design.secondary):
        return Exhibits()
    effects = evidence.compare(comparisons, evidence.trajectories)
    rows = [
        {"Name": key, "Comparison": comparisons[key].described(), "Gain": e, "Pairs": _pairs(e)}
        for key, e in effects.items()
    ]
    named = [row | {"Name": f"{row['Name']}: {row['Comparison']}"} for row in rows]
    name, guides = "secondary_effects", {"no gain": 0}
    caption = "Secondary comparisons, with unadjusted 95% intervals. They carry no verdict."
    return gathered(
        table(name, f"{caption} {_PAIRS}", rows, interval="Interval"),
        figure(name, caption, named, "intervals", "Name", "Gain", guides=guides, y_label=QUANTITY),
        numbers=gain_numbers(effects),
    )
