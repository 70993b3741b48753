"""Fit each cell's final readout and score the test rows."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np
import pyarrow as pa

from qreferee.evaluation.batch import Tuned
from qreferee.stages.scoring import scoring_batch
from qreferee.store.artifacts import read_pieces
from qreferee.store.columns import to_matrix
from qreferee.store.context import Context


def _predict(tuned: Tuned, stored: pa.Table | None) -> np.ndarray:
    cell = tuned.cell
    with cell.blamed("its chosen trial", tuned.setting):
        if not cell.variant.has_shared_readout:
            return cell.own_predictions(tuned.setting, cell.fitted_rows, cell.rows.test)
        features = to_matrix(stored["features"]) if stored else cell.features(tuned.setting)
    return cell.rows.decide(cell.test_scores(features, tuned.penalty))


def readout(context: Context) -> None:
    # Challengers and long series have no stored features: each is fitted whole, here.
    paths = context.paths("features")
    cells = scoring_batch(context).tuned(context.read("ledger"))
    matrices: Iterable[pa.Table | None] = read_pieces(paths[0]) if paths else repeat(None)
    scores, predictions = [], []
    for tuned, stored in zip(cells, matrices, strict=bool(paths)):
        cell = tuned.cell
        with context.timing(cell.name):
            predicted = _predict(tuned, stored)
        target = cell.rows.target[cell.rows.test]
        outcomes = cell.metric.outcomes(predicted, target)
        identity = {"dataset": cell.dataset, "seed": cell.seed, "variant": cell.variant.name}
        scores.append(identity | {"score": float(cell.metric.score(outcomes, target))})
        predictions.append(identity | {"predictions": predicted, "outcomes": outcomes})
    context.write("predictions", pa.Table.from_pylist(predictions))
    context.write("cell_scores", pa.Table.from_pylist(scores))
