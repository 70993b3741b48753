"""Whole studies whose right verdicts are known. `benchmarks/known_answers.py` runs many more."""

import numpy as np
import pennylane as qml
import pytest
from support.known_answers import FAMILIES, NULL_KINDS, null_study, planted_study

from qreferee import referee

QUICK = {"seeds": 3, "folds": 2, "trials": 5}
# The trees take most of a small study's time.
RIVALS = {
    "features": ["rff", "nystroem", "tanh", "kernel_ridge"],
    "kernel": ["rbf_kernel", "laplacian_kernel", "kernel_ridge"],
    "trained": ["network", "trainable_fourier", "kernel_ridge"],
}


def supported(result):
    return {claim for claim, verdict in result.verdicts.items() if verdict == "supported"}


@pytest.mark.parametrize(
    ("kind", "family", "number"),
    [
        *(("product in disguise", "features", number) for number in range(4)),
        ("product in disguise", "kernel", 1),
        ("classical target", "features", 0),
        ("classical target", "kernel", 4),
        ("classical target", "trained", 3),
        ("noise", "features", 0),
    ],
)
def test_no_false_yes(kind, family, number):
    study = null_study(kind, family, number, rows=200)
    assert not supported(study.run(rivals=RIVALS[family], **QUICK)) & set(study.false)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_circuit_that_made_the_labels_gets_a_yes(family):
    study = planted_study(family, 0, rows=900, flipped=0)
    assert supported(study.run(rivals=RIVALS[family], **QUICK)) >= {"advantage", "entanglement"}


@pytest.mark.long
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", NULL_KINDS)
def test_no_false_yes_under_the_defaults(kind, family):
    study = null_study(kind, family, 1)
    assert not supported(study.run(cores=None)) & set(study.false)


def test_boosting_shows_that_threshold_rules_are_classical():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (400, 4))
    y = (np.abs(x[:, :2]) > 0.5) @ [1.0, 2.0] + (x[:, 2] > 0) + rng.normal(size=400) / 10
    found = referee(x, y, seeds=2, folds=2, trials=3, rivals=["rff", "boosting"], progress=False)
    assert found.verdicts["in_practice"] == "unsupported"
    assert found.verdicts["advantage"] != "supported"


def circuit_score(encode, x, y):
    @qml.qnode(qml.device("default.qubit", wires=2))
    def circuit(x):
        encode(x)
        return qml.probs()

    options = QUICK | {"rivals": ["logistic"], "progress": False, "cores": 1}
    return referee(x, y, circuit=circuit, **options).scores.groupby("arm")["score"].mean()


def test_an_amplitude_encoding_is_not_centred():
    x = np.random.default_rng(0).uniform(2, 5, (200, 4))
    scores = circuit_score(
        lambda x: qml.AmplitudeEmbedding(x, [0, 1], normalize=True), x, x[:, 3] > x[:, 1]
    )
    assert scores["circuit"] > 0.9


def test_a_bounded_encoding_gets_its_range_and_challengers_every_column():
    x = np.random.default_rng(0).normal(size=(300, 5))
    x[:, 1] = x[:, 2] = x[:, 0] + x[:, 1] / 10
    x[:, 2] += x[:, 3] / 10

    def encode(x):
        qml.RY(2 * np.arccos(x[0]), 0)
        qml.RY(2 * np.arccos(x[1]), 1)

    assert circuit_score(encode, x, x[:, 0] > 0)["circuit"] > 0.9
    assert circuit_score(encode, x, x[:, 1] > x[:, 0])["logistic"] > 0.85


def test_a_circuit_that_equals_its_twin_is_refuted_however_few_the_rows():
    found = null_study("product in disguise", "features", 0, rows=80).run(rivals=["rff"], **QUICK)
    assert found.verdicts == {"advantage": "unsupported", "entanglement": "unsupported"}


def test_weights_found_in_a_notebook_support_nothing_until_they_are_passed():
    study = planted_study("features", 0, rows=500, flipped=0)
    study.circuit.func.__globals__["weights"] = study.weights
    try:
        found = study.run(weights=None, rivals=["rff"], **QUICK)
    finally:
        del study.circuit.func.__globals__["weights"]
    assert not supported(found)
    assert any("pass them as `weights=`" in caveat for caveat in found.analysis.caveats)
    passed = study.run(rivals=["rff"], **QUICK)
    assert "advantage" in supported(passed)
    assert "given, not drawn" in passed.analysis.answer[-1]
