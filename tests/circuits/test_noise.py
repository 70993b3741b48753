"""Noise that comes with a circuit or its device, against Aer and default.mixed."""

import numpy as np
import pennylane as qml
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, library
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Kraus, Pauli
from qiskit.transpiler import CouplingMap, generate_preset_pass_manager
from qiskit_aer import AerSimulator, noise
from qiskit_machine_learning.circuit.library import raw_feature_vector
from support.qnodes import assert_close, bloch, by_pennylane, on, rows

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError
from qreferee.simulators import differences

X, WEIGHTS = rows(3, 3), rows(1, 6, 1)[0]
SOURCE = library.zz_feature_map(3, reps=1).compose(library.real_amplitudes(3, reps=1))


def aer_model(readout=False):
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.thermal_relaxation_error(50, 70, 2, 0.1), ["sx"])
    model.add_all_qubit_quantum_error(noise.depolarizing_error(0.05, 2), ["cx"])
    lopsided = noise.pauli_error([("XI", 0.1), ("ZY", 0.05), ("II", 0.85)])
    damped = lopsided.compose(noise.amplitude_damping_error(0.1), [0])
    model.add_quantum_error(damped, "cx", [1, 2], warnings=False)
    if readout:
        model.add_all_qubit_readout_error([[0.98, 0.02], [0.1, 0.9]])
        model.add_readout_error([[0.8, 0.2], [0.05, 0.95]], [1], warnings=False)
        model.add_quantum_error(noise.amplitude_damping_error(0.2), "measure", [0])
    return model


def on_aer(model, circuit, **options):
    simulator = AerSimulator(noise_model=model, method="density_matrix", max_parallel_threads=1)
    return simulator.run(circuit, seed_simulator=0, **options).result()


def states_by_aer(native, model, qubits):
    circuits = [native.assign_parameters([*row, *WEIGHTS]) for row in X]
    for circuit in circuits:
        circuit.save_density_matrix(qubits)
    return [on_aer(model, circuit).data()["density_matrix"] for circuit in circuits]


def assert_has_states(circuit, states):
    axes = [(Pauli(axis), [qubit]) for qubit in range(3) for axis in "XYZ"]
    means = np.array([[state.expectation_value(*axis).real for axis in axes] for state in states])
    flat = np.array([state.data.ravel() for state in states])
    assert (circuit.noisy, circuit.untraced_reason, circuit.n_qubits) == (True, None, 3)
    assert_close(circuit.features(X), means, 1e-7)
    assert_close(circuit.bloch_vectors(X), means.reshape(3, 3, 3), 1e-7)
    assert_close(circuit.kernel(X), (flat @ flat.conj().T).real, 1e-7)


@pytest.mark.parametrize("as_function", [False, True])
def test_an_aer_noise_model(as_function):
    def build(x, weights):
        return SOURCE.assign_parameters([*x, *weights])

    model = aer_model()
    circuit = Circuit(build if as_function else SOURCE, 3, WEIGHTS, noise=model)
    native = transpile(SOURCE, basis_gates=model.basis_gates, optimization_level=0)
    assert_has_states(circuit, states_by_aer(native, model, range(3)))


def test_readout_error_equals_aers_counts():
    model, shots = aer_model(readout=True), 200_000
    native = transpile(SOURCE, basis_gates=model.basis_gates, optimization_level=0)
    measured = native.assign_parameters([*X[0], *WEIGHTS]).measure_all(inplace=False)
    counts = on_aer(model, measured, shots=shots).get_counts().int_outcomes()
    circuit = Circuit(SOURCE, weights=WEIGHTS, observables="probs", noise=model)
    expected = np.array([counts[outcome] / shots for outcome in range(8)])
    assert_close(circuit.features(X[:1])[0], expected, 0.004)
    assert_close(circuit.features(X[:1], shots=shots)[0], expected, 0.005)


