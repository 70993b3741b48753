"""Circuits that no state vector can hold, as users hand them over."""

import os
import runpy
from pathlib import Path

import numpy as np
import pennylane as qml
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator
from support.manual import ROOT, fenced

from qreferee import Circuit
from qreferee.errors import ModelError
from qreferee.simulators.backend import TooLarge
from qreferee.simulators.gates.mps import simulation

X = np.random.default_rng(0).uniform(0, 1, (3, 30))
NEAR = X[0] + X / 50
# Aer estimates its memory from the gates alone, which would rule out every deep circuit.
AER = AerSimulator(method="matrix_product_state", max_parallel_threads=1, max_memory_mb=-1)


def staircase():
    """Every output's light cone is as wide as the circuit."""
    x, circuit = ParameterVector("x", 30), QuantumCircuit(30)
    for _ in range(2):
        for qubit in range(30):
            circuit.ry(x[qubit], qubit)
        for qubit in range(29):
            circuit.cx(qubit, qubit + 1)
    return circuit


def aer_features(source, row):
    bound = source.assign_parameters(row)
    labels = [f"{axis}{qubit}" for qubit in range(source.num_qubits) for axis in "XYZ"]
    for label in labels:
        bound.save_expectation_value(Pauli(label[0]), [int(label[1:])], label=label)
    found = AER.run(bound, shots=1).result().data()
    return [found[label] for label in labels]


def aer_fidelity(source, a, b):
    both = source.assign_parameters(a).compose(source.assign_parameters(b).inverse())
    both.save_amplitudes_squared([0])
    return AER.run(both, shots=1).result().data()["amplitudes_squared"][0]


@pytest.mark.parametrize(
    ("source", "method"),
    [
        (zz_feature_map(30, entanglement="linear"), "light cones of at most 5 qubits"),
        (zz_feature_map(30, reps=1, entanglement="circular"), "light cones of at most 3 qubits"),
        (staircase(), "matrix product states of bond dimension 4"),
    ],
)
def test_features_and_fidelities_equal_aers(source, method):
    circuit = Circuit(source)
    assert circuit.cost().method == circuit.cost("bloch").method == method
    assert_allclose(circuit.features(X)[0], aer_features(source, X[0]), rtol=0, atol=1e-6)
    expected = aer_fidelity(source, *NEAR[:2])
    assert 0.01 < expected < 0.9999
    assert_allclose(circuit.kernel(NEAR)[0, 1], expected, rtol=0, atol=1e-6)
    assert circuit.inputs_used(X, of="state").all()


def test_a_wide_qnode_has_gradients_shots_noise_and_twins():
    @qml.qnode(qml.device("default.qubit", wires=30))
    def pairs(x, weights):
        qml.AngleEmbedding(x + weights, range(30), rotation="Y")
        [qml.CNOT([wire, wire + 1]) for wire in range(0, 30, 2)]
        return [qml.expval(qml.Z(wire)) for wire in range(1, 30, 2)]

    circuit = Circuit(pairs, 30, w := np.linspace(0, 1, 30))
    first, second = (X + w)[:, ::2], (X + w)[:, 1::2]
    expected = np.cos(first) * np.cos(second)
    assert_allclose(circuit.features(X), expected, atol=1e-12)
    slopes = circuit.gradient(X, np.ones((3, 15)))
    assert_allclose(slopes[::2], -(np.sin(first) * np.cos(second)).sum(axis=0), atol=1e-12)
    # Three channels shrink what an output reads: two after the rotations, and one after the CNOT.
    noisy = circuit.features(X, channel="depolarising", noise=0.075, shots=10**6)
    assert_allclose(noisy, 0.9**3 * expected, atol=0.005)
    assert "shots of its own" in circuit.departures_of_run("outputs", shots=100)[0]
    assert_allclose(circuit.twin("mean_field").features(X, shots=10**6), expected, atol=0.005)
    removed = circuit.twin("gates_removed")
    assert_allclose(removed.features(X), np.cos(second), atol=1e-12)
    assert_allclose(removed.kernel(X)[0], np.prod(np.cos((X - X[0]) / 2) ** 2, axis=1), atol=1e-12)


def test_an_untraced_circuit_has_a_kernel_unless_its_gates_differ_between_rows():
    def line(turn):
        @qml.qnode(qml.device("default.qubit", wires=30))
        def circuit(x):
            [turn(x[wire], wire) for wire in range(30)]
            [qml.CZ([wire, wire + 1]) for wire in range(29)]
            [qml.RX(x[wire], wire) for wire in range(30)]
            return qml.expval(qml.X(0))

        return Circuit(circuit, 30)

    traced, untraced = line(qml.RY), line(lambda angle, wire: qml.RY(float(angle), wire))
    assert (traced.traced, untraced.traced) == (True, False)
    assert_allclose(untraced.kernel(NEAR), traced.kernel(NEAR), atol=1e-12)
    assert_allclose(untraced.kernel(NEAR[1:], NEAR), traced.kernel(NEAR)[1:], atol=1e-12)
    assert untraced.cost("state", NEAR).method == "matrix product states of bond dimension 2"
    for twin in traced.twins:
        assert_allclose(
            untraced.twin(twin).kernel(NEAR), traced.twin(twin).kernel(NEAR), atol=1e-12
        )
    with pytest.raises(TooLarge, match="differ from row to row"):
        line(lambda angle, wire: qml.H(wire) if angle > 0.5 else None).kernel(X)


