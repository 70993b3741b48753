"""Stand-ins for the functions that symbols cannot intercept. Each lasts for one trace.

`math` and `jax.numpy` accept only numbers. NumPy's `nan_to_num` does nothing to a list of symbols,
and pandas takes none of them for missing.
"""

import inspect
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import RLock
from types import SimpleNamespace
from typing import Any

import numpy as np

from qreferee.circuits.symbols import Symbol, is_symbolic, refuse

# An attribute's owner and name, and what makes its stand-in out of it.
Wrapping = tuple[Any, str, Callable[[Any], Any]]

_LOCK = RLock()
# For one argument, these mean the same in `math` and in NumPy.
_SHARED_WITH_NUMPY = (
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp", "log", "log2",
    "log10", "log1p", "sqrt", "fabs", "floor", "ceil", "radians", "degrees",
)  # fmt: skip


@contextmanager
def standing_in(function: Callable[..., Any], *wrappings: Wrapping) -> Iterator[None]:
    """Put the stand-ins in their libraries, and among the global names of this function."""
    with _LOCK, ExitStack() as undo:
        stand_ins = {id(math): _MATH, id(sys.modules.get("jax.numpy", np)): np}
        for owner, name, wrap in (*_blind_to_symbols(), *wrappings):
            original = getattr(owner, name)
            undo.callback(setattr, owner, name, original)
            setattr(owner, name, stand_ins.setdefault(id(original), wrap(original)))
        variables = getattr(inspect.unwrap(function), "__globals__", {})
        for name, value in list(variables.items()):
            if id(value) in stand_ins:
                undo.callback(variables.__setitem__, name, value)
                variables[name] = stand_ins[id(value)]
        yield


def _blind_to_symbols() -> Iterator[Wrapping]:
    yield np, "nan_to_num", only_for_numbers
    if pandas := sys.modules.get("pandas"):
        yield pandas.Series, "__init__", only_for_numbers
        yield pandas.DataFrame, "__init__", only_for_numbers


def only_for_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    def call_or_refuse(*args: Any, **options: Any) -> Any:
        if is_symbolic(given := (*args, *options.values())):
            refuse(given, f"it calls {function.__qualname__}, which cannot be followed exactly")
        return function(*args, **options)

    return call_or_refuse


def _on_symbols_too(name: str) -> Callable[..., Any]:
    def function(*values: Any) -> Any:
        if len(values) == 1 and isinstance(values[0], Symbol):
            return getattr(np, name)(values[0].astype(float))
        return getattr(math, name)(*values)

    return function


_MATH = SimpleNamespace(**vars(math) | {name: _on_symbols_too(name) for name in _SHARED_WITH_NUMPY})
