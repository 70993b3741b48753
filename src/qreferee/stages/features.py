"""Compute each cell's feature matrix at its chosen setting: one row group for each cell."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from qreferee.stages.scoring import job_batch
from qreferee.store.columns import to_vectors
from qreferee.store.context import Context


def features(context: Context) -> None:
    def matrices() -> Iterator[pa.Table]:
        for tuned in job_batch(context).tuned(context.read("ledger")):
            cell = tuned.cell
            with context.timing(cell.name), cell.naming_failures("its chosen trial", tuned.setting):
                matrix = cell.features(tuned.setting)
            yield pa.table(
                {
                    "cell": pa.repeat(cell.name, len(matrix)),
                    "unanswered": np.isin(np.arange(len(matrix)), list(cell.unanswered)),
                    "features": to_vectors(matrix),
                }
            )

    context.write("features", matrices())
