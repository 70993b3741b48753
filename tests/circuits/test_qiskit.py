"""Qiskit circuits and OpenQASM, against Qiskit itself."""

import numpy as np
import pytest
from scipy.stats import unitary_group
from support.qnodes import assert_close, rows

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError

pytest.importorskip("qiskit")
pytest.importorskip("qiskit_qasm3_import")

from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit import Gate, Parameter, ParameterVector, library
from qiskit.quantum_info import Pauli, SparsePauliOp, Statevector


def states(circuit, values):
    return np.array([Statevector(circuit.assign_parameters(row)).data for row in values])


def as_columns(states):
    return np.hstack([states.real, states.imag])


def random_circuit(seed):
    """Each standard gate once, in a random order: plain, inverted or controlled."""
    rng, x = np.random.default_rng(seed), ParameterVector("x", 3)
    angles = [x[0], 0.37, x[1] * x[2] / 3, (x[0] - 2 * x[2] ** 2).arctan(), -x[1].sin().exp()]
    angles += [(abs(x[0]) + 1).log() - np.pi / 7, x[2].cos() ** 3 / (2 + x[0] ** 2)]
    gates = [
        gate.base_class(*(angles[k] for k in rng.integers(len(angles), size=len(gate.params))))
        for gate in library.get_standard_gate_name_mapping().values()
        if isinstance(gate, Gate)
    ]
    circuit = QuantumCircuit(5, global_phase=x[0])
    for qubit in range(5):
        circuit.u(x[qubit % 3], *rng.normal(size=2), qubit)
    for index in rng.permutation(len(gates)):
        gate, style = gates[index], rng.integers(4)
        if style == 0:
            gate = gate.inverse()
        elif style == 1 and gate.num_qubits == 1:
            gate = gate.control(1, ctrl_state=int(rng.integers(2)), annotated=False)
        circuit.append(gate, rng.permutation(5)[: gate.num_qubits].tolist())
    return circuit


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 30))]
)
def test_a_random_circuit_of_every_gate_gives_qiskits_state(seed):
    source, X = random_circuit(seed), rows(3, 3)
    circuit = Circuit(source, observables="state")
    assert circuit.untraced_reason is None
    assert_close(circuit.features(X), as_columns(states(source, X)))


BLOCKS = {
    "unitary": lambda c, x: c.unitary(unitary_group.rvs(4, random_state=0), [2, 0]),
    "permutation": lambda c, x: c.append(library.PermutationGate([2, 0, 1]), [0, 1, 2]),
    "fourier": lambda c, x: c.append(library.QFTGate(3), [1, 2, 0]),
    "many_controls": lambda c, x: (c.mcx([2, 0], 1, ctrl_state=1), c.mcp(x[0], [1, 2], 0)),
    "evolution": lambda c, x: c.append(
        library.PauliEvolutionGate(SparsePauliOp(["IXY", "ZII"], [0.4, -1]), x[1]), [0, 1, 2]
    ),
    "paulis": lambda c, x: c.compose(
        library.pauli_feature_map(3, paulis=["Y", "XZ", "ZYX"]).assign_parameters(x), inplace=True
    ),
    "block": lambda c, x: c.append(library.zz_feature_map(2).assign_parameters(x[:2]), [2, 0]),
    "annotated": lambda c, x: c.append(library.SGate().control(2, annotated=True), [2, 0, 1]),
}


@pytest.mark.parametrize("name", BLOCKS)
def test_library_blocks(name):
    x, source, X = ParameterVector("x", 3), QuantumCircuit(3), rows(3, 3)
    source.initialize(np.array([1, 2j, -3, 4]) / np.sqrt(30), [2, 0])
    for qubit in range(3):
        source.u(x[qubit], 0.3, 0.5, qubit)
    BLOCKS[name](source, x)
    circuit = Circuit(source, observables="state")
    assert circuit.untraced_reason is None
    assert_close(circuit.features(X), as_columns(states(source, X)))


def test_outputs_follow_qiskits_bit_order():
    source = QuantumCircuit(3, 2)
    source.ry(Parameter("x"), 0)
    source.barrier()
    source.measure([2, 0], [0, 1])
    flipped = [[np.pi]]
    assert_close(Circuit(source).features(flipped), [[0, 0, -1, 0, 0, 1, 0, 0, 1]])
    observables = ["IIZ", Pauli("-ZII"), SparsePauliOp(["IIZ", "III"], [2, 0.5]), "probs"]
    found = Circuit(source, observables=observables).features(flipped)
    assert_close(found, [[-1, -1, -1.5, 0, 0, 1, 0]])


