"""Read arrays, tensors, lists and frames as tables."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from qreferee.datasets.source import Inspection, Task
from qreferee.datasets.tables.arrays import frame_cells
from qreferee.datasets.tables.cells import Array, check_shape
from qreferee.datasets.tables.file import TableFile
from qreferee.datasets.tables.inspection import inspect_cells
from qreferee.datasets.tables.names import loose
from qreferee.errors import DataError
from qreferee.spelling import addressing

_NAME = "the data"


def table_in_memory(
    X: Any, y: Any, groups: Any = None, time: Any = None, task: Task | None = None, **settings: Any
) -> Inspection:
    """Inspect a table of which nothing is held back. Its inputs keep their places.

    `y`, `groups` and `time` each hold a value for every row of `X`, matched by position, or name
    one of its columns. `settings` are further keys of a table's entry, such as `ignore`.
    """
    table, arrays = _as_frame(X)
    own = set(table)
    entry: dict[str, Any] = {"source": "file", "path": _NAME, "task": task, "held_back_share": 0}
    roles = {"target": ("y", y), "group": ("groups", groups), "time": ("time", time)}
    for key, (argument, values) in roles.items():
        if isinstance(values, str):
            entry[key] = values
        elif values is not None or key == "target":
            _refuse_other_order(X, values, argument)
            entry[key] = _add_column(table, argument, values)
    apart = tuple(name for name in table if name not in own)
    try:
        with addressing("python"):
            source = TableFile.from_entry(entry | settings)
            cells = replace(frame_cells(_NAME, table), arrays=arrays, given_apart=apart)
            return inspect_cells(cells, source, in_file_order=True)
    except DataError as error:
        message = str(error)
        raise DataError(message[0].upper() + message[1:]) from None


def _as_frame(X: Any) -> tuple[pd.DataFrame, tuple[Array, ...]]:
    """The table, and the array that it came from if its columns had no names."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(X)
        numbered = [str(label) for label in frame if isinstance(label, int)]
        return frame.rename(columns=str), (Array(numbered, (len(numbered),)),)
    if hasattr(X, "toarray"):
        raise DataError("X is a sparse matrix. Pass X.toarray().")
    array = _as_array("X", X)
    if array.ndim < 2:
        raise DataError(
            f"X needs the shape (rows, inputs), with rows of equal length, but has {array.shape}."
        )
    width = prod(array.shape[1:])
    check_shape("X", len(array), width)
    if array.ndim > 2 and array.dtype == bool:
        array = array.astype(np.uint8)
    frame = pd.DataFrame(array.reshape(len(array), width)).infer_objects().add_prefix("x")
    return frame, (Array(list(frame), array.shape[1:]),)


def _as_array(argument: str, values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        # NumPy takes no Torch tensor that has gradients or lies on a GPU, and lacks bfloat16.
        tensor = values.detach().cpu()
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    rows = [_as_array(argument, row) if hasattr(row, "detach") else row for row in values]
    try:
        array = np.asarray(rows)
    except ValueError:
        raise DataError(f"{argument} needs rows of equal length. Pad or cut them.") from None
    # As objects, so that one column of text does not turn the numbers into text too.
    return np.asarray(rows, dtype=object) if array.dtype.kind in "US" else array


def _refuse_other_order(X: Any, values: Any, argument: str) -> None:
    """pandas users expect rows to be matched by index, and scikit-learn users by position."""
    if not all(isinstance(each, pd.DataFrame | pd.Series) for each in (X, values)):
        return
    ours, theirs = X.index, values.index
    if len(ours) == len(theirs) and not ours.equals(theirs) and ours.isin(theirs).all():
        raise DataError(
            f"X and {argument} have the same index in different orders. Pass "
            f"{argument}.loc[X.index] to match rows by index, or {argument}.to_numpy() by position."
        )


def _add_column(table: pd.DataFrame, argument: str, values: Any) -> str:
    """Add the values under a name that the table lacks, and return that name."""
    array = _as_array(argument, values)
    if array.shape not in ((len(table),), (len(table), 1)):
        raise DataError(
            f"{argument} needs one value for each of the {len(table):,} rows of X, but has the "
            f"shape {array.shape}."
        )
    own = getattr(values, "name", None)
    name, taken = own if isinstance(own, str) and own.strip() else argument, set(map(loose, table))
    if argument == "y" and name == own and loose(name) in taken:
        raise DataError(f"X has a column '{name}', as y is named. Drop the target from X.")
    if name == own and loose(name) in taken:
        return name
    while loose(name) in taken:
        name += "_"
    table[name] = pd.Series(array.ravel(), table.index).infer_objects()
    return name
