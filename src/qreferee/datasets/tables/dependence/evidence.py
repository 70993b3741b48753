"""What the checks for dependent rows share: their finding, and a table's rows as points."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qreferee.datasets.tables.table import Table
from qreferee.spelling import setting

MAX_COLUMNS = 200


class Dependence(NamedTuple):
    """What was seen, the user's choices, and the entry's keys if one choice is plainly right.

    `example` quotes a cell, so it is left out of what is stored.
    """

    seen: str
    choices: str
    remedy: dict[str, Any] | None = None
    example: str = ""

    def __str__(self) -> str:
        return (
            f"{self.seen}, so a random split would score memory as skill. {self.choices} "
            f"If the rows are independent after all, set {setting('rows', 'independent')}."
        )


def numeric_inputs(table: Table) -> dict[str, np.ndarray]:
    """The inputs that are numbers, evenly thinned to `MAX_COLUMNS`."""
    names = [name for name, values in table.inputs.items() if values.dtype != object]
    step = 1 + max(len(names) - 1, 0) // MAX_COLUMNS
    return {name: table.inputs[name] for name in names[::step]}


def one_row_per_unit(table: Table, most: int) -> np.ndarray:
    """Positions of rows that no split joins yet, in an order that only their content sets."""
    return np.unique(table.placement.unit, return_index=True)[1][:most]


def ranked(columns: Mapping[str, np.ndarray], rows: np.ndarray) -> pd.DataFrame:
    """Ranks from 0 to 1, on which no unit or wild value has an effect. A gap is mid-way."""
    chosen = pd.DataFrame({name: values[rows] for name, values in columns.items()})
    return chosen.rank(pct=True).fillna(0.5)


def open_targets(table: Table, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of `rows` have a target that may be read, and those as ranks or one-hot classes."""
    is_open = ~table.placement.held_back[rows]
    is_open[is_open] = pd.notna(table.target.values[rows[is_open]])
    values = pd.Series(table.target.values[rows[is_open]])
    coded = pd.get_dummies(values) if table.target.classes else values.rank().to_frame()
    return is_open, coded.to_numpy(float)


def variation(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Each column's variance within groups and overall, and the first's degrees of freedom."""
    freedom = len(groups) - len(np.unique(groups))
    residuals = values - pd.DataFrame(values).groupby(groups).transform("mean").to_numpy()
    return (residuals**2).sum(axis=0) / max(freedom, 1), values.var(axis=0, ddof=1), freedom


def target_agreement(table: Table, rows: np.ndarray, groups: np.ndarray) -> float:
    """The share of the open targets' variance that lies between groups; 1 if too few can tell."""
    is_open, targets = open_targets(table, rows)
    if len(targets) - len(np.unique(groups[is_open])) < 5:
        return 1.0
    within, overall, _ = variation(targets, groups[is_open])
    return float(1 - within.sum() / overall.sum()) if overall.any() else 0.0
