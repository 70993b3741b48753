"""`accelerate` on Qiskit's TorchConnector and MerLin's QuantumLayer, against their own results."""

import pytest
import torch
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit_machine_learning.connectors import TorchConnector
from qiskit_machine_learning.neural_networks import EstimatorQNN, SamplerQNN
from support.hybrids import assert_same_steps
from torch import nn

pytestmark = pytest.mark.filterwarnings("error:.*(left to its own library|called no circuit)")


def network(kind, **options):
    encoding, ansatz = zz_feature_map(2), real_amplitudes(2, reps=1)
    roles = {"input_params": encoding.parameters, "weight_params": ansatz.parameters}
    return kind(circuit=encoding.compose(ansatz), **roles, **options)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (EstimatorQNN, {"default_precision": 0, "input_gradients": True}),
        (EstimatorQNN, {"default_precision": 0}),
        (SamplerQNN, {"interpret": lambda k: k % 3, "output_shape": 3, "input_gradients": True}),
    ],
)
def test_a_connector_keeps_its_values_and_gradients(kind, options):
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(4, 2), TorchConnector(network(kind, **options)))
    assert_same_steps(net, [torch.randn(2, 4), torch.randn(4)])
