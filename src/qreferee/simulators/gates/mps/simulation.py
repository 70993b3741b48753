"""A noiseless circuit run as matrix product states: exactly, or cut to a given bond dimension."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qreferee.simulators.backend import TooLarge
from qreferee.simulators.gates.dense import matrix_of, values_of
from qreferee.simulators.gates.fidelities import gram
from qreferee.simulators.gates.mps import evolution
from qreferee.simulators.gates.mps.chain import Chain
from qreferee.simulators.gates.mps.overlaps import States, fidelities
from qreferee.simulators.gates.mps.strings import Strings, can_be_strings
from qreferee.simulators.gates.program import Program, nodes_of
from qreferee.simulators.gates.remembered import Remembered
from qreferee.simulators.threads import each_chunk

MOST_BOND = 128
MOST_GATE_WIRES = 6
MOST_MULTIPLY_ADDS = 4e10  # for a row, which takes some seconds
_MATRIX_BYTES = 2**25  # of the gates of the rows that a thread has in hand
_MOST_CHUNK_ROWS = 128
_FEWER_OR_CUT = "Use fewer layers or qubits, give `bond=16` or the like for an approximation"


def obstacle(program: Program) -> str | None:
    """Why a rewritten circuit cannot be run in this way at all, or None."""
    if program.noisy:
        return "matrix product states take no noise, and no measurement among the gates"
    if (widest := max((len(gate.wires) for gate in program.gates), default=0)) > MOST_GATE_WIRES:
        return f"matrix product states take gates on {MOST_GATE_WIRES} qubits, and one has {widest}"
    if not all(map(can_be_strings, program.outputs)):
        return "matrix product states give no state, and no table or matrix on so many qubits"
    return None


@dataclass
class _Rows:
    """What running some rows gave. A row outside the circuit's domain has NaN and no tensors."""

    tensors: list[np.ndarray]
    bonds: np.ndarray
    means: np.ndarray
    tallies: np.ndarray


