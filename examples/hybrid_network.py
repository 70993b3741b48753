"""Convolutions in front of a circuit, on images of digits. Does the circuit add anything?

Run it with `python examples/hybrid_network.py`. For a study that can be frozen, save the images
in an .npz file, and give `qreferee init` the option `--model examples/hybrid_network.py:network`.
"""

import pennylane as qml
from torch import nn

WIRES = range(4)


@qml.qnode(qml.device("default.qubit", wires=WIRES))
def circuit(inputs, weights):
    qml.AngleEmbedding(inputs, WIRES)
    qml.StronglyEntanglingLayers(weights, WIRES)
    return [qml.expval(qml.Z(wire)) for wire in WIRES]


front = nn.Sequential(
    nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 4)
)
top = nn.Sequential(qml.qnn.TorchLayer(circuit, {"weights": (2, 4, 3)}), nn.Linear(4, 10))
network = nn.Sequential(front, nn.Tanh(), top)

if __name__ == "__main__":
    from sklearn.datasets import load_digits

    from qreferee import referee

    pixels, digits = load_digits(return_X_y=True)
    print(referee(pixels[:1000].reshape(-1, 1, 8, 8) / 16, digits[:1000], model=network))