def test_a_deep_circuit_is_refused_unless_its_rows_are_easy_or_it_is_cut(monkeypatch):
    monkeypatch.setattr(simulation, "MOST_BOND", 16)
    source = zz_feature_map(30, reps=12, entanglement="pairwise")
    circuit = Circuit(source)
    for method in circuit.features, circuit.kernel:
        with pytest.raises(TooLarge, match=r"30 qubits.*dimension 32.*`bond=.*`measured=`"):
            method(X)
    assert (circuit.diagnostics(X), circuit.departures) == ({}, [])
    assert np.isfinite(circuit.twin("mean_field").kernel(X)).all()

    easy = np.full((1, 30), np.pi)  # at which the map's couplings vanish
    easy[0, :2] = X[0, :2]
    assert circuit.cost(rows=easy).method == "matrix product states of bond dimension 2"
    assert_allclose(circuit.features(easy)[0, :6], aer_features(
        zz_feature_map(2, reps=12), X[0, :2]
    ), atol=1e-10)  # fmt: skip

    cut = Circuit(source, bond=4)
    assert cut.cost("state").method == "matrix product states cut to bond dimension 4"
    assert "bond dimension 4" in cut.departures[0]
    assert cut.twin("mean_field").departures == []
    assert cut.diagnostics(X[:1])["discarded_weight"] > 0.1
    monkeypatch.setattr(simulation, "MOST_MULTIPLY_ADDS", 1e5)
    with pytest.raises(TooLarge, match="smaller `bond`"):
        cut.kernel(X)


def test_what_no_method_can_give_is_refused_and_the_kernel_still_runs():
    circuit = Circuit(zz_feature_map(30, entanglement="linear"), observables="probs")
    for each in circuit, circuit.twin("mean_field"), circuit.twin("gates_removed"):
        for shots in None, 10:
            with pytest.raises(TooLarge):
                each.features(X, shots=shots)
        assert_allclose(np.diag(each.kernel(X)), 1)
    with pytest.raises(TooLarge, match="take no noise"):
        circuit.kernel(X, channel="depolarising", noise=0.01)


@pytest.mark.parametrize("bond", [0, 129, 2.5])
def test_a_bond_must_be_a_small_whole_number(bond):
    with pytest.raises(ModelError, match="bond must be"):
        Circuit(real_amplitudes(2), bond=bond)


def test_a_rare_category_counts_as_an_input_that_is_used():
    rows = np.zeros((400, 30))
    rows[7 * np.arange(1, 30), np.arange(1, 30)] = 0.7
    circuit = Circuit(zz_feature_map(30, 1, "linear"), observables=["I" * 29 + "X"])
    assert np.flatnonzero(circuit.inputs_used(rows)).tolist() == [1]
    assert circuit.inputs_used(rows, of="bloch").tolist() == [False] + [True] * 29


def test_the_manuals_example_names_its_methods():
    names = {}
    exec(text := "\n".join(fenced(ROOT / "docs/wide.md", "python")), names)
    assert names["gram"].shape == (20, 20)
    for of in "outputs", "state":
        assert repr(names["circuit"].cost(of).method) in text


def test_the_embedding_of_the_cells_equals_aers_and_is_linear_in_their_rows():
    if not (folder := Path(os.environ.get("QREFEREE_DATA", "data")) / "car-t").is_dir():
        pytest.skip("car-t is not in QREFEREE_DATA")
    example = runpy.run_path(ROOT / "examples/car_t.py")
    (rows, labels), source = example["cells"](folder), example["heisenberg_embedding"]()
    assert (rows.shape, labels.sum()) == ((246, 60), 128)
    features = Circuit(source).features(rows)
    assert_allclose(features[0], aer_features(source, rows[0]), rtol=0, atol=1e-6)
    design = np.column_stack([rows, np.ones(len(rows))])
    assert_allclose(design @ np.linalg.lstsq(design, features)[0], features, atol=1e-10)


def test_shots_come_from_light_cones_where_the_whole_state_is_slow():
    small, large = (Circuit(zz_feature_map(n, entanglement="linear")) for n in (10, 20))
    assert not small.departures_of_run("outputs", shots=100)
    assert large.departures_of_run("outputs", shots=100) == large.departures_of_run("bloch", 100)
    assert "shots of its own" in large.departures_of_run("outputs", shots=100)[0]
    exact = large.features(X[:, :20])
    errors = large.features(X[:, :20], shots=400) - exact
    assert 0.7 < np.sum(errors**2) / np.sum((1 - exact**2) / 400) < 1.3


def test_a_cut_on_the_device_that_is_left_out_is_a_departure():
    @qml.qnode(qml.device("default.tensor", wires=30, method="mps", max_bond_dim=2))
    def cut(x):
        qml.AngleEmbedding(x, range(30))
        return qml.expval(qml.Z(0))

    assert "bond dimension 2" in Circuit(cut, 30).departures[0]