def test_a_fake_backend_routes_the_circuit_and_adds_its_errors():
    backend = GenericBackendV2(12, coupling_map=CouplingMap.from_line(12), seed=1)
    passes = generate_preset_pass_manager(1, backend, seed_transpiler=0)
    passes.optimization = None
    native, model = passes.run(SOURCE), noise.NoiseModel.from_backend(backend, readout_error=False)
    places = native.layout.final_index_layout()
    states = states_by_aer(native, model, places)
    simulator = AerSimulator.from_backend(backend, noise_model=model)
    assert_has_states(Circuit(SOURCE, weights=WEIGHTS, noise=simulator), states)
    kept = [1 - 2 * backend.target["measure"][place,].error for place in places]
    expected = [
        [s.expectation_value(Pauli("Z"), [k]).real * kept[k] for k in range(3)] for s in states
    ]
    assert_close(
        Circuit(SOURCE, weights=WEIGHTS, noise=backend).features(X)[:, 2::3], expected, 1e-7
    )


def test_the_qubits_that_routing_borrows_are_left_out_of_the_state():
    backend = GenericBackendV2(5, coupling_map=CouplingMap.from_ring(5), seed=0)
    model, source = (
        noise.NoiseModel.from_backend(backend, readout_error=False),
        library.zz_feature_map(4),
    )
    passes = generate_preset_pass_manager(1, backend, seed_transpiler=0)
    passes.optimization = None
    native = passes.run(source)
    bound = native.assign_parameters(row := rows(1, 4)[0])
    bound.save_density_matrix(native.layout.final_index_layout())
    state = on_aer(model, bound).data()["density_matrix"]
    circuit = Circuit(source, noise=AerSimulator.from_backend(backend, noise_model=model))
    assert (circuit.n_qubits, circuit.program.n_qubits) == (4, 5)
    expected = [[state.expectation_value(Pauli(a), [k]).real for a in "XYZ"] for k in range(4)]
    assert_close(circuit.bloch_vectors([row])[0], expected, 1e-7)
    assert_close(circuit.kernel([row]), [[state.purity().real]], 1e-7)


def test_a_delay_relaxes_a_qubit_of_a_backend():
    backend, source = GenericBackendV2(2, seed=1), QuantumCircuit(1)
    source.rx(Parameter("x"), 0)
    source.delay(10, 0, unit="ms")
    assert Circuit(source, observables="Z", noise=backend).features([[np.pi]]) > 0.95


def test_gradients_and_twins_keep_the_noise():
    circuit, clean = (Circuit(SOURCE, weights=WEIGHTS, noise=n) for n in (aer_model(True), None))
    cotangent = rows(3, 9)
    for each in (circuit, circuit.twin("mean_field")):
        expected = differences.by_weights(each.flat_features, X, WEIGHTS, cotangent)
        assert_close(each.gradient(X, cotangent), expected, 1e-8)
    assert not clean.noisy
    for twin in circuit.twins:
        assert np.abs(circuit.twin(twin).features(X) - clean.twin(twin).features(X)).max() > 0.1


def test_amplitudes_are_prepared_by_noisy_gates():
    model, row = aer_model(), np.array([0.1, -0.7, 0.5, 0.5])
    bound = raw_feature_vector(4).assign_parameters(row)
    native = transpile(bound, basis_gates=model.basis_gates, optimization_level=0)
    native.save_probabilities()
    circuit = Circuit(raw_feature_vector(4), observables="probs", noise=model)
    assert_close(circuit.features([row])[0], on_aer(model, native).data()["probabilities"], 1e-7)


def test_a_channel_among_qiskits_gates():
    source = QuantumCircuit(1)
    source.rx(Parameter("x"), 0)
    source.append(noise.amplitude_damping_error(0.3), [0])
    circuit = Circuit(source, observables="Z")
    assert (circuit.noisy, circuit.traced) == (True, True)
    assert_close(circuit.features([[np.pi]]), [[-0.4]])


def test_a_strength_is_depolarising_noise_after_each_gate():
    circuit, clean = (Circuit(SOURCE, weights=WEIGHTS, noise=n) for n in (0.02, 0))
    assert (circuit.noisy, clean.noisy) == (True, False)
    for twin in ("mean_field", "gates_removed", None):
        one, other = (each.twin(twin) if twin else each for each in (circuit, clean))
        assert_close(one.features(X), other.features(X, channel="depolarising", noise=0.02))


