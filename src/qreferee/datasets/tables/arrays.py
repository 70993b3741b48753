"""Read the files whose columns have types, Parquet and NumPy, and frames in memory."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from qreferee.datasets.tables.cells import Array, Cells, check_archive, check_bytes, check_shape
from qreferee.datasets.tables.names import column_names, loose
from qreferee.errors import DataError


def read_parquet(file: str, path: Path) -> Cells:
    with pq.ParquetFile(path) as parquet:
        about = parquet.metadata
        check_shape(file, about.num_rows, about.num_columns)
        parts = [about.row_group(k) for k in range(about.num_row_groups)]
        check_bytes(file, sum(part.total_byte_size for part in parts))
        table = parquet.read()
    columns = []
    for name, values in zip(table.column_names, table.columns, strict=True):
        # pandas stores an unnamed index under such a name. Only one of times says anything.
        if not name.startswith("__index_level_"):
            columns.append((name, values))
        elif pa.types.is_temporal(values.type):
            columns.insert(0, (_free_name(table.column_names), values))
    return _cells(file, columns)


def frame_cells(name: str, frame: pd.DataFrame) -> Cells:
    """A frame's columns, and its index if that holds times. Rows are counted from 0."""
    check_shape(name, *frame.shape)
    columns = [(str(label), _typed(name, label, values)) for label, values in frame.items()]
    if isinstance(frame.index, pd.DatetimeIndex):
        label = _free_name([label for label, _ in columns])
        columns.insert(0, (label, _typed(name, label, frame.index.to_series())))
    return replace(_cells(name, columns), lines=np.arange(len(frame)), in_memory=True)


def _typed(name: str, label: object, values: pd.Series) -> pa.ChunkedArray:
    if values.dtype.kind == "c":
        raise DataError(f"{name}: '{label}' is complex. Give each part a column of its own.")
    if not isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype | pd.CategoricalDtype):
        with suppress(pa.ArrowException, OverflowError):
            return pa.chunked_array([pa.array(values, from_pandas=True)])
    return pa.chunked_array([pa.array(values.astype("string"), pa.string(), from_pandas=True)])


def _free_name(taken: list[str]) -> str:
    name = "index"
    while name in map(loose, taken):
        name += "_"
    return name


def read_numpy(file: str, path: Path) -> Cells:
    """A .npy file's columns are named 0, 1, ... An array X in a .npz file gives X_0, X_1, ..."""
    try:
        if path.suffix.lower() == ".npy":
            arrays = {"": np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))}
        else:
            check_archive(file, path)
            with np.load(path, allow_pickle=False) as archive:
                arrays = {name: np.asarray(archive[name]) for name in archive.files}
    except (ValueError, TypeError, MemoryError) as error:
        raise DataError(
            f"{file} is damaged or holds Python objects, which are never unpickled. "
            "Save plain arrays of numbers or text."
        ) from error
    shapes = {name: array.shape for name, array in arrays.items()}
    lengths = {shape[:1] for shape in shapes.values()}
    if len(lengths) != 1 or () in lengths:
        raise DataError(f"{file} must hold arrays with one row per example; it holds {shapes}.")
    check_shape(file, lengths.pop()[0], sum(prod(shape[1:]) for shape in shapes.values()))
    columns, flattened = [], []
    for name, array in arrays.items():
        parts = dict(_split(name, array))
        if array.ndim > 1:
            flattened.append(Array(list(parts), array.shape[1:]))
        for column, values in parts.items():
            native = values.astype(values.dtype.newbyteorder("="))
            columns.append((column, pa.chunked_array([pa.array(native)])))
    return replace(_cells(file, columns), arrays=tuple(flattened))


def _split(name: str, array: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    if array.dtype.names:
        for field in array.dtype.names:
            yield from _split(field, array[field])
        return
    columns = array.reshape(len(array), prod(array.shape[1:])).T
    for position, values in enumerate(columns):
        if name:
            yield (name if len(columns) == 1 else f"{name}_{position}"), values
        else:
            yield str(position), values


def _cells(file: str, typed: list[tuple[str, pa.ChunkedArray]]) -> Cells:
    columns = {}
    names = column_names(file, [name for name, _ in typed])
    for name, (_, values) in zip(names, typed, strict=True):
        if pa.types.is_nested(values.type):
            raise DataError(
                f"{file}: '{name}' holds {values.type}. Give each value a column of its own."
            )
        numeric = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
        columns[name] = values if numeric else values.cast(pa.string())
    return Cells(file, columns, np.arange(1, 1 + (len(typed[0][1]) if typed else 0)))
