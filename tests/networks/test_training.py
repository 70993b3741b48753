"""One fit of a Torch module: its head, its weights, and the user's own training."""

import copy

import numpy as np
import pennylane as qml
import pytest
import torch
from qiskit_aer.noise import NoiseModel, depolarizing_error
from sklearn.datasets import load_digits
from support.network_patterns import connector
from support.networks import Arms, layer
from torch import nn

from qreferee.errors import ModelError

RNG = np.random.default_rng(0)
Y = np.arange(90) % 2
X = RNG.normal(0.6, 0.2, (90, 2)) + 1.5 * Y[:, None]
MATCHED = ("mean_field", "gates_removed", "network", "fourier", "products")
QUICK = {"epochs": 30, "batch_size": 30}


def hybrid(*head):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(2, 2), layer(2), *head)


class Logarithm(nn.Module):
    def forward(self, x):
        return x.log()


def probabilities(_):
    return qml.probs(0)


@pytest.mark.parametrize(
    ("returns", "make"),
    [
        ("logits", lambda: hybrid(nn.Linear(2, 2))),
        ("logits", lambda: hybrid(nn.Linear(2, 1), nn.Flatten(0))),
        ("logits", hybrid),
        ("probabilities", lambda: hybrid(nn.Linear(2, 2), nn.Softmax(1))),
        ("probabilities", lambda: hybrid(nn.Linear(2, 1), nn.Sigmoid())),
        ("probabilities", lambda: nn.Sequential(layer(2, measure=probabilities))),
        ("log_probabilities", lambda: nn.Sequential(layer(2, measure=probabilities), Logarithm())),
        ("expectation", lambda: nn.Sequential(layer(2, measure=lambda _: qml.expval(qml.Z(0))))),
    ],
)
def test_the_head_is_recognised_and_trains_the_circuit_and_a_stand_in(returns, make):
    torch.manual_seed(0)
    arms = Arms(X, Y, make(), QUICK)
    assert arms.subject.entry["returns"] == returns
    assert arms.score() > 0.9 and arms.score("network") > 0.9
    np.testing.assert_allclose(arms.fitted("bypass").predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("head", [nn.Identity(), nn.Tanh(), nn.Sigmoid()])
def test_a_target_in_any_unit_is_within_reach(head):
    assert Arms(X, 5000 + 300 * X[:, 0], hybrid(nn.Linear(2, 1), head), QUICK).score() > 0.9


def test_matched_arms_train_alike_and_leave_the_module_as_it_was():
    net = hybrid(nn.BatchNorm1d(2), nn.Linear(2, 2))
    before, attributes = copy.deepcopy(net.state_dict()), {*vars(net)}
    arms = Arms(X, Y, net, {"epochs": 1})
    fits = [arms.fitted(name) for name in ("model", *MATCHED, "bypass")]
    assert len({fit.training_ for fit in fits}) == 1
    assert [fit.n_parameters_ for fit in fits] == [28] * 6 + [16]
    np.testing.assert_array_equal(fits[0].predict_proba(X), arms.fitted().predict_proba(X))
    torch.testing.assert_close(net.state_dict(), before, rtol=0, atol=0)
    assert net.training and {*vars(net)} == attributes
    assert all(each.grad is None for each in net.parameters())


def test_nothing_that_was_fitted_survives():
    def predicted(net):
        return Arms(X, Y, net, {"epochs": 1}).fitted(start="wide").predict_proba(X)

    used = hybrid(nn.BatchNorm1d(2), nn.Linear(2, 2))
    fresh = predicted(used)
    used(9 * torch.randn(8, 2))
    for parameter in used.parameters():
        parameter.data += torch.randn_like(parameter)
    np.testing.assert_array_equal(predicted(used), fresh)


def test_what_gets_no_gradient_is_kept():
    class Behind(nn.Module):
        def __init__(self):
            super().__init__()
            self.front, self.rest = nn.Linear(2, 2), hybrid(nn.Linear(2, 2))
            nn.init.zeros_(self.front.weight)

        def forward(self, x):
            with torch.no_grad():
                x = self.front(x)
            return self.rest(x)

    chances = Arms(X, Y, Behind(), {"epochs": 1}).fitted().predict_proba(X)
    assert np.ptp(chances[:, 0]) < 1e-6


@pytest.mark.parametrize("loss", [nn.MSELoss(), nn.BCEWithLogitsLoss(), nn.SoftMarginLoss()])
def test_a_users_loss_gets_the_targets_that_it_expects(loss):
    assert Arms(X, Y, hybrid(nn.Linear(2, 1)), QUICK, loss=loss).score() > 0.9


def test_a_users_optimiser_is_used_at_its_own_rate():
    made = []

    def optimiser(parameters):
        made.append(torch.optim.SGD(parameters, lr=0.25))
        return made[-1]

    arms = Arms(X, Y, hybrid(nn.Linear(2, 2)), QUICK, optimiser=optimiser)
    assert arms.score(rate_factor=2) > 0.9
    assert made[-1].param_groups[0]["lr"] == 0.5


def test_an_optimiser_that_exists_says_what_trains():
    net = hybrid(nn.Linear(2, 2))
    optimiser = torch.optim.Adam(net[2].parameters())
    assert Arms(X, Y, net, {"epochs": 1}, optimiser=optimiser).fitted().n_parameters_ == 6
    assert not optimiser.state


def test_a_whole_training_function_trains_every_arm():
    rates = []

    def training(module, x, y, lr=0.1):
        rates.append(lr)
        optimiser = torch.optim.Adam(module.parameters(), lr)
        for _ in range(40):
            optimiser.zero_grad()
            nn.functional.cross_entropy(module(x), y).backward()
            optimiser.step()

    arms = Arms(X, Y, hybrid(nn.Linear(2, 2)), training=training)
    assert all(arms.score(name, rate_factor=2) > 0.9 for name in ("model", "fourier", "bypass"))
    assert rates == [0.2] * 3


def test_the_shots_of_a_device_reach_the_model_and_not_its_twins():
    net = nn.Sequential(layer(2, measure=probabilities, shots=4))
    arms = Arms(X, Y, net, {"epochs": 1})
    own, twin = (arms.fitted(name) for name in ("model", "gates_removed"))
    assert len(np.unique(own.predict_proba(X).round(4))) <= 5
    assert len(np.unique(twin.predict_proba(X).round(4))) > 5
    assert "gradients were exact" in own.diagnostics(X)["departures"][0]["sentence"]


def erasing_in_aer():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(1, 2), "cx")
    return model


