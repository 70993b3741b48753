"""Qiskit circuits and OpenQASM, against Qiskit itself."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm2, qasm3, transpile
from qiskit.circuit import Gate, Instruction, Parameter, ParameterVector, library
from qiskit.quantum_info import Pauli, SparsePauliOp, Statevector
from qiskit.transpiler import CouplingMap
from scipy.stats import unitary_group
from support.qnodes import assert_close, rows

from qreferee.circuits.circuit import Circuit
from qreferee.circuits.qiskit_states import final_state
from qreferee.errors import ModelError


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
        (HEAD + "qubit[999] more;", {}, "1,001 qubits"),
        (SECOND + "h q[0];", {"most_inputs": 4}, "does not depend on the row.*input float x0"),
        (SECOND + "rx(x0) q[0];", {}, "input float x0"),
        ("absent.qasm", {}, "cannot be read.*absent.qasm"),
    ],
)
def test_refusals_name_the_cause(source, options, message):
    with pytest.raises(ModelError, match=message):
        Circuit(source, **options)


def test_an_ansatz_never_takes_the_row_because_the_counts_happen_to_fit():
    source = library.z_feature_map(2).compose(library.real_amplitudes(2, reps=1))
    with pytest.raises(ModelError, match="n_inputs is 6, but the circuit has 2 inputs in 'x'"):
        Circuit(source, n_inputs=6)
    assert Circuit(source, n_inputs=6, inputs=["x", "θ"]).n_weights == 0


def test_a_transpiled_circuit_keeps_the_devices_qubits():
    source, X = library.zz_feature_map(3, reps=1), rows(2, 3)
    source.ry(0.7, 0)
    device = {"basis_gates": ["rz", "sx", "cx"], "seed_transpiler": 0, "optimization_level": 1}
    line = transpile(
        source, coupling_map=CouplingMap.from_line(4), initial_layout=[3, 1, 2], **device
    )
    observable = SparsePauliOp("XIZ")
    expected = [
        [Statevector(state).expectation_value(observable).real] for state in states(source, X)
    ]
    circuit = Circuit(line, observables=observable.apply_layout(line.layout))
    assert circuit.traced
    assert_close(circuit.features(X), expected)


def test_a_delay_after_a_final_measurement_is_dropped():
    source = QuantumCircuit(1, 1)
    source.ry(Parameter("x"), 0)
    source.measure(0, 0)
    source.delay(16, 0)
    assert_close(Circuit(source, observables="Z").features([[0.4]]), [[np.cos(0.4)]])


def test_a_reset_within_any_kind_of_instruction_is_refused():
    class Renew(Instruction):
        def _define(self):
            self.definition = QuantumCircuit(1)
            self.definition.reset(0)

    source = library.zz_feature_map(2)
    source.append(Renew("renew", 1, 0, []), [0])
    with pytest.raises(ModelError, match="'reset' among its gates"):
        Circuit(source)


def test_an_evolution_whose_terms_do_not_commute_is_exact_and_has_twins():
    source, X = QuantumCircuit(2), rows(3, 1)
    source.append(library.PauliEvolutionGate(SparsePauliOp(["XY", "IZ"]), Parameter("x")), [0, 1])
    circuit = Circuit(source, observables="state")
    assert_close(circuit.features(X), as_columns(states(source, X)))
    assert circuit.twin("mean_field").bloch_vectors(X).shape == (3, 2, 3)


def test_a_large_circuits_state_is_qiskits_own():
    source = QuantumCircuit(11, global_phase=0.3)
    source.initialize([0.6, 0.8j], 9)
    source.compose(random_circuit(0), [10, 2, 9, 0, 5], inplace=True)
    source.append(random_circuit(1).assign_parameters([1, 2, 3]).to_instruction(), [1, 9, 3, 2, 8])
    source.append(library.SGate().control(2, annotated=True), [2, 0, 1])
    source.mcx([0, 1, 2, 3, 5], 9)
    source.append(library.PauliEvolutionGate(SparsePauliOp(["XY", "II", "ZZ"]), 0.4), [9, 2])
    source = source.assign_parameters([0.3, -0.8, 1.1])
    assert_close(final_state(source).data, Statevector(source).data)


def test_a_wide_evolution_is_read_without_its_matrix():
    source, X = QuantumCircuit(16), rows(2, 1)
    source.append(library.PauliEvolutionGate(SparsePauliOp("X" * 16), Parameter("x")), range(16))
    assert_close(Circuit(source, observables="I" * 15 + "Z").features(X), np.cos(2 * X))


def encoded(x, step):
    circuit = QuantumCircuit(3)
    for qubit in range(3):
        circuit.ry(0.4, qubit)
        step(circuit, x[qubit], qubit)
    circuit.rzz((np.pi - x[0]) * x[2], 0, 2)
    return circuit


@pytest.mark.parametrize(
    ("step", "traced"),
    [
        (lambda c, value, qubit: c.rx(2 * np.arctan(value), qubit), True),
        (lambda c, value, qubit: c.rx(float(value), qubit), False),
        (lambda c, value, qubit: c.h(qubit) if value > 0 else c.rx(value, qubit), False),
        (lambda c, value, qubit: c.h(qubit) if value == 3 else c.rx(value, qubit), False),
        (lambda c, value, qubit: c.h(qubit) if value else c.x(qubit), False),
    ],
)
def test_a_function_that_builds_a_circuit_gives_its_states(step, traced):
    X = np.array([[0.3, -1.2, 0.8], [3, 0, 1]])
    circuit = Circuit(lambda x: encoded(x, step), observables="state")
    assert (circuit.n_inputs, circuit.traced) == (3, traced)
    expected = np.array([Statevector(encoded(row, step)).data for row in X])
    assert_close(circuit.features(X), as_columns(expected))
    assert circuit.twin("mean_field").kernel(X).shape == (2, 2)


@pytest.mark.parametrize("angle", [lambda value: value, float])
def test_a_function_may_take_weights_and_use_blocks(angle):
    def build(x, weights):
        circuit = QuantumCircuit(len(x))
        circuit.append(library.z_feature_map(2).assign_parameters([*map(angle, x)]), [1, 0])
        circuit.compose(library.real_amplitudes(2, reps=1).assign_parameters(weights), inplace=True)
        return circuit

    def loss(weights):
        return sum(
            Statevector(build(row, weights)).expectation_value(Pauli("XZ")).real for row in X
        )

    X, weights = rows(2, 2), rows(1, 4)[0]
    circuit = Circuit(build, weights=weights, observables="XZ", most_inputs=5)
    assert circuit.traced == (angle is not float)
    expected = [(loss(weights + s) - loss(weights - s)) / 2 for s in np.eye(4) * np.pi / 2]
    assert_close(circuit.gradient(X, np.ones(2)), expected, 1e-8)


def test_a_function_may_prepare_amplitudes():
    def build(x):
        circuit = QuantumCircuit(2)
        circuit.initialize(x / np.linalg.norm(x))
        return circuit

    X = rows(2, 4)
    found = Circuit(build, observables="probs", most_inputs=6).features(X)
    assert_close(found, X**2 / np.sum(X**2, axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.sum(), "returns a float64"),
        (lambda x1, x2: QuantumCircuit(1), "must take one row"),
        (lambda x: QuantumCircuit(1), "does not depend on the row"),
        (lambda x: encoded(x, lambda c, v, q: c.rx(Parameter(f"w{q}"), q)), "'w0' without a value"),
        (lambda x: encoded(x, lambda c, v, q: c.rx(np.random.default_rng().random(), q)), "random"),
    ],
)
def test_a_functions_refusals_name_the_cause(function, message):
    with pytest.raises(ModelError, match=message):
        Circuit(function, most_inputs=3)
