"""Code for functions of a bit string that are sums, or products, of a few parities.

A parity is named by the mask of its bits. Each routine splits the masks by their top bit and
recurs, as a fast Walsh–Hadamard transform does, but visits only the halves that hold a mask.
"""

from qreferee.simulators.gates.assembler import ROW, Assembler, Register
from qreferee.simulators.gates.machine import opcodes as codes

Parities = dict[int, Register]
Repeating = tuple[Register, int]  # a table, and the mask that wraps an index into it


def _split(parities: Parities, half: int) -> tuple[Parities, Parities]:
    without = {mask: register for mask, register in parities.items() if mask < half}
    return without, {mask - half: register for mask, register in parities.items() if mask >= half}


def add_signed_sums(code: Assembler, values: Register, size: int, sums: Parities) -> None:
    """Add to each of `sums` the values, signed by that parity of their index. Spoils `values`."""
    if sums and size == 1:
        code.emit(ROW, codes.ADD, sums[0], sums[0], values)
    elif sums:
        half = size // 2
        low, high = _split(sums, half)
        code.emit(ROW, codes.FOLD, values, half, high.pop(0, code.discard))
        add_signed_sums(code, values, half, low)
        add_signed_sums(code, values + half, half, high)


def signed_sum_table(code: Assembler, out: Register, size: int, terms: Parities) -> Repeating:
    """The sum of the terms, each signed by its parity, for every index. No mask may be 0."""
    if not terms:
        return code.zero, 0
    half = size // 2
    low, high = _split(terms, half)
    alone = high.pop(0, code.zero)
    halves = (
        *signed_sum_table(code, out, half, low),
        *signed_sum_table(code, out + half, half, high),
    )
    code.emit(ROW, codes.UNFOLD, out, half, *halves, alone)
    return out, size - 1


def phase_halves(code: Assembler, out: Register, half: int, phases: Parities) -> tuple[int, ...]:
    """The two tables whose products give Π phase, each conjugated where its parity is odd."""
    low, high = _split(phases, half)
    return *_phase_table(code, out, low), *_phase_table(code, out + 2 * half, high)


def _phase_table(code: Assembler, out: Register, phases: Parities) -> Repeating:
    if not any(phases):
        return phases.get(0, code.one), 0
    half = 1 << max(phases).bit_length() - 1
    code.emit(ROW, codes.SPREAD, out, half, *phase_halves(code, out, half, phases))
    return out, 2 * half - 1
