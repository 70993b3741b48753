"""Circuits under the shared training loop."""

from pathlib import Path

import numpy as np
import pennylane as qml
import pytest
from support.handed import OBJECTS, handed, subject

from qreferee.errors import ModelError
from qreferee.models.contract import Request, Shape
from qreferee.models.users.circuits import TrainedCircuit

Z, NEW = np.random.default_rng(0).uniform(-1.5, 1.5, (2, 200, 2))
weight_shapes = {"weights": (3, 1, 2, 3)}


@qml.qnode(qml.device("default.qubit", wires=2))
def circuit(inputs, weights):
    for layer in range(3):
        qml.AngleEmbedding(inputs, range(2))
        qml.StronglyEntanglingLayers(weights[layer], range(2))
    return [qml.expval(qml.Z(wire)) for wire in range(2)]


CODE = handed(circuit)


def fitted(y, z=Z, code=CODE, task="classification", **keys):
    model = TrainedCircuit(code=code, **{"steps": 200} | keys)
    return model.build(Request(Shape(*z.shape, 1), 0, task, Path(), OBJECTS)).fit(z, y)


def quadrants(z):
    return 1 * (z[:, 0] * z[:, 1] > 0)


def test_training_beats_the_initial_weights_and_has_the_count_that_was_examined():
    model = fitted(quadrants(Z))
    assert np.mean(model.predict(NEW) == quadrants(NEW)) > 0.9
    found = model.diagnostics(Z)
    assert found["initial_score"] < 0.8
    # Two starts drop out after 20 of the 200 steps, and a third after 50.
    assert found["executions"] == (200 + 2 * 20 + 50) * 32 * (1 + 2 * 18) + 200
    assert found["inputs_read"] == 2
    examined = subject(CODE, Z, "classification", "trained")
    assert examined.width == model.n_parameters_ == 18 + 3


def test_a_layer_in_front_finds_the_columns_that_matter():
    z, new = np.random.default_rng(1).normal(size=(2, 300, 6))
    model = fitted(np.sin(z[:, 4] - z[:, 5]), z, task="regression", front=True, n_inputs=2)
    assert np.std(model.predict(new) - np.sin(new[:, 4] - new[:, 5])) < 0.25
    assert model.n_parameters_ == 14 + 18 + 3


def test_a_mean_field_twin_is_trained_until_it_matches_a_circuit_that_needs_no_entanglement():
    @qml.qnode(qml.device("default.qubit", wires=3))
    def wider(inputs, weights):
        qml.AngleEmbedding(inputs, range(2))
        # No two qubits meet twice, so each one's own state is all that its next gate needs.
        for wire in range(2):
            qml.Rot(*weights[wire], wire)
            qml.CNOT([wire, 2])
        return [qml.expval(qml.Z(wire)) for wire in range(3)]

    code = handed(wider, weight_shapes={"weights": (2, 3)})
    whole, mean_field, removed = (
        np.mean(fitted(quadrants(Z), code=code, twin=twin).predict(NEW) == quadrants(NEW))
        for twin in (None, "mean_field", "gates_removed")
    )
    assert min(whole, mean_field) > 0.9
    assert removed < 0.7


def test_few_shots_cost_a_trained_circuit_its_accuracy():
    assert np.mean(fitted(quadrants(Z), shots=1).predict(NEW) == quadrants(NEW)) < 0.8


def test_a_whole_torch_module_is_sent_to_its_own_kind_of_arm():
    import torch

    module = torch.nn.Sequential(qml.qnn.TorchLayer(circuit, weight_shapes), torch.nn.Linear(2, 1))
    with pytest.raises(ModelError, match="model: torch_module"):
        fitted(quadrants(Z), code=handed(module))


def test_a_qiskit_network_is_read_with_its_own_inputs_weights_and_observables():
    from qiskit.circuit.library import real_amplitudes, zz_feature_map
    from qiskit.primitives import StatevectorEstimator
    from qiskit_machine_learning import neural_networks as networks

    encoding, ansatz = zz_feature_map(2), real_amplitudes(2, reps=1)
    theirs = networks.EstimatorQNN(
        circuit=encoding.compose(ansatz),
        input_params=encoding.parameters,
        weight_params=ansatz.parameters,
        estimator=StatevectorEstimator(),
        default_precision=0,
    )
    body = fitted(quadrants(Z), code=handed(theirs), steps=1).body
    expected = theirs.forward(Z[:3], body.initial)
    np.testing.assert_allclose(body.forward(Z[:3], body.initial)[-1], expected, atol=1e-10)
