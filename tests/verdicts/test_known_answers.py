"""Whole studies whose right verdicts are known. `benchmarks/known_answers.py` runs many more."""

import numpy as np
import pennylane as qml
import pytest
from support.known_answers import FAMILIES, NULL_KINDS, PLANTED_KINDS, null_study, planted_study

from qreferee import Circuit, referee

QUICK = {"seeds": 3, "folds": 2, "trials": 5}
# The trees take most of a small study's time.
RIVALS = {
    "features": ["rff", "nystroem", "products", "kernel_ridge"],
    "kernel": ["rbf_kernel", "product_kernel", "kernel_ridge"],
    "trained": ["network", "trained_products", "kernel_ridge"],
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
        ("one or two qubits", "features", 0),
        ("one or two qubits", "kernel", 1),
        ("redrawn weights", "features", 0),
    ],
)
def test_no_false_yes(kind, family, number):
    study = null_study(kind, family, number, rows=200)
    assert not study.wrong(study.run(rivals=RIVALS[family], **QUICK).verdicts)


@pytest.mark.parametrize(("number", "broken"), [(1, "mean_field"), (3, "gates_removed")])
def test_that_check_fails_when_the_twin_that_a_circuit_needs_is_broken(number, broken, monkeypatch):
    (other,), twin = {"mean_field", "gates_removed"} - {broken}, Circuit.twin
    monkeypatch.setattr(Circuit, "twin", lambda circuit, kind: twin(circuit, other))
    study = null_study("product in disguise", "features", number, rows=200)
    assert "entanglement" in study.wrong(study.run(rivals=["rff"], **QUICK).verdicts)


@pytest.mark.parametrize(("family", "number"), [("features", 0), ("features", 3), ("kernel", 7)])
def test_only_the_products_stop_a_false_yes_on_a_target_that_suits_the_circuit(family, number):
    study = null_study("target that suits the circuit", family, number, rows=400)
    assert "advantage" in study.wrong(study.run(rivals=RIVALS[family][:1], **QUICK).verdicts)
    assert not study.wrong(study.run(rivals=RIVALS[family], **QUICK).verdicts)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_circuit_that_made_the_labels_gets_a_yes(family):
    study = planted_study(family, 0, rows=1200 if family == "kernel" else 600, flipped=0)
    assert supported(study.run(rivals=RIVALS[family], **QUICK)) >= {"advantage", "entanglement"}


def test_entanglement_is_found_on_two_qubits():
    study = planted_study("features", 0, rows=600, flipped=0, kind=PLANTED_KINDS[1])
    assert "entanglement" in supported(study.run(rivals=["rff"], **QUICK))


@pytest.mark.long
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", NULL_KINDS)
def test_no_false_yes_under_the_defaults(kind, family):
    study = null_study(kind, family, 1)
    assert not study.wrong(study.run(cores=None).verdicts)


def test_boosting_shows_that_threshold_rules_are_classical():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (400, 4))
    y = (np.abs(x[:, :2]) > 0.5) @ [1.0, 2.0] + (x[:, 2] > 0) + rng.normal(size=400) / 10
    found = referee(x, y, seeds=2, folds=2, trials=8, rivals=["rff", "boosting"], progress=False)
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
