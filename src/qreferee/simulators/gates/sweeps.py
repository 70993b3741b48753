"""Code for runs of turns: one by one, or as a layer of shears where that is cheaper."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from qreferee.simulators.gates.affine import low_bits
from qreferee.simulators.gates.arithmetic import Spin
from qreferee.simulators.gates.assembler import ROW, Assembler, Register, padded
from qreferee.simulators.gates.buffers import Buffers, Diagonal
from qreferee.simulators.gates.machine import opcodes as codes
from qreferee.simulators.gates.products import Factor, product

_CACHED_AMPLITUDES = 256  # a block of this size stays in the first-level cache

Words = tuple[int, ...]


@dataclass
class Turn:
    """Spins on each pair of amplitudes whose `fixed` bits are `value` and `value ^ flip`."""

    flip: int
    fixed: int
    value: int
    spins: list[Spin]

    @property
    def span(self) -> int:
        """The least aligned block that holds whole pairs."""
        return 1 << self.flip.bit_length()

    @property
    def form(self) -> int:
        axes = {spin.axis for spin in self.spins}
        return axes.pop() if len(axes) == 1 else codes.GENERAL

    def words(self, form: int, matrix: Register, size: int) -> Words:
        return form, matrix, self.span, size - 1 & ~self.fixed, self.value, self.value ^ self.flip


def emit_sweeps(code: Assembler, turns: Sequence[Words], state: Register, size: int) -> None:
    for sweep in _sweeps(code, turns, min(size, _CACHED_AMPLITUDES)):
        code.emit(ROW, codes.SWEEP, state, size, *sweep)


def emit_sweeps_back(
    code: Assembler, turns: Sequence[Words], state: Register, adjoint: Register, size: int
) -> None:
    for sweep in _sweeps(code, turns, min(size, _CACHED_AMPLITUDES // 2))[::-1]:
        code.emit(ROW, codes.SWEEP_BACK, state, size, *sweep, adjoint)


def _sweeps(code: Assembler, turns: Sequence[Words], block: int) -> list[Words]:
    """Cut turns into runs whose spans never shrink, counting any within a block as one block."""
    spans = [max(turn[2], block) for turn in turns]
    cuts = [place for place in range(1, len(turns)) if spans[place] < spans[place - 1]]
    return [
        (spans[first], last - first, code.table(padded(turns[first:last])))
        for first, last in zip([0, *cuts], [*cuts, len(turns)], strict=True)
    ]


def runs_of(
    code: Assembler, turns: Sequence[Turn], n_bits: int
) -> Iterator[tuple[list[Turn], bool]]:
    """The turns in runs, each with whether it should be applied as a layer."""
    plain: list[Turn] = []
    start = 0
    while start < len(turns):
        stop, seen = start, 0
        for turn in turns[start : start + n_bits]:
            if turn.fixed.bit_count() > 1 or turn.fixed & seen:
                break
            stop, seen = stop + 1, seen | turn.fixed
        run = list(turns[start : max(stop, start + 1)])
        start += len(run)
        if _quicker_as_layer(code, run, n_bits):
            if plain:
                yield plain, False
            yield run, True
            plain = []
        else:
            plain += run
    if plain:
        yield plain, False


def _quicker_as_layer(code: Assembler, turns: Sequence[Turn], n_bits: int) -> bool:
    """By rough counts of cycles for a pair of amplitudes."""
    one_by_one = sum(8 if turn.form == codes.GENERAL else 4 for turn in turns)
    if code.sources_of(spin.angle for turn in turns for spin in turn.spins) & ROW:
        diagonals = 16 + 160 * n_bits / 2**n_bits  # the second term builds their tables
    else:
        diagonals = 8 if low_bits(n_bits) == n_bits else 16
    return 4 * ((len(turns) + 1) // 2) + diagonals < one_by_one


class Layer:
    """Matrices on distinct bits, or their inverses if `sign` is −1, ready to be applied."""

    def __init__(
        self, code: Assembler, matrices: Mapping[int, Register], n_bits: int, sign: int
    ) -> None:
        self._code, self._n_bits = code, n_bits
        self._splits: dict[int, Register] = {}
        # As small as it can be while its product over all the bits stays in range.
        floor = code.constant(0.1 ** min(17, 290 / n_bits))
        for bit, matrix in matrices.items():
            # Tangents are read from the state, so no adjoint passes through these registers.
            sources = code.sources[matrix] & ROW
            out = self._splits[bit] = code.allocate(9, sources)
            code.sources[out + 4] = sources
            code.emit(sources, codes.SPLIT, out, matrix, code.constant(sign), floor)
        self._before, self._after = self._diagonal(0), self._diagonal(4)

    def apply(self, buffers: Buffers) -> None:
        size, turns = 2**self._n_bits, []
        shears = [(1 << bit, split + 8) for bit, split in sorted(self._splits.items())]
        for (low, first), (high, second) in zip_longest(
            shears[::2], shears[1::2], fillvalue=(0, 0)
        ):
            span, free = 2 * max(low, high), size - 1 - low - high
            turns.append((codes.SHEARS, first, span, free, 0, low, high, second))
        buffers.scale(self._before)
        emit_sweeps(self._code, turns, buffers.current, size)
        buffers.scale(self._after)

    def _diagonal(self, place: int) -> Diagonal:
        ones = self._code.constants([1, 0, 1, 0])
        factors = [
            Factor(self._splits[bit] + place if bit in self._splits else ones, 2)
            for bit in range(self._n_bits)
        ]
        split = low_bits(self._n_bits)
        halves = factors[:split], factors[split:]
        return tuple(product(self._code, half).start for half in halves if half)
