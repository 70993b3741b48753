"""A circuit's kernel and its rivals, trained by alignment."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import z_feature_map
from support.handed import handed, subject

from qreferee import referee
from qreferee.errors import ModelError

X = np.random.default_rng(0).uniform(-3, 3, (160, 4))
Y = np.sin(X[:, 0]) > 0


def scaled_angles():
    x, scales, circuit = ParameterVector("x", 4), ParameterVector("w", 4), QuantumCircuit(4)
    for qubit in range(4):
        circuit.ry((1 + scales[qubit] / 8) * x[qubit], qubit)
    return circuit


def test_alignment_helps_the_circuit_and_its_rival_to_ignore_idle_columns():
    def scores(kernel):
        quick = {"seeds": 2, "folds": 2, "trials": 1, "cores": 1, "progress": False}
        options = {"circuit": scaled_angles(), "kernel": kernel, "rivals": ["rbf_kernel"]}
        return referee(X, Y, **options, **quick).scores.groupby("arm").score.mean()

    gain = scores("aligned") - scores("fidelity")
    assert (gain[["circuit", "mean_field", "rbf_kernel"]] > 0.02).all()


def test_a_circuit_without_weights_is_refused():
    with pytest.raises(ModelError, match="no weights"):
        subject(handed(z_feature_map(4)), X, kernel="aligned")
