"""A share of a study: cells built from the prepared rows of one data set."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qreferee.evaluation.cell import Cell
from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.rows import Rows
from qreferee.evaluation.series_cell import SeriesCell
from qreferee.evaluation.thinning import kept_rows
from qreferee.evaluation.variant import COLUMNS, Setting, Variant, seed_name
from qreferee.store.columns import to_matrix


@dataclass(frozen=True)
class Tuned:
    """A cell with the setting, penalty and calibration that tuning chose for it."""

    cell: Cell
    setting: Setting
    penalty: float
    calibration: list[float] | None = None


class Batch:
    """The cells that some prepared rows allow.

    `shared` is what all arms have in common on this data set: see `Experiment.shared`. `inputs`
    holds the table's own columns, which only the arms that take no principal components need.
    `objects` are those that were handed to `referee`.
    """

    def __init__(
        self,
        shared: Mapping[str, Any],
        prepared: pa.Table,
        inputs: pa.Table | None,
        seeds: Mapping[str, int],
        user_folder: Path,
        project: Path = Path(),
        objects: Mapping[str, Any] | None = None,
    ) -> None:
        self._shared, self._prepared, self._seeds = shared, prepared, seeds
        self._user_folder, self._project = user_folder, project
        self._objects = {} if objects is None else objects
        self._inputs = inputs and inputs.to_pandas().drop_duplicates("row").set_index("row")
        self.of_seed = lru_cache(maxsize=2)(self._of_seed)
        self._rows = lru_cache(maxsize=4 * len(pc.unique(prepared["fold"])))(self._read_rows)

    def seed_for(self, seed: int, purpose: str) -> int:
        return self._seeds[seed_name(self._shared["dataset"], seed, purpose)]

    def _of_seed(self, seed: int) -> pa.Table:
        return self._prepared.filter(pc.field("seed") == seed)

    @cached_property
    def metric(self) -> Metric:
        """With its positive class pinned by one seed's rows, so that all seeds agree on it."""
        first = self.of_seed(pc.min(self._prepared["seed"]).as_py())
        developing = first.filter(pc.field("part") != "test")["target"].to_numpy()
        return Metric(self._shared["metric"]).pinned(developing)

    def _read_rows(
        self, seed: int, fold: int, rank: int | None, flag_gaps: bool, size: int | None
    ) -> Rows:
        from qreferee.evaluation.preprocessing import components, encoded

        table, metric = self.of_seed(seed).filter(pc.field("fold") == fold), self.metric
        if size:
            part, target = (np.asarray(table[name]) for name in ("part", "target"))
            drawn = self.seed_for(seed, "split")
            table = table.take(kept_rows(part, target, metric.classifies, size, drawn))
        part = np.asarray(table["part"].to_numpy(), dtype=str)
        on_series = "present" in table.column_names
        if on_series or (rank and not size):
            z = given = to_matrix(table["z"])[:, :rank]
        else:
            assert self._inputs is not None
            train, columns = np.flatnonzero(part == "train"), self._inputs.loc[table["row"]]
            scaling = self._shared["scaling"]
            if rank:
                z = given = components(columns, train, rank, scaling)
            else:
                given, z = encoded(columns, train, scaling, flag_gaps)
                z = z - z[train].mean(axis=0)
        picked = partial(self._informative, seed, fold, rank or 0, size)
        return Rows(
            z=z,
            target=table["target"].to_numpy(),
            row_ids=table["row_id"].to_numpy(),
            part=part,
            classifies=metric.classifies,
            balanced=metric.balanced,
            present=table["present"].to_numpy() if on_series else None,
            given=given,
            places=table["place"].to_numpy()[part == "test"],
            informative=cache(picked) if rank else None,
        ).at_unit_variance()

    def _informative(self, seed: int, fold: int, count: int, size: int | None) -> Rows:
        from qreferee.evaluation.informative import most_informative

        whole = self._read_rows(seed, fold, None, False, size)
        train, given = whole.train, whole.scaled("given").z
        kept = most_informative(whole.z[train], whole.y[train], whole.classifies, count)
        # The components may count flags for gaps too, and so outnumber the columns.
        kept = np.resize(kept, count)
        return replace(whole, z=whole.z[:, kept], given=given[:, kept]).at_unit_variance()

    def cell(self, seed: int, variant: Variant, fold: int = 0) -> Cell:
        return (Cell if variant.memory is None else SeriesCell)(
            dataset=self._shared["dataset"],
            seed=seed,
            variant=variant,
            rows=self._rows(seed, fold, variant.rank, variant.flags_gaps, variant.train_size),
            model_seed=self.seed_for(seed, "model"),
            metric=self.metric,
            penalties=self._shared["penalties"],
            refit=self._shared["refit"],
            user_folder=self._user_folder,
            project=self._project,
            fold=fold,
            objects=self._objects,
            row_shape=tuple(shape) if (shape := self._shared.get("row_shape")) else None,
        )

    def cells(self, seed: int, variant: Variant) -> Iterator[Cell]:
        """One for each fold."""
        folds = pc.unique(self.of_seed(seed)["fold"]).to_pylist()
        return (self.cell(seed, variant, fold) for fold in sorted(folds))

    def tuned(self, ledger: pa.Table, wanted: list[list[Any]] | None = None) -> Iterator[Tuned]:
        """Each fold of the `wanted` [seed, variant] pairs, or else all of a ledger's, as tuned."""
        chosen: dict[tuple[int, str], list[dict[str, Any]]] = {}
        for row in ledger.filter(pc.field("chosen")).to_pylist():
            chosen.setdefault((row["seed"], row["variant"]), []).append(row)
        for row in (row for seed, name in wanted or chosen for row in chosen[seed, name]):
            variant, setting = Variant.model_validate_json(row["definition"]), row["setting"]
            cell, setting = self.cell(row["seed"], variant, row["fold"]), json.loads(setting)
            if variant.memory is None:
                rows = cell.rows.with_columns(setting.get(COLUMNS))
                cell = replace(cell, rows=rows.scaled(variant.scaling_of(setting)))
            yield Tuned(cell, setting, row["penalty"], row["calibration"])
