"""Torch's tensors, functions and layers, against its own automatic gradients."""

import pennylane as qml
import pytest
import torch
from support.qnodes import assert_close, on, rows

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError


@on(2, interface="torch")
def qnode(inputs, layers, bias):
    scaled = torch.tensor([1.0, 2.0]) * torch.sigmoid(inputs) + torch.atan(inputs).clamp(max=0.5)
    qml.AngleEmbedding(scaled, range(2))
    qml.StronglyEntanglingLayers(layers, range(2))
    qml.RY(torch.sum(layers[0, 0] * torch.cos(bias)) + torch.std(layers), 0)
    return [qml.expval(qml.Z(0)), qml.expval(qml.X(1))]


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return qml.qnn.TorchLayer(qnode, {"layers": (2, 2, 3), "bias": 1}).double()


def test_a_torch_layer_keeps_its_weights_and_gets_tensors_as_gradients(layer):
    circuit, X, cotangent = Circuit(layer), torch.tensor(rows(3, 2)), torch.tensor(rows(3, 2, 1))
    assert circuit.untraced_reason is None
    expected = layer(X)
    (expected * cotangent).sum().backward()
    assert_close(circuit.features(X), expected.detach().numpy())
    for name, gradient in circuit.gradient(X, cotangent).items():
        assert_close(gradient.numpy(), layer.qnode_weights[name].grad.numpy(), 1e-8)


def test_a_module_that_holds_a_layer_is_told_what_to_pass(layer):
    with pytest.raises(ModelError, match=r"get_submodule\('1'\)"):
        Circuit(torch.nn.Sequential(torch.nn.Linear(4, 2), layer))
