"""What must be stood in for while a QNode's function runs on symbols.

PennyLane tests the values that go into a state preparation, and its tensors accept only numbers.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import autoray
import numpy as np
import pennylane as qml

from qreferee.circuits.stand_ins import only_for_numbers, standing_in
from qreferee.circuits.symbols import ComplexSymbol, Symbol, Symbols, is_symbolic, plain

for _kind in (Symbol, ComplexSymbol):
    autoray.register_backend(_kind, "numpy")


def admitting_symbols(function: Callable[..., Any]) -> AbstractContextManager[None]:
    return standing_in(
        function,
        (qml.StatePrep, "__init__", _preparing),
        (qml.BasisState, "__init__", _preparing),
        (qml.numpy.tensor, "__array_ufunc__", _deferring),
        (qml.numpy, "nan_to_num", only_for_numbers),
    )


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
