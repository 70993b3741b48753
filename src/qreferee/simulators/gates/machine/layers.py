"""A layer of SU(2) matrices on many qubits, in a quarter of the operations for each.

A matrix is diag(1, a*·b/|b|²) · [[1, −1], [t, 1]] · diag(a, b*), with t = |b|²/|a|² real. The
diagonals of all the qubits take one pass before these shears and one after.
"""

from qreferee.simulators.gates.machine.memory import (
    Pair,
    Pointer,
    cross,
    dot,
    pointer,
    register,
    where_small,
)
from qreferee.simulators.lanes import (
    LANES,
    Lanes,
    broadcast,
    inlined,
    load,
    load_pair,
    store,
    store_pair,
    subroutine,
    times,
)


@subroutine
def split(memory: Pointer, op: Pointer) -> None:
    """The first diagonal, the last, and then t: of a matrix, or of its inverse if `sign` is −1.

    Where |a| or |b| is below `floor`, it is raised to about that, since both are divided by.
    """
    out, matrix, sign = register(memory, op[1]), register(memory, op[2]), load(memory, op[3])
    floor = memory[op[4] * LANES]
    a = load(matrix, 0), sign * load(matrix, 1)
    b = sign * load(matrix, 2), sign * load(matrix, 3)
    a = where_small(dot(a, a), floor * floor, broadcast(floor), a[0]), a[1]
    b = where_small(dot(b, b), floor * floor, broadcast(floor), b[0]), b[1]
    store_pair(out, 0, a)
    store_pair(out, 1, (b[0], 0.0 - b[1]))
    store_pair(out, 2, (broadcast(1.0), broadcast(0.0)))
    store_pair(out, 3, (dot(a, b) / dot(b, b), cross(a, b) / dot(b, b)))
    store(out, 8, dot(b, b) / dot(a, a))


@subroutine
def diagonal(memory: Pointer, op: Pointer, code: Pointer) -> None:
    """out[x] = source[map(x)] times entry x of a table, or of the tensor product of two."""
    out, source, n_lows = register(memory, op[1]), register(memory, op[2]), op[3]
    places, lows, highs = pointer(code, op[5]), register(memory, op[6]), register(memory, op[7])
    if op[4] == 1:
        for low in range(n_lows):
            value = load_pair(pointer(source, places[n_lows] ^ places[low]), 0)
            store_pair(out, low, times(load_pair(lows, low), value))
        return
    for high in range(op[4]):
        base, factor = places[n_lows + high], load_pair(highs, high)
        for low in range(n_lows):
            value = load_pair(pointer(source, base ^ places[low]), 0)
            store_pair(out, low, times(times(factor, load_pair(lows, low)), value))
        out = register(out, 2 * n_lows)


@inlined
def _sheared(t: Lanes, u: Pair, v: Pair) -> tuple[Pair, Pair]:
    return (u[0] - v[0], u[1] - v[1]), (v[0] + t * u[0], v[1] + t * u[1])


@inlined
def shear(memory: Pointer, turn: Pointer, block: Pointer, span: int) -> None:
    """Shear two qubits. Words 1 and 7 are their t, and 5 and 6 their masks; 6 is 0 for just one."""
    low, high = load(memory, turn[1]), load(memory, turn[7])
    free, second, third = (turn[3] & (span - 1)) * 2 * LANES, turn[5], turn[6]
    at = 0
    while True:
        place = pointer(block, at)
        a, b = _sheared(low, load_pair(place, 0), load_pair(place, second))
        if third:
            c, d = _sheared(low, load_pair(place, third), load_pair(place, second + third))
            (a, c), (b, d) = _sheared(high, a, c), _sheared(high, b, d)
            store_pair(place, third, c)
            store_pair(place, second + third, d)
        store_pair(place, 0, a)
        store_pair(place, second, b)
        at = (at - free) & free
        if at == 0:
            break
