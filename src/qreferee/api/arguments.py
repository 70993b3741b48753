"""The arguments of `referee` that may hold one thing, or several by name."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from qreferee.datasets.source import Inspection
from qreferee.datasets.tables.memory import table_in_memory
from qreferee.errors import DataError, ProtocolError
from qreferee.names import NAME_RULE, is_name

_ONE_TABLE = "data"


def tables_by_name(X: Any, y: Any, **reading: Any) -> dict[str, Inspection]:
    if not isinstance(X, Mapping) or y is not None:
        if y is None:
            raise DataError("`y` is missing. Only a model that predicts a target can be judged.")
        return {_ONE_TABLE: table_in_memory(X, y, **reading)}
    tables = {}
    for name, pair in _named(X, "X").items():
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise DataError(f"The table '{name}' must be a pair, (X, y).")
        try:
            tables[name] = table_in_memory(*pair, **_own(reading, name, X))
        except DataError as error:
            raise DataError(f"The table '{name}': {error}") from None
    return tables


def models_by_name(
    circuit: Any, model: Any, options: dict[str, Any]
) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Each model under test with its own options. One that came alone has the empty name."""
    if circuit is not None and model is not None:
        raise ProtocolError("Give either `circuit` or `model`, not both.")
    given = circuit if model is None else model
    if given is None:
        for name in (name for name, value in options.items() if value is not None):
            raise ProtocolError(f"`{name}` goes with `circuit` or `model`.")
        return {}
    if not isinstance(given, Mapping):
        return {"": (given, options)}
    named = _named(given, "circuit" if model is None else "model")
    return {name: (value, _own(options, name, named)) for name, value in named.items()}


def arm_keys(plain: dict[str, Any], noise: Any) -> dict[str, Any]:
    """The keys of an arm that say what the user asked for."""
    keys = {key: value for key, value in plain.items() if value is not None}
    if isinstance(noise, Real):
        return keys | ({"noise_channel": "depolarising", "noise_strength": noise} if noise else {})
    return keys if noise is None else keys | {"noise_model": "noise"}


def measured_frame(measured: Any, tables: Mapping[str, Inspection]) -> pd.DataFrame:
    """A device's values under the ids of the table's rows, which count from 1."""
    first, *others = tables.values()
    if others or "id" in first.entry:
        raise ProtocolError("`measured` goes with one table without `id`, row for row.")
    try:
        values = np.asarray(measured, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"`measured` must hold numbers: {error}.") from None
    rows = first.frame["row_id"].astype(int).max()
    if values.ndim < 2 or len(values) != rows or not np.isfinite(values).all():
        raise DataError(
            f"`measured` needs finite values for each of the {rows:,} rows of X, as (rows, "
            f"outputs), but has the shape {values.shape}."
        )
    return pd.DataFrame(values.reshape(rows, -1), index=np.arange(1, rows + 1).astype(str))


def _named(given: Mapping[Any, Any], argument: str) -> Mapping[str, Any]:
    if not given:
        raise ProtocolError(f"`{argument}` is an empty dict.")
    for name in (name for name in given if not (isinstance(name, str) and is_name(name))):
        raise ProtocolError(f"`{argument}` has the key {name!r}, but {NAME_RULE}.")
    return given


def _own(options: dict[str, Any], name: str, named: Mapping[str, Any]) -> dict[str, Any]:
    """An option that is a dict by the same names gives each its own value. Any other is for all."""

    def is_by_name(value: Any) -> bool:
        return isinstance(value, Mapping) and bool(value) and value.keys() <= named.keys()

    return {key: value.get(name) if is_by_name(value) else value for key, value in options.items()}
