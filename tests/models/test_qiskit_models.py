"""Qiskit's bare kernels and networks as arms."""

from pathlib import Path

import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from qiskit.quantum_info import Statevector
from qiskit_machine_learning.algorithms import QSVC
from qiskit_machine_learning.kernels import FidelityQuantumKernel, FidelityStatevectorKernel
from qiskit_machine_learning.neural_networks import EstimatorQNN
from qiskit_machine_learning.primitives import QMLSampler
from qiskit_machine_learning.state_fidelities import ComputeUncompute
from qiskit_machine_learning.utils import algorithm_globals
from support.handed import OBJECTS, entangles, handed, subject

from qreferee.models.contract import Request, Shape
from qreferee.models.users.circuits import CircuitKernel, CircuitMap
from qreferee.models.users.scikit import Estimator
from qreferee.models.users.seeding import Streams

Z = np.random.default_rng(0).normal(size=(6, 2))
REQUEST = Request(Shape(6, 2, 1), 0, "classification", Path(), OBJECTS)
MAP = zz_feature_map(2)


def sampled(sampler, **options):
    return FidelityQuantumKernel(feature_map=MAP, fidelity=ComputeUncompute(sampler, **options))


def network(**options):
    return EstimatorQNN(circuit=MAP, input_params=MAP.parameters, **options)


@pytest.mark.parametrize(
    ("model", "shots"),
    [
        (FidelityStatevectorKernel(feature_map=MAP, shots=20), 20),
        (FidelityQuantumKernel(feature_map=MAP), None),
        (sampled(StatevectorSampler()), 1024),
        (sampled(QMLSampler(shots=30)), 30),
        (sampled(StatevectorSampler(), options={"shots": 40}), 40),
        (network(), None),
        (network(estimator=StatevectorEstimator()), 4096),
    ],
)
def test_a_model_keeps_its_own_shots(model, shots):
    assert CircuitMap(code=handed(model)).run(REQUEST).shots == shots


def test_a_local_fidelity_is_not_read_as_the_overlap():
    code = handed(sampled(QMLSampler(), local=True))
    found = subject(code, Z, "regression")
    assert found.entry["model"] == "kernel_function"


def test_a_function_that_builds_a_circuit_is_an_arm():
    def feature_map(x):
        return zz_feature_map(len(x)).assign_parameters(x)

    code = handed(feature_map)
    found = subject(code, Z, "regression", "kernel")
    assert (found.entry["model"], entangles(found)) == ("circuit_kernel", True)
    states = np.array([Statevector(feature_map(row)).data for row in Z])
    gram = CircuitKernel(code=code).build(REQUEST).fit(Z).gram(Z)
    np.testing.assert_allclose(gram, np.abs(states @ states.conj().T) ** 2, atol=1e-10)


def test_a_copy_of_a_support_vector_machine_keeps_its_settings():
    theirs = QSVC(quantum_kernel=FidelityStatevectorKernel(feature_map=MAP), C=7)
    assert Estimator(code=handed(theirs)).build(REQUEST).C == 7


def test_qiskits_generator_follows_the_seed_and_is_left_as_it_was():
    def drawn(seed):
        with Streams(seed).active():
            return algorithm_globals.random.random()

    outside = algorithm_globals.random
    assert drawn(1) == drawn(1) != drawn(2)
    assert algorithm_globals.random is outside