def gates(x):
    qml.AngleEmbedding(x, range(3), rotation="Y")
    qml.CNOT([0, 1]), qml.CRX(x[0], [1, 2]), qml.RY(x[0], 0)
    return [qml.expval(qml.Z(0)), qml.expval(qml.X(1)), qml.expval(qml.Y(2))]


def pennylane_model(readout=False):
    relaxing = qml.noise.partial_wires(qml.ThermalRelaxationError, 0.2, 1.0, 0.7, 0.1)
    errors = {
        qml.noise.op_eq(qml.RY): relaxing,
        qml.noise.op_eq(qml.CNOT): lambda gate, **_: qml.PauliError("XY", 0.2, gate.wires),
    }
    flips = {qml.noise.meas_eq(qml.expval): qml.noise.partial_wires(qml.BitFlip, 0.1)}
    return qml.NoiseModel(errors, flips if readout else None)


def mixed():
    return qml.device("default.mixed", wires=3)


@pytest.mark.parametrize("readout", [False, True])
@pytest.mark.parametrize("given", ["beside", "on the QNode", "on the device"])
def test_a_pennylane_noise_model(given, readout):
    model = pennylane_model(readout)
    qnode = qml.add_noise(qml.QNode(gates, mixed()), model)
    if given == "on the device":
        qnode = qml.QNode(gates, qml.add_noise(mixed(), model))
    beside = given == "beside"
    circuit = Circuit(on(3)(gates), noise=model) if beside else Circuit(qml.set_shots(qnode, 9))
    assert (circuit.noisy, circuit.untraced_reason) == (True, None)
    assert_close(circuit.features(X), by_pennylane(qnode, X))
    assert np.abs(circuit.features(X) - by_pennylane(on(3)(gates), X)).max() > 0.05


def test_the_readout_error_of_default_mixed():
    circuit = Circuit(qml.QNode(gates, qml.device("default.mixed", wires=3, readout_prob=0.1)))
    assert (circuit.noisy, circuit.traced) == (True, True)
    assert_close(circuit.features(X), 0.8 * by_pennylane(on(3)(gates), X))


def test_a_devices_noise_stays_when_only_pennylane_can_run_the_circuit():
    def measured(x, outputs):
        qml.RY(x[0], 0)
        return outputs()

    qnode = qml.QNode(measured, qml.noise.insert(mixed(), qml.DepolarizingChannel, 0.3))
    circuit = Circuit(qnode, 1, arguments={"outputs": lambda: qml.probs(op=qml.X(0))})
    expected = (1 + 0.6 * np.sin(1.0)) / 2
    assert circuit.program is None
    assert_close(circuit.features([[1.0]], shots=40_000)[0, 0], expected, 0.01)
    assert_close(circuit.twin("gates_removed").features([[1.0]])[0, 0], expected)
    assert_close(circuit.bloch_vectors([[1.0]])[0, 0, 0], 0.6 * np.sin(1.0))


def test_a_device_of_the_users_own_is_trusted_over_its_tape():
    class Faulty(qml.devices.DefaultQubit):
        def execute(self, circuits, execution_config=None):
            tilted = [c.copy(operations=[*c.operations, qml.RY(0.5, 0)]) for c in circuits]
            return super().execute(tilted, execution_config)

    circuit = Circuit(qml.QNode(lambda x: (qml.RY(x[0], 0), bloch([0]))[1], Faulty(wires=1)))
    assert_close(circuit.features([[1.0]], shots=40_000), [[np.sin(1.5), 0, np.cos(1.5)]], 0.02)


def test_a_wide_circuit_keeps_its_noise():
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.depolarizing_error(0.1, 2), ["cx"])
    source, X = QuantumCircuit(40), rows(2, 40)
    for qubit in range(40):
        source.ry(Parameter(f"x{qubit}"), qubit)
    source.cx(range(0, 40, 2), range(1, 40, 2))
    assert_close(Circuit(source, noise=model).features(X)[:, 2::6], 0.9 * np.cos(X[:, ::2]))


