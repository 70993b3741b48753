"""One arm at one setting, fitted on all of a table's rows, for rows that come later."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from qreferee.datasets.source import INPUT_PREFIX
from qreferee.evaluation.batch import Batch
from qreferee.evaluation.calibration import probabilities
from qreferee.evaluation.cell import Cell
from qreferee.evaluation.preprocessing import components
from qreferee.evaluation.variant import Setting, Variant, seed_name
from qreferee.models.contract import Range
from qreferee.store.columns import from_frame, to_vectors


def typical_fit(fits: pd.DataFrame, variant: Variant) -> pd.Series:
    """Of the fits that tuning chose, the one whose setting lies nearest to all the others."""
    settings = [json.loads(text) for text in fits["setting"]]

    def distance(a: Setting, b: Setting) -> float:
        return sum(
            abs(space.position(a[name]) - space.position(b[name]))
            if isinstance(space, Range)
            else a[name] != b[name]
            for name, space in variant.search.items()
        )

    return fits.iloc[int(np.argmin([sum(distance(a, b) for b in settings) for a in settings]))]


class _Fitted:
    """A model that has been fitted, and so ignores `fit`."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def fit(self, *rows: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)


@dataclass(frozen=True)
class _FittedOnce(Cell):
    """A cell that builds its model only if `kept` does not hold it yet."""

    kept: list[Any] = field(default_factory=list)

    def built(self, setting: Setting, rows: int | None = None) -> Any:
        if self.kept:
            return _Fitted(self.kept[0])
        self.kept.append(super().built(setting, rows))
        return self.kept[0]


@dataclass
class Deployment:
    """A tuned variant with the rows that it learns from, whose target holds class indices.

    `shared` is as for a `Batch`. New rows go through the study's own code as test rows, so that
    they are prepared and decided exactly as scored rows were. The model is fitted only once.
    """

    variant: Variant
    setting: Setting
    penalty: float
    calibration: list[float] | None
    shared: dict[str, Any]
    seed: int
    objects: Mapping[str, Any]
    inputs: pd.DataFrame
    target: np.ndarray
    _fitted: list[Any] = field(default_factory=list)

    def answers(self, new: pd.DataFrame) -> tuple[np.ndarray, np.ndarray | None]:
        """The predictions for new rows, and for classes their probabilities."""
        cell = self._cell(new)
        with cell.naming_failures("its chosen trial", self.setting):
            fit = cell.fit(self.setting, cell.rows.train, cell.rows.test, [self.penalty])
        if not self.calibration:
            return fit.predictions[:, 0], None
        chances = probabilities(fit.scores[:, 0], self.calibration)
        by_chance = cell.metric.needs_probabilities
        return cell.rows.decide(chances) if by_chance else fit.predictions[:, 0], chances

    def _cell(self, new: pd.DataFrame) -> Cell:
        inputs = pd.concat([self.inputs, new], ignore_index=True).filter(regex=f"^{INPUT_PREFIX}")
        row, known = np.arange(len(inputs)), len(self.inputs)
        columns = {
            "seed": np.zeros_like(row),
            "fold": np.zeros_like(row),
            "part": np.where(row < known, "train", "test"),
            "row": row,
            "place": row - known,
            "row_id": row.astype(str),
            "target": np.append(self.target, np.zeros(len(new))),
        }
        if rank := self.variant.rank:
            columns["z"] = to_vectors(components(inputs, row[:known], rank, self.shared["scaling"]))
        seeds = {seed_name(self.shared["dataset"], 0, "model"): self.seed}
        table, own = pa.table(columns), from_frame(inputs.assign(row=row))
        batch = Batch(self.shared, table, own, seeds, Path(), objects=self.objects)
        return _FittedOnce(**vars(batch.cell(0, self.variant)), kept=self._fitted)

    def __getstate__(self) -> dict[str, Any]:
        """A copy fits itself again, since a fitted circuit holds compiled code."""
        return vars(self) | {"_fitted": []}
