"""Code that applies a gate list's parts to qubits, and measures them.

A pure state has wire w on bit w. A density matrix is treated as a state of twice as many bits,
with the row of wire w on bit 2w and its column on bit 2w + 1. A gate acts on the rows, and its
conjugate on the columns.
"""

from collections.abc import Mapping, Sequence
from math import pi

import numpy as np

from qreferee.simulators.channels import CHANNELS, as_damping
from qreferee.simulators.gates.affine import Affine
from qreferee.simulators.gates.arithmetic import Arithmetic
from qreferee.simulators.gates.assembler import ROW, Register
from qreferee.simulators.gates.expressions import Node
from qreferee.simulators.gates.fusion import Fuser
from qreferee.simulators.gates.machine import opcodes as codes
from qreferee.simulators.gates.program import (
    Amplitudes,
    Channel,
    Flip,
    Matrix,
    Part,
    Permutation,
    Phase,
    Process,
    Rotation,
    State,
    Wires,
)
from qreferee.simulators.gates.settings import PauliString, Reading, Setting, settings_for
from qreferee.simulators.gates.tally import Results, Tally, with_expectations

CHECKED_BIT = "where", ("equal", "a", ("multiply", "a", "a")), "a", np.nan
# Factors for amplitudes whose squares sum to "a". The tolerance is PennyLane's.
_NORMALISING = "divide", ("sqrt", "a"), "a"
_IF_NORMALISED = "where", ("less", ("absolute", ("subtract", "a", 1)), 2e-5), 1, np.nan


