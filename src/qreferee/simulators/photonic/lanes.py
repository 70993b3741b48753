"""Eight doubles as one Numba value.

The simulator's inner loops are short and hold a loop of their own, which LLVM does not vectorise.
`load` and `store` index a C-contiguous array as if it were flat and check no bounds, so arrays
are made by `padded`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from qreferee.simulators.vectors import INDEX, Vector, address, load_and_store

WIDTH = 8
_LANES = Vector(WIDTH)
_VECTOR = _LANES.llvm
load, store = load_and_store(_LANES, unit=_VECTOR.element)
# Kernels call an operation without its first argument, which is Numba's typing context.
_operation: Callable[..., Any] = intrinsic


def round_up(size: int, multiple: int = WIDTH) -> int:
    return -(-size // multiple) * multiple


def padded(size: int) -> np.ndarray:
    """Zeros that start on a cache line, with room to load a whole value at any index to `size`."""
    length = round_up(size) + WIDTH
    memory = np.zeros(length + WIDTH)
    start = -memory.ctypes.data // memory.itemsize % WIDTH
    return memory[start : start + length]


def several_padded(count: int, size: int) -> list[np.ndarray]:
    """So many arrays like those of `padded`, for the price of one."""
    length = round_up(size) + WIDTH
    return list(padded(count * length)[: count * length].reshape(count, length))


@_operation
def zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR(None)


@_operation
def spread(_: Any, array: Any, index: Any) -> Any:
    """One element of the array, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = address(context, builder, signature, arguments, _VECTOR.element)
        return _LANES.widened(builder, builder.load(place))

    return _LANES(array, types.intp), emit


@_operation
def total(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        for shift in (4, 2, 1):
            partners = ir.VectorType(INDEX, WIDTH)([lane ^ shift for lane in range(WIDTH)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, INDEX(0))

    return types.float64(_LANES), emit


@_operation
def nearest_integer(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        rint = cgutils.get_or_insert_function(builder.module, kind, f"llvm.rint.v{WIDTH}f64")
        return builder.call(rint, arguments)

    return _LANES(_LANES), emit
