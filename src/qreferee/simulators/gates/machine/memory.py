"""Pointers and a few operations on lanes, as machine instructions.

Passing an array to a subroutine counts a reference, which would cost more than a small gate does.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from qreferee.simulators.lanes import LANES, VECTOR, Lanes, inlined
from qreferee.simulators.vectors import INDEX, address

Pointer = Any
Pair = tuple[Lanes, Lanes]

# Callers leave out the typing context, which a type checker cannot know.
_intrinsic: Any = intrinsic


@_intrinsic
def pointer(_: Any, array: Any, offset: Any) -> Any:
    """A pointer to an element of a C-contiguous array, or so many elements past a pointer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return address(context, builder, signature, arguments, context.get_data_type(array.dtype))

    return types.CPointer(array.dtype)(array, types.intp), emit


@_intrinsic
def register(_: Any, memory: Any, number: Any) -> Any:
    """A pointer to a register, even in memory that was given as words of code."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = address(context, builder, signature, arguments, VECTOR.llvm)
        return builder.bitcast(place, ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(memory, types.intp), emit


@_intrinsic
def across(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """A vector from its lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = VECTOR.llvm(ir.Undefined)
        for lane, value in enumerate(arguments):
            vector = builder.insert_element(vector, value, INDEX(lane))
        return vector

    return VECTOR(*[types.float64] * LANES), emit


@_intrinsic
def unless_zero(_: Any, test: Any, value: Any) -> Any:
    """`value`, but 0 in the lanes where `test` is 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = VECTOR.llvm(None)
        return builder.select(builder.fcmp_ordered("==", arguments[0], zero), zero, arguments[1])

    return VECTOR(VECTOR, VECTOR), emit


@_intrinsic
def any_above(_: Any, values: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], VECTOR.widened(builder, arguments[1]))
        bits = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(above, bits), bits(0))

    return types.boolean(VECTOR, types.float64), emit


@_intrinsic
def where_small(_: Any, test: Any, limit: Any, small: Any, other: Any) -> Any:
    """`small` in the lanes where `test` is below the limit, and elsewhere `other`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        below = builder.fcmp_ordered("<", arguments[0], VECTOR.widened(builder, arguments[1]))
        return builder.select(below, *arguments[2:])

    return VECTOR(VECTOR, types.float64, VECTOR, VECTOR), emit


@_intrinsic
def root(_: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = ir.FunctionType(VECTOR.llvm, [VECTOR.llvm]), f"llvm.sqrt.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return VECTOR(VECTOR), emit


@inlined
def dot(left: Pair, right: Pair) -> Lanes:
    """Re(left* · right)."""
    return left[0] * right[0] + left[1] * right[1]


@inlined
def cross(left: Pair, right: Pair) -> Lanes:
    """Im(left* · right)."""
    return left[0] * right[1] - left[1] * right[0]


@inlined
def plus_product(total: Pair, left: Pair, right: Pair) -> Pair:
    return (
        total[0] + left[0] * right[0] - left[1] * right[1],
        total[1] + left[0] * right[1] + left[1] * right[0],
    )


@inlined
def plus_conjugate_product(total: Pair, left: Pair, right: Pair) -> Pair:
    """total + left* · right."""
    return (
        total[0] + left[0] * right[0] + left[1] * right[1],
        total[1] + left[0] * right[1] - left[1] * right[0],
    )
