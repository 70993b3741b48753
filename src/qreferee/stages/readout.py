"""Fit each cell's final model, and store its scores and its predictions for the test rows."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pyarrow as pa

from qreferee.evaluation.batch import Batch, Tuned
from qreferee.evaluation.scoring import score
from qreferee.stages.scoring import job_batch
from qreferee.store.artifacts import read_pieces
from qreferee.store.columns import to_matrix
from qreferee.store.context import Context


def readout(context: Context) -> None:
    batch, results = job_batch(context), []
    for name, folds in groupby(_cells(context, batch), key=lambda pair: pair[0].cell.name):
        with context.timing(name):
            results.append(score(batch, folds))
    context.write("predictions", pa.Table.from_pylist([result.by_row for result in results]))
    context.write("cell_scores", pa.Table.from_pylist([result.summary for result in results]))


def _cells(context: Context, batch: Batch) -> Iterator[tuple[Tuned, np.ndarray | None]]:
    """Each tuned cell with its stored features. One that has none is fitted whole, here."""
    cells = batch.tuned(context.read("ledger"))
    if not (paths := context.paths("features")):
        yield from ((tuned, None) for tuned in cells)
        return
    for tuned, stored in zip(cells, read_pieces(paths[0]), strict=True):
        tuned.cell.unanswered.update(np.flatnonzero(stored["unanswered"]).tolist())
        yield tuned, to_matrix(stored["features"])
