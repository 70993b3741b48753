"""Passes over a whole state, other than turns.

An affine map of indices is two tables: index `high · lows + low` goes to `highs[high] ^ lows[low]`.
"""

from qreferee.simulators.gates.machine.memory import (
    Pair,
    Pointer,
    cross,
    dot,
    plus_conjugate_product,
    pointer,
    register,
)
from qreferee.simulators.lanes import (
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
def outer(memory: Pointer, op: Pointer) -> None:
    """The tensor product of two states, the first on the low bits."""
    out, lows, highs = register(memory, op[1]), register(memory, op[2]), register(memory, op[4])
    n_lows = op[3]
    for half in range(op[5] >> 1):
        even, odd = load_pair(highs, 2 * half), load_pair(highs, 2 * half + 1)
        for low in range(n_lows):
            value = load_pair(lows, low)
            store_pair(out, low, times(even, value))
            store_pair(out, n_lows + low, times(odd, value))
        out = register(out, 4 * n_lows)


@inlined
def _add_pair(totals: Pointer, index: int, pair: Pair) -> None:
    real, imaginary = load_pair(totals, index)
    store_pair(totals, index, (real + pair[0], imaginary + pair[1]))


@subroutine
def outer_back(memory: Pointer, op: Pointer) -> None:
    """Add to the adjoints of both factors, given that of their product."""
    adjoint, lows, highs = register(memory, op[1]), register(memory, op[2]), register(memory, op[4])
    n_lows, low_adjoints, high_adjoints = op[3], register(memory, op[6]), register(memory, op[7])
    for half in range(op[5] >> 1):
        even, odd = load_pair(highs, 2 * half), load_pair(highs, 2 * half + 1)
        evens = odds = broadcast(0.0), broadcast(0.0)
        for low in range(n_lows):
            value = load_pair(lows, low)
            first, second = load_pair(adjoint, low), load_pair(adjoint, n_lows + low)
            evens = plus_conjugate_product(evens, value, first)
            odds = plus_conjugate_product(odds, value, second)
            total = plus_conjugate_product(load_pair(low_adjoints, low), even, first)
            store_pair(low_adjoints, low, plus_conjugate_product(total, odd, second))
        # Only now, since two qubits that start alike share one adjoint.
        _add_pair(high_adjoints, 2 * half, evens)
        _add_pair(high_adjoints, 2 * half + 1, odds)
        adjoint = register(adjoint, 4 * n_lows)


@subroutine
def permute(memory: Pointer, op: Pointer, code: Pointer) -> None:
    """out[x] = source[map(x)], where the map counts doubles and has at least two lows."""
    out, source, n_lows = register(memory, op[1]), register(memory, op[2]), op[3]
    lows = pointer(code, op[5])
    for high in range(op[4]):
        base = lows[n_lows + high]
        for half in range(n_lows >> 1):
            store_pair(out, 0, load_pair(pointer(source, base ^ lows[2 * half]), 0))
            store_pair(out, 1, load_pair(pointer(source, base ^ lows[2 * half + 1]), 0))
            out = register(out, 4)


@subroutine
def sparse(memory: Pointer, op: Pointer, code: Pointer) -> None:
    """Multiply by a fixed matrix, wherever the `free` bits may be.

    The tables are each row's place in the state, each row's end among the entries, the entries'
    columns and their values.
    """
    state, copy, free, n_rows = register(memory, op[1]), register(memory, op[2]), op[3], op[4]
    places, ends, columns = pointer(code, op[5]), pointer(code, op[6]), pointer(code, op[7])
    values = register(pointer(code, op[8]), 0)
    at = 0
    while True:
        for row in range(n_rows):
            store_pair(copy, row, load_pair(state, at + places[row]))
        start = 0
        for row in range(n_rows):
            a = b = c = d = broadcast(0.0)
            for entry in range(start, ends[row]):
                real, imaginary = load_pair(copy, columns[entry])
                a += values[2 * entry] * real
                b += values[2 * entry + 1] * imaginary
                c += values[2 * entry] * imaginary
                d += values[2 * entry + 1] * real
            store_pair(state, at + places[row], (a - b, c + d))
            start = ends[row]
        at = (at - free) & free
        if at == 0:
            break


@subroutine
def damp(memory: Pointer, op: Pointer) -> None:
    """Mix a qubit's two populations by a real matrix, and scale its coherences."""
    state, stride, factors = register(memory, op[1]), 2 * op[3], register(memory, op[4])
    (a, b), (c, d), scale = load_pair(factors, 0), load_pair(factors, 1), load(factors, 4)
    for index in range(op[2] >> 1):
        at = index + 3 * (index & -stride)
        ground, excited = load(state, at), load(state, at + 3 * stride)
        store(state, at, a * ground + b * excited)
        store(state, at + stride, scale * load(state, at + stride))
        store(state, at + 2 * stride, scale * load(state, at + 2 * stride))
        store(state, at + 3 * stride, c * ground + d * excited)


# A table of phases is built a bit at a time. Where that bit is 0 it is `even · odd`, and where it
# is 1 it is `even · odd*`. Those are smaller tables, which repeat as their masks say.


@inlined
def _halves(memory: Pointer, op: Pointer) -> tuple[Pointer, int, Pointer, int]:
    return register(memory, op[3]), op[4], register(memory, op[5]), op[6]


@inlined
def _both_phases(halves: tuple[Pointer, int, Pointer, int], index: int) -> tuple[Pair, Pair]:
    evens, even_mask, odds, odd_mask = halves
    even, odd = load_pair(evens, index & even_mask), load_pair(odds, index & odd_mask)
    real, imaginary = even[0] * odd[0], even[1] * odd[0]
    return (
        (real - even[1] * odd[1], imaginary + even[0] * odd[1]),
        (real + even[1] * odd[1], imaginary - even[0] * odd[1]),
    )


@inlined
def spread(memory: Pointer, op: Pointer) -> None:
    """Build a table from two smaller ones, which may lie at the starts of its halves."""
    out, half = register(memory, op[1]), op[2]
    halves = _halves(memory, op)
    for index in range(half - 1, -1, -1):
        low, high = _both_phases(halves, index)
        store_pair(out, index, low)
        store_pair(out, half + index, high)


@subroutine
def phases(memory: Pointer, op: Pointer) -> None:
    """Multiply a state by the table that `spread` would build."""
    state, half = register(memory, op[1]), op[2]
    halves = _halves(memory, op)
    for index in range(half):
        low, high = _both_phases(halves, index)
        store_pair(state, index, times(load_pair(state, index), low))
        store_pair(state, half + index, times(load_pair(state, half + index), high))


@inlined
def _undo_phase(state: Pointer, adjoint: Pointer, slopes: Pointer, at: int, phase: Pair) -> None:
    value, pull = load_pair(state, at), load_pair(adjoint, at)
    store(slopes, at, cross(pull, value))
    store_pair(state, at, (dot(phase, value), cross(phase, value)))
    store_pair(adjoint, at, (dot(phase, pull), cross(phase, pull)))


@subroutine
def phases_back(memory: Pointer, op: Pointer) -> None:
    """Undo `phases` on a state and its adjoint, and keep Im(adjoint* · state) for each index."""
    state, half = register(memory, op[1]), op[2]
    halves = _halves(memory, op)
    adjoint, slopes = register(memory, op[7]), register(memory, op[8])
    for index in range(half):
        low, high = _both_phases(halves, index)
        _undo_phase(state, adjoint, slopes, index, low)
        _undo_phase(state, adjoint, slopes, half + index, high)
