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
    """`false` names the claims that must not be supported, and `true` those that should be.

    For those in `refuted` a twin equals the circuit, so even "inconclusive" is wrong.
    """

    kind: str
    family: str
    x: np.ndarray
    y: np.ndarray
    circuit: object
    weights: np.ndarray
    false: tuple = ()
    true: tuple = ()
    refuted: tuple = ()

    def run(self, **options):
        options = {"progress": False, "cores": 1, "weights": self.weights} | options
        return referee(self.x, self.y, circuit=self.circuit, kind=self.family, **options)

    def wrong(self, verdicts):
        """The claims among these whose verdict cannot be right."""
        false = {claim for claim in self.false if verdicts.get(claim) == "supported"}
        return false | {claim for claim in self.refuted if verdicts[claim] != "unsupported"}


def bloch_vectors(qubits):
    return [qml.expval(pauli(wire)) for pauli in (qml.X, qml.Y, qml.Z) for wire in range(qubits)]


def circuit_of(encode, qubits=QUBITS):
    @qml.qnode(qml.device("default.qubit", wires=qubits))
    def circuit(x, weights):
        encode(x)
        for wire in range(qubits):
            qml.RY(weights[wire], wire)
        return bloch_vectors(qubits)

    return circuit


def textbook_circuit():
    @qml.qnode(qml.device("default.qubit", wires=QUBITS))
    def circuit(x, weights):
        rotations(x, "X")
        qml.StronglyEntanglingLayers(weights, WIRES)
        return bloch_vectors(QUBITS)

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


def rings(angles):
    """The means of Z are products of cosines: those of `sum_of_products`."""
    for wire in WIRES:
        qml.RY(angles[wire], wire)
    ring(qml.CNOT), ring(qml.CNOT)


def sum_of_products(factors, rng):
    chosen = ([1, 3], [0, 2], [0, 1, 3], [0, 2, 3])
    return sum(rng.uniform(1, 2) * factors[:, wires].prod(axis=1) for wires in chosen)


def quadratic_form(x, rng):
    return np.sum(x @ rng.normal(size=(QUBITS, QUBITS)) * x, axis=1) / np.sum(x**2, axis=1)


def amplitudes(x):
    qml.AmplitudeEmbedding(x, WIRES, pad_with=0.0, normalize=True)


def shallow_iqp(x):
    qml.IQPEmbedding(x, WIRES, pattern=[[0, 1], [1, 2], [2, 3]])


def one_qubit(x):
    qml.RY(x[..., 0], 0), qml.RZ(x[..., 1], 0), qml.RX(x[..., 2], 0), qml.RY(x[..., 3], 0)


def two_qubits_swapped(x):
    qml.RY(x[..., 0], 0), qml.RY(x[..., 1], 1)
    for pair in ([0, 1], [1, 0], [0, 1]):
        qml.CNOT(pair)
    qml.RX(x[..., 2], 0), qml.RX(x[..., 3], 1)


def two_qubits_entangled(x):
    for _ in range(2):
        qml.RY(x[..., 0], 0), qml.RY(x[..., 1], 1), qml.CNOT([0, 1])
        qml.RX(x[..., 2], 0), qml.RX(x[..., 3], 1), qml.CNOT([1, 0])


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
# Encodings, each with a short classical formula of the kind that it is good at.
SUITED = (
    (lambda x: rings(x + np.pi / 2), lambda x, rng: np.sign(x[:, [0, 1, 3]].prod(axis=1))),
    (lambda x: rings(2 * x), lambda x, rng: sum_of_products(np.cos(2 * x), rng)),
    (amplitudes, quadratic_form),
    (lambda x: rings(np.arccos(x / 1.5)), sum_of_products),
    (shallow_iqp, lambda x, rng: np.sin(x[:, 1]) * np.cos(x[:, [1]] * x[:, [0, 2]]).prod(axis=1)),
)
SMALL = ((one_qubit, 1), (two_qubits_swapped, 2))
NULL_KINDS = (
    "product in disguise",
    "classical target",
    "noise",
    "target that suits the circuit",
    "one or two qubits",
    "redrawn weights",
)
PLANTED_KINDS = ("planted gap", "planted gap on two qubits")


