"""Split a series in time and scale it. All rows after the last validation row are kept apart."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from qreferee.datasets.source import INPUT_PREFIX, RECORDED
from qreferee.evaluation.preprocessing import check_parts, components
from qreferee.evaluation.series_splits import DRIVING, Stretches
from qreferee.store.columns import to_vectors
from qreferee.store.context import Context


def prepare_series(context: Context) -> None:
    parameters = context.parameters
    stretches = Stretches(*parameters["stretches"])
    replicates = dict(list(context.read("dataset").to_pandas().groupby("replicate")))
    tables = {key: _prepared(rows, stretches, parameters) for key, rows in replicates.items()}
    development, scored, cut = [], [], stretches.validation[1]
    for seed in parameters["seeds"]:
        table = tables[RECORDED if RECORDED in tables else seed]
        table = table.append_column("seed", pa.repeat(seed, len(table)))
        development.append(table.slice(0, cut))
        scored.append(table.slice(cut))
    context.write("development", development)
    context.write("scored", scored)


def _prepared(frame: pd.DataFrame, stretches: Stretches, parameters: dict[str, Any]) -> pa.Table:
    frame = frame.iloc[: stretches.test[1]]
    part = np.where(frame["target"].isna(), DRIVING, stretches.parts())
    parts = {name: np.flatnonzero(part == name) for name in Stretches._fields}
    check_parts(parameters["dataset"], frame, parts)
    inputs = frame.filter(regex=f"^{INPUT_PREFIX}")
    z = components(inputs, parts["train"], parameters["rank"], parameters["scaling"])
    usual = frame["target"].iloc[parts["train"]].mean()
    return pa.table(
        {
            "part": part,
            "row_id": pa.array(frame["row_id"]),
            "unit": frame["unit"].to_numpy(),
            "replicate": frame["replicate"].to_numpy(),
            "target": np.where(part == DRIVING, np.nan, frame["target"]),
            "present": inputs.iloc[:, 0].ffill().fillna(usual).to_numpy(float),
            # A value that recurs in a series is no repeated row.
            "in_training": np.zeros(len(frame), bool),
            "z": to_vectors(z),
        }
    )
