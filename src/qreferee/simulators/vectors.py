"""Short vectors of doubles as Numba values, with +, −, × and ÷ among them and with floats.

Speed then does not rest on the compiler's choosing to vectorise a loop. LLVM maps a vector to
whatever width the processor has.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

INDEX = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")

    @property
    def llvm(self) -> ir.VectorType:
        return ir.VectorType(ir.DoubleType(), self.width)

    def widened(self, builder: Any, value: Any) -> Any:
        """A vector as it is, or a float in every lane."""
        if value.type == self.llvm:
            return value
        first = builder.insert_element(self.llvm(ir.Undefined), value, INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(INDEX, self.width)(None))


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def address(context: Any, builder: Any, signature: Any, arguments: Any, unit: Any) -> Any:
    """Where the first argument, a C-contiguous array or a pointer, is after so many units."""
    data = arguments[0]
    if isinstance(signature.args[0], types.Array):
        data = context.make_array(signature.args[0])(context, builder, data).data
    return builder.gep(builder.bitcast(data, unit.as_pointer()), [arguments[1]])


def load_and_store(vector: Vector, unit: Any) -> tuple[Any, Any]:
    """`load(array, index)` and `store(array, index, value)`, which check no bounds."""

    def place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = address(context, builder, signature, arguments, unit)
        return builder.bitcast(start, vector.llvm.as_pointer())

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(place(context, builder, signature, arguments), align=8)

        return vector(array, types.intp), emit

    @intrinsic
    def store(_: Any, array: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            target = place(context, builder, signature, arguments)
            builder.store(vector.widened(builder, arguments[2]), target, align=8)

        return types.void(array, types.intp, value), emit

    return load, store


def _result_type(left: Any, right: Any) -> Vector | None:
    if left == types.float64:
        left, right = right, left
    return left if isinstance(left, Vector) and right in (left, types.float64) else None


def _define(instruction: str, *operations: Any) -> None:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (signature.return_type.widened(builder, each) for each in arguments)
        return getattr(builder, instruction)(left, right, flags=("contract",))

    for operation in operations:
        type_callable(operation)(lambda context: _result_type)
        for pair in (Vector, Vector), (Vector, types.float64), (types.float64, Vector):
            lower_builtin(operation, *pair)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)
