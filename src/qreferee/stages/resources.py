"""Plot scores against measured time and memory. No verdict or table depends on these."""

import pandas as pd
import pyarrow as pa

from qreferee.evaluation.variant import cell_name
from qreferee.findings import Exhibits, Figure, Panel, Series
from qreferee.store.context import Context
from qreferee.store.jobs import TIMINGS

_MEASURES = {
    "cpu_seconds": ("time", "CPU seconds to tune and fit one cell"),
    "peak_mb": ("memory", "peak MB of the job that fitted the cell"),
}


def resources(context: Context) -> None:
    scores = context.read("scores").to_pandas()
    timings = context.frame([ref for ref in context.job.inputs if ref.startswith(TIMINGS)])
    measured = timings.groupby("what").agg({"cpu_seconds": "sum", "peak_mb": "max"})
    names = map(cell_name, scores["dataset"], scores["seed"], scores["variant"])
    cells = scores.assign(what=list(names)).join(measured, on="what")
    means = cells.groupby(["dataset", "role", "variant"], sort=False)[["score", *_MEASURES]].mean()
    figures = [_figure(means.reset_index(), measure) for measure in _MEASURES]
    context.write(
        f"{TIMINGS}shown", pa.table({"json": [Exhibits(figures=figures).model_dump_json()]})
    )


def _figure(means: pd.DataFrame, measure: str) -> Figure:
    name, label = _MEASURES[measure]
    return Figure(
        name=f"measured_{name}",
        caption=f"Test score against {name}, a point per arm and setting, on this machine."
        + " Cells that share a job share its peak." * (measure == "peak_mb"),
        kind="points",
        x_label=label,
        y_label="score",
        log_x=measure == "cpu_seconds",
        panels=[
            Panel(
                title=dataset,
                series=[
                    Series(label=role, x=list(points[measure]), y=list(points["score"]))
                    for role, points in rows.groupby("role")
                ],
            )
            for dataset, rows in means.groupby("dataset", sort=False)
        ],
    )