def erasing_in_pennylane():
    def erase(gate, **_):
        for wire in gate.wires:
            qml.DepolarizingChannel(0.75, wire)

    return qml.NoiseModel({qml.noise.op_eq("CNOT"): erase})


@pytest.mark.parametrize(
    ("part", "erasing"), [(lambda: layer(2), erasing_in_pennylane), (connector, erasing_in_aer)]
)
def test_a_noise_model_reaches_the_model_alone(part, erasing):
    net = nn.Sequential(made := part(), nn.Linear(made(torch.ones(1, 2)).shape[1], 2))
    arms = Arms(X, Y, net, {"epochs": 1, "start": "wide", "noise_model": "noise"}, noise=erasing())

    def spread(arm, **changes):
        return np.ptp(arms.fitted(arm, **changes).predict_proba(X)[:, 0])

    # A fully mixed state says nothing of the row, so only shots tell rows apart.
    assert spread("model", exact=True) < 1e-6 < spread("model")
    assert min(spread("exact"), spread("gates_removed")) > 1e-3
    assert arms.fitted().diagnostics(X)["shots"] >= 1024


def test_a_noise_model_of_another_library_is_refused():
    with pytest.raises(ModelError, match=r"must be a strength or a qml\.NoiseModel"):
        Arms(X, Y, hybrid(), {"noise_model": "noise"}, noise=erasing_in_aer())


@pytest.mark.parametrize(
    ("net", "cause"),
    [
        (nn.Linear(2, 2), "calls no circuit"),
        (hybrid(nn.Linear(2, 16), nn.Unflatten(1, (4, 4))), "not a generative model"),
        (hybrid(nn.Linear(2, 5)), "5 values for each row, but there are 2 classes"),
        (nn.Sequential(nn.Conv2d(1, 1, 3), layer(2)), r"does not run on rows of the shape \(2,\)"),
        (hybrid().requires_grad_(False), "cannot be trained"),
    ],
)
def test_what_cannot_be_judged_is_refused_with_its_cause(net, cause):
    with pytest.raises(ModelError, match=cause):
        Arms(X, Y, net)


def test_a_class_that_a_fold_lacks_is_never_predicted():
    y = np.append(2 * Y[:-1], 1)
    fit = Arms(X, y, hybrid(nn.Linear(2, 3)), QUICK).fitted()
    assert fit.predict_proba(X).shape == (90, 2) and np.mean(fit.predict(X) == y) > 0.9


@pytest.mark.parametrize("start", ["own", "wide"])
def test_the_default_rate_does_not_saturate_a_deep_front(start):
    pixels, digits = (part[:600] for part in load_digits(return_X_y=True))
    front = [nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 4)]
    net = nn.Sequential(*front, nn.Tanh(), layer(4), nn.Linear(4, 10))
    assert Arms(pixels.reshape(-1, 1, 8, 8) / 16, digits, net).score(start=start) > 0.5


def test_a_default_training_that_ends_too_soon_is_a_departure_that_can_hurt():
    def can_hurt(**keys):
        departures = arms.fitted(**keys).diagnostics(X)["departures"]
        return any(each.get("can_hurt") for each in departures)

    arms = Arms(X, Y, hybrid(nn.Linear(2, 2)), optimiser=torch.optim.Adam)
    assert can_hurt(rate_factor=2)
    assert not can_hurt(rate_factor=50) and not can_hurt(rate_factor=2, epochs=360)
