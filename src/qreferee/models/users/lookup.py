"""Read a file of features, and look its rows up by id."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from qreferee.datasets.tables.inputs import row_ids
from qreferee.datasets.tables.reading import read_cells
from qreferee.datasets.tables.settings import FileFormat
from qreferee.datasets.tables.values import decimal_mark, parse_column, thousands_mark
from qreferee.errors import DataError, ModelError
from qreferee.models.gram import Gaussian


def read_features(folder: Path, file: str, id_column: str, reading: FileFormat) -> pd.DataFrame:
    cells = read_cells(folder, file, reading, id_column)
    key = cells.named(id_column, "id")
    reading = reading.model_copy(update={"thousands": thousands_mark(cells, reading, {key})})
    decimal = decimal_mark(cells, reading, {key})
    columns = {n: parse_column(n, cell, reading, decimal) for n, cell in cells.columns.items()}
    ids = row_ids(cells, columns.pop(key))
    if not columns:
        raise DataError(f"{file} has no column of features beside '{key}'.")
    numbers = {
        name: column.as_numbers(cells, "remove the column") for name, column in columns.items()
    }
    return pd.DataFrame(numbers, index=ids)


@dataclass
class Lookup:
    features: pd.DataFrame
    file: str

    def fit(self, ids: np.ndarray, y: object = None) -> Self:
        return self

    def transform(self, ids: np.ndarray) -> np.ndarray:
        positions = self.features.index.get_indexer(ids)
        if len(absent := ids[positions < 0]):
            raise ModelError(
                f"{self.file} has no row for {len(absent):,} ids, such as '{absent[0]}'"
            )
        return self.features.to_numpy()[positions]


@dataclass
class LookedUpKernel:
    lookup: Lookup
    gamma: float

    def fit(self, ids: np.ndarray, y: object = None) -> Self:
        self._outer = Gaussian(self.gamma).fit(self.lookup.transform(ids))
        return self

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        values = self.lookup.transform
        return self._outer.gram(values(a), None if b is None else values(b))
