"""Code for each pass over a state, and for its adjoint.

The backward pass undoes each pass on the state as it goes, so its memory does not grow with depth.
Only the first few layers' states are kept instead, which is quicker.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import numpy as np

from qreferee.simulators.channels import Damping
from qreferee.simulators.gates.affine import Affine, mask_of
from qreferee.simulators.gates.arithmetic import Arithmetic
from qreferee.simulators.gates.assembler import ROW, Register
from qreferee.simulators.gates.buffers import Buffers
from qreferee.simulators.gates.machine import opcodes as codes
from qreferee.simulators.gates.products import Factor, write_product
from qreferee.simulators.gates.sweeps import Layer, Turn, emit_sweeps, emit_sweeps_back, runs_of
from qreferee.simulators.gates.walsh import Parities, add_signed_sums, phase_halves

_LARGEST_ERROR_GROWTH = 1e4  # undoing noise magnifies rounding; past this, a copy is kept instead


class StateCode:
    """Emits the passes over one state of `n_bits` bits. A pass may use `spare` as it likes."""

    def __init__(self, code: Arithmetic, n_bits: int) -> None:
        self.code, self.n_bits, self.size = code, n_bits, 2**n_bits
        self.sources = ROW
        self._states = Buffers(code, n_bits)
        self._read_on_way_back = False  # whether any step so far needs its state back
        self._error_growth = 1.0

    @cached_property
    def _adjoints(self) -> Buffers:
        """The state's adjoint, which is zeroed when the first step back asks for it."""
        adjoints = Buffers(self.code, self.n_bits)
        self.code.emit(ROW, codes.CLEAR, adjoints.current, 2 * self.size)
        return adjoints

    @property
    def state(self) -> Register:
        return self._states.current

    @property
    def spare(self) -> Register:
        return self._states.spare

    @property
    def adjoint(self) -> Register:
        return self._adjoints.current

    def start(self, factors: Sequence[Factor]) -> None:
        """Begin as the product of these states, the first on the lowest bits."""
        sources = self.code.sources_of(factor.start for factor in factors)
        self.sources = ROW | sources
        prepared_whole = len(factors) == 1 and not factors[0].view
        if prepared_whole and sources & ROW and not sources & self.code.wanted:
            self._states.adopt(factors[0].start)
        else:
            write_product(self.code, self.state, self.sources, factors, lambda: self.adjoint)

    def turn(self, turns: Sequence[Turn]) -> None:
        for run, as_layer in runs_of(self.code, turns, self.n_bits):
            self._turn(run, as_layer)

    def _turn(self, turns: Sequence[Turn], as_layer: bool) -> None:
        code, matrices = self.code, [self.code.matrix(turn.spins) for turn in turns]
        words = [
            turn.words(codes.TANGENT_ONLY if as_layer else turn.form, matrix, self.size)
            for turn, matrix in zip(turns, matrices, strict=True)
        ]
        kept = None
        if as_layer:
            by_bit = {t.flip.bit_length() - 1: m for t, m in zip(turns, matrices, strict=True)}
            Layer(code, by_bit, self.n_bits, 1).apply(self._states)
            inverse = cache(lambda: Layer(code, by_bit, self.n_bits, -1))
            self._passes_back(
                lambda: inverse().apply(self._states), lambda: inverse().apply(self._adjoints)
            )
            words = [each for each in words if code.wants(each[1])]
            kept = self._states.keep() if words else None
        else:
            emit_sweeps(code, words, self.state, self.size)

        def back() -> None:
            if with_tangents := [(*each, code.tangent(each[1])) for each in words]:
                state = self.state if kept is None else kept
                emit_sweeps_back(code, with_tangents, state, self.adjoint, self.size)

        if kept is None:
            self.reads(code.sources_of(matrices), back)
        else:
            self.sources |= code.sources_of(matrices)
            code.on_way_back(self.sources, back)

    def phase(self, phases: Parities) -> None:
        """Rotate about strings of Z, given as masks and the matrices of rotations about Z."""
        code, half = self.code, self.size // 2
        code.emit(
            ROW, codes.PHASES, self.state, half, *phase_halves(code, self.spare, half, phases)
        )

        def back() -> None:
            halves, slopes = phase_halves(code, self.spare, half, phases), self._adjoints.spare
            code.emit(ROW, codes.PHASES_BACK, self.state, half, *halves, self.adjoint, slopes)
            wanted = {mask: matrix for mask, matrix in phases.items() if code.wants(matrix)}
            sums = {mask: code.tangent(matrix) + codes.ABOUT_Z for mask, matrix in wanted.items()}
            add_signed_sums(code, slopes, self.size, sums)

        self.reads(code.sources_of(phases.values()), back)

    def move(self, destinations: Affine) -> None:
        """Move each amplitude to the image of its index."""
        self._states.move(destinations)
        self._passes_back(
            lambda: self._states.move(destinations.inverse()),
            lambda: self._adjoints.move(destinations.inverse()),
        )

    def multiply(self, matrix: np.ndarray, bits: Sequence[int], fixed: int, value: int) -> None:
        """Apply a matrix, whose bit j is `bits[j]`, where the `fixed` bits are `value`."""
        emit = partial(self._emit_matrix, bits=bits, fixed=fixed, value=value)
        emit(self.state, matrix)
        self._passes_back(
            lambda: emit(self.state, np.linalg.inv(matrix)),
            lambda: emit(self.adjoint, matrix.conj().T),
        )

    def transform(self, matrix: np.ndarray, bits: Sequence[int]) -> None:
        """Apply a channel's superoperator, whose bit j is `bits[j]`, to a density matrix."""
        emit = partial(self._emit_matrix, bits=bits, fixed=0, value=0)
        state_back = self._undoing(
            lambda: emit(self.state, np.linalg.inv(matrix)), float(np.linalg.norm(matrix, -2))
        )
        emit(self.state, matrix)
        self._passes_back(state_back, lambda: emit(self.adjoint, matrix.conj().T))

    def damp(self, damping: Damping, bit: int) -> None:
        """Apply a channel to a density matrix whose row and column bits are `bit` and the next."""
        across, along, shift = damping
        mixing = (1 + np.outer([1, -1], [shift + along, shift - along])) / 2

        def emit(target: Register, populations: np.ndarray, coherences: float) -> None:
            factors = self.code.constants([*populations.ravel(), coherences])
            self.code.emit(ROW, codes.DAMP, target, self.size, 1 << bit, factors)

        state_back = self._undoing(
            lambda: emit(self.state, np.linalg.inv(mixing), 1 / across),
            min(abs(across), abs(along)),
        )
        emit(self.state, mixing, across)
        self._passes_back(state_back, lambda: emit(self.adjoint, mixing.T, across))

    def _undoing(self, inverse: Callable[[], None], least_factor: float) -> Callable[[], None]:
        """What restores the state after the channel that comes next: its inverse, or a copy."""
        if not self._read_on_way_back:
            return inverse
        self._error_growth /= max(least_factor, 1e-300)
        if self._error_growth <= _LARGEST_ERROR_GROWTH:
            return inverse
        kept, self._error_growth = self._states.allocate(), 1.0
        self._states.copy(kept, self.state)
        return lambda: self._states.copy(self.state, kept)

    def _emit_matrix(
        self, target: Register, entries: np.ndarray, bits: Sequence[int], fixed: int, value: int
    ) -> None:
        places = Affine.placing(bits).images() | value
        free = self.size - 1 & ~(fixed | mask_of(bits))
        differs = entries != np.eye(len(entries))
        active = differs.any(axis=0) | differs.any(axis=1)
        entries = entries[np.ix_(active, active)]
        rows, columns = np.nonzero(entries)
        ends = np.searchsorted(rows, np.arange(len(entries)), side="right")
        tables = places[active], ends, columns, entries[rows, columns].view(np.int64)
        words = target, self.spare, free, len(entries), *map(self.code.table, tables)
        self.code.emit(ROW, codes.SPARSE, *words)

    def reads(self, sources: int, back: Callable[[], None]) -> None:
        """Note a step whose adjoint reads the state, and which brings in these sources."""
        self.sources |= sources
        self._read_on_way_back |= bool(sources & self.code.wanted)
        self.code.on_way_back(self.sources, back)

    def _passes_back(self, state: Callable[[], None], adjoint: Callable[[], None]) -> None:
        if self._read_on_way_back:
            self.code.on_way_back(self.sources, state)
        self.code.on_way_back(self.sources, adjoint)
