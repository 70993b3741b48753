"""Matrices, frames and named files as Arrow columns."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    import pandas as pd


def to_vectors(matrix: np.ndarray) -> pa.Array:
    """One vector per row of the matrix."""
    rows, width = matrix.shape
    values = np.ascontiguousarray(matrix, dtype=np.float64).ravel()
    return pa.LargeListArray.from_arrays(np.arange(rows + 1) * width, values)


def to_matrix(vectors: pa.ChunkedArray) -> np.ndarray:
    """The inverse of `to_vectors`."""
    return vectors.combine_chunks().flatten().to_numpy().reshape(len(vectors), -1)


def pack_files(files: Mapping[str, bytes]) -> pa.Table:
    paths = sorted(files)
    schema = pa.schema({"path": pa.string(), "bytes": pa.binary()})
    return pa.table([paths, [files[path] for path in paths]], schema=schema)


def unpack_files(table: pa.Table) -> dict[str, bytes]:
    return dict(zip(table["path"].to_pylist(), table["bytes"].to_pylist(), strict=True))


def from_frame(frame: "pd.DataFrame") -> pa.Table:
    return pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)


def uniform(values: list[Any]) -> list[Any]:
    """Values of one type for a column: as they are if they allow it, and else as text."""
    kinds = {float if type(value) is int else type(value) for value in values if value is not None}
    return values if len(kinds) <= 1 else [None if v is None else str(v) for v in values]
