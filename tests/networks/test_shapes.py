"""Modules that loop, freeze a front or take their rows in other ways."""

import numpy as np
import pennylane as qml
import pytest
import torch
from support.network_patterns import PATTERNS, images
from support.networks import Arms, layer, qnode, zs
from torch import nn

Y = np.arange(90) % 2
X = np.random.default_rng(0).normal(0.6, 0.2, (90, 2)) + 1.5 * Y[:, None]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns_of_public_projects_run_as_written(pattern):
    torch.manual_seed(0)
    arms = Arms(*pattern(), {"epochs": 2})
    assert {"mean_field", "gates_removed", "bypass", "products"} < {*arms.entries}
    for name in ("model", "products"):
        fit = arms.fitted(name, epochs=12)
        first, *_, last = fit.diagnostics(arms.z)["learning_curve"]
        assert last < first and fit.predict(arms.z[:1]).shape == (1,)


@qnode(2)
def circuit(row, angles):
    qml.AngleEmbedding(row, range(2))
    qml.BasicEntanglerLayers(angles, range(2))
    return zs(2)


class Looping(nn.Module):
    def __init__(self, way):
        super().__init__()
        self.front, self.head = nn.Linear(2, 2), nn.Linear(2, 2)
        self.angles, self.way, self.rows = nn.Parameter(torch.ones(2, 2)), way, []

    def forward(self, x):
        x, angles = self.front(x), self.angles / 2
        if self.way == "batch":
            return self.head(torch.stack(circuit(x, angles), 1).float())
        made = torch.zeros(len(x), 2)
        for place, row in enumerate(x):
            if self.way == "branching" and row[0] > 1e9:
                continue
            made[place] = torch.stack(circuit(row, angles))
            Looping.calls += 1
        return self.head(made)


@pytest.mark.parametrize("arm", ["model", "fourier"])
def test_a_loop_over_rows_trains_as_a_batch_does(arm):
    found, calls = {}, {}
    for way in ("batch", "loop", "branching"):
        Looping.calls = 0
        arms = Arms(X, Y, Looping(way), {"epochs": 2})
        arms.fitted(arm)
        Looping.calls = 0
        found[way], calls[way] = arms.fitted(arm).predict_proba(X), Looping.calls
    np.testing.assert_allclose(found["loop"], found["batch"], atol=1e-3)
    np.testing.assert_allclose(found["branching"], found["batch"], atol=1e-3)
    assert calls["loop"] < 12 < 200 < calls["branching"]


class Counted(nn.Linear):
    rows = 0

    def forward(self, x):
        Counted.rows += len(x)
        return super().forward(x)


def test_a_frozen_front_is_computed_once_and_changes_nothing(monkeypatch):
    front = nn.Sequential(Counted(2, 2), nn.BatchNorm1d(2), nn.Dropout()).requires_grad_(False)
    arms = Arms(X, Y, nn.Sequential(front, nn.Tanh(), layer(2), nn.Linear(2, 2)), {"epochs": 9})
    first = arms.fitted().predict_proba(X)
    Counted.rows = 0
    arms.fitted("mean_field", seed=1).predict(X)
    assert Counted.rows == 2  # to see what form the targets must have
    monkeypatch.setattr("qreferee.models.users.networks.fronts.Front.tables", lambda *_: None)
    np.testing.assert_allclose(arms.fitted().predict_proba(X), first, atol=1e-4)


def test_a_frozen_circuit_is_kept_and_its_stand_ins_are_frozen_too():
    arms = Arms(X, Y, nn.Sequential(layer(2).requires_grad_(False), nn.Linear(2, 2)), {"epochs": 1})
    fits = [arms.fitted(name) for name in ("model", "gates_removed", "network", "products")]
    assert {fit.n_parameters_ for fit in fits} == {6}
    assert len({fit.predict_proba(X).tobytes() for fit in fits}) == 4
    assert "weights_digest" in fits[0].diagnostics(X) and arms.subject.entry["draws"] == 4


def test_a_layer_that_was_written_for_one_row_at_a_time():
    @qnode(2)
    def one_row(inputs, weights):
        qml.RX(inputs[0], 0), qml.RX(inputs[1], 1), qml.BasicEntanglerLayers(weights, range(2))
        return zs(2)

    old = qml.qnn.TorchLayer(one_row, {"weights": (1, 2)})
    arms = Arms(X, Y, nn.Sequential(old, nn.BatchNorm1d(2), nn.Linear(2, 2)), {"epochs": 30})
    assert arms.subject.entry["feeding"] == "layers_by_row" and arms.score() > 0.9
    assert "one row at a time" in arms.subject.departures[-1].sentence


def test_tokens_reach_an_embedding_as_whole_numbers():
    tokens = np.random.default_rng(0).integers(0, 6, (90, 2))
    net = nn.Sequential(nn.Embedding(6, 1), nn.Flatten(), layer(2), nn.Linear(2, 2))
    assert Arms(tokens * 1.0, tokens[:, 0] % 2, net, {"epochs": 40}).score() > 0.9


def test_a_wide_table_is_cut_down_only_if_it_must_be():
    wide = np.hstack([X, X, X])
    assert Arms(wide, Y, nn.Sequential(layer(2), nn.Linear(2, 2))).subject.inputs == 2
    assert Arms(wide, Y, nn.Sequential(nn.LazyLinear(2), layer(2))).subject.inputs == 6


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_images_also_meet_a_convolutional_network(order):
    pixels, y = images()
    arms = Arms(pixels.transpose(order), y, nn.Sequential(nn.Flatten(), nn.Linear(36, 2), layer(2)))
    assert arms.score("convolutional", epochs=10) == 1
