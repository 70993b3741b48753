"""Tables as dicts of equal-length arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Columns = dict[str, np.ndarray]


def stack(tables: Sequence[Columns]) -> Columns:
    """The rows of tables that have the same columns, one after another."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def take(table: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in table.items()}


def from_rows(rows: Sequence[dict[str, Any]]) -> Columns:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
