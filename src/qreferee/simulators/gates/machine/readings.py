"""Instructions that measure a state, and their adjoints. Maps are as in `passes`."""

from qreferee.simulators.gates.machine.memory import (
    Pointer,
    cross,
    dot,
    plus_conjugate_product,
    plus_product,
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
)


@subroutine
def squares(memory: Pointer, op: Pointer) -> None:
    out, state = register(memory, op[1]), register(memory, op[2])
    for half in range(op[3] >> 1):
        even, odd = load_pair(state, 2 * half), load_pair(state, 2 * half + 1)
        store_pair(out, half, (dot(even, even), dot(odd, odd)))


@subroutine
def squares_back(memory: Pointer, op: Pointer) -> None:
    slopes, state = register(memory, op[1]), register(memory, op[2])
    adjoint = register(memory, op[4])
    for index in range(op[3]):
        slope, value = 2.0 * load(slopes, index), load_pair(state, index)
        real, imaginary = load_pair(adjoint, index)
        store_pair(adjoint, index, (real + slope * value[0], imaginary + slope * value[1]))


@inlined
def fold(memory: Pointer, op: Pointer) -> None:
    """One step of a Walsh–Hadamard transform, in place. The differences' sum is added to `out`."""
    values, half, out = register(memory, op[1]), op[2], op[3]
    total = broadcast(0.0)
    for index in range(half):
        low, high = load(values, index), load(values, half + index)
        store(values, index, low + high)
        store(values, half + index, low - high)
        total += low - high
    store(memory, out, load(memory, out) + total)


@inlined
def unfold(memory: Pointer, op: Pointer) -> None:
    """The adjoint of `fold`. A half that has no adjoint is a register of 0 with a mask of 0."""
    out, half, extra = register(memory, op[1]), op[2], load(memory, op[7])
    sums, sum_mask = register(memory, op[3]), op[4]
    differences, difference_mask = register(memory, op[5]), op[6]
    for index in range(half):
        even, odd = load(sums, index & sum_mask), load(differences, index & difference_mask) + extra
        store(out, index, even + odd)
        store(out, half + index, even - odd)


@subroutine
def add_gathered(memory: Pointer, op: Pointer, code: Pointer) -> None:
    """run[x] += mapped[map(x)]."""
    run, mapped, n_lows = register(memory, op[1]), register(memory, op[2]), op[3]
    lows = pointer(code, op[5])
    for high in range(op[4]):
        base = lows[n_lows + high]
        for low in range(n_lows):
            store(run, low, load(run, low) + load(mapped, base ^ lows[low]))
        run = register(run, n_lows)


@subroutine
def add_scattered(memory: Pointer, op: Pointer, code: Pointer) -> None:
    """mapped[map(x)] += run[x]."""
    run, mapped, n_lows = register(memory, op[1]), register(memory, op[2]), op[3]
    lows = pointer(code, op[5])
    for high in range(op[4]):
        base = lows[n_lows + high]
        for low in range(n_lows):
            store(mapped, base ^ lows[low], load(mapped, base ^ lows[low]) + load(run, low))
        run = register(run, n_lows)


@subroutine
def overlap(memory: Pointer, op: Pointer) -> None:
    """⟨X⟩ and ⟨Y⟩ of the qubit whose amplitudes are `stride` apart."""
    out, state, stride = register(memory, op[1]), register(memory, op[2]), op[4]
    x = y = broadcast(0.0)
    for index in range(op[3] >> 1):
        at = index + (index & -stride)
        low, high = load_pair(state, at), load_pair(state, at + stride)
        x += dot(low, high)
        y += cross(low, high)
    store_pair(out, 0, (2.0 * x, 2.0 * y))


@subroutine
def overlap_back(memory: Pointer, op: Pointer) -> None:
    state, stride, adjoint = register(memory, op[2]), op[4], register(memory, op[5])
    slope = 2.0 * load(memory, op[1]), 2.0 * load(memory, op[1] + 1)
    for index in range(op[3] >> 1):
        at = index + (index & -stride)
        low, high = load_pair(state, at), load_pair(state, at + stride)
        store_pair(adjoint, at, plus_conjugate_product(load_pair(adjoint, at), slope, high))
        store_pair(adjoint, at + stride, plus_product(load_pair(adjoint, at + stride), slope, low))
