"""A study whose right answer is yes: the labels are made by the entangling circuit on trial.

It shows that a real gain is found. It says nothing of any data from outside a computer.
Run it with `python examples/positive_control.py`.
"""

import numpy as np
import pennylane as qml

WIRES = range(4)


@qml.qnode(qml.device("default.qubit", wires=WIRES))
def circuit(inputs):
    qml.IQPEmbedding(inputs, WIRES, n_repeats=2)
    return [qml.expval(pauli(wire)) for pauli in (qml.X, qml.Y, qml.Z) for wire in WIRES]


if __name__ == "__main__":
    from qreferee import referee

    rng = np.random.default_rng(1)
    X = rng.uniform(0, np.pi, (600, len(WIRES)))
    signal = rng.normal(size=3 * len(WIRES)) @ np.array(circuit(X))
    print(referee(X, signal > np.median(signal), circuit=circuit))
