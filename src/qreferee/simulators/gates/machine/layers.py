"""A layer of SU(2) matrices on many qubits, in a quarter of the multiply-adds for each.

A matrix is diag(a, |a|·b/|b|) · [[1, −t], [t, 1]] · diag(1, p), with t = |b|/|a| real. The
diagonals of all the qubits take one pass before the shears and one after.
"""

from qreferee.simulators.gates.machine.memory import (
    Pointer,
    dot,
    pointer,
    register,
    root,
    where_small,
)
from qreferee.simulators.lanes import (
    LANES,
    broadcast,
    inlined,
    load,
    load_pair,
    store,
    store_pair,
    subroutine,
    times,
)

# Shears divide by |a|. With this floor, a product over all the qubits stays in range.
_LEAST_MODULUS = 1e-13


@subroutine
def split(memory: Pointer, op: Pointer) -> None:
    """The first diagonal, the last, and then t: of a matrix, or of its inverse if `sign` is −1."""
    out, matrix, sign = register(memory, op[1]), register(memory, op[2]), load(memory, op[3])
    zero, floor = broadcast(0.0), broadcast(_LEAST_MODULUS)
    a = load(matrix, 0), sign * load(matrix, 1)
    b = sign * load(matrix, 2), sign * load(matrix, 3)
    a = where_small(dot(a, a), _LEAST_MODULUS**2, floor, a[0]), a[1]
    b = where_small(dot(b, b), 1e-60, broadcast(1e-30), b[0]), b[1]
    of_a, of_b = root(dot(a, a)), root(dot(b, b))
    scale, both = 1.0 / (of_a * of_b), times(a, b)
    ratio = of_a * of_a * scale
    store_pair(out, 0, (broadcast(1.0), zero))
    store_pair(out, 1, (both[0] * scale, zero - both[1] * scale))
    store_pair(out, 2, a)
    store_pair(out, 3, (b[0] * ratio, b[1] * ratio))
    store(out, 8, of_b * of_b * scale)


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
def shear_two(memory: Pointer, turn: Pointer, block: Pointer, span: int) -> None:
    """Shear two qubits at once. Words 1 and 7 are their t, and words 5 and 6 their bits."""
    low, high = load(memory, turn[1]), load(memory, turn[7])
    free, second, third = (turn[3] & (span - 1)) * 2 * LANES, 2 * turn[5], 2 * turn[6]
    at = 0
    while True:
        place = pointer(block, at)
        for part in range(2):
            a, b = load(place, part), load(place, second + part)
            c, d = load(place, third + part), load(place, second + third + part)
            a, b, c, d = a - low * b, b + low * a, c - low * d, d + low * c
            store(place, part, a - high * c)
            store(place, second + part, b - high * d)
            store(place, third + part, c + high * a)
            store(place, second + third + part, d + high * b)
        at = (at - free) & free
        if at == 0:
            break
