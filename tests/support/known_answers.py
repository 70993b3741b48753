"""Seeded studies whose right verdicts are known, for each family of circuit."""

from dataclasses import dataclass

import numpy as np
import pennylane as qml

from qreferee import referee

FAMILIES = ("features", "kernel", "trained")
CLAIMS = ("advantage", "entanglement", "in_practice")
QUBITS = 4
WIRES = range(QUBITS)
# The share of labels that are flipped, which leaves the circuit about 0.1 ahead on 1,000 rows.
FLIPPED = {"features": 0.25, "kernel": 0.02, "trained": 0.25}


@dataclass
class Study:
    """`false` names the claims that must not be supported, and `true` those that should be."""

    kind: str
    family: str
    x: np.ndarray
    y: np.ndarray
    circuit: object
    weights: np.ndarray
    false: tuple = ()
    true: tuple = ()

    def run(self, **options):
        options = {"progress": False, "cores": 1, "weights": self.weights} | options
        return referee(self.x, self.y, circuit=self.circuit, kind=self.family, **options)


def circuit_of(encode):
    @qml.qnode(qml.device("default.qubit", wires=QUBITS))
    def circuit(x, weights):
        encode(x)
        for wire in WIRES:
            qml.RY(weights[wire], wire)
        return [qml.expval(pauli(wire)) for pauli in (qml.X, qml.Y, qml.Z) for wire in WIRES]

    return circuit


def rotations(x, axis):
    qml.AngleEmbedding(x, WIRES, rotation=axis)


def ring(gate):
    for wire in WIRES:
        gate([wire, (wire + 1) % QUBITS])


def swapped(x):
    rotations(x, "Y")
    qml.SWAP([0, 2])
    qml.SWAP([1, 3])
    rotations(x, "Z")


def swapped_by_cnots(x):
    rotations(x, "Y")
    for pair in ([0, 1], [1, 0], [0, 1], [2, 3], [3, 2], [2, 3]):
        qml.CNOT(pair)
    rotations(x, "X")


def one_matrix(x):
    rotations(x, "X")
    turn = qml.Rot.compute_matrix(0.3, 0.9, 1.7)
    qml.QubitUnitary(np.kron(np.kron(turn, turn.T), np.kron(turn.conj(), turn)), WIRES)
    rotations(x, "Y")


def undone(x):
    rotations(x, "Y")
    ring(qml.CZ)
    rotations(x, "Z")
    ring(qml.CZ)


def iqp(x):
    qml.IQPEmbedding(x, WIRES, n_repeats=2)


def reuploading(x):
    for axis in "YX":
        rotations(x, axis)
        ring(qml.CNOT)


def controlled_rotations(x):
    for wire in WIRES:
        qml.Hadamard(wire)
    for wire in WIRES:
        qml.CRY(x[wire], [wire, (wire + 1) % QUBITS])


PRODUCTS = (swapped, swapped_by_cnots, one_matrix, undone)
ENTANGLING = (iqp, reuploading, controlled_rotations)
CLASSICAL_SIGNALS = {
    "linear": lambda x, rng: x @ rng.normal(size=QUBITS),
    "thresholds": lambda x, rng: (x > rng.uniform(-0.5, 0.5, QUBITS)) @ rng.uniform(1, 2, QUBITS),
    "product": lambda x, rng: x[:, 0] * x[:, 1] + x[:, 2] / 2,
    "radial": lambda x, rng: np.linalg.norm(x - rng.uniform(-0.5, 0.5, QUBITS), axis=1),
    "ridge": lambda x, rng: np.abs(x @ rng.normal(size=QUBITS)),
    "network": lambda x, rng: np.tanh(x @ rng.normal(size=(QUBITS, 5))) @ rng.normal(size=5),
}
NULL_KINDS = ("product in disguise", "classical target", "noise")


def _own_signal(circuit, weights, x, rng):
    """A mix of the circuit's outputs, as PennyLane computes them."""
    outputs = np.column_stack(circuit(x, weights))
    return outputs @ rng.normal(size=outputs.shape[1])


def _halves(signal):
    return (signal > np.median(signal)).astype(int)


def null_study(kind, family, number, rows=250):
    """A study in which the quantum part does not help. `number` picks its circuit and its rows."""
    rng = np.random.default_rng([NULL_KINDS.index(kind), FAMILIES.index(family), number])
    x, weights = rng.uniform(-1.5, 1.5, (rows, QUBITS)), rng.uniform(0, 2 * np.pi, QUBITS)
    if kind == "product in disguise":
        circuit = circuit_of(PRODUCTS[number % len(PRODUCTS)])
        y = _halves(_own_signal(circuit, weights, x, rng))
        # The circuit may well beat a practitioner's models on labels that it made.
        return Study(kind, family, x, y, circuit, weights, false=CLAIMS[:2])
    circuit = circuit_of(ENTANGLING[rng.integers(len(ENTANGLING))])
    if kind == "noise":
        return Study(kind, family, x, rng.integers(2, size=rows), circuit, weights, false=CLAIMS)
    signal = list(CLASSICAL_SIGNALS.values())[number % len(CLASSICAL_SIGNALS)](x, rng)
    signal = signal / signal.std() + rng.normal(size=rows) / 4
    y = signal if number % 5 == 4 else _halves(signal)
    # A twin cannot multiply two inputs, so entanglement may truly help the circuit here.
    return Study(kind, family, x, y, circuit, weights, false=("advantage", "in_practice"))


def planted_study(family, number, rows=1000, flipped=None):
    """Labels made by one entangling circuit and one rule. `number` redraws the rows alone."""
    rule, rng = np.random.default_rng(0), np.random.default_rng([9, number])
    circuit, weights = circuit_of(iqp), rule.uniform(0, 2 * np.pi, QUBITS)
    x = rng.uniform(0, np.pi, (rows, QUBITS))
    flips = rng.random(rows) < (FLIPPED[family] if flipped is None else flipped)
    y = _halves(_own_signal(circuit, weights, x, rule)) ^ flips
    return Study("planted gap", family, x, y, circuit, weights, true=CLAIMS[:2])
