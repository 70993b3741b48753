"""One seed's measurements on its folds, merged as if they had been made on one split."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from qreferee.evaluation.cell import Cell

# Given each fold's value, the value for the seed.
Merge = Callable[[list[Any]], Any]


@dataclass(frozen=True)
class Predicted:
    """A fold's answers on its test rows, with class probabilities if the metric reads them.

    Under a metric such as ROC AUC a row's outcome depends on the others, so it awaits the merge.
    """

    predictions: np.ndarray
    probabilities: np.ndarray | None


def merged(
    cells: "Sequence[Cell]",
    measured: Sequence[dict[str, Any]],
    per_row: Sequence[str],
    merges: Mapping[str, Merge],
) -> dict[str, Any]:
    """One row from each fold's. Keys in `per_row` hold a value for each of the fold's test rows.

    A `Predicted` becomes "outcomes" and a "score". A key in `merges` is merged by its function,
    and any other by a mean that weighs the folds by their test rows.
    """
    targets = [cell.rows.target[cell.rows.test] for cell in cells]
    places = np.concatenate([cell.rows.places for cell in cells])

    def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(parts)[np.argsort(places)] if len(parts) > 1 else parts[0]

    row: dict[str, Any] = {}
    for key in measured[0]:
        values = [fold[key] for fold in measured]
        if isinstance(values[0], Predicted):
            metric, target = cells[0].metric, joined(targets)
            folds = joined([np.full(len(part), fold) for fold, part in enumerate(targets)])
            chances = joined(_padded(values)) if metric.needs_probabilities else None
            predictions = joined([value.predictions for value in values])
            row["outcomes"] = metric.outcomes(predictions, target, chances, folds=folds)
            row["score"] = float(metric.score(row["outcomes"], target))
        elif key in per_row:
            row[key] = joined(values)
        elif all(np.array_equal(value, values[0]) for value in values[1:]):
            row[key] = values[0]
        elif key in merges:
            row[key] = merges[key](values)
        else:
            row[key] = np.average(values, axis=0, weights=[*map(len, targets)])
    return row


def _padded(folds: Sequence[Any]) -> list[np.ndarray]:
    """Each fold's probabilities, with zeros for any class that its model never saw."""
    classes = max(fold.probabilities.shape[1] for fold in folds)
    return [
        np.pad(f.probabilities, [(0, 0), (0, classes - f.probabilities.shape[1])]) for f in folds
    ]
