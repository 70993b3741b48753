"""Compute each matched cell's feature matrix at its chosen setting: one row group per cell."""

from collections.abc import Iterator

import pyarrow as pa

from qreferee.stages.scoring import scoring_batch
from qreferee.store.columns import to_vectors
from qreferee.store.context import Context


def features(context: Context) -> None:
    def matrices() -> Iterator[pa.Table]:
        for tuned in scoring_batch(context).tuned(context.read("ledger")):
            cell = tuned.cell
            with context.timing(cell.name), cell.blamed("its chosen trial", tuned.setting):
                matrix = cell.features(tuned.setting)
            names = pa.repeat(cell.name, len(matrix))
            yield pa.table({"cell": names, "features": to_vectors(matrix)})

    context.write("features", matrices())