@pytest.mark.parametrize("write", [lambda circuit: circuit, qasm3.dumps])
def test_a_feature_map_takes_the_row_and_an_ansatz_the_weights(write):
    source = library.z_feature_map(12, reps=1).compose(library.real_amplitudes(12, reps=1))
    X, weights = rows(2, 12), rows(1, 24)[0]
    expected = states(source, np.hstack([X, [weights] * 2]))
    source.measure_all()
    circuit = Circuit(write(source), observables="probs", seed=3)
    assert (circuit.n_inputs, circuit.n_weights, circuit.weights_drawn) == (12, 24, True)
    assert_close(circuit.features(X, weights=weights), np.abs(expected) ** 2)
    assert_close(circuit.kernel(X, weights=weights), np.abs(expected @ expected.conj().T) ** 2)


def test_gradients_equal_the_parameter_shift_rule():
    source = library.zz_feature_map(2).compose(library.efficient_su2(2, reps=1))
    X, weights = rows(2, 2), rows(1, 8)[0]

    def loss(weights):
        bound = [source.assign_parameters([*row, *weights]) for row in X]
        return sum(Statevector(each).expectation_value(Pauli("XZ")).real for each in bound)

    expected = [(loss(weights + s) - loss(weights - s)) / 2 for s in np.eye(8) * np.pi / 2]
    circuit = Circuit(source, weights={"θ": weights}, observables="XZ")
    assert_close(circuit.gradient(X, np.ones(2))["θ"], expected, 1e-8)


def two_families():
    source = QuantumCircuit(1)
    for parameter in (*ParameterVector("alpha", 2), *ParameterVector("beta", 1)):
        source.ry(parameter, 0)
    return source


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({"inputs": "beta"}, (1, 2)),
        ({"n_inputs": 2}, (2, 1)),
        ({"n_inputs": 3}, (3, 0)),
        ({"weights": [0.1, 0.2]}, (1, 2)),
        ({"weights": {"beta": [0.1]}}, (2, 1)),
        ({"arguments": {"alpha": [0.1, 0.2]}}, (1, 0)),
    ],
)
def test_the_user_can_say_which_parameters_are_inputs(options, sizes):
    circuit = Circuit(two_families(), **options)
    assert (circuit.n_inputs, circuit.n_weights) == sizes


def test_openqasm_3_inputs_are_in_the_order_declared(tmp_path):
    path = tmp_path / "c.qasm"
    path.write_text(
        'include "stdgates.inc"; // input float no;\ninput float[64] width; input angle height;\n'
        "input float theta; qubit[2] q; bit[2] c; ry(width) q[0];\n"
        "for int i in [1:2] { ry(height / 2) q[1]; } rz(theta) q[0]; c = measure q;"
    )
    X = rows(2, 2)
    assert_close(Circuit(path, observables=["IZ", "ZI"]).features(X), np.cos(X))


def test_openqasm_2_is_a_fixed_circuit():
    source = random_circuit(0).assign_parameters([0.3, -0.8, 1.1])
    source.data = [item for item in source.data if item.name != "global_phase"]
    found = Circuit(qasm2.dumps(source), observables="probs").features(np.empty((1, 0)))
    assert_close(found[0], Statevector(source).probabilities())


HEAD = 'OPENQASM 3; include "stdgates.inc"; input float x0; qubit[2] q; bit c; rx(x0) q[0]; '
SECOND = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[1]; '


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (two_families(), {}, "unclear which parameters take the row.*'alpha' and 'beta'"),
        (two_families(), {"inputs": "gamma"}, "no free parameter 'gamma'"),
        (HEAD, {"n_inputs": 2}, "n_inputs is 2, but the circuit has 1 inputs"),
        (HEAD, {"inputs": "x", "weights": [1.0]}, "has 1 values, but the circuit has 0"),
        (HEAD, {"observables": "Z"}, "act on 2 qubits"),
        (HEAD, {"observables": "QQ"}, "not a Pauli label such as 'IZ'"),
        (HEAD + "c = measure q[0]; h q[0];", {}, "'measure' among its gates"),
        (HEAD + "reset q[0];", {}, "'reset' among its gates"),
        (HEAD + "h q[0]", {}, "line 1:"),
        (HEAD + "qubit[40] more;", {}, "42 qubits"),
        (SECOND + "h q[0];", {"most_inputs": 4}, "does not depend on the row.*input float x0"),
        (SECOND + "rx(x0) q[0];", {}, "input float x0"),
        ("absent.qasm", {}, "cannot be read.*absent.qasm"),
    ],
)
def test_refusals_name_the_cause(source, options, message):
    with pytest.raises(ModelError, match=message):
        Circuit(source, **options)
