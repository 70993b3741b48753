"""Checks of the arrays that a model returns."""

from typing import Any

import numpy as np

from qreferee.errors import ModelError
from qreferee.models.contract import FailedTrial


def as_numbers(returned: Any, rows: int, dimensions: int = 2, what: str = "features") -> np.ndarray:
    """What a model returned, as real numbers with one entry for each row."""
    array = np.asarray(returned.toarray() if hasattr(returned, "toarray") else returned)
    if np.iscomplexobj(array):
        raise ModelError(f"it returned complex {what}; return real numbers")
    array = array.astype(float, copy=False)
    if array.ndim != dimensions or len(array) != rows or array.size == 0:
        raise ModelError(f"it returned {what} of shape {array.shape} for {rows} rows")
    return array


def checked(returned: Any, rows: int, dimensions: int = 2, what: str = "features") -> np.ndarray:
    """As `as_numbers`, and all finite."""
    array = as_numbers(returned, rows, dimensions, what)
    if not np.isfinite(array).all():
        raise FailedTrial(f"it returned NaN or infinite {what}")
    return array
