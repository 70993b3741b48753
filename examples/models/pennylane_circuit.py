"""A PennyLane circuit: any device, any gates, one row of inputs at a time."""

from itertools import combinations

import pennylane as qml

WIRES = range(4)


@qml.qnode(qml.device("default.qubit", wires=WIRES))
def circuit(z, gain, coupling):
    qml.AngleEmbedding(gain * z, WIRES, rotation="Y")
    for pair in combinations(WIRES, 2):
        qml.IsingZZ(coupling, pair)
    singles = [pauli(wire) for pauli in (qml.X, qml.Z) for wire in WIRES]
    pairs = [pauli(i) @ pauli(j) for pauli in (qml.X, qml.Z) for i, j in combinations(WIRES, 2)]
    return [qml.expval(observable) for observable in singles + pairs]
