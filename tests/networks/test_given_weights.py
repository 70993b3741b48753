"""Weights that were trained before a module was handed over, and stand-ins with few weights."""

import numpy as np
import pennylane as qml
import pytest
import torch
from sklearn.datasets import load_digits
from support.networks import Arms, layer, qnode, zs
from torch import nn

from qreferee import accelerate
from qreferee.errors import ModelError

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(90, 60)), RNG.integers(2, size=90)


class WithFront(nn.Module):
    def __init__(self, kept):
        super().__init__()
        front, self.kept = nn.Linear(60, 2), kept
        self.fronts = [front] if kept == "in a list" else nn.ModuleList([front])
        self.fronts[0].requires_grad_(kept != "frozen")
        self.unused, self.scale = nn.Linear(3, 3), nn.Parameter(torch.ones(2), False)
        self.circuit, self.head = layer(2), nn.Linear(2, 2)

    def forward(self, x):
        with torch.set_grad_enabled(self.kept != "without gradients" and torch.is_grad_enabled()):
            x = self.fronts[0](x)
        return {"features": x, "logits": self.head(self.circuit(self.scale * x))}


def doubts(arms, kind="can_flatter_all_matched_arms"):
    found = arms.fitted(epochs=1).diagnostics(arms.z)["departures"]
    return [each["sentence"] for each in found if each.get(kind)]


@pytest.mark.parametrize("kept", ["frozen", "in a list", "without gradients"])
def test_weights_that_do_not_train_beat_no_challenger_until_their_origin_is_stated(kept):
    assert "Its 122 frozen weights" in doubts(Arms(X, NOISE, WithFront(kept)))[0]
    assert not doubts(Arms(X, NOISE, WithFront(kept)), "can_flatter")
    assert not doubts(Arms(X, NOISE, WithFront(kept), {"weights_from": "another table"}))


def test_unused_and_constant_parameters_raise_no_doubt():
    assert not doubts(Arms(X, NOISE, WithFront("no")))


class Copying(nn.Sequential):
    def forward(self, x):
        return self[1](self[0](x[:, :2]).detach())


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (
            lambda: Copying(layer(2), nn.Linear(2, 2)),
            "12 weights that require a gradient, such as `0.weights`",
        ),
        (lambda: WithFront("in a list"), "122 weights that require a gradient."),
        (lambda: WithFront("without gradients"), "such as `fronts.0.weight`"),
        (lambda: WithFront("frozen"), None),
        (lambda: WithFront("no"), None),
    ],
)
def test_weights_that_get_no_gradient_though_they_require_one_are_named(make, said):
    found = [each for each in doubts(Arms(X, NOISE, make()), "sentence") if "never" in each]
    assert said in found[0] if said else not found


def test_stating_a_backbones_origin_does_not_keep_what_was_trained_on_top():
    torch.manual_seed(0)
    backbone = nn.Linear(60, 60).requires_grad_(False)
    net = accelerate(nn.Sequential(backbone, nn.Linear(60, 2), layer(2), nn.Linear(2, 2)))
    stated = {"weights_from": "another table"}
    assert not Arms(X, NOISE, net, stated).fitted(epochs=1).diagnostics(X)["departures"]
    optimiser = torch.optim.Adam(net.parameters(), 0.05)
    for _ in range(150):
        optimiser.zero_grad()
        nn.functional.cross_entropy(net(torch.tensor(X).float()), torch.tensor(NOISE)).backward()
        optimiser.step()
    assert (net(torch.tensor(X).float()).argmax(1).numpy() == NOISE).mean() > 0.95
    assert doubts(Arms(X, NOISE, net), "can_flatter")
    arms = Arms(X, NOISE, net, stated)
    assert arms.score(epochs=1, rate_factor=0.15) < 0.75
    assert arms.score("mean_field", epochs=1, rate_factor=0.15) < 0.75
    assert "already predicted" in str(arms.fitted(epochs=1).diagnostics(X)["departures"])


@pytest.mark.parametrize("stand_in", ["network", "fourier"])
def test_a_stand_in_with_few_weights_for_many_inputs_still_learns(stand_in):
    @qnode(6)
    def circuit(inputs, weights):
        qml.AmplitudeEmbedding(inputs, range(6), normalize=True)
        qml.StronglyEntanglingLayers(weights, range(6))
        return zs(6)

    images, digits = load_digits(return_X_y=True, n_class=6)
    net = nn.Sequential(qml.qnn.TorchLayer(circuit, {"weights": (4, 6, 3)}), nn.Linear(6, 6))
    order = np.random.default_rng(0).permutation(len(images))
    assert Arms(images[order], digits[order], net).score(stand_in, components=True) > 0.92


def test_a_generator_of_flat_images_gets_no_advice_about_a_loss():
    with pytest.raises(ModelError, match=r"not a generative model\.$"):
        Arms(X[:, :2], NOISE, nn.Sequential(layer(2), nn.Linear(2, 64), nn.Sigmoid()))
