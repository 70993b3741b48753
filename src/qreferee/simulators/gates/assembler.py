"""Writing code for the interpreter: its registers, sections and tables, and its backward pass."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import reduce
from operator import or_

import numpy as np
from numpy.typing import ArrayLike

from qreferee.simulators.gates.affine import Affine
from qreferee.simulators.gates.machine import opcodes as codes

Register = int

# What a register depends on, as bits. Whatever is alike for all rows is computed once a call.
ROW, WEIGHTS, INPUTS = 1, 2, 4


class Assembler:
    """Collects instructions, and the steps that will take their adjoints back.

    Registers start with the inputs and then the weights. `wanted` says which of those, as WEIGHTS
    and INPUTS, need derivatives.
    """

    def __init__(self, n_inputs: int, n_weights: int, wanted: int = 0) -> None:
        self.n_inputs, self.n_weights, self.wanted = n_inputs, n_weights, wanted
        self.sources: dict[Register, int] = defaultdict(int)
        self.sources.update(dict.fromkeys(range(n_inputs), ROW | INPUTS))
        self.sources.update(dict.fromkeys(range(n_inputs, n_inputs + n_weights), WEIGHTS))
        self._top, self._bottom = n_inputs + n_weights, 0
        self._sections: tuple[list[tuple[int, ...]], ...] = ([], [], [])
        self._tables: list[np.ndarray] = []
        self._table_end = codes.HEADER_WORDS
        self._constants: dict[bytes, Register] = {}
        self._maps: dict[tuple[Affine, int], tuple[int, int, int]] = {}
        self._adjoints: dict[Hashable, Register] = {}
        self._backward_steps: list[Callable[[], None]] = []
        self.one = self.constants([1.0, 0.0, 0.0, 0.0])  # also the complex 1 and the identity
        self.zero = self.one + 1
        self.discard = self.zeros(4, ROW)  # takes the sums that nobody wants
        self.input_adjoints = self.tie_adjoints(0, n_inputs) if wanted & INPUTS else 0
        self.weight_adjoints = self.tie_adjoints(n_inputs, n_weights) if wanted & WEIGHTS else 0

    def allocate(self, size: int, sources: int) -> Register:
        """A run of registers. Longer runs start on a cache line."""
        start = self._top + (self._top % 2 if size > 1 else 0)
        self._top = start + size
        self.sources[start] = sources
        return start

    def zeros(self, size: int, sources: int) -> Register:
        """A run of registers to add into, which is zeroed as often as it is computed."""
        if not sources & ROW:
            start = self.allocate(size, sources)
            self.emit(sources, codes.CLEAR, start, size)
            return start
        self._bottom -= size + (self._bottom % 2 if size > 1 else 0)
        self.sources[self._bottom] = sources
        return self._bottom

    def constants(self, values: ArrayLike) -> Register:
        numbers = np.array(values, np.float64)
        if (key := numbers.tobytes()) not in self._constants:
            start = self._constants[key] = self.allocate(numbers.size, 0)
            self.emit(0, codes.CONSTANTS, start, numbers.size, self.table(numbers.view(np.int64)))
        return self._constants[key]

    def constant(self, value: float) -> Register:
        return self.one if value == 1 else self.constants([value])

    def table(self, words: ArrayLike) -> int:
        """Store integers with the code, and say where they start."""
        self._tables.append(np.asarray(words, np.int64).ravel())
        self._table_end += len(self._tables[-1])
        return self._table_end - len(self._tables[-1])

    def map_words(self, affine: Affine, scale: int = 1) -> tuple[int, int, int]:
        """The operands that stand for a map of indices, whose images are multiplied by `scale`."""
        if (affine, scale) not in self._maps:
            n_lows, n_highs, tables = affine.tables()
            self._maps[affine, scale] = n_lows, n_highs, self.table(tables * scale)
        return self._maps[affine, scale]

    def sources_of(self, registers: Iterable[Register]) -> int:
        return reduce(or_, map(self.sources.__getitem__, registers), 0)

    def emit(self, sources: int, *words: int) -> None:
        self._sections[codes.EACH_GROUP if sources & ROW else codes.BEFORE_ROWS].append(words)

    def emit_back(self, sources: int, *words: int) -> None:
        """Emit part of the adjoint of a value with these sources."""
        self._sections[codes.EACH_GROUP if sources & ROW else codes.AFTER_ROWS].append(words)

    def instructions_for_each_row(self) -> int:
        return len(self._sections[codes.EACH_GROUP])

    def on_way_back(self, sources: int, step: Callable[[], None]) -> None:
        """Have `step` emit the adjoint of what was just emitted, if anything wanted feeds it."""
        if sources & self.wanted:
            self._backward_steps.append(step)

    def differentiate(self) -> None:
        for step in self._backward_steps[::-1]:
            step()

    def wants(self, register: Register) -> bool:
        return bool(self.sources[register] & self.wanted)

    def adjoint(self, start: Register, size: int = 1, view: str = "") -> Register:
        """The adjoints of a run. A run that is read in several ways has some for each `view`."""
        if (start, view) not in self._adjoints:
            self._adjoints[start, view] = self.zeros(size, self.sources[start])
        return self._adjoints[start, view]

    def has_adjoint(self, start: Register, view: str = "") -> bool:
        return (start, view) in self._adjoints

    def tie_adjoints(self, start: Register, size: int) -> Register:
        """Let a run's registers be read one by one, with their adjoints still in one run."""
        self.sources.update(dict.fromkeys(range(start, start + size), self.sources[start]))
        first = self.zeros(size, self.sources[start])
        self._adjoints.update({(start + index, ""): first + index for index in range(size)})
        return first

    @property
    def n_registers(self) -> int:
        return self._top + self._n_cleared

    @property
    def _n_cleared(self) -> int:
        return -self._bottom + self._bottom % 2

    def words(self, outputs: ArrayLike, cotangents: ArrayLike = ()) -> np.ndarray:
        """The finished code, given the registers of each column of those two arrays."""
        header = np.zeros(codes.HEADER_WORDS, np.int64)
        header[codes.CLEARED], header[codes.WEIGHT_ADJOINTS] = self._n_cleared, self.weight_adjoints
        header[codes.OUTPUTS], header[codes.COTANGENTS] = map(self.table, (outputs, cotangents))
        lengths = np.cumsum([0, *map(len, self._sections)])
        header[: codes.END + 1] = self._table_end + codes.WORDS * lengths
        instructions = padded([words for section in self._sections for words in section])
        return np.concatenate([header, *self._tables, instructions])


def padded(instructions: Sequence[tuple[int, ...]]) -> np.ndarray:
    """Instructions, each filled out to the full number of words."""
    filler = (0,) * codes.WORDS
    return np.array([words + filler[len(words) :] for words in instructions], np.int64).ravel()
