"""A vector of doubles for Numba, holding one number for each of a group of rows.

Every row of a group goes through the same vector instructions, so its result cannot depend on its
place in the batch. `load` and `store` see a C-contiguous array as a flat run of such vectors.
"""

from typing import Any

from numba import njit, types
from numba.extending import intrinsic, register_jitable

from qreferee.simulators.vectors import Vector, load_and_store

LANES = 4
_VECTOR = Vector(LANES)

# Helpers that only kernels may call, compiled into their callers and cached with them. A subroutine
# is compiled once, unless it is given a literal: hence arguments such as `np.bool_(False)`.
subroutine: Any = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]
inlined: Any = register_jitable(error_model="numpy", forceinline=True)

Lanes = Any
load, store = load_and_store(_VECTOR, unit=_VECTOR.llvm)


@intrinsic
def _broadcast(typing_context: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _VECTOR.widened(builder, arguments[0])

    return _VECTOR(types.float64), emit


# Callers leave out the typing context, which a type checker cannot know.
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
