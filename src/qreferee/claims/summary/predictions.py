"""Every arm's prediction for every scored row, as the rows of `predictions.parquet`."""

import json

import numpy as np
import pandas as pd

from qreferee.claims.evidence import Evidence

MOST_ROWS = 5_000_000
_COLUMNS = ["dataset", "arm", "variant", "seed", "fold", "row_id", "target", "prediction"]


def prediction_rows(evidence: Evidence) -> pd.DataFrame:
    """Classes appear under their own labels. A study past the limit gets no rows."""
    cells = evidence.cells
    if "predictions" not in cells or cells["predictions"].map(len).sum() > MOST_ROWS:
        return pd.DataFrame({name: pd.Series(dtype=str) for name in _COLUMNS})
    parts = []
    for (dataset, seed), arms in cells.groupby(["dataset", "seed"]):
        rows = evidence.scored[dataset].query(f"seed == {seed}")
        predicted = np.concatenate(arms["predictions"].to_list())
        if classes := json.loads(arms["classes"].iloc[0]):
            predicted = pd.array(classes, dtype="str").take(predicted.astype(int))
        about = arms[_COLUMNS[:4]].iloc[np.repeat(np.arange(len(arms)), len(rows))]
        each = rows[["fold", "row_id", "label"]].iloc[np.tile(np.arange(len(rows)), len(arms))]
        joined = pd.concat([part.reset_index(drop=True) for part in (about, each)], axis=1)
        parts.append(joined.rename(columns={"label": "target"}).assign(prediction=predicted))
    return pd.concat(parts, ignore_index=True)
