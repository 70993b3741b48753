"""What a circuit tells its product rivals, checked against PennyLane's own outputs."""

from pathlib import Path

import numpy as np
import pennylane as qml
import pytest
from qiskit.circuit.library import zz_feature_map

from qreferee import Circuit
from qreferee.models.contract import Request, Shape
from qreferee.models.products.arms import ProductKernel, Products
from qreferee.models.products.closed_forms import closed_form
from qreferee.models.products.factors import multiplied
from qreferee.models.products.structure import structure_of

X = np.random.default_rng(0).uniform(0.05, 0.95, (120, 3))
REQUEST = Request(Shape(120, 3, 9), 0, "regression", Path())


def qnode(gates, wires=3):
    @qml.qnode(qml.device("default.qubit", wires=wires))
    def circuit(x):
        gates(x)
        return [qml.expval(p(wire)) for p in (qml.X, qml.Y, qml.Z) for wire in range(wires)]

    return circuit


def chain(wires=3):
    for wire in range(wires - 1):
        qml.CNOT([wire, wire + 1])


def clifford(x):
    for wire in range(3):
        qml.RY(2 * np.arcsin(x[wire]), wire)
    chain()
    qml.SWAP([0, 2]), qml.S(1), qml.RX(np.pi / 2, 0), qml.Hadamard(2), qml.CZ([1, 2])


def tilted(x):
    qml.AngleEmbedding(x, range(3)), chain(), qml.RY(0.4, 1), qml.RZ(-1.1, 2)


def controlled(x):
    qml.Hadamard(0), qml.RY(x[0], 1), qml.CRX(x[1] - x[2], [0, 1]), qml.CPhase(x[2], [1, 0])


def normalised(x):
    length = np.sqrt(sum((x[i] + 0.123456) * (x[i] + 0.654321) for i in range(3)))
    qml.AngleEmbedding([x[i] / length for i in range(3)], range(3), rotation="Y"), chain()


def iqp(x):
    qml.IQPEmbedding(x, range(3))


def amplitudes(x):
    qml.AmplitudeEmbedding(x, range(2), pad_with=0.3, normalize=True), qml.CRY(0.7, [0, 1])


@pytest.mark.parametrize("gates", [clifford, tilted, controlled, normalised, iqp])
def test_its_candidates_span_the_outputs(gates):
    keys = structure_of(Circuit(qnode(gates), 3), "features")
    chooser = Products(**keys).build(REQUEST)
    rows = 0.999 * X if gates is clifford else 6 * X
    columns = multiplied(chooser.factors.fit(rows).values(rows), [(), *chooser.candidates]).T
    outputs = np.array([qnode(gates)(row) for row in rows[:45]])
    fit = np.linalg.lstsq(columns[:45], outputs)[0]
    assert np.abs(columns[:45] @ fit - outputs).max() < 1e-5


def test_a_clifford_circuit_is_matched_at_its_own_width_whatever_the_target():
    def gates(x):
        qml.AngleEmbedding(x, range(9), rotation="Y"), chain(9), chain(9)

    circuit, rng = Circuit(qnode(gates, 9), 9), np.random.default_rng(0)
    rows, request = (
        rng.uniform(-3, 3, (200, 9)),
        Request(Shape(200, 9, 27), 0, "regression", Path()),
    )
    rival = Products(**structure_of(circuit, "features")).build(request)
    columns = rival.fit(rows, rng.normal(size=200)).transform(rows)
    outputs = np.column_stack(qnode(gates, 9)(rows))
    assert np.abs(columns @ np.linalg.lstsq(columns, outputs)[0] - outputs).max() < 1e-9


def test_the_kernel_of_amplitudes_is_their_fidelity():
    circuit = Circuit(qnode(amplitudes, 2), 3)
    kernel = ProductKernel(**structure_of(circuit, "kernel")).build(REQUEST).fit(X, X[:, 0])
    np.testing.assert_allclose(kernel.gram(X[:9], X), circuit.kernel(X[:9], X), atol=1e-12)


def test_weights_enter_the_angles_only_if_they_stay():
    @qml.qnode(qml.device("default.qubit", wires=1))
    def circuit(x, weights):
        qml.RY(weights[0] * np.tanh(x[0]) + weights[1] * x[1], 0)
        return qml.expval(qml.Z(0))

    read = Circuit(circuit, 2, np.array([2.0, -3.0]))
    assert structure_of(read, "trained") == {"angles": ["tanh(x0)", "x1"]}
    assert structure_of(read, "features") == {
        "angles": ["(2*tanh(x0)) + (-3*x1)"],
        "candidates": ["c0"],
    }


def test_a_deep_circuit_gives_few_keys():
    keys = structure_of(Circuit(zz_feature_map(10, reps=6)), "features")
    assert len(keys["angles"]) == 55
    assert len(keys.get("candidates", [])) <= 32


def product_state(x):
    qml.AngleEmbedding(x, range(3)), qml.SWAP([0, 1]), qml.AngleEmbedding(x, range(3), "Y")


def reuploaded(x):
    qml.AngleEmbedding(x, range(3)), chain(), qml.AngleEmbedding(x, range(3), "Y")


def amplitudes_and_angles(x):
    amplitudes(x), qml.RY(x[0], 0)


@pytest.mark.parametrize(
    ("gates", "wires", "family", "words"),
    [
        (lambda x: qml.Rot(x[0], x[1], x[2], 0), 1, "trained", "one qubit"),
        (product_state, 3, "features", "each can be computed alone"),
        (clifford, 3, "features", "Clifford"),
        (tilted, 3, "kernel", "one overlap for each qubit"),
        (amplitudes, 2, "kernel", "squared cosine"),
        (amplitudes, 2, "features", "quadratic form"),
    ],
)
def test_a_closed_form_is_named(gates, wires, family, words):
    assert words in closed_form(Circuit(qnode(gates, wires), 3), family)


@pytest.mark.parametrize(
    ("gates", "family"),
    [
        (tilted, "features"),
        (reuploaded, "features"),
        (reuploaded, "kernel"),
        (iqp, "kernel"),
        (amplitudes_and_angles, "kernel"),
    ],
)
def test_no_closed_form_is_claimed_for_other_circuits(gates, family):
    assert closed_form(Circuit(qnode(gates), 3), family) is None
