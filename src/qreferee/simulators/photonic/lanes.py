"""Eight doubles as one Numba value, with +, − and ×.

The simulator's inner loops are short and hold a loop of their own, which LLVM does not vectorise.
`load` and `store` index a C-contiguous array as if it were flat and check no bounds, so arrays
are made by `padded`. LLVM maps the type to whatever vector width the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDEX = ir.IntType(32)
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


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("PhotonicLanes")


_LANES = Lanes()


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _widened(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, of: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), of.as_pointer())


@_operation
def zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR(None)


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _VECTOR), align=8)

    return _LANES(array, types.intp), emit


@_operation
def spread(_: Any, array: Any, index: Any) -> Any:
    """One element of the array, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _VECTOR.element)
        return _widened(builder, builder.load(address))

    return _LANES(array, types.intp), emit


@_operation
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _VECTOR)
        builder.store(arguments[2], address, align=8)
        return context.get_dummy_value()

    return types.none(array, types.intp, _LANES), emit


@_operation
def total(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        for shift in (4, 2, 1):
            partners = ir.VectorType(_INDEX, WIDTH)([lane ^ shift for lane in range(WIDTH)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, _INDEX(0))

    return types.float64(_LANES), emit


@_operation
def nearest_integer(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        rint = cgutils.get_or_insert_function(builder.module, kind, f"llvm.rint.v{WIDTH}f64")
        return builder.call(rint, arguments)

    return _LANES(_LANES), emit


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    @_operation
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = [_widened(builder, argument) for argument in arguments]
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return _LANES(left, right), emit

    def choose(left: Any, right: Any) -> Any:
        def call(left: Any, right: Any) -> Any:
            return apply(left, right)

        return call if {left, right} - {types.float64} == {_LANES} else None

    for each in operators:
        overload(each)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
