"""Angles that were fitted on the rows and then written into a circuit win nothing."""

import numpy as np
import pennylane as qml
import pytest
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit_machine_learning.algorithms import QSVC
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from scipy.optimize import minimize

from qreferee import Circuit, referee

QUICK = {"seeds": 3, "folds": 2, "trials": 5, "rivals": ["logistic"], "cores": 1, "progress": False}
RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(120, 3)), RNG.permutation(120) % 2
SHAPE = (10, 3, 2)
DEVICE = qml.device("default.qubit", wires=3)


def layers(x, angles):
    for layer in angles:
        for wire, (first, second) in enumerate(layer):
            qml.RX(x[..., wire], wire), qml.RY(first, wire), qml.RZ(second, wire)
        qml.CNOT([1, 0]), qml.CNOT([2, 1])


def in_qiskit(angles):
    x, circuit = ParameterVector("x", 3), QuantumCircuit(3)
    for layer in angles:
        for wire, (first, second) in enumerate(layer):
            circuit.rx(x[wire], wire), circuit.ry(first, wire), circuit.rz(second, wire)
        circuit.cx(1, 0), circuit.cx(2, 1)
    return circuit


@qml.qnode(DEVICE)
def with_weights(x, weights):
    layers(x, weights)
    return qml.expval(qml.Z(0))


def closing_over(angles):
    @qml.qnode(DEVICE)
    def circuit(x):
        layers(x, angles)
        return qml.expval(qml.Z(0))

    return circuit


def with_a_trained_turn(angles):
    @qml.qnode(DEVICE)
    def circuit(inputs, weights):
        layers(inputs, angles)
        qml.RY(weights[0], 0)
        return [qml.expval(qml.Z(0))]

    return circuit


def in_torch(angles):
    layer = qml.qnn.TorchLayer(with_a_trained_turn(angles), {"weights": (1,)})
    return torch.nn.Sequential(layer, torch.nn.Linear(1, 2))


@pytest.fixture(scope="module")
def fitted():
    """Angles at which the first qubit's Z has learnt labels that are pure noise."""
    circuit = Circuit(with_weights, weights=np.zeros(SHAPE))

    def loss(flat):
        errors = circuit.flat_features(X, flat) - (2 * NOISE - 1)[:, None]
        return (errors**2).sum(), circuit.flat_gradient(X, 2 * errors, flat)[0]

    start = np.random.default_rng(1).uniform(0, 6, SHAPE).ravel()
    return minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(SHAPE)


FORMS = {
    "a closure": lambda angles: {"circuit": closing_over(angles)},
    "bound in Qiskit": lambda angles: {"circuit": in_qiskit(angles)},
    "a kernel": lambda angles: {"circuit": in_qiskit(angles), "kind": "kernel"},
    "a QSVC": lambda angles: {
        "model": QSVC(quantum_kernel=FidelityStatevectorKernel(feature_map=in_qiskit(angles)))
    },
    "trained further": lambda angles: {
        "circuit": with_a_trained_turn(angles),
        "kind": "trained",
        "weights": np.zeros(1),
    },
    "in a module": lambda angles: {"model": in_torch(angles)},
}


def is_doubted(result):
    return any("hold knowledge of the labels" in sentence for sentence in result.departures)


@pytest.mark.parametrize("form", FORMS)
def test_angles_that_were_fitted_to_noise_win_no_claim(fitted, form):
    result = referee(X, NOISE, **FORMS[form](fitted), **QUICK)
    assert result.scores.query("role == 'quantum'")["score"].mean() > 0.7
    assert is_doubted(result) and "supported" not in result.verdicts.values()


def test_they_win_once_they_are_said_to_come_from_elsewhere(fitted):
    result = referee(X, NOISE, circuit=closing_over(fitted), weights_from="elsewhere", **QUICK)
    assert not is_doubted(result) and result.verdicts["in_practice"] == "supported"


@pytest.mark.parametrize("seed", range(3))
def test_random_angles_are_not_doubted(seed):
    angles = np.random.default_rng(seed).uniform(0, 6, (2, 3, 2))
    assert not is_doubted(referee(X, X[:, 0] > 0, circuit=in_qiskit(angles), **QUICK))


def test_round_angles_and_a_few_odd_ones_belong_to_the_circuit():
    round_ones = [0.1 * 3, -1 / 3, 2.0, np.pi / 512, 3 * np.pi / 7, 1.25]
    odd = [0.371, 1.234, 2.718]
    assert not len(Circuit(in_qiskit(np.resize(round_ones + odd, (2, 3, 2)))).written_angles)
    more = Circuit(in_qiskit(np.resize([*round_ones, *odd, 0.577], (2, 3, 2))))
    assert sorted(more.written_angles) == sorted([*odd, 0.577])


def test_a_redrawn_circuit_is_the_one_with_those_angles_written_in():
    angles = np.random.default_rng(2).uniform(0, 6, (2, 3, 2))
    given = Circuit(closing_over(angles))
    before, redrawn = given.features(X), given.redrawn(np.random.default_rng(0))
    others = np.stack(np.split(redrawn.written_angles, 2), axis=1).reshape(angles.shape)
    np.testing.assert_allclose(redrawn.features(X)[:, 0], closing_over(others)(X), atol=1e-10)
    assert not np.allclose(redrawn.features(X), before) and (given.features(X) == before).all()
