"""Code for each pass over a state, and for its adjoint.

The backward pass undoes each pass on the state as it goes, so its memory does not grow with depth.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qreferee.simulators.channels import Damping
from qreferee.simulators.gates.affine import Affine, mask_of
from qreferee.simulators.gates.arithmetic import Arithmetic, Spin
from qreferee.simulators.gates.assembler import ROW, Register, padded
from qreferee.simulators.gates.machine import opcodes as codes
from qreferee.simulators.gates.walsh import Parities, add_signed_sums, phase_halves
from qreferee.simulators.lanes import LANES

_CACHED_AMPLITUDES = 256  # a block of this size stays in the first-level cache
_STAGGER = 24  # registers between states, so that their amplitudes fall in different cache sets
_LARGEST_ERROR_GROWTH = 1e4  # undoing noise magnifies rounding; past this, a copy is kept instead


class Factor(NamedTuple):
    """The state of some neighbouring bits: where it is, its size, and its adjoint's view."""

    start: Register
    size: int
    view: str = ""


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


class StateCode:
    """Emits the passes over one state of `n_bits` bits. A pass may use `spare` as it likes."""

    def __init__(self, code: Arithmetic, n_bits: int) -> None:
        self.code, self.n_bits, self.size = code, n_bits, 2**n_bits
        self.state, self.spare = self._buffer(), self._buffer()
        self.sources = ROW
        self._read_on_way_back = False  # whether any step so far needs its state back
        self._error_growth = 1.0

    @cached_property
    def _adjoints(self) -> list[Register]:
        """The state's adjoint and a spare. The first step back to ask for them zeroes the first."""
        adjoints = [self._buffer(), self._buffer()]
        self.code.emit(ROW, codes.CLEAR, adjoints[0], 2 * self.size)
        return adjoints

    @property
    def adjoint(self) -> Register:
        return self._adjoints[0]

    def start(self, factors: Sequence[Factor]) -> None:
        """Begin as the product of these states, the first on the lowest bits."""
        self.sources = ROW | self.code.sources_of(factor.start for factor in factors)
        low, high = self._halves(factors)
        self._outer(self.state, self.sources, low, high, lambda: self.adjoint)

    def turn(self, turns: Sequence[Turn]) -> None:
        matrices = [self.code.matrix(turn.spins) for turn in turns]
        rows = [
            (t.form, matrix, t.span, self.size - 1 & ~t.fixed, t.value, t.value ^ t.flip)
            for t, matrix in zip(turns, matrices, strict=True)
        ]
        for sweep in self._sweeps(rows, _CACHED_AMPLITUDES):
            self.code.emit(ROW, codes.SWEEP, *sweep)

        def back() -> None:
            with_tangents = [(*row, self.code.tangent(row[1])) for row in rows]
            for sweep in list(self._sweeps(with_tangents, _CACHED_AMPLITUDES // 2))[::-1]:
                self.code.emit(ROW, codes.SWEEP_BACK, *sweep, self.adjoint)

        self.reads(self.code.sources_of(matrices), back)

    def phase(self, phases: Parities) -> None:
        """Rotate about strings of Z, given as masks and the matrices of rotations about Z."""
        code, half = self.code, self.size // 2
        code.emit(
            ROW, codes.PHASES, self.state, half, *phase_halves(code, self.spare, half, phases)
        )

        def back() -> None:
            halves = phase_halves(code, self.spare, half, phases)
            code.emit(ROW, codes.PHASES_BACK, self.state, half, *halves, *self._adjoints)
            wanted = {mask: matrix for mask, matrix in phases.items() if code.wants(matrix)}
            sums = {mask: code.tangent(matrix) + codes.ABOUT_Z for mask, matrix in wanted.items()}
            add_signed_sums(code, self._adjoints[1], self.size, sums)

        self.reads(code.sources_of(phases.values()), back)

    def move(self, destinations: Affine) -> None:
        """Move each amplitude to the image of its index."""
        self._copy(self.spare, self.state, destinations.inverse())
        self.state, self.spare = self.spare, self.state

        def state_back() -> None:
            self._copy(self.spare, self.state, destinations)
            self.state, self.spare = self.spare, self.state

        def adjoint_back() -> None:
            self._copy(self._adjoints[1], self.adjoint, destinations)
            self._adjoints.reverse()

        self._passes_back(state_back, adjoint_back)

    def multiply(self, matrix: np.ndarray, bits: Sequence[int], fixed: int, value: int) -> None:
        """Apply a matrix, whose bit j is `bits[j]`, where the `fixed` bits are `value`."""
        places = Affine.placing(bits).images() | value
        free = self.size - 1 & ~(fixed | mask_of(bits))

        def emit(target: Register, entries: np.ndarray) -> None:
            differs = entries != np.eye(len(entries))
            active = differs.any(axis=0) | differs.any(axis=1)
            entries = entries[np.ix_(active, active)]
            rows, columns = np.nonzero(entries)
            ends = np.searchsorted(rows, np.arange(len(entries)), side="right")
            tables = places[active], ends, columns, entries[rows, columns].view(np.int64)
            words = target, self.spare, free, len(entries), *map(self.code.table, tables)
            self.code.emit(ROW, codes.SPARSE, *words)

        emit(self.state, matrix)
        self._passes_back(
            lambda: emit(self.state, np.linalg.inv(matrix)),
            lambda: emit(self.adjoint, matrix.conj().T),
        )

    def damp(self, damping: Damping, bit: int) -> None:
        """Apply a channel to a density matrix whose row and column bits are `bit` and the next."""
        across, along, shift = damping
        mixing = (1 + np.outer([1, -1], [shift + along, shift - along])) / 2

        def emit(target: Register, populations: np.ndarray, coherences: float) -> None:
            factors = self.code.constants([*populations.ravel(), coherences])
            self.code.emit(ROW, codes.DAMP, target, self.size, 1 << bit, factors)

        kept, unmoved = None, Affine.identity(self.n_bits)
        if self._read_on_way_back:
            self._error_growth /= max(min(abs(across), abs(along)), 1e-300)
            if self._error_growth > _LARGEST_ERROR_GROWTH:
                kept, self._error_growth = self._buffer(), 1.0
                self._copy(kept, self.state, unmoved)

        def state_back() -> None:
            if kept is None:
                emit(self.state, np.linalg.inv(mixing), 1 / across)
            else:
                self._copy(self.state, kept, unmoved)

        emit(self.state, mixing, across)
        self._passes_back(state_back, lambda: emit(self.adjoint, mixing.T, across))

    def reads(self, sources: int, back: Callable[[], None]) -> None:
        """Note a step whose adjoint reads the state, and which brings in these sources."""
        self.sources |= sources
        self._read_on_way_back |= bool(sources & self.code.wanted)
        self.code.on_way_back(self.sources, back)

    def _passes_back(self, state: Callable[[], None], adjoint: Callable[[], None]) -> None:
        if self._read_on_way_back:
            self.code.on_way_back(self.sources, state)
        self.code.on_way_back(self.sources, adjoint)

    def _buffer(self) -> Register:
        return self.code.allocate(2 * self.size + _STAGGER, ROW)

    def _copy(self, out: Register, source: Register, origins: Affine) -> None:
        self.code.emit(ROW, codes.PERMUTE, out, source, *self.code.map_words(origins, 2 * LANES))

    def _sweeps(self, rows: Sequence[tuple[int, ...]], block: int) -> Iterator[tuple[int, ...]]:
        """Cut turns into runs whose spans never shrink, counting any within a block as one."""
        block = min(block, self.size)
        spans = [max(row[2], block) for row in rows]
        cuts = [place for place in range(1, len(rows)) if spans[place] < spans[place - 1]]
        for first, last in zip([0, *cuts], [*cuts, len(rows)], strict=True):
            table = self.code.table(padded(rows[first:last]))
            yield self.state, self.size, spans[first], last - first, table

    def _halves(self, factors: Sequence[Factor]) -> tuple[Factor, Factor]:
        if len(factors) == 1:
            return Factor(self.code.one, 1, "unit"), factors[0]
        middle = (len(factors) + 1) // 2
        return self._product(factors[:middle]), self._product(factors[middle:])

    def _product(self, factors: Sequence[Factor]) -> Factor:
        if len(factors) == 1:
            return factors[0]
        low, high = self._halves(factors)
        size, sources = low.size * high.size, self.code.sources_of([low.start, high.start])
        out = self.code.allocate(2 * size, sources)
        self._outer(out, sources, low, high, lambda: self.code.adjoint(out, 2 * size))
        return Factor(out, size)

    def _outer(
        self, out: Register, sources: int, low: Factor, high: Factor, pull: Callable[[], Register]
    ) -> None:
        factors = low.start, low.size, high.start, high.size
        self.code.emit(sources, codes.OUTER, out, *factors)

        def back() -> None:
            sums = [self.code.adjoint(f.start, 2 * f.size, f.view) for f in (low, high)]
            self.code.emit_back(sources, codes.OUTER_BACK, pull(), *factors, *sums)

        self.code.on_way_back(sources, back)
