"""The fixed Ising features from other simulators, each used in the fastest way that we know.

Every peer starts from the encoded product state, takes a coupling step as one diagonal, and reads
all the observables from the probabilities in three bases. Circuits are built outside the timing.
Qubit j is bit j of an index. Inputs fill exactly one layer.
"""

from functools import reduce

import numpy as np
import qulacs
from pennylane_lightning.lightning_qubit_ops import MeasurementsC128, StateVectorC128

HALF = 0.5**0.5
TO_X = np.array([[HALF, HALF], [HALF, -HALF]], complex)
TO_Y = np.array([[HALF, -1j * HALF], [HALF, 1j * HALF]])


def spins(n_qubits):
    return 1.0 - 2 * (np.arange(2**n_qubits)[:, None] >> np.arange(n_qubits) & 1)


def step_gates(model):
    """The coupling step's diagonal, and each qubit's RX angle."""
    dt, signs = model.time / model.steps, spins(model.n_qubits)
    energies = ((signs @ np.triu(model.couplings_)) * signs).sum(axis=1)
    return np.exp(-1j * dt * model.coupling * energies), 2 * dt * model.fields_


def product_states(model, z):
    """(2^q, rows)."""
    about_y, about_z = np.split(model.gain * z.T, 2)
    tilt = about_y / 2 + np.pi / 4
    qubits = np.stack([np.cos(tilt), np.sin(tilt) * np.exp(1j * about_z)], axis=1)
    return reduce(lambda state, qubit: (qubit[:, None] * state).reshape(-1, len(z)), qubits)


def make_reader(n_qubits):
    """From probabilities (3 bases, rows, 2^q) to features, half of the qubits at a time."""
    low = n_qubits // 2 if n_qubits > 6 else n_qubits
    strings = [(i,) for i in range(n_qubits)] + list(
        zip(*np.triu_indices(n_qubits, 1), strict=True)
    )
    masks = np.array([sum(1 << qubit for qubit in string) for string in strings])

    def half(masks, bits):
        needed, places = np.unique(masks, return_inverse=True)
        return (-1.0) ** np.bitwise_count(np.arange(2**bits)[:, None] & needed), places

    lows, low_places = half(masks % 2**low, low)
    highs, high_places = half(masks >> low, n_qubits - low)

    def read(probabilities):
        sums = probabilities.reshape(-1, len(lows)) @ lows
        sums = sums.reshape(3, -1, len(highs), lows.shape[1])
        sums = (highs.T @ sums if low < n_qubits else sums)[..., high_places, low_places]
        return np.hstack([*sums[..., :n_qubits], *sums[..., n_qubits:]])

    return read


def in_chunks(model, probabilities):
    """Batches of about a megabyte, which stay in cache."""
    read, size = make_reader(model.n_qubits), max(4, 2**15 >> model.n_qubits)
    return lambda z: np.vstack(
        [
            read(probabilities(product_states(model, z[start : start + size])))
            for start in range(0, len(z), size)
        ]
    )


def with_numpy(model):
    """Four qubits' rotations are one matrix product; up to six qubits, the whole circuit is."""
    q, (diagonal, angles) = model.n_qubits, step_gates(model)

    def grouped(gates):
        return [reduce(np.kron, gates[first : first + 4][::-1]) for first in range(0, q, 4)]

    def apply(groups, states):
        for number, matrix in enumerate(groups):
            blocks = states.reshape(-1, len(matrix), 16**number * states.shape[1])
            states = (matrix @ blocks).reshape(states.shape)
        return states

    flip = np.eye(2)[::-1]
    fields = grouped([np.cos(a / 2) * np.eye(2) - 1j * np.sin(a / 2) * flip for a in angles])
    bases = grouped([TO_X] * q), grouped([TO_Y] * q), []

    def evolve(states):
        for _ in range(model.steps):
            states = apply(fields, diagonal[:, None] * states)
        return np.stack([apply(basis, states) for basis in bases])

    whole = evolve(np.eye(2**q)) if q <= 6 else None

    def probabilities(states):
        states = evolve(states) if whole is None else whole @ states
        return (states.real**2 + states.imag**2).transpose(0, 2, 1)

    return in_chunks(model, probabilities)


def with_qulacs(model):
    q, (diagonal, angles) = model.n_qubits, step_gates(model)
    evolution, to_x, x_to_y = (qulacs.QuantumCircuit(q) for _ in range(3))
    for _ in range(model.steps):
        evolution.add_gate(qulacs.gate.DiagonalMatrix(list(range(q)), diagonal))
        for qubit in range(q):
            evolution.add_RotX_gate(qubit, angles[qubit])
    for qubit in range(q):
        to_x.add_H_gate(qubit)
        x_to_y.add_dense_matrix_gate(qubit, TO_Y @ TO_X)
    state = qulacs.QuantumState(q)

    def probabilities(starts):
        ends = np.empty((3, *starts.T.shape), complex)
        for row, start in enumerate(np.ascontiguousarray(starts.T)):
            state.load(start)
            for basis, circuit in [(2, evolution), (0, to_x), (1, x_to_y)]:
                circuit.update_quantum_state(state)
                ends[basis, row] = state.get_vector()
        return ends.real**2 + ends.imag**2

    return in_chunks(model, probabilities)


def lightning_bases(model):
    """Lightning's compiled state vector, without PennyLane's tapes, in the Z, X and Y bases.

    It has no diagonal gate, so NumPy applies that. Its wire 0 is the highest bit.
    """
    q, (diagonal, angles) = model.n_qubits, step_gates(model)
    state = StateVectorC128(q)
    wires = [[q - 1 - qubit] for qubit in range(q)]
    turns = [[angle] for angle in angles]
    x_to_y = TO_Y @ TO_X

    def bases(amplitudes):
        for step in range(model.steps):
            if step:
                state.getState(amplitudes)
            amplitudes *= diagonal
            state.updateData(amplitudes)
            for wire, turn in zip(wires, turns, strict=True):
                state.RX(wire, False, turn)
        yield 2
        for wire in wires:
            state.Hadamard(wire, False, [])
        yield 0
        for wire in wires:
            state.applyMatrix(x_to_y, wire, False)
        yield 1

    return bases, MeasurementsC128(state)


def with_lightning(model):
    bases, measurements = lightning_bases(model)

    def probabilities(starts):
        out = np.empty((3, *starts.T.shape))
        for row, start in enumerate(np.ascontiguousarray(starts.T)):
            for basis in bases(start):
                out[basis, row] = measurements.probs()
        return out

    return in_chunks(model, probabilities)
