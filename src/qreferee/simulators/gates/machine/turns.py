"""SU(2) matrices: making them, multiplying them, and turning pairs of amplitudes with them."""

from math import cos, sin

import numpy as np

from qreferee.simulators.gates.machine.layers import shear
from qreferee.simulators.gates.machine.memory import (
    Pair,
    Pointer,
    any_above,
    cross,
    dot,
    plus_conjugate_product,
    plus_product,
    pointer,
    register,
)
from qreferee.simulators.gates.machine.opcodes import (
    ABOUT_X,
    ABOUT_Y,
    ABOUT_Z,
    GENERAL,
    SHEARS,
    TANGENT_ONLY,
    WORDS,
)
from qreferee.simulators.lanes import (
    LANES,
    LARGEST_FAST_ANGLE,
    Lanes,
    broadcast,
    cos_sin,
    inlined,
    load,
    load_pair,
    store,
    store_pair,
    subroutine,
    times,
)

Two = tuple[Pair, Pair]  # two amplitudes, or the a and b of an SU(2) matrix


@inlined
def _load_two(place: Pointer) -> Two:
    return load_pair(place, 0), load_pair(place, 1)


@inlined
def _inverse(matrix: Two) -> Two:
    a, b = matrix
    return (a[0], 0.0 - a[1]), (0.0 - b[0], 0.0 - b[1])


@inlined
def _turned(form: int, matrix: Two, u: Pair, v: Pair) -> Two:
    a, b = matrix
    if form == ABOUT_X:
        return (
            (a[0] * u[0] - b[1] * v[1], a[0] * u[1] + b[1] * v[0]),
            (a[0] * v[0] - b[1] * u[1], a[0] * v[1] + b[1] * u[0]),
        )
    if form == ABOUT_Y:
        return (
            (a[0] * u[0] - b[0] * v[0], a[0] * u[1] - b[0] * v[1]),
            (a[0] * v[0] + b[0] * u[0], a[0] * v[1] + b[0] * u[1]),
        )
    first, second = times(a, u), (dot(a, v), cross(a, v))
    if form == ABOUT_Z:
        return first, second
    first = first[0] - b[0] * v[0] - b[1] * v[1], first[1] - b[0] * v[1] + b[1] * v[0]
    return first, plus_product(second, b, u)


@inlined
def _add_three(place: Pointer, x: Lanes, y: Lanes, z: Lanes) -> None:
    store(place, 0, load(place, 0) + x)
    store(place, 1, load(place, 1) + y)
    store(place, 2, load(place, 2) + z)


@inlined
def _tangent(adjoints: Two, amplitudes: Two) -> tuple[Lanes, Lanes, Lanes]:
    """Im⟨adjoints|σ|amplitudes⟩ for σ = X, Y and Z."""
    (m, n), (u, v) = adjoints, amplitudes
    return cross(m, v) + cross(n, u), dot(n, u) - dot(m, v), cross(m, u) - cross(n, v)


@inlined
def axis(memory: Pointer, op: Pointer) -> None:
    """A rotation about one axis: a cosine first, a sine at `place`, and zeros elsewhere."""
    out, angle, place = register(memory, op[1]), load(memory, op[2]) * load(memory, op[3]), op[4]
    cosine, sine = cos_sin(angle)
    store_pair(out, 0, (cosine, broadcast(0.0)))
    store_pair(out, 1, (broadcast(0.0), broadcast(0.0)))
    store(out, place, sine)
    if any_above(angle * angle, LARGEST_FAST_ANGLE**2):
        for lane in range(LANES):
            large = memory[op[2] * LANES + lane] * memory[op[3] * LANES + lane]
            if abs(large) > LARGEST_FAST_ANGLE:
                out[lane], out[place * LANES + lane] = cos(large), sin(large)


@inlined
def compose(memory: Pointer, op: Pointer) -> None:
    out, later = register(memory, op[1]), _load_two(register(memory, op[2]))
    a, b = _load_two(register(memory, op[3]))
    a, b = _turned(np.int64(GENERAL), later, a, b)
    store_pair(out, 0, a)
    store_pair(out, 1, b)


@subroutine
def add_turned_back(memory: Pointer, op: Pointer) -> None:
    """Add to `out` the vector g′ for which g′·σ = U†(g·σ)U, and add g itself to `also`."""
    out, matrix, g = register(memory, op[1]), _load_two(register(memory, op[2])), op[3]
    also = register(memory, op[4])
    x, y, z = load(memory, g), load(memory, g + 1), load(memory, g + 2)
    _add_three(also, x, y, z)
    a, b = matrix
    top = plus_conjugate_product((z * a[0], z * a[1]), (x, y), b)
    bottom = plus_product((0.0 - z * b[0], 0.0 - z * b[1]), (x, y), a)
    below = plus_product(times(a, bottom), (0.0 - b[0], 0.0 - b[1]), top)
    _add_three(out, below[0], below[1], dot(a, top) + dot(b, bottom))


