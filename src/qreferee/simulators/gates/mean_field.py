"""A circuit's mean-field twin, which holds one Bloch vector for each qubit and so cannot entangle.

A block is one gate, which may be written as several. It acts on the product of its qubits' states,
and only the new marginals are kept. The twin equals the circuit whenever no block entangles.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from qreferee.errors import ModelError
from qreferee.simulators.gates.affine import Affine
from qreferee.simulators.gates.arithmetic import Arithmetic
from qreferee.simulators.gates.assembler import Register
from qreferee.simulators.gates.base import BaseSimulator
from qreferee.simulators.gates.blocks import blocks_of
from qreferee.simulators.gates.expressions import Node
from qreferee.simulators.gates.fidelities import gram, product_coordinates, product_overlaps
from qreferee.simulators.gates.heisenberg import Bloch, Follower, can_follow
from qreferee.simulators.gates.program import (
    MAX_NOISY_QUBITS,
    Gate,
    Matrix,
    Noise,
    Output,
    Probabilities,
    Program,
    State,
)
from qreferee.simulators.gates.qubits import Qubits
from qreferee.simulators.gates.settings import PauliString, Setting, readings_of, settings_for
from qreferee.simulators.gates.tally import Results, with_expectations


class MeanField(BaseSimulator):
    """The twin's features, gradients, Bloch vectors and kernel.

    The kernel is Tr ρσ of the product states. Dropping correlations leaves them mixed, which would
    shrink every entry, so without noise it is divided by √(Tr ρ² · Tr σ²) and its diagonal is 1.
    """

    is_product = True

    @property
    def method(self) -> str:
        return "a Bloch vector for each qubit"

    def multiply_adds(self) -> int:
        """Two for each instruction that a row takes, and 4 for each entry that a part turns."""
        product = _Product(code := self._new_code(), self._angles(code), self.program)
        n_components = sum(len(reading.wires) for reading in readings_of(self.program.outputs))
        return 2 * code.instructions_for_each_row() + product.dense_cost + n_components

    def _measure(self, code: Arithmetic, outputs: Sequence[Output]) -> Results:
        if any(isinstance(output, State) for output in outputs):
            raise ModelError("The mean-field twin is a mixed state, and has no state vector.")
        product, results = _Product(code, self._angles(code), self.program), Results()
        for reading in readings_of(outputs):
            if isinstance(reading, PauliString):
                results[reading] = product.mean(reading)
            else:
                (setting,) = settings_for([reading])
                results |= with_expectations(code, setting, product.read(setting))
        return results

    def _read(self, code: Arithmetic, settings: Sequence[Setting]) -> list[Results]:
        return list(map(_Product(code, self._angles(code), self.program).read, settings))

    def _gram(self, x: np.ndarray, y: np.ndarray | None, w: np.ndarray) -> np.ndarray:
        def coordinates(rows: np.ndarray) -> np.ndarray:
            return product_coordinates(self.bloch_vectors(rows, w), self._noisy)

        return gram(coordinates, 4 * self.program.n_qubits, product_overlaps, x, y)


class _Product:
    """Emits the twin's blocks, and then reads the product state that they leave."""

    def __init__(self, code: Arithmetic, angles: Mapping[Node, Register], program: Program) -> None:
        self._code, self._angles, self._follower = code, angles, Follower(code, angles)
        self._ground: Bloch = {"X": (0.0, code.one), "Y": (0.0, code.one), "Z": (1.0, code.one)}
        self._vectors = dict.fromkeys(range(program.n_qubits), self._ground)
        self.dense_cost = 0
        for block in blocks_of(program):
            before = {wire: self._vectors[wire] for wire in block.wires}
            followed = all(map(can_follow, block.parts))
            after = self._follower.after(block.parts, before) if followed else None
            self._vectors |= after or self._simulate(block)

    def mean(self, string: PauliString) -> Register:
        vectors = [self._vectors[wire] for wire in string.wires]
        scale, register = self._follower.mean(string.letters, vectors)
        return self._code.weighted_sum([(register, scale)])

    def read(self, setting: Setting) -> Results:
        """Multiply the qubits' probabilities together as if they were amplitudes, and tally."""
        code, wires = self._code, setting.wires
        qubits = Qubits(code, {}, wires, mixed=False)
        groups = {basis: None for basis in setting.bases.values() if isinstance(basis, Matrix)}
        chances = {tuple(sorted(basis.wires)): self._chances(basis) for basis in groups}
        for wire, basis in setting.bases.items():
            if isinstance(basis, str):
                chances[(wire,)] = [self._half(1, wire, basis, sign) for sign in (1, -1)]
        for group, values in chances.items():
            entries = [part for value in values for part in (value, code.zero)]
            qubits.fuser.prepare(tuple(map(wires.index, group)), code.collected(entries))
        return qubits.tally(setting, Affine.placing(range(1, len(wires) + 1)))

    def _chances(self, basis: Matrix) -> list[Register]:
        """The probabilities of a basis on several wires, with the first wire on the lowest bit."""
        whole = Probabilities(tuple(sorted(basis.wires, reverse=True)))
        qubits = self._joint(Gate("measurement", (basis,)))
        (results,) = qubits.read(settings_for([whole]))
        registers = range(results[whole], results[whole] + 2 ** len(basis.wires))
        self._code.tie_adjoints(registers[0], len(registers))
        return list(registers)

    def _half(self, offset: float, wire: int, axis: str, sign: int) -> Register:
        """(offset + sign × a Bloch component) / 2."""
        scale, register = self._vectors[wire][axis]
        return self._code.weighted_sum([(self._code.one, offset / 2), (register, sign * scale / 2)])

    def _simulate(self, block: Gate) -> dict[int, Bloch]:
        axes = {(wire, axis): PauliString(axis, (wire,)) for wire in block.wires for axis in "XYZ"}
        results = self._joint(block).measure(list(axes.values()))
        return {wire: {a: (1.0, results[axes[wire, a]]) for a in "XYZ"} for wire in block.wires}

    def _joint(self, block: Gate) -> Qubits:
        """The block's qubits after it, as a density matrix unless they all began in |0⟩."""
        code, wires = self._code, block.wires
        begun = [wire for wire in wires if self._vectors[wire] is not self._ground]
        mixed = bool(begun) or any(isinstance(part, Noise) for part in block.parts)
        if mixed and len(wires) > MAX_NOISY_QUBITS:
            raise ModelError(
                f"The mean-field twin cannot take {block.name} on {len(wires)} qubits as one gate. "
                f"The limit for such a gate is {MAX_NOISY_QUBITS}."
            )
        qubits = Qubits(code, self._angles, wires, mixed)
        for wire in begun:
            x, bit = self._half(0, wire, "X", 1), 2 * wires.index(wire)
            up, down = (self._half(1, wire, "Z", sign) for sign in (1, -1))
            y, minus_y = (self._half(0, wire, "Y", sign) for sign in (1, -1))
            entries = [up, code.zero, x, y, x, minus_y, down, code.zero]
            qubits.fuser.prepare((bit, bit + 1), code.collected(entries))
        for part in block.parts:
            qubits.apply(part)
        self.dense_cost += (
            4 * qubits.fuser.state.size * (len(block.parts) * (1 + mixed) + len(wires))
        )
        return qubits
