"""A vector of doubles for Numba, holding one number for each of a group of rows.

Every row of a group goes through the same vector instructions, so its result cannot depend on its
place in the batch, and speed does not rest on the compiler's choosing to vectorise a loop.
`load` and `store` see a C-contiguous array as a flat run of such vectors, and check no bounds.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

LANES = 4
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)

# Helpers of kernels, compiled into their callers and cached with them.
subroutine: Any = register_jitable(error_model="numpy")
inlined: Any = register_jitable(error_model="numpy", forceinline=True)

Lanes = Any


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="RowLanes")


_LANES = LanesType()


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _as_vector(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    index = ir.IntType(32)
    first = builder.insert_element(_VECTOR(ir.Undefined), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))


def _define(operation: Any, instruction: str) -> None:
    operands = [(_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES)]

    def result_type(left: Any, right: Any) -> LanesType | None:
        return _LANES if (left, right) in operands else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (_as_vector(builder, argument) for argument in arguments)
        return getattr(builder, instruction)(left, right, flags=("contract",))

    type_callable(operation)(lambda context: result_type)
    for pair in operands:
        lower_builtin(operation, *pair)(generate)


for _operation, _instruction in [
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.imul, "fmul"),
    (operator.truediv, "fdiv"),
]:
    _define(_operation, _instruction)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def _load(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _LANES(array, types.intp), generate


@intrinsic
def _store(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(_as_vector(builder, arguments[2]), address, align=8)

    return types.void(array, types.intp, value), generate


@intrinsic
def _broadcast(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(builder, arguments[0])

    return _LANES(types.float64), generate


# Callers leave out the typing context, which a type checker cannot know.
load: Any = _load
store: Any = _store
broadcast: Any = _broadcast


@inlined
def as_pair(number: complex) -> tuple[Lanes, Lanes]:
    return broadcast(number.real), broadcast(number.imag)


@inlined
def load_pair(array: Any, index: int) -> tuple[Lanes, Lanes]:
    """A complex number, or a cosine and sine, kept as two neighbouring vectors."""
    return load(array, 2 * index), load(array, 2 * index + 1)


@inlined
def store_pair(array: Any, index: int, pair: tuple[Lanes, Lanes]) -> None:
    store(array, 2 * index, pair[0])
    store(array, 2 * index + 1, pair[1])


@inlined
def times(left: tuple[Lanes, Lanes], right: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    """The complex product, which is also the rotation of a point by a (cosine, sine) pair."""
    return left[0] * right[0] - left[1] * right[1], left[0] * right[1] + left[1] * right[0]
