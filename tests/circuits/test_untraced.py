"""A circuit that cannot be traced gives what the same circuit gives when it can."""

import numpy as np
import pennylane as qml
import pytest
from support.qnodes import assert_close, bloch, by_pennylane, on, rows

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError

X, WEIGHTS = rows(5, 2), np.array([0.4, -1.1])


def written_with(flip, number=lambda weight: weight, outputs=lambda: bloch([0, 1])):
    @on(2)
    def circuit(x, weights):
        qml.RY(x[0] * number(weights[0]), 0)
        flip(x[1])
        qml.CRX(x[1] + weights[1], [0, 1])
        return outputs()

    return circuit


def smooth(value):
    qml.RY(np.where(value > 0, 2.0, 0.0), 1)


def branch(value):
    qml.RY(2.0, 1) if value > 0 else qml.RZ(0.0, 1)


@pytest.mark.parametrize("twin", [None, "mean_field", "gates_removed"])
@pytest.mark.parametrize("number", [lambda weight: weight, float], ids=["traced", "not"])
def test_row_by_row_has_every_method(twin, number):
    untraced = Circuit(written_with(branch, number), weights=WEIGHTS)
    traced = Circuit(written_with(smooth), weights=WEIGHTS)
    assert (traced.traced, untraced.traced) == (True, False)
    if twin:
        untraced, traced = untraced.twin(twin), traced.twin(twin)
    cotangent, noisy = rows(5, 6), {"channel": "amplitude_damping", "noise": 0.1}
    for method in (
        lambda c: c.features(X),
        lambda c: c.features(X, weights=2 * WEIGHTS, **noisy),
        lambda c: c.kernel(X, X[:2]),
        lambda c: c.kernel(X, **noisy),
        lambda c: c.bloch_vectors(X),
        lambda c: c.gradient(X, cotangent),
        lambda c: c.flat_gradient(X, cotangent, WEIGHTS, inputs=True)[1],
    ):
        assert_close(method(untraced), method(traced), 1e-9)
    assert_close(untraced.kernel(X, shots=10**6), traced.kernel(X), 0.005)
    assert_close(untraced.bloch_vectors(X, shots=10**6), traced.bloch_vectors(X), 0.005)
    assert untraced.multiply_adds > 0
    assert untraced.executions == 3


def test_a_circuit_without_a_gate_list_runs_in_pennylane():
    qnode = written_with(smooth, outputs=lambda: (qml.purity([0]), qml.expval(qml.Z(1))))
    circuit, traced = Circuit(qnode, weights=WEIGHTS), Circuit(written_with(smooth), 2, WEIGHTS)
    assert (circuit.untraced_reason, circuit.program) == ("it measures Purity", None)
    assert_close(circuit.features(X), by_pennylane(qnode, X, WEIGHTS))
    assert_close(circuit.kernel(X), traced.kernel(X))
    assert_close(circuit.bloch_vectors(X), traced.bloch_vectors(X))
    assert_close(circuit.gradient(X, [[0, 1]] * 5), traced.gradient(X, np.eye(6)[[5] * 5]), 1e-8)
    assert_close(
        circuit.twin("gates_removed").features(X)[:, 1],
        traced.twin("gates_removed").features(X)[:, 5],
    )
    with pytest.raises(ModelError, match=r"it measures Purity.*a mean-field twin"):
        circuit.twin("mean_field")


def test_a_transforms_post_processing_is_kept_however_rarely_it_acts():
    @qml.transform
    def clipped(tape):
        return [tape], lambda results: tuple(min(value, 0.9999) for value in results[0])

    qnode = clipped(on(1)(lambda x: (qml.RY(x[0], 0), bloch([0]))[1]))
    circuit, X = Circuit(qnode), np.array([[0.0], [1.0]])
    assert "a transform computes its outputs" in circuit.untraced_reason
    assert_close(circuit.features(X), by_pennylane(qnode, X))
    assert_close(circuit.twin("gates_removed").features(X), by_pennylane(qnode, X))
    assert circuit.features(X, shots=100)[0, 2] == 0.9999


def test_a_transform_that_only_splits_the_measurements_is_traced():
    qnode = qml.transforms.split_non_commuting(written_with(smooth))
    circuit = Circuit(qnode, weights=WEIGHTS)
    assert circuit.untraced_reason is None
    assert_close(circuit.features(X), by_pennylane(qnode, X, WEIGHTS))


@pytest.mark.parametrize("flip", [smooth, branch])
@pytest.mark.parametrize("use", ["left", "reused", "reset"])
def test_the_state_after_a_measurement_is_the_measured_one(use, flip):
    def first_gates(x):
        qml.RY(x[0], 0), flip(x[1]), qml.CRX(0.7, [0, 1])

    @on(None)
    def measuring(x):
        first_gates(x)
        qml.cond(qml.measure(0, reset=use == "reset"), qml.RY)(x[1], 1)
        if use != "left":
            qml.RX(0.4, 0)
        return qml.expval(qml.Z(1))

    @on(2, "default.mixed")
    def with_channels(x, outputs):
        first_gates(x)
        (
            qml.PhaseFlip(0.5, 0),
            qml.CRY(x[1], [0, 1]),
            qml.AmplitudeDamping(1.0 * (use == "reset"), 0),
        )
        qml.RX(0.4 * (use != "left"), 0)
        return outputs()

    circuit = Circuit(measuring, 2)
    vectors = by_pennylane(with_channels, X, lambda: bloch([0, 1])).reshape(5, 2, 3)
    states = np.array([with_channels(row, qml.state).ravel() for row in X])
    assert circuit.n_qubits == 2
    assert_close(circuit.features(X), by_pennylane(measuring, X))
    assert_close(circuit.bloch_vectors(X), vectors, 1e-6)
    assert_close(circuit.bloch_vectors(X, shots=10**6), vectors, 0.005)
    assert_close(circuit.kernel(X), (states @ states.conj().T).real, 1e-6)
