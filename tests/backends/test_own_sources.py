"""A source that is not made of qubits brings its own back ends, twins and wording."""

from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose

from qreferee import Circuit
from qreferee.circuits.opening import open_source
from qreferee.circuits.source import Source
from qreferee.circuits.translation import Translation
from qreferee.circuits.weights import WeightLayout
from qreferee.errors import ModelError
from qreferee.simulators.backend import Backend, RowCost


class Fringes(Backend):
    def __init__(self, options):
        self.visibility = 0.0 if options.twin else 1.0

    def features(self, x, w, shots=None, seed=0):
        return self.visibility * np.cos(x + w)

    def kernel(self, x, y, w, shots=None, seed=0):
        return np.cos(x - (x if y is None else y).T) ** 2

    def cost(self, of="outputs"):
        return RowCost("a formula", 1, 1)


class Slits(Source):
    library, n_inputs, weights_drawn, row_arguments = "optics", 1, False, ("x",)
    layout = WeightLayout(np.array([0.5]))
    size, resource = "2 slits", "interference"
    twins: ClassVar = {"watched": "its watched twin"}

    def own_translation(self, rows):
        return Translation(Fringes, (), 1)

    def outputs(self, row, weights):
        return np.cos(row + weights)

    def draw(self):
        return "||"


def test_a_circuit_assumes_no_qubits(monkeypatch):
    monkeypatch.setattr(f"{Circuit.__module__}.{open_source.__name__}", lambda *_: Slits())
    circuit, x = Circuit(None), np.array([[0.1], [0.7]])
    assert (circuit.size, circuit.resource, circuit.program) == ("2 slits", "interference", None)
    assert_allclose(circuit.checked_on(x).features(x), np.cos(x + 0.5))
    assert_allclose(circuit.gradient(x, np.ones((2, 1))), [-np.sin(x + 0.5).sum()])
    assert not circuit.twin("watched").features(x).any()
    assert (circuit.diagnostics(x), circuit.cost().method) == ({}, "a formula")
    with pytest.raises(ModelError, match="Choose from watched"):
        circuit.twin("mean_field")
    for method in (circuit.bloch_vectors, circuit.entanglement):
        with pytest.raises(ModelError, match=r"Only qubits have .* but this is 2 slits"):
            method(x)
