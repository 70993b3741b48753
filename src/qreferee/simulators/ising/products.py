"""Diagonal gates that are a product over qubits and differ by row, such as the encoding.

`factors` is (q, 3, lanes): for each qubit, the real factor where its bit is clear, and the real
and imaginary parts of that where it is set. `gates` explains the S gates and the stretches.
"""

import numpy as np

from qreferee.simulators.ising.gates import phase_and_rotate
from qreferee.simulators.lanes import (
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


@subroutine
def apply_product(
    state: np.ndarray, factors: np.ndarray, overwrite: bool, tables: np.ndarray
) -> None:
    """Multiply by the product, or `overwrite` with it, from a table for each half of the qubits."""
    n_qubits, split = len(factors), len(factors) // 2
    lows, highs = 0, 1 << split
    store_pair(tables, lows, as_pair(1 + 0j))
    store_pair(tables, highs, as_pair(1 + 0j))
    for qubit in range(n_qubits):
        start, size = (lows, 1 << qubit) if qubit < split else (highs, 1 << (qubit - split))
        zero, one = (
            load(factors, 3 * qubit),
            (load(factors, 3 * qubit + 1), load(factors, 3 * qubit + 2)),
        )
        for index in range(start, start + size):
            value = load_pair(tables, index)
            store_pair(tables, index, (value[0] * zero, value[1] * zero))
            store_pair(tables, index + size, times(value, one))
    for high in range(1 << (n_qubits - split)):
        outer = load_pair(tables, highs + high)
        for low in range(1 << split):
            at = (high << split) + low
            # One half after the other, since a whole change of stretch can be out of range.
            value = outer if overwrite else times(outer, load_pair(state, at))
            store_pair(state, at, times(value, load_pair(tables, lows + low)))


@inlined
def _set_factors(
    factors: np.ndarray, qubit: int, zero: Lanes, real: Lanes, imaginary: Lanes
) -> None:
    store(factors, 3 * qubit, zero)
    store(factors, 3 * qubit + 1, real)
    store(factors, 3 * qubit + 2, imaginary)


@inlined
def encoding_factors(
    gates: np.ndarray, is_first: bool, stretches: np.ndarray, factors: np.ndarray
) -> None:
    """A layer's RZ gates and then S, or the whole of the first encoding, with stretches."""
    for qubit in range(len(factors)):
        zero, one = broadcast(1.0), load(stretches, qubit)
        if is_first:
            cosine, sine = load_pair(gates, qubit)
            zero, one = (cosine - sine) * 0.5**0.5, one * (cosine + sine) * 0.5**0.5
        cosine, sine = load_pair(gates, len(factors) + qubit)
        _set_factors(factors, qubit, zero, 0.0 - one * sine, one * cosine)


@subroutine
def encode_layer(
    state: np.ndarray,
    gates: np.ndarray,
    is_first: bool,
    undo_s: np.ndarray,
    stretches: np.ndarray,
    factors: np.ndarray,
    spare: np.ndarray,
    tables: np.ndarray,
) -> None:
    """A layer's RY and RZ gates, on a state that is held with `stretches` before and after.

    RY is real only without the S gates, so they come off for it, and it has its own stretches.
    """
    if not is_first:
        for qubit in range(len(factors)):
            cosine, sine = load_pair(gates, qubit)
            _set_factors(factors, qubit, cosine, sine / load(stretches, qubit), broadcast(0.0))
            store(spare, qubit, (sine / cosine) * (sine / cosine))
        apply_product(state, factors, is_first, tables)
        phase_and_rotate(state, undo_s, spare)
        for qubit in range(len(factors)):
            cosine, sine = load_pair(gates, qubit)
            store(spare, qubit, load(stretches, qubit) / (sine / cosine))
    encoding_factors(gates, is_first, stretches if is_first else spare, factors)
    apply_product(state, factors, is_first, tables)