class MatrixProductStates:
    """The outputs and kernel of a rewritten circuit. Without `bond` they are exact or refused."""

    def __init__(self, program: Program, bond: int | None = None) -> None:
        self._program, self._bond = program, bond
        self._chain = chain = Chain(program, bond or MOST_BOND)
        self.largest_bond, self.n_blocks = int(chain.bonds.max()), len(chain.blocks)
        # A block's matrix is made with its wires in the order of their sites.
        self._wires = [tuple(sorted(b.wires, key=chain.sites.__getitem__)) for b in chain.blocks]
        self._sites = chain.sites[[wire for wires in self._wires for wire in wires]].astype(
            np.int64
        )
        self._starts = np.cumsum([0, *map(len, self._wires)])
        self._entry_starts = np.cumsum([0, *(4 ** len(wires) for wires in self._wires)])
        self._nodes = [node for part in program.parts for node in nodes_of(part)]

    @property
    def method(self) -> str:
        up_to = "up to " if self.largest_bond == MOST_BOND and not self._bond else ""
        return self._named(f"{up_to}{self.largest_bond}")

    @property
    def is_sure_to_fit(self) -> bool:
        """Whether no row can be refused. Swaps may raise a bond fourfold for a while."""
        return 4 * self.largest_bond <= MOST_BOND and 4 * self.multiply_adds() < MOST_MULTIPLY_ADDS

    def multiply_adds(self) -> int:
        """The most that a row can take."""
        return min(self._chain.multiply_adds, int(MOST_MULTIPLY_ADDS))

    def overlap_multiply_adds(self) -> int:
        return _overlap_multiply_adds(self._chain.bonds)

    def hardest(self, x: np.ndarray, w: np.ndarray) -> tuple[str, int, int]:
        """The method, and the most multiply-adds of a row and of an overlap, on these rows."""
        rows = self._run(x, w)
        bond, _, work = rows.tallies.max(axis=0, initial=1).tolist()
        overlap = max(map(_overlap_multiply_adds, rows.bonds), default=0)
        return self._named(f"{bond:.0f}"), round(work), overlap

    def discarded_weight(self, x: np.ndarray, w: np.ndarray) -> float:
        """The most that any of these rows discards, over all of its splits."""
        return float(self._run(x, w).tallies[:, evolution.DISCARDED].max(initial=0))

    def features(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self._strings.outputs(self._means(x, w))

    def kernel(self, x: np.ndarray, y: np.ndarray | None, w: np.ndarray) -> np.ndarray:
        def states(some: np.ndarray) -> States:
            rows = self._run(some, w, keep=True)
            starts = np.cumsum([0, *map(len, rows.tensors)])
            return States(np.concatenate([np.empty(0, complex), *rows.tensors]), starts, rows.bonds)

        bonds = self._chain.bonds
        return gram(states, int(4 * bonds[:-1] @ bonds[1:]), fidelities, x, y)

    def _named(self, bond: str) -> str:
        return f"matrix product states {'cut to' if self._bond else 'of'} bond dimension {bond}"

    @cached_property
    def _strings(self) -> Strings:
        return Strings(self._program.outputs, self._chain.sites)

    @cached_property
    def _means(self) -> Remembered:
        return Remembered(self._new_means)

    def _new_means(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self._run(x, w, self._strings).means

    def _run(
        self, x: np.ndarray, w: np.ndarray, strings: Strings | None = None, keep: bool = False
    ) -> _Rows:
        strings, count = strings or Strings((), self._chain.sites), self._program.n_qubits
        found = _Rows(
            [np.full(2 * count, np.nan, complex)] * len(x),
            np.ones((len(x), count + 1), np.int64),
            np.full((len(x), len(strings.table)), np.nan),
            np.zeros((len(x), 3)),
        )
        by_rank = keep and not self._bond and self.is_sure_to_fit and not self._chain.needs_swaps
        cut = evolution.BY_RANK if by_rank else self._bond or 2 * MOST_BOND
        limits = cut, MOST_BOND, MOST_MULTIPLY_ADDS
        fixed = self._sites, self._starts, limits, strings.letters, strings.table

        def work(rows: slice) -> None:
            for row, entries in enumerate(self._matrices(x[rows], w), rows.start):
                if np.isfinite(entries).all():
                    filled = found.bonds[row], found.means[row], found.tallies[row]
                    if not len(tensors := evolution.evolve(entries, *fixed, *filled)):
                        raise self._refusal(found.tallies[row])
                    if keep:
                        found.tensors[row] = tensors

        size = min(_MOST_CHUNK_ROWS, 1 + _MATRIX_BYTES // (16 * int(self._entry_starts[-1]) + 1))
        each_chunk(work, len(x), size, None, _MATRIX_BYTES + 64 * count * self.largest_bond**2)
        return found

    def _matrices(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Each row's matrices, end to end."""
        values = values_of(self._program.expressions, self._nodes, x, w)
        entries = np.empty((len(x), self._entry_starts[-1]), complex)
        for block, wires, start in zip(
            self._chain.blocks, self._wires, self._entry_starts, strict=False
        ):
            matrix = matrix_of(block.parts, wires, values).reshape(-1, 4 ** len(wires))
            entries[:, start : start + matrix.shape[1]] = matrix
        return entries

    def _refusal(self, tally: np.ndarray) -> TooLarge:
        bond = int(tally[evolution.LARGEST_BOND])
        cause = (
            f"a row's state reached bond dimension {bond}, and the limit is {MOST_BOND}"
            if bond > MOST_BOND
            else f"at bond dimension {bond}, a row's state takes more than "
            f"{MOST_MULTIPLY_ADDS:.0e} multiply-adds"
        )
        if self._bond:
            return TooLarge(f"The circuit is too slow: {cause}. Give a smaller `bond`.")
        return too_large(self._program.n_qubits, cause, _FEWER_OR_CUT)


def _overlap_multiply_adds(bonds: np.ndarray) -> int:
    return int(8 * np.sum(bonds[:-1] * bonds[1:] * (bonds[:-1] + bonds[1:])))


def too_large(n_qubits: int, cause: str, advice: str) -> TooLarge:
    return TooLarge(
        f"This circuit of {n_qubits} qubits cannot be simulated exactly: {cause}. "
        f"{advice}, or give what a device measured as `measured=`. Its twins run at any width."
    )
