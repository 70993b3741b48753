"""Wide circuits for the benchmarks, each of which takes one input for each qubit."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map
from scipy.stats import unitary_group


def line(n_qubits, repeats):
    return zz_feature_map(n_qubits, reps=repeats, entanglement="linear")


def ring(n_qubits, repeats):
    return zz_feature_map(n_qubits, reps=repeats, entanglement="circular")


def grid(n_qubits, repeats, side=3):
    """The ZZ map on a lattice that is three qubits across."""
    across = [(qubit, qubit + 1) for qubit in range(n_qubits - 1) if (qubit + 1) % side]
    along = [(qubit, qubit + side) for qubit in range(n_qubits - side)]
    terms = {1: [(qubit,) for qubit in range(n_qubits)], 2: sorted(across + along)}
    return zz_feature_map(n_qubits, reps=repeats, entanglement=terms)


def brickwork(n_qubits, layers):
    x, circuit = ParameterVector("x", n_qubits), QuantumCircuit(n_qubits)
    for layer in range(layers):
        for qubit in range(n_qubits):
            circuit.ry(x[(qubit + layer) % n_qubits], qubit)
            circuit.rz(x[qubit], qubit)
        for qubit in range(layer % 2, n_qubits - 1, 2):
            circuit.cx(qubit, qubit + 1)
    return circuit


def evolution(n_qubits, steps):
    """A Heisenberg chain with weak couplings: deep, but little entangled."""
    x, circuit = ParameterVector("x", n_qubits), QuantumCircuit(n_qubits)
    for qubit in range(n_qubits):
        circuit.unitary(unitary_group.rvs(2, random_state=qubit), qubit)
    for _ in range(steps):
        for qubit in [*range(0, n_qubits - 1, 2), *range(1, n_qubits - 1, 2)]:
            for gate in circuit.rzz, circuit.rxx, circuit.ryy:
                gate((x[qubit] + x[qubit + 1]) / 60, qubit, qubit + 1)
    return circuit


def rows(count, n_qubits):
    """Rows that are near each other, so that their fidelities are not all zero."""
    rng = np.random.default_rng(n_qubits)
    return rng.uniform(0, 1, n_qubits) + rng.normal(0, 0.01, (count, n_qubits))
