"""A job's share of a study: cells rebuilt from its parameters and the prepared rows."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qreferee.evaluation.cell import Cell, Setting
from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.rows import Rows
from qreferee.evaluation.series_cell import SeriesCell
from qreferee.evaluation.variant import Variant, seed_name
from qreferee.store.columns import to_matrix


@dataclass(frozen=True)
class Tuned:
    """A cell with the setting and penalty that tuning chose for it."""

    cell: Cell
    setting: Setting
    penalty: float


class Batch:
    """`shared` names the data set, the metric, the penalties and whether to refit."""

    def __init__(
        self,
        shared: dict[str, Any],
        prepared: pa.Table,
        seeds: pa.Table,
        user_folder: Path,
        project: Path = Path(),
    ) -> None:
        self._project = project
        self._shared, self._prepared, self._user_folder = shared, prepared, user_folder
        self._seeds = dict(zip(seeds["name"].to_pylist(), seeds["seed"].to_pylist(), strict=True))
        self.metric = Metric(shared["metric"])
        self.rows = lru_cache(maxsize=2)(self._read_rows)

    def seed_for(self, seed: int, purpose: str) -> int:
        return self._seeds[seed_name(self._shared["dataset"], seed, purpose)]

    def _read_rows(self, seed: int, rank: int | None) -> Rows:
        table = self._prepared.filter(pc.field("seed") == seed)
        return Rows(
            z=to_matrix(table["z"]),
            target=table["target"].to_numpy(),
            row_ids=table["row_id"].to_numpy(),
            part=np.asarray(table["part"].to_numpy(), dtype=str),
            classifies=self.metric.classifies,
            balanced=self.metric.name == "balanced_accuracy",
            present=table["present"].to_numpy() if "present" in table.column_names else None,
        ).at_rank(rank)

    def cell(self, seed: int, variant: Variant) -> Cell:
        return (Cell if variant.memory is None else SeriesCell)(
            dataset=self._shared["dataset"],
            seed=seed,
            variant=variant,
            rows=self.rows(seed, variant.rank),
            model_seed=self.seed_for(seed, "model"),
            metric=self.metric,
            penalties=self._shared["penalties"],
            refit=self._shared["refit"],
            user_folder=self._user_folder,
            project=self._project,
        )

    def tuned(self, ledger: pa.Table, wanted: list[list[Any]] | None = None) -> Iterator[Tuned]:
        """The `wanted` [seed, variant] pairs, or else all of a ledger's, at their chosen trials."""
        rows = ledger.filter(pc.field("chosen")).to_pylist()
        chosen = {(row["seed"], row["variant"]): row for row in rows}
        for row in (chosen[seed, variant] for seed, variant in wanted or chosen):
            cell = self.cell(row["seed"], Variant.model_validate_json(row["definition"]))
            yield Tuned(cell, json.loads(row["setting"]), row["penalty"])
