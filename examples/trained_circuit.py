"""A circuit that reads its row three times, trained against networks of as many parameters.

Run it with `python examples/trained_circuit.py`. For a study that can be frozen, give
`qreferee init` the options `--circuit examples/trained_circuit.py:circuit --as trained`.
"""

import pennylane as qml

WIRES = range(3)
weight_shapes = {"weights": (3, 1, len(WIRES), 3)}


@qml.qnode(qml.device("default.qubit", wires=WIRES))
def circuit(inputs, weights):
    for layer in weights:
        qml.AngleEmbedding(inputs, WIRES[:2])
        qml.StronglyEntanglingLayers(layer, WIRES)
    return [qml.expval(qml.Z(wire)) for wire in WIRES]


if __name__ == "__main__":
    from sklearn.datasets import make_moons

    from qreferee import referee

    X, y = make_moons(400, noise=0.25, random_state=0)
    print(referee(X, y, circuit=circuit, kind="trained"))
