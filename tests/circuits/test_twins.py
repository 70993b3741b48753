"""Each twin fails on some circuit, and the better of the two is right on all."""

from functools import reduce

import numpy as np
import pennylane as qml
import pytest
from scipy.stats import unitary_group
from sklearn.linear_model import RidgeClassifier
from support.qnodes import assert_close, bloch, on, rows

from qreferee.circuits.circuit import Circuit

W = range(4)
PRODUCT = reduce(np.kron, unitary_group.rvs(2, size=3, random_state=0))


def ring(gate):
    for wire in W:
        gate(wire, [wire, (wire + 1) % 4])


def between_rotations(middle):
    def gates(x):
        qml.AngleEmbedding(x, W, rotation="Y")
        middle()
        qml.AngleEmbedding(x, W, rotation="X")

    return gates


def undone(x):
    [qml.H(wire) for wire in W]
    ring(lambda _, pair: qml.CZ(pair))
    qml.AngleEmbedding(x, W, rotation="Z")
    ring(lambda _, pair: qml.CZ(pair))


def controlled_ring(x):
    [qml.H(wire) for wire in W]
    ring(lambda wire, pair: qml.CRY(x[wire], pair))


def circuit_of(gates):
    return Circuit(on(4)(lambda x: (gates(x), bloch(W))[1]), 4)


CYCLE = qml.matrix(qml.Permute([1, 2, 0], range(3)))
THREE_CNOTS = ([0, 1], [1, 0], [0, 1])


@pytest.mark.parametrize(
    ("gates", "mean_field", "gates_removed"),
    [
        (between_rotations(lambda: qml.SWAP([0, 1])), True, True),
        (between_rotations(lambda: qml.Permute([3, 0, 1, 2], W)), True, True),
        (between_rotations(lambda: [qml.CNOT(pair) for pair in THREE_CNOTS]), True, False),
        (between_rotations(lambda: qml.QubitUnitary(PRODUCT, [3, 0, 1])), True, True),
        (between_rotations(lambda: qml.QubitUnitary(CYCLE @ PRODUCT, [3, 0, 1])), True, True),
        (undone, False, True),
    ],
)
def test_a_product_in_disguise_equals_one_of_its_twins(gates, mean_field, gates_removed):
    circuit, X = circuit_of(gates), rows(6, 4)
    assert_close(circuit.entanglement(X), np.zeros(6))
    for kind, is_equal in (("mean_field", mean_field), ("gates_removed", gates_removed)):
        twin = circuit.twin(kind)
        assert np.allclose(twin.features(X), circuit.features(X), atol=1e-10) == is_equal
        assert np.allclose(twin.kernel(X), circuit.kernel(X), atol=1e-10) == is_equal


def accuracies(circuit, X, y):
    def accuracy(model):
        features = model.features(X)
        return RidgeClassifier(1e-3).fit(features[:1000], y[:1000]).score(features[1000:], y[1000:])

    return map(accuracy, (circuit, circuit.twin("mean_field"), circuit.twin("gates_removed")))


def test_data_in_controlled_rotations_stay_in_the_mean_field():
    circuit, X = circuit_of(controlled_ring), rows(2000, 4)
    own, mean_field, gates_removed = accuracies(circuit, X, X.sum(axis=1) > 0)
    assert own > 0.85
    assert mean_field > own - 0.01
    assert gates_removed < 0.6
    assert circuit.twin("mean_field").inputs_used(X).all()
    assert not circuit.twin("gates_removed").inputs_used(X).any()


def test_neither_twin_learns_the_labels_that_an_iqp_circuit_made():
    circuit = circuit_of(lambda x: qml.IQPEmbedding(x, W, n_repeats=2))
    X = np.random.default_rng(0).uniform(0, np.pi, (2000, 4))
    signal = circuit.features(X) @ rows(1, 12)[0]
    own, *twins = accuracies(circuit, X, signal > np.median(signal))
    assert own > 0.93
    assert max(twins) < 0.8


def test_meyer_wallach_of_known_states():
    circuit = circuit_of(lambda x: (qml.RY(x[0], 0), [qml.CNOT([0, wire]) for wire in W[1:]]))
    X = rows(5, 4)
    assert_close(circuit.entanglement(X), np.sin(X[:, 0]) ** 2)
    assert circuit.has_multi_qubit_gates
    assert not circuit_of(between_rotations(lambda: qml.SWAP([0, 1]))).has_multi_qubit_gates
