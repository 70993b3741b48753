"""One Bloch vector for each qubit, precessing in the mean field of the others.

Without coupling the state is a product and this is exact. With it, these are classical spins.
"""

import numpy as np

from qreferee.simulators.channels import Damping
from qreferee.simulators.compiled import kernel
from qreferee.simulators.ising.circuit import IsingDynamics
from qreferee.simulators.ising.encoding import encode
from qreferee.simulators.lanes import (
    LANES,
    as_pair,
    broadcast,
    cos_sin,
    inlined,
    load,
    load_pair,
    store,
    subroutine,
    times,
)


class BlochVectors:
    """States are (groups, 3q + 1, lanes): x, y and z of each qubit, and last the constant 1."""

    def __init__(self, circuit: IsingDynamics, paulis: np.ndarray) -> None:
        self.circuit = circuit
        self.bytes_per_row = 64 * circuit.n_qubits
        i, axis_i, j, axis_j = paulis.T
        self._left = (3 * i + axis_i).astype(np.uint64)
        self._right = np.where(i == j, 3 * circuit.n_qubits, 3 * j + axis_j).astype(np.uint64)
        self._field_turns = np.exp(2j * circuit.field_angles)

    def states(self, z: np.ndarray) -> np.ndarray:
        circuit = self.circuit
        angles, coupled = 2 * circuit.pair_angles, bool(circuit.pair_angles.any())
        return _evolve(
            encode(z, circuit), angles, coupled, self._field_turns, circuit.damping, circuit.steps
        )

    def expectations(self, states: np.ndarray, out: np.ndarray) -> None:
        _multiply(states, self._left, self._right, out)

    def probabilities(self, states: np.ndarray, axes: np.ndarray) -> np.ndarray:
        return _probabilities(states, 3 * np.arange(len(axes)) + axes)


@inlined
def _rotate(spins: np.ndarray, first: int, second: int, turn: tuple) -> None:
    a, b = times((load(spins, first), load(spins, second)), turn)
    store(spins, first, a)
    store(spins, second, b)


@subroutine
def _precess(spins: np.ndarray, pair_angles: np.ndarray) -> None:
    for qubit in range(len(pair_angles)):
        angle = broadcast(0.0)
        for other in range(len(pair_angles)):
            angle += pair_angles[qubit, other] * load(spins, 3 * other + 2)
        _rotate(spins, 3 * qubit, 3 * qubit + 1, cos_sin(angle))


@kernel()
def _evolve(
    encoded: np.ndarray,
    pair_angles: np.ndarray,
    coupled: bool,
    field_turns: np.ndarray,
    damping: Damping,
    steps: int,
) -> np.ndarray:
    n_qubits = len(field_turns)
    states = np.zeros((len(encoded), 3 * n_qubits + 1, LANES))
    for group in range(len(states)):
        spins = states[group]
        for qubit in range(n_qubits + 1):
            store(spins, 3 * qubit, 1.0)
        for layer in range(encoded.shape[1]):
            gates = encoded[group, layer]
            for qubit in range(n_qubits):
                half = load_pair(gates, qubit)
                _rotate(spins, 3 * qubit + 2, 3 * qubit, times(half, half))
                _rotate(spins, 3 * qubit, 3 * qubit + 1, load_pair(gates, n_qubits + qubit))
            for _ in range(steps):
                if coupled:
                    _precess(spins, pair_angles)
                for qubit in range(n_qubits):
                    at, turn = 3 * qubit, as_pair(field_turns[qubit])
                    y, z = times((load(spins, at + 1), load(spins, at + 2)), turn)
                    store(spins, at, load(spins, at) * damping.transverse)
                    store(spins, at + 1, y * damping.transverse)
                    store(spins, at + 2, z * damping.longitudinal + damping.shift)
    return states


@kernel()
def _multiply(states: np.ndarray, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        spins = states[row // LANES, :, row % LANES]
        for column in range(len(left)):
            out[row, column] = spins[left[column]] * spins[right[column]]


@kernel()
def _probabilities(states: np.ndarray, measured: np.ndarray) -> np.ndarray:
    probabilities = np.empty((len(states) * LANES, 1 << len(measured)))
    for row in range(len(probabilities)):
        probabilities[row, 0] = 1.0
        for qubit in range(len(measured)):
            mean = states[row // LANES, measured[qubit], row % LANES]
            zeros, ones = probabilities[row], probabilities[row, 1 << qubit :]
            for index in range(1 << qubit):
                ones[index] = zeros[index] * (1 - mean)
                zeros[index] *= 1 + mean
    return probabilities
