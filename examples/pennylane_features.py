"""A PennyLane feature map on trial, on scikit-learn's breast cancer table.

Run it with `python examples/pennylane_features.py`. For a study that can be frozen, give
`qreferee init` the option `--circuit examples/pennylane_features.py:circuit`.
"""

import numpy as np
import pennylane as qml

WIRES = range(4)
weights = np.random.default_rng(0).uniform(0, 2 * np.pi, (1, len(WIRES), 3))


@qml.qnode(qml.device("default.qubit", wires=WIRES))
def circuit(inputs, weights):
    qml.AngleEmbedding(inputs, WIRES, rotation="Y")
    qml.StronglyEntanglingLayers(weights, WIRES)
    return [qml.expval(pauli(wire)) for pauli in (qml.X, qml.Y, qml.Z) for wire in WIRES]


if __name__ == "__main__":
    from sklearn.datasets import load_breast_cancer

    from qreferee import referee

    X, y = load_breast_cancer(return_X_y=True)
    print(referee(X, y, circuit=circuit))
