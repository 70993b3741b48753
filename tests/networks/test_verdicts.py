"""Whole trials of hybrids whose answer is known, cut short. benchmarks/ has them at full size."""

import numpy as np
import torch
from sklearn.datasets import load_iris
from support.manual import ROOT, fenced
from support.networks import layer
from torch import nn

from qreferee import referee

SHORT = {"seeds": 2, "folds": 2, "trials": 2, "cores": 1, "progress": False}


def test_a_strong_front_leaves_the_circuit_idle():
    X = np.random.default_rng(0).normal(size=(300, 2))
    net = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 2), layer(2), nn.Linear(2, 2))
    options = SHORT | {"rivals": ["bypass"], "epochs": 15, "batch_size": 64, "trials": 12}
    result = referee(X, X[:, 0] * X[:, 1] > 0, model=net, **options)
    assert "supported" not in result.verdicts.values()
    assert result.scores.groupby("arm").score.mean()[["model", "bypass"]].min() > 0.85
    assert "does as well without its circuit" in " ".join(str(result).split())


def test_a_frozen_circuit_that_made_the_labels_must_be_accounted_for():
    torch.manual_seed(1)
    X = np.random.default_rng(0).uniform(0, 2 * np.pi, (400, 4))
    net = nn.Sequential(layer(4, depth=3).requires_grad_(False), nn.Linear(4, 2))
    y = net[0](torch.tensor(X))[:, 0].numpy() > 0
    options = SHORT | {"model": net, "rivals": ["bypass"], "epochs": 10, "batch_size": 100}
    options["trials"] = 12  # enough to pass the audit
    unexplained = referee(X, y, **options)
    assert "supported" not in unexplained.verdicts.values()
    assert "knowledge of the labels" in " ".join(str(unexplained).split())
    explained = referee(X, y, weights_from="drawn before the labels were made", **options)
    assert explained.verdicts["advantage"] == explained.verdicts["entanglement"] == "supported"
    assert "does as well without" not in " ".join(str(explained).split())


def test_the_manuals_example_runs():
    X, y = load_iris(return_X_y=True)
    code = "\n".join(fenced(ROOT / "docs/networks.md", "python"))
    short = 'model=net, rivals=["bypass"], epochs=3, **SHORT)'
    exec(code.replace("model=net)", short), names := {"X": X, "y": y, "SHORT": SHORT})
    assert {"advantage", "entanglement"} <= names["result"].verdicts.keys()


def test_a_frozen_front_that_learnt_random_labels_beats_no_challenger():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 300)), rng.integers(2, size=200)
    front = nn.Linear(300, 2, bias=False).requires_grad_(False)
    front.weight[:] = torch.tensor(np.linalg.lstsq(X, np.column_stack([y, 1 - y]))[0].T)
    torch.manual_seed(0)
    net = nn.Sequential(front, layer(2), nn.Linear(2, 2))
    options = {"rivals": ["bypass", "logistic"], "epochs": 10, "batch_size": 100, "trials": 12}
    result = referee(X, y, model=net, **SHORT | options)
    scores = result.scores.groupby("arm").score.mean()
    assert scores["model"] > 0.9 > 0.65 > scores["logistic"]
    assert "supported" not in result.verdicts.values()
    assert "`weights_from`" in str(result)
