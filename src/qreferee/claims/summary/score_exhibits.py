"""Every arm's scores: as rows for `scores.parquet`, as a table and as a figure."""

import pandas as pd

from qreferee.claims.evidence import Evidence
from qreferee.claims.validation import validation_merits
from qreferee.evaluation.variant import Variant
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
    where = cells["variant"].map({variant.name: variant.where for variant in variants})
    for axis in axes:
        column = f"swept_{axis}" if axis in rows else axis
        rows[column] = uniform([values.get(axis) for values in where])
    return rows


def score_exhibits(evidence: Evidence) -> Exhibits:
    """Each arm at each rank. Where an arm sweeps more, validation rows pick the value shown."""
    experiment, metric = evidence.experiment, evidence.metric
    ranks: list[int | None] = [*experiment.sweep.rank] or [None]
    rows: list[list[Value | list[float | None]]] = []
    panels, numbers = [], {}
    for dataset in evidence.datasets:
        series = []
        for arm in experiment.arms:
            if not (best := _best_by_rank(evidence, dataset, arm)):
                continue
            scores = [
                evidence.mean(dataset, best[rank]) if rank in best else None for rank in ranks
            ]
            rows.append([dataset, arm, experiment.arms[arm].role, *scores])
            series.append((arm, scores))
            for rank, score in zip(ranks, scores, strict=True):
                if score is not None:
                    numbers[f"score {dataset} {arm}" + (f" rank {rank}" if rank else "")] = score
        panels.append(Panel(title=dataset, series=_by_rank(series, ranks)))
    swept = any(arm.sweep for arm in experiment.arms.values()) or experiment.sweep.policy
    caption = (
        f"Test {metric.label} of each arm, as the mean over {len(experiment.seeds)} seeds."
        + (
            " An arm with further sweeps stands at its best values on validation rows."
            * bool(swept)
        )
    )
    headings = [f"Rank {rank}" if rank else "Score" for rank in ranks]
    columns = [Column(heading=heading) for heading in ("Data set", "Arm", "Role")]
    columns += [
        Column(heading=heading, style="number" if metric.classifies else "error")
        for heading in headings
    ]
    figure = Figure(
        name="scores", caption=caption, kind="intervals", y_label=metric.label, panels=panels
    )
    table = Table(name="scores", caption=caption, columns=columns, rows=rows)
    return Exhibits(tables=[table], figures=[figure], numbers={**numbers})


def _best_by_rank(evidence: Evidence, dataset: str, arm: str) -> dict[int | None, Variant]:
    ascending = sorted(
        evidence.experiment.variants(dataset, arm),
        key=lambda variant: validation_merits(evidence, dataset, variant).mean(),
    )
    return {variant.rank: variant for variant in ascending}


def _by_rank(arms: list[tuple[str, list[float | None]]], ranks: list[int | None]) -> list[Series]:
    return [
        Series(
            label=f"rank {rank}" if rank else "",
            x=[arm for arm, _ in arms],
            y=[scores[index] for _, scores in arms],
        )
        for index, rank in enumerate(ranks)
    ]
