"""Send the quantum calls of a running module elsewhere, and leave all other calls alone.

A QNode may be an attribute, a global, a closure or made anew in each `forward`, so no walk of a
module finds them all. Instead each library's entry point is wrapped, once, by a function that
does nothing new unless a `Swap` is active in the calling thread.
"""

import sys
import warnings
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from functools import cache, wraps
from importlib import import_module
from typing import Any, TypeVar

from torch import nn

from qreferee.errors import ModelError
from qreferee.hybrids.parts import Part, Runner

Reading = TypeVar("Reading")

# A library's module, its class and method, and the function of this package that stands in.
_ENTRY_POINTS = (
    ("pennylane", "QNode", "__call__", "qnodes:call_qnode"),
    ("pennylane.qnn", "TorchLayer", "_evaluate_qnode", "qnodes:call_torch_layer"),
    ("qiskit_machine_learning.connectors", "TorchConnector", "forward", "layers:call_connector"),
    ("merlin", "QuantumLayer", "forward", "layers:call_merlin_layer"),
)
_ACTIVE: ContextVar["Swap | None"] = ContextVar("swap", default=None)


class Readings:
    """The quantum parts that a module has called so far, each read when it was first met.

    If `lenient`, a part that cannot be read runs in its own library, with one warning.
    """

    def __init__(self, module: nn.Module, lenient: bool = False) -> None:
        self.module, self.lenient = module, lenient
        self.parts: list[Part] = []
        self.calls = 0
        # PennyLane before 0.31 gave a TorchLayer's QNode one row at a time.
        self.unstacks_layers = False
        self._known: dict[Hashable, Any] = {}
        self._warned: set[str] = set()
        for library, *entry_point in _ENTRY_POINTS:
            if library in sys.modules:
                _intercept(library, *entry_point)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts afresh, since a reading holds on to the module that was read."""
        return Readings, (self.module, self.lenient)

    def remembered(self, key: Hashable, make: Callable[[], Reading]) -> Reading:
        if (found := self._known.get(key, self)) is self:
            found = self._known[key] = make()
        return found

    def read(self, key: Hashable, name: str, read: Callable[[], Reading]) -> Reading | None:
        """What `read` gave for this key, or None if the part is left to its library."""

        def attempt() -> Reading | None:
            try:
                return read()
            except ModelError as error:
                self.leave(name, str(error))
                return None

        return self.remembered(key, attempt)

    def added(self, part: Part) -> Part:
        if self.lenient and (reason := part.circuit.untraced_reason):
            raise ModelError(f"{reason}.")
        self.parts.append(part)
        return part

    def leave(self, name: str, reason: str) -> None:
        reason = reason[0].lower() + reason[1:]
        if not self.lenient:
            raise ModelError(f"{name} cannot be run on the simulator: {reason}")
        self.warn(f"{name} is left to its own library: {reason}")

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            warnings.warn(text, stacklevel=2)

    def name_of(self, layer: nn.Module) -> str:
        path = next((name for name, each in self.module.named_modules() if each is layer), "")
        return f"the {type(layer).__name__}" + f" `{path}`" * bool(path)


class Swap:
    """While `call` runs, each quantum part is computed by `run`."""

    def __init__(self, readings: Readings, run: Runner) -> None:
        self.readings, self.run = readings, run

    def call(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
        token = _ACTIVE.set(self)
        try:
            return function(*args, **keywords)
        finally:
            _ACTIVE.reset(token)


def active_swap() -> Swap | None:
    return _ACTIVE.get()


@cache
def _intercept(library: str, class_name: str, method: str, stand_in: str) -> None:
    kind = getattr(import_module(library), class_name)
    home, _, name = stand_in.partition(":")
    handle, original = getattr(import_module(f"{__package__}.{home}"), name), getattr(kind, method)

    @wraps(original)
    def intercepted(self: Any, /, *args: Any, **keywords: Any) -> Any:
        if (swap := _ACTIVE.get()) is not None:
            swap.readings.calls += 1
            # Reading a part calls its library, which must then be left alone.
            token = _ACTIVE.set(None)
            try:
                returned = handle(swap, self, *args, **keywords)
            finally:
                _ACTIVE.reset(token)
            if returned is not NotImplemented:
                return returned
        return original(self, *args, **keywords)

    setattr(kind, method, intercepted)
