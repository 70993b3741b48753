"""Choose the few rows of a table on which a misread circuit would most likely show."""

import numpy as np

# A column with more distinct values than this is a measurement, in which every value is rare.
_MOST_LEVELS = 32
_MOST_COLUMNS = 1024


def telling_rows(rows: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` rows, which hold as many of the columns' extremes and rare values as can be.

    The rows with the least and the greatest value of all are always among them.
    """
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) <= count or not rows.size:
        return rows[:count]
    columns = rows.T[:: -(-rows.shape[1] // _MOST_COLUMNS)]
    cells = [(at, row) for at, column in enumerate(columns) for row in _notable_places(column)]
    in_column, in_row = np.array(cells).T
    chosen = [rows.min(axis=1).argmin(), rows.max(axis=1).argmax()]
    candidates = np.unique([*in_row, *chosen])
    holds = columns[np.ix_(in_column, candidates)] == columns[in_column, in_row][:, None]
    holds = holds[~holds[:, np.isin(candidates, chosen)].any(axis=1)]
    while len(holds) and len(chosen) < count:
        best = holds.sum(axis=0).argmax()
        chosen.append(candidates[best])
        holds = holds[~holds[:, best]]
    return rows[list(dict.fromkeys(chosen))]


def _notable_places(column: np.ndarray) -> list[int]:
    """Where a column is least, greatest and nearest 0, and where it is rare or repeated."""
    values, counts = np.unique(column, return_counts=True)
    notable = {0, len(values) - 1, np.abs(values).argmin()}
    notable |= {*np.argsort(counts)[:2]} if len(values) <= _MOST_LEVELS else {counts.argmax()}
    return [int((column == values[at]).argmax()) for at in sorted(notable)]
