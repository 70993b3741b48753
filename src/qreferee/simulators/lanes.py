"""A vector of doubles for Numba, holding one number for each of a group of rows.

Every row of a group goes through the same vector instructions, so its result cannot depend on its
place in the batch. `load` and `store` see a C-contiguous array as a flat run of such vectors.
"""

from math import factorial, pi
from typing import Any

from numba import njit, types
from numba.extending import intrinsic, register_jitable

from qreferee.simulators.vectors import Vector, load_and_store

LANES = 4
VECTOR = Vector(LANES)

_ROUNDER = 1.5 * 2.0**52  # adding and then subtracting it rounds to a whole number
# 2π in two parts; the first is short, so that its whole multiples are exact.
_TURN_HIGH, _TURN_LOW = 6.2831853069365025, 2.430840202602477e-10
LARGEST_FAST_ANGLE = 1e5  # `cos_sin` loses digits past this
_COSINE_SERIES = tuple((-1) ** k / factorial(2 * k) for k in range(8, -1, -1))
_SINE_SERIES = tuple((-1) ** k / factorial(2 * k + 1) for k in range(8, -1, -1))

# Helpers that only kernels may call, compiled into their callers and cached with them. A subroutine
# is compiled once, unless it is given a literal: hence arguments such as `np.bool_(False)`.
subroutine: Any = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]
inlined: Any = register_jitable(error_model="numpy", forceinline=True)

Lanes = Any
load, store = load_and_store(VECTOR, unit=VECTOR.llvm)


@intrinsic
def _broadcast(typing_context: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return VECTOR.widened(builder, arguments[0])

    return VECTOR(types.float64), emit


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


@inlined
def cos_sin(angle: Lanes) -> tuple[Lanes, Lanes]:
    """Taylor series at a quarter of the reduced angle, then doubled twice; good to about 1e-15."""
    turns = (angle * (0.5 / pi) + _ROUNDER) - _ROUNDER
    quarter = ((angle - turns * _TURN_HIGH) - turns * _TURN_LOW) * 0.25
    square = quarter * quarter
    even, odd = broadcast(_COSINE_SERIES[0]), broadcast(_SINE_SERIES[0])
    for term in range(1, len(_SINE_SERIES)):
        even = even * square + _COSINE_SERIES[term]
        odd = odd * square + _SINE_SERIES[term]
    pair = (even, odd * quarter)
    pair = times(pair, pair)
    return times(pair, pair)