class Qubits:
    """The joint state of some of a program's wires. `angles` holds the expressions' registers."""

    def __init__(
        self,
        code: Arithmetic,
        angles: Mapping[Node, Register],
        wires: Wires,
        mixed: bool,
        keep_phase: bool = False,
    ) -> None:
        self._code, self._angles, self._wires, self._mixed = code, angles, wires, mixed
        self.fuser = Fuser(code, len(wires) * (1 + mixed), keep_phase)
        self._sides = [
            {wire: place * (1 + mixed) + side for place, wire in enumerate(wires)}
            for side in range(1 + mixed)
        ]

    def apply(self, part: Part) -> None:
        if isinstance(part, Channel):
            self.fuser.damp(CHANNELS[part.kind](part.strength), self._sides[0][part.wires[0]])
        elif isinstance(part, Process):
            bits = [bit_of[wire] for bit_of in self._sides for wire in part.wires]
            if (damping := as_damping(part.superoperator)) is None:
                self.fuser.transform(np.asarray(part.superoperator, complex), bits[::-1])
            else:
                self.fuser.damp(damping, bits[0])
        else:
            for bit_of, sign in zip(self._sides, (1, -1), strict=False):
                self._apply(part, bit_of, sign)

    def measure(self, readings: Sequence[Reading]) -> Results:
        """Exact readings. This may leave the state in another basis."""
        # One pass gives X and Y of a pure state's qubit, with no change of basis.
        direct = () if self._mixed else ("X", "Y")
        lone = [r for r in readings if isinstance(r, PauliString) and r.letters in direct]
        pairs = {wire: self._overlap(wire) for wire in {reading.wires[0] for reading in lone}}
        results: Results = {r: pairs[r.wires[0]] + (r.letters == "Y") for r in lone}
        settings = settings_for([reading for reading in readings if reading not in results])
        for setting, tallied in zip(settings, self.read(settings), strict=True):
            results |= with_expectations(self._code, setting, tallied)
        return results

    def read(self, settings: Sequence[Setting]) -> list[Results]:
        """Turn to each setting's basis in turn, and tally it."""
        results: list[Results] = []
        changes: list[Matrix] = []
        diagonal = Affine(tuple(0b110 << 2 * place for place in range(len(self._wires))))
        for setting in settings:
            undoing = [Matrix(change.matrix.conj().T, change.wires) for change in changes]
            changes = setting.basis_changes()
            for change in undoing + changes:
                self.apply(change)
            results.append(self.tally(setting, diagonal if self._mixed else None))
        return results

    def amplitudes(self, output: State) -> Register:
        """A copy of the state, in the order of the output's columns."""
        code, state = self._code, self.fuser.settle()
        words = code.map_words(self.column_places(output.wires))
        out = code.zeros(2 * state.size, state.sources)
        code.emit(ROW, codes.ADD_GATHERED, out, state.state, *words)

        def back() -> None:
            pull = code.adjoint(out, 2 * state.size)
            code.emit(ROW, codes.ADD_SCATTERED, pull, state.adjoint, *words)

        state.reads(0, back)
        return out

    def column_places(self, wires: Wires) -> Affine:
        """Where in the state the real parts, and then the imaginary, are kept."""
        bits = [bit_of[wire] for bit_of in self._sides for wire in wires]
        return Affine.placing([*(bit + 1 for bit in reversed(bits)), 0])

    def _apply(self, part: Part, bit_of: Mapping[int, int], sign: int) -> None:
        """Apply a part to one side: itself if `sign` is 1, and its conjugate if it is −1."""
        fuser, bits = self.fuser, [bit_of[wire] for wire in part.wires]
        controls = tuple((bit_of[wire], value) for wire, value in getattr(part, "controls", ()))
        if isinstance(part, Rotation):
            scale = sign ** (part.paulis.count("Y") + 1)
            fuser.rotate(part.paulis, bits, self._angles[part.angle], scale, controls)
        elif isinstance(part, Phase):
            fuser.phase(self._angles[part.angle], sign, controls)
        elif isinstance(part, Matrix):
            fuser.multiply(np.asarray(part.matrix, complex), bits[::-1], controls, sign)
        elif isinstance(part, Permutation):
            fuser.move(Affine.placing([part.sources.index(wire) for wire in part.wires]), bits)
        elif isinstance(part, Flip):
            bit = self._code.formula(CHECKED_BIT, a=self._angles[part.bit])
            fuser.rotate("X", bits, bit, sign * pi, ())
            fuser.phase(bit, sign * pi / 2, ())
        elif isinstance(part, Amplitudes):
            fuser.prepare(tuple(sorted(bits)), self._prepared(part, bits, sign))

    def _prepared(self, part: Amplitudes, bits: list[int], sign: int) -> Register:
        """The amplitudes, reordered so that their bits ascend."""
        code, size = self._code, 2 ** len(bits)
        values = np.full((size, 2), code.zero)
        values[:, 0] = [self._angles[node] for node in part.real]
        if part.imaginary:
            signs = code.constant(sign)
            values[:, 1] = [code.apply("multiply", signs, self._angles[n]) for n in part.imaginary]
        order = Affine.placing([bits[::-1].index(bit) for bit in sorted(bits)]).images()
        given = values[:, : 1 + bool(part.imaginary)].ravel().tolist()
        run = 0 if given == list(range(code.n_inputs)) else code.collected(given)
        squares = code.inner_product(run, run, len(given))
        factor = code.formula(_NORMALISING if part.normalise else _IF_NORMALISED, a=squares)
        return code.collected(values[order].ravel().tolist(), factor)

    def _overlap(self, wire: int) -> Register:
        """⟨X⟩ and then ⟨Y⟩ of one wire of a pure state."""
        code, state, stride = self._code, self.fuser.settle(), 1 << self._sides[0][wire]
        out = code.allocate(2, state.sources)
        code.emit(ROW, codes.OVERLAP, out, state.state, state.size, stride)
        pulls = code.tie_adjoints(out, 2)

        def back() -> None:
            words = pulls, state.state, state.size, stride, state.adjoint
            code.emit(ROW, codes.OVERLAP_BACK, *words)

        state.reads(state.sources, back)
        return out

    def tally(self, setting: Setting, diagonal: Affine | None) -> Results:
        """Read the probabilities at these places in the state, or else its squared moduli."""
        code, state, size = self._code, self.fuser.settle(), 2 ** len(self._wires)
        tally = Tally(code, setting, self._wires)
        if diagonal:
            code.emit(ROW, codes.CLEAR, state.spare, size)
            code.emit(ROW, codes.ADD_GATHERED, state.spare, state.state, *code.map_words(diagonal))
        else:
            code.emit(ROW, codes.SQUARES, state.spare, state.state, size)

        def back() -> None:
            tally.read_back(state.spare)
            if diagonal:
                words = state.spare, state.adjoint, *code.map_words(diagonal)
                code.emit(ROW, codes.ADD_SCATTERED, *words)
            else:
                code.emit(ROW, codes.SQUARES_BACK, state.spare, state.state, size, state.adjoint)

        state.reads(0 if diagonal else state.sources, back)
        return tally.read(state.spare, state.sources)
