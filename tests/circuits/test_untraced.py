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


def test_a_reading_that_disagrees_with_pennylane_is_not_used():
    @qml.transform
    def doubled(tape):
        return [tape], lambda results: tuple(2 * value for value in results[0])

    qnode = doubled(written_with(smooth))
    circuit = Circuit(qnode, weights=WEIGHTS)
    assert "other outputs than PennyLane" in circuit.untraced_reason
    assert_close(circuit.features(X), by_pennylane(qnode, X, WEIGHTS))
