"""Passes over the state vectors of one group of rows, (2^q, 2, lanes).

States are held with an S gate applied to every qubit. That leaves diagonal gates as they are and
turns a rotation about X into a real one, which treats real and imaginary parts alike. Rotations
are divided by their cosine, so that each number takes one multiply-add; the caller restores it.
"""

import numpy as np

from qreferee.simulators.ising.lanes import (
    Lanes,
    as_pair,
    broadcast,
    inlined,
    load,
    load_pair,
    store,
    store_pair,
    subroutine,
    times,
)

_BLOCK = 256  # amplitudes that stay in the first-level cache


def undo_s_gates(n_qubits: int, mask: int = -1) -> np.ndarray:
    """The diagonal of S† on the qubits in `mask`."""
    return np.array([1, -1j, -1, 1j])[np.bitwise_count(np.arange(2**n_qubits) & mask) & 3]


@inlined
def _turn_four(
    a: Lanes, b: Lanes, c: Lanes, d: Lanes, low: Lanes, high: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    a, b, c, d = a - low * b, b + low * a, c - low * d, d + low * c
    return a - high * c, b - high * d, c + high * a, d + high * b


@inlined
def _store_four(state: np.ndarray, at: int, stride: int, values: tuple[Lanes, ...]) -> None:
    store(state, at, values[0])
    store(state, at + stride, values[1])
    store(state, at + 2 * stride, values[2])
    store(state, at + 3 * stride, values[3])


@inlined
def _load_turned(
    state: np.ndarray, at: int, stride: int, low: Lanes, high: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    a, b = load(state, at), load(state, at + stride)
    c, d = load(state, at + 2 * stride), load(state, at + 3 * stride)
    return _turn_four(a, b, c, d, low, high)


@inlined
def _phased(state: np.ndarray, index: int, diagonal: np.ndarray) -> tuple[Lanes, Lanes]:
    # An unsigned index spares the test for counting from the end.
    return times(load_pair(state, index), as_pair(diagonal[np.uint64(index)]))


@inlined
def _phase_and_turn_two(
    state: np.ndarray, start: int, stop: int, diagonal: np.ndarray, tangents: np.ndarray
) -> None:
    low, high = load(tangents, 0), load(tangents, 1)
    for quad in range(start >> 2, stop >> 2):
        at = 4 * quad
        a, b = _phased(state, at, diagonal), _phased(state, at + 1, diagonal)
        c, d = _phased(state, at + 2, diagonal), _phased(state, at + 3, diagonal)
        _store_four(state, 2 * at, 2, _turn_four(a[0], b[0], c[0], d[0], low, high))
        _store_four(state, 2 * at + 1, 2, _turn_four(a[1], b[1], c[1], d[1], low, high))


@inlined
def _turn_two(state: np.ndarray, start: int, stop: int, bit: int, low: Lanes, high: Lanes) -> None:
    stride = 2 << bit
    for run in range(start >> (bit + 2), stop >> (bit + 2)):
        for offset in range(stride):
            at = 4 * stride * run + offset
            _store_four(state, at, stride, _load_turned(state, at, stride, low, high))


@inlined
def _turn_three(state: np.ndarray, start: int, stop: int, bit: int, tangents: np.ndarray) -> None:
    stride = 2 << bit
    low, high, top = load(tangents, bit), load(tangents, bit + 1), load(tangents, bit + 2)
    for run in range(start >> (bit + 3), stop >> (bit + 3)):
        for offset in range(stride):
            at = 8 * stride * run + offset
            a, b, c, d = _load_turned(state, at, stride, low, high)
            e, f, g, h = _load_turned(state, at + 4 * stride, stride, low, high)
            _store_four(state, at, stride, (a - top * e, b - top * f, c - top * g, d - top * h))
            upper = (e + top * a, f + top * b, g + top * c, h + top * d)
            _store_four(state, at + 4 * stride, stride, upper)


@subroutine
def phase_and_rotate(state: np.ndarray, diagonal: np.ndarray, tangents: np.ndarray) -> None:
    """Apply a diagonal gate, then [[1, −t], [t, 1]] on each qubit; `tangents` is (q, lanes).

    A pass runs as soon as the blocks that it spans are done, while they are still in cache.
    """
    n_qubits, block = len(tangents), min(len(state), _BLOCK)
    for stop in range(block, len(state) + 1, block):
        _phase_and_turn_two(state, stop - block, stop, diagonal, tangents)
        for bit in range(2, n_qubits, 3):
            left = n_qubits - bit
            span = max(block, 1 << min(bit + 3, n_qubits))
            if stop & (span - 1):
                break
            if left >= 3:
                _turn_three(state, stop - span, stop, bit, tangents)
            else:
                low = load(tangents, bit) if left == 2 else broadcast(0.0)
                _turn_two(state, stop - span, stop, n_qubits - 2, low, load(tangents, n_qubits - 1))


@subroutine
def _tabulate(
    table: np.ndarray, gates: np.ndarray, first: int, stop: int, from_plus: bool, scale: Lanes
) -> None:
    store_pair(table, 0, (scale, broadcast(0.0)))
    for qubit in range(first, stop):
        zero = one = broadcast(1.0)
        if from_plus:
            cosine, sine = load_pair(gates, qubit)
            zero, one = (cosine - sine) * 0.5**0.5, (cosine + sine) * 0.5**0.5
        cosine, sine = load_pair(gates, len(gates) // 2 + qubit)
        phase = (0.0 - one * sine, one * cosine)
        size = 1 << (qubit - first)
        for index in range(size):
            value = load_pair(table, index)
            store_pair(table, index, (value[0] * zero, value[1] * zero))
            store_pair(table, index + size, times(value, phase))


@subroutine
def encode_product(
    state: np.ndarray, gates: np.ndarray, from_plus: bool, scale: Lanes, tables: np.ndarray
) -> None:
    """Apply a layer's RZ gates and then S, or with `from_plus` write the whole first encoding.

    Either is a product over qubits, taken from a table for each half: `tables` has room for both.
    """
    n_qubits = len(gates) // 2
    split = n_qubits // 2
    lows, highs = tables[0], tables[1]
    _tabulate(lows, gates, 0, split, from_plus, scale)
    _tabulate(highs, gates, split, n_qubits, from_plus, broadcast(1.0))
    for high in range(1 << (n_qubits - split)):
        outer = load_pair(highs, high)
        for low in range(1 << split):
            at = (high << split) + low
            factor = times(outer, load_pair(lows, low))
            store_pair(state, at, factor if from_plus else times(factor, load_pair(state, at)))


@subroutine
def encode_layer(
    state: np.ndarray,
    gates: np.ndarray,
    is_first: bool,
    undo_s: np.ndarray,
    tangents: np.ndarray,
    tables: np.ndarray,
) -> None:
    """A layer's RY and RZ gates. RY is real only without the S gates, so they come off for it."""
    scale = broadcast(1.0)
    if not is_first:
        for qubit in range(len(tangents)):
            cosine, sine = load_pair(gates, qubit)
            store(tangents, qubit, sine / cosine)
            scale *= cosine
        phase_and_rotate(state, undo_s, tangents)
    encode_product(state, gates, is_first, scale, tables)


@inlined
def _add_product(
    total: tuple[Lanes, Lanes], entry: complex, value: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    return (
        total[0] + entry.real * value[0] - entry.imag * value[1],
        total[1] + entry.real * value[1] + entry.imag * value[0],
    )


@subroutine
def apply_matrix(state: np.ndarray, panels: np.ndarray, spare: np.ndarray) -> None:
    """Multiply by a dense matrix, stored four of its rows at a time: (2^q / 4, 2^q, 4)."""
    for index in range(len(state)):
        store_pair(spare, index, load_pair(state, index))
    for panel in range(len(panels)):
        a = b = c = d = as_pair(0j)
        for index in range(len(state)):
            value = load_pair(spare, index)
            a = _add_product(a, panels[panel, index, 0], value)
            b = _add_product(b, panels[panel, index, 1], value)
            c = _add_product(c, panels[panel, index, 2], value)
            d = _add_product(d, panels[panel, index, 3], value)
        _store_four(state, 8 * panel, 2, (a[0], b[0], c[0], d[0]))
        _store_four(state, 8 * panel + 1, 2, (a[1], b[1], c[1], d[1]))
