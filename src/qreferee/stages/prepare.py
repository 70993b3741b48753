"""Split a data set for each seed and preprocess it. Test rows go to an artifact of their own."""

import numpy as np
import pandas as pd
import pyarrow as pa

from qreferee.datasets.source import INPUT_PREFIX
from qreferee.evaluation.preprocessing import check_parts, components
from qreferee.evaluation.splits import Sizes, development_rows, scored_rows
from qreferee.evaluation.variant import seed_name
from qreferee.store.columns import to_vectors
from qreferee.store.context import Context


def prepare(context: Context) -> None:
    parameters, name = context.parameters, context.parameters["dataset"]
    frame = context.read("dataset").to_pandas()
    seeds = context.seeds()
    inputs = frame.filter(regex=f"^{INPUT_PREFIX}")
    units, sizes = frame["unit"].to_numpy(), Sizes(*parameters["sizes"])
    test, rest = scored_rows(units, frame["held_back"].to_numpy(), sizes, context.job.draft)
    development, scored = [], []
    for seed in parameters["seeds"]:
        split_seed = seeds[seed_name(name, seed, "split")]
        train, validation = development_rows(rest, units, sizes, split_seed)
        parts = {"train": train, "validation": validation, "test": test}
        check_parts(name, frame, parts)
        chosen, counts = np.concatenate(list(parts.values())), list(map(len, parts.values()))
        z = components(
            inputs.iloc[chosen], np.arange(len(train)), parameters["rank"], parameters["scaling"]
        )
        content = pd.util.hash_pandas_object(inputs.iloc[chosen], index=False).to_numpy()
        table = pa.table(
            {
                "seed": np.full(len(chosen), seed),
                "part": np.repeat(list(parts), counts),
                "row_id": pa.array(frame["row_id"].iloc[chosen]),
                "unit": units[chosen],
                "target": _coded(frame["target"].iloc[chosen], len(chosen) - len(test)),
                "in_training": np.isin(content, content[: len(train)]),
                "z": to_vectors(z),
            }
        )
        development.append(table.slice(0, len(chosen) - len(test)))
        scored.append(table.slice(len(chosen) - len(test)))
    context.write("development", development)
    context.write("scored", scored)


def _coded(target: pd.Series, development_rows: int) -> np.ndarray:
    """Classes as indices. Those seen only in test rows come last, so they shift no other."""
    if pd.api.types.is_numeric_dtype(target):
        return target.to_numpy(float)
    seen = sorted(set(target.iloc[:development_rows]))
    classes = pd.Index([*seen, *sorted(set(target) - set(seen))])
    return classes.get_indexer(target).astype(float)