@pytest.mark.parametrize(
    ("source", "given", "message"),
    [
        (SOURCE, 1.5, "from 0 to 1"),
        (SOURCE, "ibm", "a strength, an Aer NoiseModel or a backend, but it is a str"),
        (SOURCE, GenericBackendV2(2), "cannot be transpiled"),
        (on(3)(gates), noise.NoiseModel(), "a strength or a qml.NoiseModel"),
    ],
)
def test_bad_noise_names_the_cause(source, given, message):
    with pytest.raises(ModelError, match=message):
        Circuit(source, noise=given)


def test_readout_error_on_measurements_that_share_wires_is_traced():
    def shared(x):
        gates_alone = qml.tape.make_qscript(gates)(x).operations
        [qml.apply(gate) for gate in gates_alone]
        return [*bloch(range(3)), qml.expval(qml.Z(0) @ qml.Z(2))]

    model = pennylane_model(readout=True)
    circuit = Circuit(on(3)(shared), noise=model)
    assert circuit.traced
    assert_close(
        circuit.features(X), by_pennylane(qml.add_noise(qml.QNode(shared, mixed()), model), X)
    )


@pytest.mark.parametrize("as_kraus", [False, True])
def test_a_channel_on_five_qubits_runs_in_qiskit(as_kraus):
    error = noise.pauli_error([("XIIIZ", 0.2), ("IIIII", 0.8)])
    matrices = [0.2**0.5 * Pauli("XIIIZ").to_matrix(), 0.8**0.5 * np.eye(32)]
    source = QuantumCircuit(5)
    source.ry(Parameter("x"), range(5))
    source.append(Kraus(matrices) if as_kraus else error, range(5))
    circuit = Circuit(source, observables=["ZIIII", "IIIIZ", "IIIIX"])
    expected = [[0.6 * np.cos(1), np.cos(1), 0.6 * np.sin(1)]]
    assert circuit.program is None
    assert_close(circuit.features([[1.0]]), expected)
    assert_close(circuit.features([[1.0]], shots=10**6), expected, 0.005)
    assert_close(circuit.bloch_vectors([[1.0]], shots=10**6)[0, 4, 2], expected[0][0], 0.005)


def test_a_model_whose_errors_miss_the_circuit_is_a_departure():
    model = noise.NoiseModel()
    model.add_quantum_error(noise.depolarizing_error(0.5, 2), "cx", [5, 6])
    assert "ran without noise" in Circuit(SOURCE, noise=model).departures[0]
    assert not Circuit(SOURCE, noise=aer_model()).departures


def test_the_kernel_of_a_transpiled_circuit_ignores_the_devices_other_qubits():
    model, source = aer_model(), library.zz_feature_map(3, reps=1)
    model.add_all_qubit_readout_error([[0.98, 0.02], [0.1, 0.9]])
    line = CouplingMap.from_full(27)
    wide = transpile(source, coupling_map=line, initial_layout=[0, 1, 2], optimization_level=0)
    circuit = Circuit(wide, noise=model)
    assert circuit.n_qubits == 27
    assert_close(circuit.kernel(X), Circuit(source, noise=model).kernel(X))
    assert "Tr ρσ" in circuit.departures_of_run("state")[0]
    assert not Circuit(source).departures_of_run("state")


def test_a_ladder_under_relaxation_runs_at_any_width():
    """Relaxation keeps the gates from commuting, so a qubit feels all of those before it."""
    model = noise.NoiseModel()
    relaxing = noise.thermal_relaxation_error(50, 70, 5)
    model.add_all_qubit_quantum_error(relaxing.expand(relaxing), ["cx"])
    source, row = library.zz_feature_map(24, reps=1, entanglement="linear"), rows(1, 24)
    circuit = Circuit(source, noise=model)
    assert circuit.cost().method.endswith("qubits at a time")
    # Later gates do not reach the first seven qubits.
    first = library.zz_feature_map(8, reps=1, entanglement="linear").assign_parameters(row[0, :8])
    native = transpile(first, basis_gates=model.basis_gates, optimization_level=0)
    native.save_density_matrix()
    state = on_aer(model, native).data()["density_matrix"]
    means = [state.expectation_value(Pauli(axis), [k]).real for k in range(7) for axis in "XYZ"]
    assert_close(circuit.features(row)[0, :21], means)
