"""The classical layers of a Torch module, against Torch itself."""

import numpy as np
import pennylane as qml
import pytest

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError
from qreferee.models.own.seeding import rewinders
from qreferee.models.training.layers import Body

pytest.importorskip("torch")

import torch
from torch import nn
from torch.nn import functional

from qreferee.models.own.hybrids import split_module


@qml.qnode(qml.device("default.qubit", wires=2))
def circuit(inputs, weights):
    qml.AngleEmbedding(inputs * weights, range(2))
    return qml.probs()


class Hybrid(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.first, self.step = nn.Linear(2, 2), step
        self.quantum = qml.qnn.TorchLayer(circuit, {"weights": 2})

    def forward(self, x):
        return self.quantum(self.step(self.first(x)))


@pytest.mark.parametrize(
    "step",
    [
        nn.LeakyReLU(0.3, inplace=True),
        nn.GELU("tanh"),
        nn.Softplus(beta=3),
        nn.Softmax(1),
        lambda x: functional.leaky_relu(x, negative_slope=0.4),
        lambda x: functional.normalize(functional.gelu(x)),
        lambda x: np.pi * (1 - x.sigmoid()) / 2 + 0.5,
        lambda x: (x * x).clamp(max=0.5).mul(3),
        lambda x: x.view(x.size(0), -1).reshape(x.shape[0], 2).to(torch.float64),
    ],
)
def test_steps_have_torchs_values_and_gradients(step):
    torch.manual_seed(0)
    module, z = Hybrid(step).double(), np.random.default_rng(0).normal(0, 2, (8, 2))
    body, theirs = Body(split_module(module)[0]), step(module.first(torch.tensor(z)))
    theirs.backward(torch.tensor(z))
    values = body.forward(z, body.initial)
    np.testing.assert_allclose(values[-1], theirs.detach(), atol=1e-12)
    expected = np.append(module.first.weight.grad.T, module.first.bias.grad)
    np.testing.assert_allclose(body.gradient(values, body.initial, z), expected, atol=1e-12)


def hooked():
    layer = nn.Tanh()
    layer.register_forward_hook(lambda layer, given, returned: 2 * returned)
    return layer


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (nn.Sequential(*[nn.Linear(2, 2)] * 2), "share weights"),
        (nn.Linear(2, 2).requires_grad_(False), "frozen"),
        (nn.utils.parametrizations.weight_norm(nn.Linear(2, 2)), "not a plain Linear"),
        (hooked(), "has a hook"),
        (nn.BatchNorm1d(2), "'batchnorm1d' is not"),
        (nn.Softmax(0), "mixes the rows"),
        (lambda x: x.to(torch.int64), "rounds"),
        (lambda x: x.view(-1, 1), "'view' is not"),
        (lambda x: x / x.size(0), "shape of a batch"),
    ],
)
def test_what_would_be_trained_as_another_model_is_refused(step, message):
    with pytest.raises(ModelError, match=message):
        split_module(Hybrid(step))


def test_a_torch_layer_with_its_own_forward_is_refused():
    class Scaled(qml.qnn.TorchLayer):
        def forward(self, inputs):
            return super().forward(np.pi * inputs)

    with pytest.raises(ModelError, match="`forward` of its own"):
        Circuit(Scaled(circuit, {"weights": 2}))


def test_a_torch_generator_is_rewound():
    generator = torch.Generator().manual_seed(1)
    (rewind,) = rewinders([generator])
    first = torch.rand(1, generator=generator)
    rewind()
    assert torch.rand(1, generator=generator) == first
