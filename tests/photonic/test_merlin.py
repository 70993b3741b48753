"""MerLin's layers and kernels through `Circuit`, against MerLin itself."""

import merlin as ml
import numpy as np
import perceval as pcvl
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from qreferee import Circuit, accelerate
from qreferee.errors import ModelError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X = np.random.default_rng(0).normal(0, 3, (5, 3))
FOCK, UNBUNCHED = ml.ComputationSpace.FOCK, ml.ComputationSpace.UNBUNCHED
probs = ml.MeasurementStrategy.probs


def builder():
    made = ml.CircuitBuilder(n_modes=4)
    made.add_entangling_layer(trainable=True, name="first")
    made.add_angle_encoding(modes=[0, 1, 3], name="input", scale=0.7)
    made.add_superpositions(depth=1, trainable=True, name="mix")
    made.add_entangling_layer(trainable=True, name="last")
    return made


def layer(strategy=None, state=(1, 0, 1, 0), **options):
    torch.manual_seed(0)
    options = options if "experiment" in options else {"builder": builder(), **options}
    return ml.QuantumLayer(
        3, input_state=list(state), measurement_strategy=strategy, dtype=torch.float64, **options
    )


def with_threshold_detectors():
    made = builder()
    experiment = pcvl.Experiment(made.to_pcvl_circuit(pcvl))
    for mode in range(4):
        experiment.add(mode, pcvl.Detector.threshold())
    names = {"trainable_parameters": made.trainable_parameter_prefixes}
    return layer(
        probs(FOCK), (1, 1, 1, 0), experiment=experiment, input_parameters=["input"], **names
    )


LAYERS = {
    "unbunched": layer,
    "all states": lambda: layer(probs(FOCK), (2, 0, 1, 0)),
    "dual rail": lambda: layer(probs(ml.ComputationSpace.DUAL_RAIL)),
    "mode expectations": lambda: layer(ml.MeasurementStrategy.mode_expectations(UNBUNCHED)),
    "grouped": lambda: layer(probs(FOCK, ml.LexGrouping(10, 3))),
    "occupancy": lambda: layer(probs(FOCK, occupancy_readout=True)),
    "threshold detectors": with_threshold_detectors,
    "loss": lambda: layer(noise=pcvl.NoiseModel(transmittance=0.8)),
    "unlike photons": lambda: layer(probs(FOCK), noise=pcvl.NoiseModel(indistinguishability=0.7)),
    "simple": lambda: ml.QuantumLayer.simple(3, output_size=4, dtype=torch.float64),
    "g2": lambda: layer(probs(FOCK), noise=pcvl.NoiseModel(g2=0.05)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layers_values_and_gradients_equal_merlins(name):
    module, rows = LAYERS[name](), torch.tensor(X, requires_grad=True)
    theirs = module(rows)
    circuit = Circuit(module).checked_on(X)
    assert circuit.traced == (name != "g2") == bool(circuit.twins)
    assert_allclose(circuit.features(X), theirs.detach(), rtol=0, atol=1e-10)
    cotangent = np.random.default_rng(1).normal(size=theirs.shape)
    (theirs * torch.tensor(cotangent)).sum().backward()
    by_weights, by_inputs = circuit.flat_gradient(X, cotangent, circuit.flat_weights, inputs=True)
    expected = torch.cat([each.grad for each in module.parameters()])
    assert_allclose(by_weights, expected, rtol=0, atol=1e-8)
    assert_allclose(by_inputs, rows.grad, rtol=0, atol=1e-8)


def test_reading_leaves_the_layer_as_it_was():
    module = ml.QuantumLayer.simple(3)
    before = torch.cat(list(module.parameters())).detach()
    circuit = Circuit(module)
    assert (circuit.traced, circuit.library, circuit.size) == (
        True,
        "MerLin",
        "2 photons in 4 modes",
    )
    assert torch.equal(torch.cat(list(module.parameters())), before)
    assert_array_equal(circuit.flat_weights, before)


@pytest.mark.filterwarnings("error::UserWarning:qreferee")
def test_an_accelerated_layer_is_read_once(monkeypatch):
    from qreferee.hybrids import layers

    module, rows, readings = layer(), torch.tensor(X), []
    monkeypatch.setattr(layers, "Circuit", lambda found: readings.append(found) or Circuit(found))
    before = module(rows)
    assert torch.allclose(accelerate(module)(rows), before, rtol=0, atol=1e-10)
    assert len(readings) == 1


@pytest.mark.parametrize("space", [FOCK, UNBUNCHED])
def test_a_fidelity_kernel_equals_merlins(space):
    torch.manual_seed(0)
    states = ml.FeatureMap.simple(3, dtype=torch.float64, angle_encoding_scale=0.3)
    kernel = ml.FidelityKernel(states, [1, 0, 1, 0], computation_space=space)
    circuit = Circuit(kernel).checked_on(X)
    assert (circuit.takes_two_rows, circuit.traced) == (True, True)
    assert circuit.has_feature_map == (space == FOCK) == (not circuit.departures)
    theirs = kernel(torch.tensor(X[:3]), torch.tensor(X[3:])).detach()
    assert_allclose(circuit.kernel(X[:3], X[3:]), theirs, rtol=0, atol=1e-10)
    assert np.abs(circuit.twin("distinguishable").kernel(X) - circuit.kernel(X)).max() > 0.01


def test_what_cannot_be_read_is_refused_with_its_cause():
    class Doubled(ml.QuantumLayer):
        def forward(self, x):
            return super().forward(2 * x)

    with pytest.raises(ModelError, match="Doubled has a `forward` of its own"):
        Circuit(Doubled(3, builder(), n_photons=2))
    with pytest.raises(ModelError, match="amplitudes"):
        Circuit(layer(ml.MeasurementStrategy.amplitudes()))
    with pytest.raises(ModelError, match="takes no `input_state`"):
        Circuit(layer(), input_state=[1, 1, 0, 0])
