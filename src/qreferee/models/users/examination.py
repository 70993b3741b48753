"""What a user's model is tried on, to learn how a study must be sized to it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from qreferee.models.contract import Family, Request, Scaling
from qreferee.models.series_maps import windows

_ROWS_TRIED = 32
_LONGEST_WINDOW = 32


@dataclass(frozen=True)
class Sample:
    """Open rows as numbers, or a series' windows. `classes` is 0 if the target is a number."""

    values: np.ndarray
    classes: int
    series: bool

    @classmethod
    def of(cls, rows: pd.DataFrame, classes: int, series: bool) -> Self:
        text = rows.select_dtypes(exclude=["number", "bool"]).columns
        numbers = rows.astype(dict.fromkeys(text, "category"))
        for name in text:
            numbers[name] = numbers[name].cat.codes
        numbers = numbers.astype(float)
        values = numbers.fillna(numbers.median()).fillna(0).to_numpy()
        values = windows(values[-1000:], _LONGEST_WINDOW) if series else values
        return cls(values[:: max(1, len(values) // 1000)], classes, series)

    @property
    def most_inputs(self) -> int:
        return self.values.shape[1]

    def scaled(self, inputs: int) -> dict[Scaling, np.ndarray]:
        """Rows of that length, much as the study will give them under each scaling."""
        given = self.values
        if self.series:
            given = given[:, -inputs:]
        elif inputs < self.most_inputs:
            standard = _standardised(given)
            given = (
                standard @ np.linalg.eigh(standard.T @ standard).eigenvectors[:, ::-1][:, :inputs]
            )
        unit = (given - given.min(axis=0)) / np.where(spans := np.ptp(given, axis=0), spans, 1)
        kept = slice(None, None, max(1, len(given) // _ROWS_TRIED))
        return {"given": given[kept], "standard": _standardised(given)[kept], "unit": unit[kept]}


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / np.where(spread := values.std(axis=0), spread, 1)


@dataclass(frozen=True)
class Examination:
    """A user's model, with the rows to try it on.

    `keys` belong in its arm: its `code` and `needs`, and whatever the user asked for, such as
    `shots`. `request` is for rows as the table has them. `kind` is the family that the user chose.
    """

    keys: dict[str, Any]
    request: Request
    sample: Sample
    kind: Family | None = None