@subroutine
def add_tangent(memory: Pointer, op: Pointer) -> None:
    """Add to a matrix's tangent, given the adjoint of the state that it makes from |0⟩."""
    x, y, z = _tangent(_load_two(register(memory, op[3])), _load_two(register(memory, op[2])))
    _add_three(register(memory, op[1]), x, y, z)


# A turn's words are its form, its matrix, the least block that holds its pairs, the bits that
# tell its pairs apart, the other bits of their first and second amplitudes, and its tangent.


@inlined
def _turn(form: int, memory: Pointer, turn: Pointer, block: Pointer, span: int) -> None:
    matrix = _load_two(register(memory, turn[1]))
    free = (turn[3] & (span - 1)) * 2 * LANES
    firsts = register(block, 2 * (turn[4] & (span - 1)))
    seconds = register(block, 2 * (turn[5] & (span - 1)))
    at = 0
    while True:
        first, second = pointer(firsts, at), pointer(seconds, at)
        u, v = _turned(form, matrix, load_pair(first, 0), load_pair(second, 0))
        store_pair(first, 0, u)
        store_pair(second, 0, v)
        at = (at - free) & free
        if at == 0:
            break


@inlined
def _turn_back(
    form: int, memory: Pointer, turn: Pointer, block: Pointer, span: int, to_adjoint: int
) -> None:
    matrix = _inverse(_load_two(register(memory, turn[1])))
    free = (turn[3] & (span - 1)) * 2 * LANES
    firsts = register(block, 2 * (turn[4] & (span - 1)))
    seconds = register(block, 2 * (turn[5] & (span - 1)))
    x = y = z = broadcast(0.0)
    at = 0
    while True:
        first, second = pointer(firsts, at), pointer(seconds, at)
        first_adjoint, second_adjoint = register(first, to_adjoint), register(second, to_adjoint)
        u, v = load_pair(first, 0), load_pair(second, 0)
        m, n = load_pair(first_adjoint, 0), load_pair(second_adjoint, 0)
        tangent = _tangent((m, n), (u, v))
        if form == ABOUT_X or form >= GENERAL:
            x += tangent[0]
        if form == ABOUT_Y or form >= GENERAL:
            y += tangent[1]
        if form == ABOUT_Z or form >= GENERAL:
            z += tangent[2]
        if form != TANGENT_ONLY:
            u, v = _turned(form, matrix, u, v)
            store_pair(first, 0, u)
            store_pair(second, 0, v)
            m, n = _turned(form, matrix, m, n)
            store_pair(first_adjoint, 0, m)
            store_pair(second_adjoint, 0, n)
        at = (at - free) & free
        if at == 0:
            break
    _add_three(register(memory, turn[6]), x, y, z)


@subroutine
def sweep(memory: Pointer, op: Pointer, code: Pointer) -> None:
    """Apply turns whose spans never shrink, each as soon as its span is done and still cached."""
    state, size, least, count = op[1], op[2], op[3], op[4]
    stop = 0
    while stop < size:
        stop += least
        for number in range(count):
            turn = pointer(code, op[5] + number * WORDS)
            form, span = turn[0], max(turn[2], least)
            if stop & (span - 1):
                break
            if (((stop - span) & ~turn[3]) ^ turn[4]) & -span:
                continue
            block = register(memory, state + 2 * (stop - span))
            if form == SHEARS:
                shear(memory, turn, block, span)
            elif form == GENERAL:
                _turn(np.int64(GENERAL), memory, turn, block, span)
            elif form == ABOUT_X:
                _turn(np.int64(ABOUT_X), memory, turn, block, span)
            elif form == ABOUT_Y:
                _turn(np.int64(ABOUT_Y), memory, turn, block, span)
            else:
                _turn(np.int64(ABOUT_Z), memory, turn, block, span)


@subroutine
def sweep_back(memory: Pointer, op: Pointer, code: Pointer) -> None:
    """Undo a sweep on a state and on its adjoint, and add to the turns' tangents."""
    state, size, least, count, to_adjoint = op[1], op[2], op[3], op[4], op[6] - op[1]
    start = 0
    while start < size:
        for number in range(count - 1, -1, -1):
            turn = pointer(code, op[5] + number * WORDS)
            form, span = turn[0], max(turn[2], least)
            if start & (span - 1) or ((start & ~turn[3]) ^ turn[4]) & -span:
                continue
            block = register(memory, state + 2 * start)
            if form == TANGENT_ONLY:
                _turn_back(np.int64(TANGENT_ONLY), memory, turn, block, span, to_adjoint)
            elif form == GENERAL:
                _turn_back(np.int64(GENERAL), memory, turn, block, span, to_adjoint)
            elif form == ABOUT_X:
                _turn_back(np.int64(ABOUT_X), memory, turn, block, span, to_adjoint)
            elif form == ABOUT_Y:
                _turn_back(np.int64(ABOUT_Y), memory, turn, block, span, to_adjoint)
            else:
                _turn_back(np.int64(ABOUT_Z), memory, turn, block, span, to_adjoint)
        start += least
