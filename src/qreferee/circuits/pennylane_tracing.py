"""What must be stood in for while a QNode's function runs on symbols.

PennyLane tests the values that go into a state preparation, and its tensors, `jax.numpy` and
`math` accept only numbers. Each stand-in lasts for one trace.
"""

import inspect
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import RLock
from types import SimpleNamespace
from typing import Any

import autoray
import numpy as np
import pennylane as qml

from qreferee.circuits.symbols import ComplexSymbol, Symbol, Symbols, is_symbolic, plain

for _kind in (Symbol, ComplexSymbol):
    autoray.register_backend(_kind, "numpy")

_LOCK = RLock()
# For one argument, these mean the same in `math` and in NumPy.
_SHARED_WITH_NUMPY = (
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp", "log", "log2",
    "log10", "log1p", "sqrt", "fabs", "floor", "ceil", "radians", "degrees",
)  # fmt: skip


@contextmanager
def admitting_symbols(function: Callable[..., Any]) -> Iterator[None]:
    with _LOCK, ExitStack() as undo:
        for kind, name, wrap in (
            (qml.StatePrep, "__init__", _preparing),
            (qml.BasisState, "__init__", _preparing),
            (qml.numpy.tensor, "__array_ufunc__", _deferring),
        ):
            undo.callback(setattr, kind, name, getattr(kind, name))
            setattr(kind, name, wrap(getattr(kind, name)))
        variables = getattr(inspect.unwrap(function), "__globals__", {})
        for name, value in list(variables.items()):
            if value is math or value is sys.modules.get("jax.numpy", math):
                undo.callback(variables.__setitem__, name, value)
                variables[name] = _MATH if value is math else np
        yield


def _preparing(construct: Callable[..., None]) -> Callable[..., None]:
    """Build on a valid state, then swap in the symbols. The simulator tests every row instead."""

    def construct_with_symbols(self: Any, state: Any, *args: Any, **options: Any) -> None:
        if not is_symbolic(state):
            construct(self, state, *args, **options)
            return
        values = plain(state)
        if values.ndim == 0:
            values.item().trace.refuse("it prepares the basis state with a given number")
        stand_in = np.zeros(values.shape)
        stand_in.flat[0] = 1
        construct(self, stand_in, *args, **options)
        padding = self.data[0].shape[-1] - values.shape[-1]
        pad = np.full((*values.shape[:-1], padding), self.hyperparameters.get("pad_with"))
        self.data = (np.concatenate([values, pad], axis=-1),)

    return construct_with_symbols


def _deferring(dispatch: Callable[..., Any]) -> Callable[..., Any]:
    def dispatch_or_defer(self: Any, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(value, Symbol | ComplexSymbol | Symbols) for value in inputs):
            return NotImplemented
        return dispatch(self, ufunc, method, *inputs, **options)

    return dispatch_or_defer


def _on_symbols_too(name: str) -> Callable[..., Any]:
    def function(*values: Any) -> Any:
        is_symbol = len(values) == 1 and isinstance(values[0], Symbol)
        return getattr(np if is_symbol else math, name)(*values)

    return function


_MATH = SimpleNamespace(**vars(math) | {name: _on_symbols_too(name) for name in _SHARED_WITH_NUMPY})
