"""One seed's measurements on its folds, merged as if they had been made on one split."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from qreferee.evaluation.cell import Cell

# Given each fold's value, the value for the seed.
Merge = Callable[[list[Any]], Any]


def merged(
    cells: "Sequence[Cell]",
    measured: Sequence[dict[str, Any]],
    per_row: Sequence[str],
    merges: Mapping[str, Merge],
) -> dict[str, Any]:
    """One row from each fold's. Keys in `per_row` hold a value for each of the fold's test rows.

    A key in `merges` is merged by its function, and any other by a mean that weighs the folds
    by their test rows. A "score" is taken afresh from the merged "outcomes".
    """
    if len(cells) == 1:
        return measured[0]
    places = [cell.rows.places for cell in cells]
    order = np.argsort(np.concatenate(places))
    row = {}
    for key in measured[0]:
        values = [fold[key] for fold in measured]
        if key in per_row:
            row[key] = np.concatenate(values)[order]
        elif all(np.array_equal(value, values[0]) for value in values):
            row[key] = values[0]
        elif key in merges:
            row[key] = merges[key](values)
        else:
            row[key] = np.average(values, axis=0, weights=[len(each) for each in places])
    if "score" in row and "outcomes" in row:
        target = np.concatenate([cell.rows.target[cell.rows.test] for cell in cells])[order]
        row["score"] = float(cells[0].metric.score(row["outcomes"], target))
    return row
