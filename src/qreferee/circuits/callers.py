"""What the user's code is doing as it touches a symbol.

A symbol is not a float and raises no error, so code that asks for its type, or that waits for an
error, may take another path than it does on numbers.
"""

import dis
import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType

_LIBRARIES = {
    "autograd", "autoray", "jax", "numpy", "pennylane", "perceval", "qiskit", "qreferee", "scipy",
    "torch", *sys.stdlib_module_names,
}  # fmt: skip
_TRACER = {"callers", "known_functions", "pennylane_tracing", "stand_ins", "symbols"}
# These ask for a type on behalf of whoever called them.
_TYPE_TESTS = {"__instancecheck__", "isscalar", "is_tensor"}


def is_called_by_user() -> bool:
    return any(map(_is_users, islice(_frames(), 1)))


def asks_for(*names: str) -> bool:
    """Whether the user's code, with one of these names in it, is reading a symbol's property."""
    frame = sys._getframe(2)
    while frame.f_code.co_name in _TYPE_TESTS and frame.f_back:
        frame = frame.f_back
    return not {*names}.isdisjoint(frame.f_code.co_names) and _is_users(frame)


def may_catch_errors() -> bool:
    return any(_is_users(frame) and _has_try(frame.f_code) for frame in _frames())


def _frames() -> Iterator[FrameType]:
    """The callers, from the nearest, as far as the reader that called the user's function."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if not module.startswith("qreferee."):
            yield frame
        elif module.rpartition(".")[2] not in _TRACER:
            return
        frame = frame.f_back


def _is_users(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES


@lru_cache
def _has_try(code: CodeType) -> bool:
    """A `with` has a handler too, which catches nothing."""
    names = [instruction.opname for instruction in dis.get_instructions(code)]
    return names.count("PUSH_EXC_INFO") > names.count("WITH_EXCEPT_START")
