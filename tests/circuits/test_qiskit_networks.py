"""Qiskit Machine Learning's networks and kernels, read as circuits, give Qiskit's own values."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.primitives import (
    BackendEstimatorV2,
    BackendSamplerV2,
    StatevectorEstimator,
    StatevectorSampler,
)
from qiskit.providers import BackendV2, Options
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import CouplingMap, generate_preset_pass_manager
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, depolarizing_error
from qiskit_aer.primitives import EstimatorV2, SamplerV2
from qiskit_machine_learning.kernels import (
    FidelityQuantumKernel,
    FidelityStatevectorKernel,
    TrainableFidelityStatevectorKernel,
)
from qiskit_machine_learning.neural_networks import EstimatorQNN, SamplerQNN
from qiskit_machine_learning.state_fidelities import ComputeUncompute

from qreferee.circuits.qiskit_kernels import read_kernel
from qreferee.circuits.qiskit_networks import read_network
from qreferee.circuits.qiskit_primitives import of_estimator, of_sampler
from qreferee.errors import ModelError

ROWS = np.random.default_rng(0).uniform(0, 2, (3, 3))
ENCODING, ANSATZ = zz_feature_map(3, reps=1), real_amplitudes(3, reps=1)
WEIGHTS = np.random.default_rng(1).uniform(0, 3, 6)


def parts(circuit=None, order=slice(None)):
    return {
        "circuit": circuit or ENCODING.compose(ANSATZ),
        "input_params": list(ENCODING.parameters)[order],
        "weight_params": list(ANSATZ.parameters)[order],
        "input_gradients": True,
    }


def measured(qubits, name):
    from qiskit import ClassicalRegister

    circuit = ENCODING.compose(ANSATZ)
    circuit.add_register(register := ClassicalRegister(len(qubits), name))
    circuit.measure(qubits, register)
    return circuit


def passes(qubits, layout):
    return generate_preset_pass_manager(
        1,
        coupling_map=CouplingMap.from_line(qubits),
        basis_gates=["rz", "sx", "x", "cx"],
        initial_layout=layout,
        seed_transpiler=0,
    )


OBSERVABLES = [SparsePauliOp(["ZXI", "IIY"], [0.5, -2]), SparsePauliOp("IZZ")]
NETWORKS = {
    "observables": lambda: EstimatorQNN(observables=OBSERVABLES, **parts()),
    "reversed parameters": lambda: EstimatorQNN(**parts(order=slice(None, None, -1))),
    "all outcomes": lambda: SamplerQNN(**parts()),
    "interpreted": lambda: SamplerQNN(interpret=lambda k: k % 3, output_shape=3, **parts()),
    "a table of outputs": lambda: SamplerQNN(
        interpret=lambda k: (k & 1, k >> 1 & 1), output_shape=(2, 2), **parts()
    ),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_values_and_gradients_are_qiskits(name):
    network, rows = NETWORKS[name](), ROWS[:2]
    circuit = read_network(network)
    expected = network.forward(rows, WEIGHTS).reshape(2, -1)
    assert circuit.flat_features(rows, WEIGHTS) == pytest.approx(expected, abs=1e-9)
    assert circuit.features(rows, WEIGHTS) == pytest.approx(expected, abs=1e-9)
    assert circuit.twin("mean_field").features(rows, WEIGHTS).shape == expected.shape

    cotangent = np.random.default_rng(2).normal(size=expected.shape)
    by_inputs, by_weights = (
        np.einsum("ro,rop->rp", cotangent, table.reshape(*expected.shape, -1))
        for table in network.backward(rows, WEIGHTS)
    )
    ours = circuit.flat_gradient(rows, cotangent, WEIGHTS, inputs=True)
    assert ours[0] == pytest.approx(by_weights.sum(axis=0), abs=1e-8)
    assert ours[1] == pytest.approx(by_inputs, abs=1e-8)


def test_plain_parameters_keep_the_order_that_they_were_given_in():
    row, weights = Parameter("row"), [Parameter(name) for name in ("w10", "b", "w2")]
    circuit = QuantumCircuit(1)
    circuit.ry(row, 0), circuit.rx(weights[0], 0), circuit.ry(weights[1], 0)
    circuit.rx(2 * weights[2], 0)
    network = EstimatorQNN(circuit=circuit, input_params=[row], weight_params=weights)
    found = read_network(network).features([[0.3]], WEIGHTS[:3])
    assert found == pytest.approx(network.forward([[0.3]], WEIGHTS[:3]))


@pytest.mark.parametrize("name", ["meas", "c"])
def test_a_sampler_reads_only_the_measured_qubits(name):
    network = SamplerQNN(**parts(measured([2, 0], name)))
    expected = np.vstack([network.forward(row, WEIGHTS) for row in ROWS])
    assert read_network(network).features(ROWS, WEIGHTS) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("device", [5, 60])
def test_a_transpiled_network_gives_what_it_did_before(device):
    manager = passes(device, [3, 1, 2])
    sampler = read_network(SamplerQNN(pass_manager=manager, **parts()))
    expected = SamplerQNN(**parts()).forward(ROWS, WEIGHTS)
    assert sampler.n_qubits == 3
    assert sampler.features(ROWS, WEIGHTS) == pytest.approx(expected, abs=1e-9)

    placed = manager.run(ENCODING.compose(ANSATZ))
    observables = [observable.apply_layout(placed.layout) for observable in OBSERVABLES]
    estimator = read_network(EstimatorQNN(observables=observables, **parts(placed)))
    expected = NETWORKS["observables"]().forward(ROWS, WEIGHTS)
    assert estimator.features(ROWS, WEIGHTS) == pytest.approx(expected, abs=1e-9)


def test_a_subclass_that_changes_the_outputs_is_refused():
    class Squared(EstimatorQNN):
        def _forward(self, input_data, weights):
            return super()._forward(input_data, weights) ** 2

    class Rooted(FidelityStatevectorKernel):
        def evaluate(self, x_vec, y_vec=None):
            return super().evaluate(x_vec, y_vec) ** 0.5

    with pytest.raises(ModelError, match="`forward` of this Squared"):
        read_network(Squared(**parts()))
    with pytest.raises(ModelError, match="Rooted has a `evaluate` of its own"):
        read_kernel(Rooted(feature_map=ENCODING))


def test_an_interpretation_past_the_outputs_is_named():
    with pytest.raises(ModelError, match="`interpret` must send each outcome"):
        read_network(SamplerQNN(interpret=lambda k: k, output_shape=2, **parts()))


def trainable_kernel():
    angles, layer = ParameterVector("a", 2), QuantumCircuit(3)
    layer.ry(angles[0], 0), layer.rx(angles[1], 2)
    kernel = TrainableFidelityStatevectorKernel(
        feature_map=layer.compose(ENCODING), training_parameters=list(angles)[::-1]
    )
    kernel.assign_training_parameters([0.4, 1.1])
    return kernel


@pytest.mark.parametrize(
    "kernel",
    [
        FidelityQuantumKernel(feature_map=ENCODING),
        FidelityStatevectorKernel(feature_map=passes(5, [3, 1, 2]).run(ENCODING)),
        trainable_kernel(),
    ],
    ids=["sampled", "transpiled", "trainable"],
)
def test_kernels_are_qiskits(kernel):
    found = read_kernel(kernel).kernel(ROWS, ROWS[:2] + 0.1)
    assert found == pytest.approx(kernel.evaluate(ROWS, ROWS[:2] + 0.1), abs=1e-9)


def test_shots_are_those_of_the_primitive():
    assert of_sampler(StatevectorSampler(default_shots=50)).shots == 50
    assert of_sampler(SamplerV2(), shots=7).shots == 7
    assert of_sampler(BackendSamplerV2(backend=AerSimulator())).shots == 1024
    assert of_estimator(EstimatorV2(), None).shots is None
    assert of_estimator(StatevectorEstimator(), 0.1).precision == 0.1
    drawn = of_estimator(BackendEstimatorV2(backend=AerSimulator()), 0.5)
    assert (drawn.shots, drawn.precision) == (4, 0)
    assert read_network(SamplerQNN(**parts())).shots is None


def noise_model():
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.2, 2), ["cx"])
    return noise


NOISY_SAMPLERS = {
    "backend options": lambda: SamplerV2(
        options={"backend_options": {"noise_model": noise_model()}}
    ),
    "run options": lambda: SamplerV2(options={"run_options": {"noise_model": noise_model()}}),
    "from a backend": lambda: SamplerV2.from_backend(GenericBackendV2(3, seed=0)),
    "on Aer": lambda: BackendSamplerV2(backend=AerSimulator(noise_model=noise_model())),
    "on a fake device": lambda: BackendSamplerV2(backend=GenericBackendV2(3, seed=0)),
}


@pytest.mark.parametrize("name", NOISY_SAMPLERS)
def test_noise_is_found_wherever_it_is_set(name):
    assert "cx" in of_sampler(NOISY_SAMPLERS[name]()).noise.noise_instructions


def uneven_noise():
    """Errors that tell the qubits of a device apart."""
    noise = NoiseModel()
    noise.add_quantum_error(depolarizing_error(0.3, 2), ["cx"], [1, 2])
    noise.add_quantum_error(amplitude_damping_error(0.2), ["sx", "ry"], [1])
    noise.add_readout_error([[0.8, 0.2], [0.05, 0.95]], [2])
    return {"backend_options": {"noise_model": noise, "method": "density_matrix"}}


@pytest.mark.parametrize("is_transpiled", [False, True])
def test_a_noisy_network_gives_what_aer_gives(is_transpiled):
    circuit, observables = ENCODING.compose(ANSATZ), OBSERVABLES
    if is_transpiled:
        circuit = passes(4, [3, 1, 2]).run(circuit)
        observables = [observable.apply_layout(circuit.layout) for observable in observables]
    exact = {"estimator": EstimatorV2(options=uneven_noise()), "default_precision": 0}
    network = EstimatorQNN(observables=observables, **exact, **parts(circuit))
    expected = network.forward(ROWS, WEIGHTS)
    assert read_network(network).features(ROWS, WEIGHTS) == pytest.approx(expected, abs=1e-9)
    assert np.abs(read_network(network, ideal=True).features(ROWS, WEIGHTS) - expected).max() > 0.1

    sampler = SamplerV2(default_shots=40_000, seed=0, options=uneven_noise())
    network = SamplerQNN(sampler=sampler, **parts(circuit))
    expected = network.forward(ROWS[:1], WEIGHTS)
    assert read_network(network).features(ROWS[:1], WEIGHTS) == pytest.approx(expected, abs=0.008)


def test_a_noisy_kernel_is_aers_or_is_refused():
    def kernel(options):
        sampler = SamplerV2(default_shots=20_000, seed=0, options=options)
        return FidelityQuantumKernel(feature_map=ENCODING, fidelity=ComputeUncompute(sampler))

    depolarised, near = kernel({"backend_options": {"noise_model": noise_model()}}), ROWS[:2] + 0.05
    expected = depolarised.evaluate(ROWS[:1], near)
    assert read_kernel(depolarised).kernel(ROWS[:1], near) == pytest.approx(expected, abs=0.012)
    assert expected.max() < 0.5
    with pytest.raises(ModelError, match="noise, the kernel differs"):
        read_kernel(kernel(uneven_noise()))


def test_a_device_is_refused_without_a_job():
    jobs = []

    class Device(BackendV2):
        target, max_circuits = GenericBackendV2(3).target, None
        _default_options = classmethod(lambda _: Options())
        run = staticmethod(jobs.append)

    class Remote(StatevectorSampler):
        run = staticmethod(jobs.append)

    with pytest.raises(ModelError, match="real device"):
        read_network(SamplerQNN(sampler=BackendSamplerV2(backend=Device()), **parts()))
    with pytest.raises(ModelError, match="cannot see"):
        read_network(SamplerQNN(sampler=Remote(), **parts()))
    assert not jobs
