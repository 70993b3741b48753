"""The fixed Ising features from other simulators, each used in the fastest way that we know.

Every peer starts from the encoded product state, takes a coupling step as one diagonal, and reads
all the observables from the probabilities in three bases. Circuits are built outside the timing.
Qubit j is bit j of an index. Inputs fill exactly one layer.
"""

from functools import partial, reduce
from itertools import combinations

import numpy as np
import pennylane as qml
import qulacs
from pennylane_lightning.lightning_qubit_ops import MeasurementsC128, StateVectorC128
from timing import best_seconds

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


def with_lightning_gates(model):
    """The whole circuit on the Lightning device, one tape a row.

    It has no diagonal gate and decomposes one slowly, so a coupling step is its own ZZ gates.
    """
    q, (_, angles) = model.n_qubits, step_gates(model)
    device, wires = qml.device("lightning.qubit", q), range(q)[::-1]
    turns = 2 * model.time / model.steps * model.coupling * model.couplings_
    step = [qml.IsingZZ(turns[i, j], (wires[i], wires[j])) for i, j in combinations(range(q), 2)]
    step += [qml.RX(angle, wire) for angle, wire in zip(angles, wires, strict=True)]
    bases = [[qml.Hadamard(w) for w in wires], [qml.RX(np.pi / 2, w) for w in wires], []]

    def probabilities(starts):
        states = _on_device(device, starts.T, step * model.steps, qml.state())
        return np.array([_on_device(device, states, basis, qml.probs(range(q))) for basis in bases])

    return in_chunks(model, probabilities)


def _on_device(device, states, gates, measurement, shots=None):
    wires = sorted(device.wires)
    tapes = [
        qml.tape.QuantumScript([qml.StatePrep(state, wires), *gates], [measurement], shots)
        for state in states
    ]
    return np.array(device.execute(tapes))


def with_lightning(model, shots=None):
    """The Lightning device for the rotations, with NumPy applying each fused diagonal."""
    q, (diagonal, angles) = model.n_qubits, step_gates(model)
    device, wires = qml.device("lightning.qubit", q, seed=0), range(q)[::-1]
    fields = [qml.RX(angle, wire) for angle, wire in zip(angles, wires, strict=True)]
    bases = [[qml.Hadamard(w) for w in wires], [qml.RX(np.pi / 2, w) for w in wires], []]

    run = partial(_on_device, device)

    def frequencies(states, basis):
        if shots is None:
            return run(states, basis, qml.probs(range(q)))
        outcomes = run(states, basis, qml.sample(wires=range(q)), shots) @ 2 ** np.array(wires)
        return np.array([np.bincount(row, minlength=2**q) for row in outcomes]) / shots

    def probabilities(starts):
        states = starts.T
        for _ in range(model.steps):
            states = run(states * diagonal, fields, qml.state())
        return np.array([frequencies(states, basis) for basis in bases])

    return in_chunks(model, probabilities)


def with_lightning_core(model, shots=None):
    """Lightning's compiled bindings, called directly: the floor under any use of that device."""
    q, (diagonal, angles) = model.n_qubits, step_gates(model)
    state = StateVectorC128(q)
    measurements = MeasurementsC128(state)
    wires = [[wire] for wire in range(q)[::-1]]
    turns, x_to_y = [[angle] for angle in angles], TO_Y @ TO_X
    places = 2.0 ** np.arange(q)[::-1]

    def frequencies():
        if shots is None:
            return measurements.probs()
        outcomes = measurements.generate_samples(list(range(q)), shots) @ places
        return np.bincount(outcomes.astype(int), minlength=2**q) / shots

    def probabilities(starts):
        out = np.empty((3, *starts.T.shape))
        for row, amplitudes in enumerate(np.ascontiguousarray(starts.T)):
            for step in range(model.steps):
                if step:
                    state.getState(amplitudes)
                amplitudes *= diagonal
                state.updateData(amplitudes)
                for wire, turn in zip(wires, turns, strict=True):
                    state.RX(wire, False, turn)
            out[2, row] = frequencies()
            for wire in wires:
                state.Hadamard(wire, False, [])
            out[0, row] = frequencies()
            for wire in wires:
                state.applyMatrix(x_to_y, wire, False)
            out[1, row] = frequencies()
        return out

    return in_chunks(model, probabilities)


def with_default_mixed(model):
    """PennyLane's density-matrix device, with each qubit's rotation and channel fused."""
    q, (diagonal, angles) = model.n_qubits, step_gates(model)
    device, wires = qml.device("default.mixed", wires=q), range(q)[::-1]
    channel = {
        "depolarising": qml.DepolarizingChannel,
        "dephasing": qml.PhaseFlip,
        "amplitude_damping": qml.AmplitudeDamping,
    }[model.channel](model.noise, 0)
    step = [qml.DiagonalQubitUnitary(diagonal, range(q))] + [
        qml.QubitChannel([k @ qml.RX.compute_matrix(angle) for k in channel.kraus_matrices()], wire)
        for angle, wire in zip(angles, wires, strict=True)
    ]
    bases = np.array([reduce(np.kron, [gate] * q) for gate in (TO_X, TO_Y, np.eye(2))])

    def probabilities(starts):
        tapes = [
            qml.tape.QuantumScript(
                [qml.StatePrep(state, range(q)), *step * model.steps], [qml.state()]
            )
            for state in starts.T
        ]
        rhos = device.execute(tapes)
        return np.array([[((b @ rho) * b.conj()).sum(axis=1).real for rho in rhos] for b in bases])

    return in_chunks(model, probabilities)


def microseconds_per_row(features, z, repeats=5):
    return best_seconds(lambda: features(z), repeats) / len(z) * 1e6
