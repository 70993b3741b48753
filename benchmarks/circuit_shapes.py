"""The circuits that the benchmarks run, written as a PennyLane user would write them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pennylane as qml


def layers(x, weights, wires):
    for layer in weights:
        qml.AngleEmbedding(x, wires)
        qml.StronglyEntanglingLayers(layer, wires)


def iqp(x, weights, wires):
    qml.IQPEmbedding(x, wires, n_repeats=2)
    qml.BasicEntanglerLayers(weights, wires)


def controlled(x, weights, wires):
    for layer in weights:
        qml.AngleEmbedding(x, wires, rotation="Y")
        for wire in wires:
            qml.CRX(layer[wire], [wire, (wire + 1) % len(wires)])


def ising(x, weights, wires):
    for layer in weights:
        qml.AngleEmbedding(x, wires, rotation="Y")
        for wire in wires[:-1]:
            for axis, gate in enumerate([qml.IsingXX, qml.IsingYY, qml.IsingZZ]):
                gate(layer[wire, axis], [wire, wire + 1])


def amplitude(x, weights, wires):
    qml.AmplitudeEmbedding(x, wires, normalize=True)
    qml.StronglyEntanglingLayers(weights, wires)


class Shape(NamedTuple):
    """A circuit's gates, with its weights' shape and its number of inputs for so many qubits."""

    gates: Callable
    weight_shape: Callable
    n_inputs: Callable = lambda n_qubits: n_qubits

    def qnode(self, n_qubits, device="default.qubit", **options):
        """The circuit, measuring Z on each qubit."""
        wires = list(range(n_qubits))

        @qml.qnode(qml.device(device, wires=n_qubits), **options)
        def circuit(x, weights):
            self.gates(x, weights, wires)
            return [qml.expval(qml.Z(wire)) for wire in wires]

        return circuit

    def data(self, n_qubits, rows):
        """Rows, weights and a cotangent."""
        rng = np.random.default_rng(n_qubits)
        weights = rng.uniform(0, 2 * np.pi, self.weight_shape(n_qubits))
        x = rng.normal(size=(rows, self.n_inputs(n_qubits)))
        return x, weights, rng.normal(size=(rows, n_qubits))


SHAPES = {
    "layers": Shape(layers, lambda n: (3, 1, n, 3)),
    "IQP": Shape(iqp, lambda n: (1, n)),
    "controlled": Shape(controlled, lambda n: (3, n)),
    "Ising": Shape(ising, lambda n: (2, n - 1, 3)),
    "amplitude": Shape(amplitude, lambda n: (3, n, 3), lambda n: 2**n),
}