def _own_signal(circuit, weights, x, rng):
    """A mix of the circuit's outputs, as PennyLane computes them."""
    outputs = np.column_stack(circuit(x, weights))
    return outputs @ rng.normal(size=outputs.shape[1])


def _halves(signal):
    return (signal > np.median(signal)).astype(int)


def _noisy_target(signal, number, rng):
    """Classes, or for every fourth study a number."""
    signal = signal / signal.std() + rng.normal(size=len(signal)) / 4
    return signal if number % 4 == 3 else _halves(signal)


def null_study(kind, family, number, rows=250):
    """A study in which the quantum part does not help. `number` picks its circuit and its rows."""
    rng = np.random.default_rng([NULL_KINDS.index(kind), FAMILIES.index(family), number])
    x, weights = rng.uniform(-1.5, 1.5, (rows, QUBITS)), rng.uniform(0, 2 * np.pi, QUBITS)
    if kind in ("product in disguise", "one or two qubits"):
        designs = SMALL if kind == "one or two qubits" else [(each, QUBITS) for each in PRODUCTS]
        encode, qubits = designs[number % len(designs)]
        circuit, weights = circuit_of(encode, qubits), weights[:qubits]
        y = _halves(_own_signal(circuit, weights, x, rng))
        return Study(kind, family, x, y, circuit, weights, false=CLAIMS, refuted=CLAIMS[:2])
    if kind == "target that suits the circuit":
        encode, signal = SUITED[number % len(SUITED)]
        if encode is amplitudes:
            x *= rng.lognormal(size=(rows, 1))
        circuit, y = circuit_of(encode), _noisy_target(signal(x, rng), number, rng)
    elif kind == "redrawn weights":
        # The rows are the same for every number, as when a notebook is run again.
        x = np.random.default_rng(0).uniform(-1.5, 1.5, (rows, QUBITS))
        circuit, y = textbook_circuit(), _halves(x[:, 0] * x[:, 1])
        weights = rng.uniform(0, 2 * np.pi, (2, QUBITS, 3))
    else:
        circuit = circuit_of(ENTANGLING[rng.integers(len(ENTANGLING))])
        if kind == "noise":
            return Study(kind, family, x, rng.integers(2, size=rows), circuit, weights, CLAIMS)
        signal = list(CLASSICAL_SIGNALS.values())[number % len(CLASSICAL_SIGNALS)]
        y = _noisy_target(signal(x, rng), number, rng)
    # A twin cannot multiply two inputs, so entanglement may truly help the circuit here.
    return Study(kind, family, x, y, circuit, weights, false=("advantage", "in_practice"))


def planted_study(family, number, rows=1000, flipped=None, kind=PLANTED_KINDS[0]):
    """Labels made by one entangling circuit and one rule. `number` redraws the rows alone."""
    rule, rng = np.random.default_rng(0), np.random.default_rng([9, number])
    is_small = kind == "planted gap on two qubits"
    encode, qubits = (two_qubits_entangled, 2) if is_small else (iqp, QUBITS)
    circuit, weights = circuit_of(encode, qubits), rule.uniform(0, 2 * np.pi, qubits)
    x = rng.uniform(0, np.pi, (rows, QUBITS))
    flips = rng.random(rows) < (FLIPPED[family] if flipped is None else flipped)
    y = _halves(_own_signal(circuit, weights, x, rule)) ^ flips
    # Two qubits make so few products that a classical model may match them all.
    true = ("entanglement",) if is_small else CLAIMS[:2]
    return Study(kind, family, x, y, circuit, weights, true=true)
