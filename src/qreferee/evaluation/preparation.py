"""From a data set to the rows of each seed and fold, with the scored rows kept apart."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from qreferee.datasets.source import INPUT_PREFIX, RECORDED
from qreferee.errors import DataError
from qreferee.evaluation.preprocessing import components
from qreferee.evaluation.series_splits import DRIVING, Stretches
from qreferee.evaluation.splits import LEAST_ROWS, Fold, Splitter
from qreferee.store.columns import from_frame, to_vectors


class Prepared(NamedTuple):
    """A data set, split. Tuning is handed the first of each pair alone.

    `development` and `scored` have a row for each seed, fold and row of the data. `z` holds its
    principal components, where there are any, and `place` its position among the scored rows.
    The other two hold the columns of those rows once, under the key `row`.
    """

    development: pa.Table
    scored: pa.Table
    development_inputs: pa.Table
    scored_inputs: pa.Table


def prepare_table(
    name: str,
    frame: pd.DataFrame,
    splitter: Splitter,
    split_seeds: Mapping[int, int],
    rank: int | None,
    scaling: str,
) -> Prepared:
    inputs = frame.filter(regex=f"^{INPUT_PREFIX}")
    content = pd.util.hash_pandas_object(inputs, index=False).to_numpy()
    development, scored = [], []
    for seed, split_seed in split_seeds.items():
        folds = splitter.split(frame, split_seed)
        order = _scored_order(frame, folds)
        places = np.full(len(frame), -1)
        places[order] = np.arange(len(order))
        target, tests = _coded(frame["target"], folds), []
        for number, fold in enumerate(folds):
            _check_parts(name, frame, fold._asdict(), alone=len(folds) == 1)
            rows = np.concatenate(fold)
            columns = {
                "seed": np.full(len(rows), seed),
                "fold": np.full(len(rows), number),
                "part": np.repeat(Fold._fields, list(map(len, fold))),
                "row": rows,
                "place": places[rows],
                "row_id": pa.array(frame["row_id"].iloc[rows]),
                "unit": frame["unit"].to_numpy()[rows],
                "target": target[rows],
                "label": pa.array(frame["target"].iloc[rows]),
                "in_training": np.isin(content[rows], content[fold.train]),
            }
            if "time" in frame:
                columns["time"] = frame["time"].to_numpy()[rows]
            if rank:
                z = components(inputs.iloc[rows], np.arange(len(fold.train)), rank, scaling)
                columns["z"] = to_vectors(z)
            table, cut = pa.table(columns), len(rows) - len(fold.test)
            development.append(table.slice(0, cut))
            tests.append(table.slice(cut))
        scored.append(pa.concat_tables(tests).sort_by("place"))
    parts = pa.concat_tables(development), pa.concat_tables(scored)
    used = (np.unique(part["row"]) for part in parts)
    return Prepared(*parts, *(from_frame(inputs.iloc[rows].assign(row=rows)) for rows in used))


def _scored_order(frame: pd.DataFrame, folds: list[Fold]) -> np.ndarray:
    """The scored rows, in an order that is the same for every seed."""
    rows = np.sort(np.concatenate([fold.test for fold in folds]))
    if "time" in frame:
        return rows[np.argsort(frame["time"].to_numpy()[rows], kind="stable")]
    return folds[0].test if len(folds) == 1 else rows


def _coded(target: pd.Series, folds: list[Fold]) -> np.ndarray:
    """Classes as indices. Those seen only in test rows come last, so they shift no other."""
    if pd.api.types.is_numeric_dtype(target):
        return target.to_numpy(float)
    seen = sorted(set(target.iloc[np.concatenate([rows for fold in folds for rows in fold[:2]])]))
    tested = set(target.iloc[np.concatenate([fold.test for fold in folds])])
    return pd.Index([*seen, *sorted(tested - set(seen))]).get_indexer(target).astype(float)


def prepare_series(
    name: str,
    frame: pd.DataFrame,
    stretches: Stretches,
    seeds: Sequence[int],
    rank: int | None,
    scaling: str,
) -> tuple[pa.Table, pa.Table]:
    """The rows up to the last validation row, and those after it. A series is one fold."""
    tables = {
        replicate: _replicate(name, rows.iloc[: stretches.test[1]], stretches, rank, scaling)
        for replicate, rows in frame.groupby("replicate")
    }
    development, scored, cut = [], [], stretches.validation[1]
    for seed in seeds:
        table = tables[RECORDED if RECORDED in tables else seed]
        table = table.append_column("seed", pa.repeat(seed, len(table)))
        development.append(table.slice(0, cut))
        scored.append(table.slice(cut))
    return pa.concat_tables(development), pa.concat_tables(scored)


def _replicate(
    name: str, frame: pd.DataFrame, stretches: Stretches, rank: int | None, scaling: str
) -> pa.Table:
    part = np.where(frame["target"].isna(), DRIVING, stretches.parts())
    parts = {use: np.flatnonzero(part == use) for use in Stretches._fields}
    _check_parts(name, frame, parts, alone=True)
    inputs = frame.filter(regex=f"^{INPUT_PREFIX}")
    usual = frame["target"].iloc[parts["train"]].mean()
    target = np.where(part == DRIVING, np.nan, frame["target"])
    return pa.table(
        {
            "fold": np.zeros(len(frame), int),
            "part": part,
            "place": np.cumsum(part == "test") - 1,
            "row_id": pa.array(frame["row_id"]),
            "unit": frame["unit"].to_numpy(),
            "replicate": frame["replicate"].to_numpy(),
            "target": target,
            "label": target,
            "present": inputs.iloc[:, 0].ffill().fillna(usual).to_numpy(float),
            # A value that recurs in a series is no repeated row.
            "in_training": np.zeros(len(frame), bool),
            "z": to_vectors(components(inputs, parts["train"], rank, scaling)),
        }
    )


def _check_parts(name: str, frame: pd.DataFrame, parts: dict[str, np.ndarray], alone: bool) -> None:
    """A fold that stands `alone` needs enough rows of every use. One of several needs fewer."""
    for part, rows in parts.items():
        least_rows, least_units = (LEAST_ROWS, 2) if alone or part == "train" else (1, 1)
        units = len(np.unique(frame["unit"].to_numpy()[rows]))
        if len(rows) < least_rows or units < least_units:
            raise DataError(
                f"The data set '{name}' leaves only {len(rows)} {part} rows, in {units} groups. "
                "It needs more rows or more groups."
            )
    if frame["target"].iloc[parts["train"]].nunique() < 2:
        raise DataError(f"The target of '{name}' has a single value on the training rows.")
