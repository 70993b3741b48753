"""Passes over the state vectors of one group of rows, (2^q, 2, lanes).

States are held with an S gate applied to every qubit. That leaves diagonal gates as they are and
turns a rotation about X into a real one, which treats real and imaginary parts alike.

A rotation of tangent t, divided by its cosine, is [[1, −t], [t, 1]]. If every amplitude with that
qubit set is held stretched by t, it becomes [[1, −1], [t², 1]]. Half of the multiply-adds are then
subtractions, which have units of their own on many processors. Diagonal gates ignore a stretch.
"""

import numpy as np

from qreferee.simulators.lanes import (
    Lanes,
    as_pair,
    inlined,
    load,
    load_pair,
    store,
    store_pair,
    subroutine,
    times,
)

_BLOCK = 256  # amplitudes that stay in the first-level cache


def undo_s_gates(n_qubits: int) -> np.ndarray:
    """The diagonal of S† on every qubit."""
    return np.array([1, -1j, -1, 1j])[np.bitwise_count(np.arange(2**n_qubits)) & 3]


@inlined
def _turn_four(
    a: Lanes, b: Lanes, c: Lanes, d: Lanes, low: Lanes, high: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    a, b, c, d = a - b, b + low * a, c - d, d + low * c
    return a - c, b - d, c + high * a, d + high * b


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
    state: np.ndarray, start: int, stop: int, diagonal: np.ndarray, squares: np.ndarray
) -> None:
    low, high = load(squares, 0), load(squares, 1)
    for quad in range(start >> 2, stop >> 2):
        at = 4 * quad
        a, b = _phased(state, at, diagonal), _phased(state, at + 1, diagonal)
        c, d = _phased(state, at + 2, diagonal), _phased(state, at + 3, diagonal)
        _store_four(state, 2 * at, 2, _turn_four(a[0], b[0], c[0], d[0], low, high))
        _store_four(state, 2 * at + 1, 2, _turn_four(a[1], b[1], c[1], d[1], low, high))


@inlined
def _turn_three(state: np.ndarray, start: int, stop: int, bit: int, squares: np.ndarray) -> None:
    stride = 2 << bit
    low, high, top = load(squares, bit), load(squares, bit + 1), load(squares, bit + 2)
    for run in range(start >> (bit + 3), stop >> (bit + 3)):
        for offset in range(stride):
            at = 8 * stride * run + offset
            a, b, c, d = _load_turned(state, at, stride, low, high)
            e, f, g, h = _load_turned(state, at + 4 * stride, stride, low, high)
            _store_four(state, at, stride, (a - e, b - f, c - g, d - h))
            upper = (e + top * a, f + top * b, g + top * c, h + top * d)
            _store_four(state, at + 4 * stride, stride, upper)


@subroutine
def phase_and_rotate(state: np.ndarray, diagonal: np.ndarray, squares: np.ndarray) -> None:
    """Apply a diagonal gate, then [[1, −1], [t², 1]] on each qubit; `squares` is (q, lanes).

    A pass runs as soon as the blocks that it spans are done, while they are still in cache.
    """
    n_qubits, size, block = len(squares), len(state), min(len(state), _BLOCK)
    for stop in range(block, size + 1, block):
        _phase_and_turn_two(state, stop - block, stop, diagonal, squares)
        for bit in range(2, n_qubits - 2, 3):
            span = max(block, 8 << bit)
            if stop & (span - 1):
                break
            _turn_three(state, stop - span, stop, bit, squares)
    left_over = (n_qubits - 2) % 3
    low, high = load(squares, n_qubits - 2), load(squares, n_qubits - 1)
    if left_over == 2:
        for at in range(size // 2):
            _store_four(state, at, size // 2, _load_turned(state, at, size // 2, low, high))
    elif left_over == 1:
        for at in range(size):
            a, b = load(state, at), load(state, at + size)
            store(state, at, a - b)
            store(state, at + size, b + high * a)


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
