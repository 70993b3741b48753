"""A wide circuit is read and checked without its state."""

import numpy as np
import pennylane as qml
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import library
from support.qnodes import assert_close, on, rows

from qreferee.circuits import pennylane_gates, qiskit_gates
from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError

WIDTH = 40
X = rows(2, WIDTH)
# A CNOT from each qubit to the one before it, from the first on, leaves Z·Z on each pair.
PAIRS = np.cos(X[:, :-1]) * np.cos(X[:, 1:])


def chain(number=lambda value: value, outputs=None):
    @on(WIDTH, "lightning.qubit")
    def qnode(x):
        qml.AngleEmbedding([*map(number, x)], range(WIDTH), rotation="Y")
        for wire in range(WIDTH - 1):
            qml.CNOT([wire + 1, wire])
        return outputs() if outputs else [qml.expval(qml.Z(wire)) for wire in range(WIDTH - 1)]

    return qnode


def chain_in_qiskit(x):
    circuit = QuantumCircuit(WIDTH)
    for qubit in range(WIDTH):
        circuit.ry(x[qubit], qubit)
    circuit.cx(range(1, WIDTH), range(WIDTH - 1))
    return circuit


@pytest.mark.parametrize("number", [lambda value: value, float], ids=["traced", "not"])
def test_a_wide_qnode(number):
    circuit = Circuit(chain(number), WIDTH).checked_on(rows(50, WIDTH))
    assert (circuit.n_qubits, circuit.traced) == (WIDTH, number is not float)
    assert_close(circuit.features(X), PAIRS)


def test_a_wide_function_for_qiskit():
    circuit = Circuit(chain_in_qiskit, WIDTH)
    assert circuit.traced
    assert_close(circuit.features(X)[:, 2:-3:3], PAIRS)


def test_a_circuit_that_nothing_can_run_is_still_read():
    assert Circuit(library.zz_feature_map(30, reps=2)).traced
    assert Circuit(chain(outputs=qml.probs), WIDTH).n_outputs == 2**WIDTH


def test_one_misread_gate_among_many_is_caught(monkeypatch):
    monkeypatch.setitem(pennylane_gates._ROTATIONS, qml.IsingZZ, ("ZX",))
    monkeypatch.setitem(qiskit_gates._ROTATIONS, library.RZZGate, "ZX")
    source = library.z_feature_map(WIDTH)
    source.rzz(0.01, 31, 37)
    qnode = chain(outputs=lambda: (qml.IsingZZ(0.01, [31, 37]), qml.expval(qml.Z(0)))[1])
    for misread in (source, qnode):
        with pytest.raises(ModelError, match=r"other outputs than.*40 qubits"):
            Circuit(misread, WIDTH)


def test_a_wide_circuit_without_a_gate_list_is_refused():
    with pytest.raises(ModelError, match=r"it measures Purity.*40 qubits"):
        Circuit(chain(outputs=lambda: qml.purity([0])), WIDTH)


@pytest.mark.parametrize(
    "outputs", [qml.probs, lambda: qml.expval(qml.Projector([0] * WIDTH, range(WIDTH)))]
)
def test_a_wide_kernel_of_two_rows_runs_as_its_feature_map(outputs):
    @on(WIDTH)
    def kernel(x1, x2):
        qml.AngleEmbedding(x1, range(WIDTH))
        qml.adjoint(qml.AngleEmbedding)(x2, range(WIDTH))
        return outputs()

    circuit, near = Circuit(kernel, WIDTH), X / 10
    assert circuit.has_feature_map
    assert_close(circuit.kernel(near)[0, 1], np.prod(np.cos((near[0] - near[1]) / 2) ** 2))


def test_bits_and_wide_gates_are_folded_too():
    @on(20)
    def qnode(x):
        qml.BasisEmbedding((x > 0).astype(int), range(20))
        qml.H(0), qml.MultiRZ(x[0], range(9))
        return qml.expval(qml.Z(19))

    circuit = Circuit(qnode, 20)
    assert circuit.traced
    assert_close(circuit.features(X[:, :20])[:, 0], -np.sign(X[:, 19]))
