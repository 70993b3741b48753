"""Every arm's scores: as rows for `scores.parquet`, as a table and as a figure."""

import json
from typing import Any

import pandas as pd

from qreferee.claims.evidence import Evidence
from qreferee.claims.validation import validation_merits
from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.variant import TRAIN_SIZE, Variant
from qreferee.findings import Column, Exhibits, Figure, Panel, Series, Table, Value
from qreferee.store.columns import uniform

_FROM_CELLS = [
    "dataset",
    "arm",
    "role",
    "seed",
    "score",
    "validation",
    "trials",
    "width",
    "penalty",
]


def score_rows(evidence: Evidence) -> pd.DataFrame:
    variants = [v for group in evidence.experiment.all_variants.values() for v in group]
    axes = dict.fromkeys(axis for variant in variants for axis in variant.where)
    described = pd.DataFrame(
        {
            "variant": [variant.name for variant in variants],
            "role": [variant.role for variant in variants],
            "model": [variant.model for variant in variants],
        }
    )
    cells = evidence.cells.merge(described, on="variant")
    rows = cells[[*_FROM_CELLS, "model", "variant", "setting"]].assign(metric=evidence.metric.name)
    rows = rows.join(_beside(cells, evidence.metric))
    where = cells["variant"].map({variant.name: variant.where for variant in variants})
    for axis in axes:
        column = f"swept_{axis}" if axis in rows else axis
        rows[column] = uniform([values.get(axis) for values in where])
    return rows


def score_exhibits(evidence: Evidence) -> tuple[Exhibits, list[int]]:
    """Each arm at each rank, and the table's rows that matter most.

    Where an arm sweeps more, validation rows pick the value shown.
    """
    experiment, metric = evidence.experiment, evidence.metric
    shown = [
        (dataset, variant, evidence.interval(dataset, variant))
        for dataset in evidence.datasets
        for arm in experiment.arms
        for variant in _best_by_rank(evidence, dataset, arm)
    ]
    several, ranked = len(evidence.datasets) > 1, len(experiment.sweep.rank) > 1
    swept = any(v.where.keys() - {"rank", TRAIN_SIZE} for _, v, _ in shown)
    sizes = experiment.sweep.train_size
    caption = (
        f"Test {metric.label} of each arm{f', fitted on {max(sizes):,} rows' if sizes else ''}: "
        f"the mean over {len(experiment.seeds)} seeds, with its 95% interval. Arms share their "
        "rows, so gaps are known more closely than scores."
        + " An arm with further sweeps stands at its best values on validation rows."
        * swept
    )
    style: Any = "number" if metric.classifies else "error"
    headings = (*["Data set"] * several, "Arm", *["Inputs"] * ranked)
    about, labels = [Column(heading=heading) for heading in headings], evidence.labels

    def named(dataset: str, variant: Variant) -> list[Any]:
        return [*[dataset] * several, labels[variant.arm], *[_inputs(variant)] * ranked]

    scores = Table(
        name="scores",
        caption=caption,
        columns=[
            *about,
            Column(heading="Role"),
            Column(heading=_capital(metric.label), style=style),
            Column(heading="95% interval", style="interval" if metric.classifies else style),
        ],
        rows=[[*named(d, v), _role(v), score, ends] for d, v, (score, *ends) in shown],
    )
    beside = Table(
        name="other_metrics",
        caption="The other usual metrics, as means over seeds. They decide no claim, and each arm "
        f"was tuned for {metric.label}. The key is the arm's name in the protocol and the files.",
        columns=[
            *about,
            Column(heading="Key"),
            *(Column(heading=_capital(m.label), style=style) for m in metric.beside),
        ],
        rows=[
            [*named(d, v), v.arm, *_beside(evidence.cells_of(d, v), metric).mean()]
            for d, v, _ in shown
        ],
    )
    panels = [
        Panel(
            title=dataset * (dataset != "data"),
            series=_by_inputs([row[1:] for row in shown if row[0] == dataset], labels, ranked),
        )
        for dataset in evidence.datasets
    ]
    figure = Figure(
        name="scores", caption=caption, kind="intervals", y_label=metric.label, panels=panels
    )
    numbers: dict[str, Value] = {
        f"score {dataset} {variant.arm}" + f" rank {variant.rank}" * bool(variant.rank): score
        for dataset, variant, (score, *_) in shown
    }
    # In ascending order of merit, so that the best of each role is the one that stays.
    ascending = sorted(range(len(shown)), key=lambda row: metric.sign * shown[row][2][0])
    leading = {
        (d, v.arm if v.role == "quantum" else v.role): row
        for row in ascending
        for d, v, _ in [shown[row]]
    }
    exhibits = Exhibits(tables=[scores, beside], figures=[figure], numbers=numbers)
    return exhibits, sorted(leading.values())


def _role(variant: Variant) -> str:
    words = {"quantum": "under test", "classical": "matched"}
    return "twin" if variant.typical_model.is_twin else words.get(variant.role, variant.role)


def _beside(cells: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """A column for each metric that is reported beside the deciding one."""
    names = [other.name for other in metric.beside]
    return pd.DataFrame(map(json.loads, cells["beside"]), cells.index, names, dtype=float)


def _capital(label: str) -> str:
    return label[0].upper() + label[1:]


def _inputs(variant: Variant) -> str:
    return f"rank {variant.rank}" if variant.rank else "all columns"


def _best_by_rank(evidence: Evidence, dataset: str, arm: str) -> list[Variant]:
    ascending = sorted(
        evidence.experiment.variants(dataset, arm),
        key=lambda v: (v.train_size or 0, validation_merits(evidence, dataset, v).mean()),
    )
    best = {variant.rank or 0: variant for variant in ascending}
    return [best[rank] for rank in sorted(best)]


def _by_inputs(
    shown: list[tuple[Variant, tuple[float, float, float]]], labels: dict[str, str], ranked: bool
) -> list[Series]:
    groups: dict[str, list[tuple[Any, ...]]] = {}
    for variant, interval in shown:
        groups.setdefault(_inputs(variant) if ranked else _role(variant), []).append(
            (labels[variant.arm], *interval)
        )
    return [
        Series(label=label * (len(groups) > 1), x=arms, y=scores, low=lows, high=highs)
        for label, rows in groups.items()
        for arms, scores, lows, highs in [map(list, zip(*rows, strict=True))]
    ]
