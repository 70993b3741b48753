"""The Ising circuit written gate by gate in PennyLane, as an independent answer."""

import re
from itertools import combinations

import numpy as np
import pennylane as qml

CHANNELS = {
    "depolarising": qml.DepolarizingChannel,
    "dephasing": qml.PhaseFlip,
    "amplitude_damping": qml.AmplitudeDamping,
}


def factors(name):
    """The (axis, qubit) pairs in a name such as X0Z2."""
    return [(axis, int(qubit)) for axis, qubit in re.findall(r"([XYZ])(\d+)", name)]


def observable(name):
    return qml.pauli.PauliWord({qubit: axis for axis, qubit in factors(name)}).operation()


def apply_circuit(model, row):
    q = model.n_qubits
    dt = 0 if model.dynamics == "none" else model.time / model.steps
    for wire in range(q):
        qml.Hadamard(wire)
    for layer in model.gain * np.pad(row, (0, -len(row) % (2 * q))).reshape(-1, 2, q):
        for wire in range(q):
            qml.RY(layer[0, wire], wire)
            qml.RZ(layer[1, wire], wire)
        if model.dynamics == "haar":
            qml.QubitUnitary(model.unitary_, wires=range(q)[::-1])
            continue
        for _ in range(model.steps):
            for i, j in combinations(range(q), 2):
                qml.IsingZZ(2 * dt * model.coupling * model.couplings_[i, j], (i, j))
            for wire in range(q):
                qml.RX(2 * dt * model.fields_[wire], wire)
                if model.channel:
                    CHANNELS[model.channel](model.noise, wire)


def measure(model, z, measurements):
    """What `measurements()` returns, for each row."""

    @qml.qnode(qml.device("default.mixed" if model.channel else "lightning.qubit", model.n_qubits))
    def circuit(row):
        apply_circuit(model, row)
        return measurements()

    return np.array([circuit(row) for row in np.asarray(z)])


def expectations(model, z):
    names = model.get_feature_names_out()
    return measure(model, z, lambda: [qml.expval(observable(name)) for name in names])
