"""Record every seed that the study will use. Later stages take theirs from this record."""

import pyarrow as pa

from qreferee.store.context import Context


def commit_seeds(context: Context) -> None:
    seeds = context.parameters["seeds"]
    names = sorted(seeds)
    values = pa.array([seeds[name] for name in names], pa.int64())
    context.write("seeds", pa.table({"name": names, "seed": values}))
