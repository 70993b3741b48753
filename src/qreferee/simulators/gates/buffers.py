"""Where a state is kept, with the moves and diagonals that can still be merged into one pass."""

from qreferee.simulators.gates.affine import Affine
from qreferee.simulators.gates.assembler import ROW, Assembler, Register
from qreferee.simulators.gates.machine import opcodes as codes
from qreferee.simulators.lanes import LANES

_STAGGER = 24  # registers between states, so that their amplitudes fall in different cache sets
_MOST_KEPT_AMPLITUDES = 2**19  # 32 MiB for a group of rows

# A diagonal: one table, or two whose tensor product it is, split as `low_bits` says.
Diagonal = tuple[Register, ...]


class Buffers:
    """A state and a spare of its size. Asking for either emits the pass that is pending."""

    def __init__(self, code: Assembler, n_bits: int) -> None:
        self._code, self._size = code, 2**n_bits
        self._current, self._spare = self.allocate(), self.allocate()
        self._unmoved = self._move = Affine.identity(n_bits)
        self._diagonal: Diagonal = ()  # pending, after the move
        self._current_is_kept, self._kept_amplitudes = False, 0

    @property
    def current(self) -> Register:
        self._flush()
        return self._current

    @property
    def spare(self) -> Register:
        self._flush()
        return self._spare

    def allocate(self) -> Register:
        return self._code.allocate(2 * self._size + _STAGGER, ROW)

    def adopt(self, state: Register) -> None:
        """Work on in these registers, which nothing else may read."""
        self._current = state

    def keep(self) -> Register | None:
        """Leave the state where it is and work on elsewhere, unless too much is kept already."""
        self._kept_amplitudes += self._size
        if self._kept_amplitudes > _MOST_KEPT_AMPLITUDES:
            return None
        kept, self._current_is_kept = self.current, True
        return kept

    def copy(self, out: Register, source: Register) -> None:
        self._pass(ROW, out, source, self._unmoved, ())

    def move(self, destinations: Affine) -> None:
        if self._is_shared(self._diagonal):
            self._diagonal = self._shared_pass(self._diagonal[0], destinations, ())
        elif self._diagonal:
            self._flush()
        columns = tuple(map(destinations.linear, self._move.columns))
        self._move = Affine(columns, destinations.linear(self._move.offset) ^ destinations.offset)

    def scale(self, diagonal: Diagonal) -> None:
        if self._is_shared(self._diagonal) and self._is_shared(diagonal):
            diagonal = self._shared_pass(self._diagonal[0], self._unmoved, diagonal)
        elif self._diagonal:
            self._flush()
        self._diagonal = diagonal

    def _is_shared(self, diagonal: Diagonal) -> bool:
        """Whether it is one table that is alike for all rows, and so cheap to change."""
        return len(diagonal) == 1 and not self._code.sources[diagonal[0]] & ROW

    def _shared_pass(self, table: Register, move: Affine, diagonal: Diagonal) -> Diagonal:
        out = self._code.allocate(2 * self._size, 0)
        self._pass(0, out, table, move, diagonal)
        return (out,)

    def _flush(self) -> None:
        source = self._current
        if self._current_is_kept:
            self._current, self._spare, self._current_is_kept = self._spare, self.allocate(), False
        elif self._move != self._unmoved:
            self._current, self._spare = self._spare, source
        elif not self._diagonal:
            return
        self._pass(ROW, self._current, source, self._move, self._diagonal)
        self._move, self._diagonal = self._unmoved, ()

    def _pass(
        self, sources: int, out: Register, source: Register, move: Affine, diagonal: Diagonal
    ) -> None:
        origins = self._code.map_words(move.inverse(), 2 * LANES)
        opcode = codes.DIAGONAL if diagonal else codes.PERMUTE
        self._code.emit(sources, opcode, out, source, *origins, *diagonal)
