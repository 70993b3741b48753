"""Sums of values over bit strings, signed by one bit or two: a pruned Walsh–Hadamard transform."""

import numpy as np

from qreferee.simulators.lanes import (
    LANES,
    Lanes,
    broadcast,
    inlined,
    load,
    store,
    subroutine,
)


@inlined
def one_bit_sums(values: np.ndarray, start: int, bits: int, table: np.ndarray, at: int) -> Lanes:
    """Put the sum signed by bit j in table[at + j] and return the plain sum. Spoils `values`."""
    while bits >= 2:
        bits -= 2
        quarter = 1 << bits
        low = high = broadcast(0.0)
        for index in range(start, start + quarter):
            a, b = load(values, index), load(values, index + quarter)
            c, d = load(values, index + 2 * quarter), load(values, index + 3 * quarter)
            low += (a - b) + (c - d)
            high += (a + b) - (c + d)
            store(values, index, (a + b) + (c + d))
        store(table, at + bits, low)
        store(table, at + bits + 1, high)
    total = load(values, start)
    if bits:
        store(table, at, total - load(values, start + 1))
        total += load(values, start + 1)
    return total


@subroutine
def two_bit_sums(values: np.ndarray, bits: int, table: np.ndarray, at: int) -> None:
    """Put the sum signed by bits i ≤ j (once, if equal) in table[at + j·bits + i]."""
    for high in range(bits - 1, 0, -2):
        low = high - 1
        quarter, both = 1 << low, broadcast(0.0)
        for index in range(quarter):
            a, b = load(values, index), load(values, index + quarter)
            c, d = load(values, index + 2 * quarter), load(values, index + 3 * quarter)
            store(values, index, (a + b) + (c + d))
            store(values, index + quarter, (a - b) + (c - d))
            store(values, index + 2 * quarter, (a + b) - (c + d))
            both += (a - b) - (c - d)
        store(table, at + high * bits + low, both)
        for bit in range(low, high + 1):
            row = at + bit * bits
            store(table, row + bit, one_bit_sums(values, 1 << bit, low, table, row))
    if bits % 2:
        store(table, at, load(values, 0) - load(values, 1))


@subroutine
def write_group(
    table: np.ndarray, slots: np.ndarray, scales: np.ndarray, out: np.ndarray, group: int
) -> None:
    """Copy scaled entries of a (slots, lanes) table to the group's rows of `out`."""
    first, last = group * LANES, len(out) - 1
    for column in range(len(slots)):
        slot, scale = slots[column], scales[column]
        # Padding lanes land on the last row, and go first so that the real one overwrites them.
        for lane in range(LANES - 1, -1, -1):
            out[np.uint64(min(first + lane, last)), column] = table[slot, lane] * scale
