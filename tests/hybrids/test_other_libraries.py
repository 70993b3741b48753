"""`accelerate` on Qiskit's TorchConnector and MerLin's QuantumLayer, against their own results."""

import merlin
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


class Shifted(merlin.QuantumLayer):
    def forward(self, x):
        return 2 * super().forward(x + 1)


@pytest.mark.parametrize("kind", [merlin.QuantumLayer, Shifted])
def test_a_merlin_layer_keeps_its_values_and_gradients(kind):
    torch.manual_seed(0)
    builder = merlin.CircuitBuilder(n_modes=4)
    builder.add_entangling_layer(name="first")
    builder.add_angle_encoding(modes=[0, 1, 2], scale=0.7)
    builder.add_entangling_layer(name="second")
    layer = kind(input_size=3, builder=builder, n_photons=2)
    assert_same_steps(nn.Sequential(nn.Linear(4, 3), layer), [torch.randn(5, 4), torch.randn(4)])
