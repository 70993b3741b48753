"""What every back end promises. To add one, give `CASES` a function that returns a `Case`."""

from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pennylane as qml
import perceval as pcvl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from qreferee.circuits.arguments import Given
from qreferee.circuits.opening import open_source
from qreferee.circuits.reading import read
from qreferee.circuits.row_by_row import RowByRow
from qreferee.circuits.through_library import ThroughLibrary
from qreferee.circuits.translation import RunOptions
from qreferee.circuits.variances import Variances
from qreferee.simulators.backend import Backend, RowCost
from qreferee.simulators.gates.cheapest import Cheapest
from qreferee.simulators.gates.mean_field import MeanField
from qreferee.simulators.gates.simulator import Simulator
from qreferee.simulators.gates.wide_product import WideProduct


class Case(NamedTuple):
    """A back end of a noiseless circuit, with four rows and its weights."""

    backend: Backend
    x: np.ndarray
    w: np.ndarray
    library_draws_shots: bool = False


X, W = np.random.default_rng(0).uniform(0.1, 0.9, (4, 2)), np.array([0.4, 1.1])


def source_of(angle=lambda value: value, measure=qml.expval):
    @qml.qnode(qml.device("default.qubit", wires=3))
    def circuit(x, weights):
        qml.RY(angle(x[0]), 0), qml.RX(x[1], 1), qml.RY(weights[0], 2)
        qml.CNOT([0, 1]), qml.CRX(weights[1], [1, 2])
        return measure(qml.Z(1)), qml.expval(qml.X(0) @ qml.Z(2))

    return open_source(circuit, Given(2, W))


def of_gate_list(kind, **options):
    return Case(kind(read(source_of()).programs[0], **options), X, W)


def of_wide_gate_list(kind):
    return Case(kind(replace(read(source_of()).programs[0], n_qubits=30)), X, W)


def as_read(kind, **changes):
    backend = read(source_of(**changes)).backend(RunOptions())
    assert type(backend) is kind
    return Case(backend, X, W)


def of_photons(angle=lambda value: value, twin=None, **options):
    def optics(x, weights):
        splitters = pcvl.Circuit(3) // pcvl.BS(angle(x[0])) // (1, pcvl.BS.H(weights[0], x[1]))
        return splitters // pcvl.BS.Ry(weights[1] + 3 * x[1]) // (1, pcvl.BS())

    source = open_source(optics, Given(2, W, input_state=[1, 1, 0], **options))
    return Case(read(source).backend(RunOptions(twin)), X, W)


CASES = {
    "photons": of_photons,
    "distinguishable photons": partial(of_photons, twin="distinguishable", outputs="unbunched"),
    "photons row by row": partial(of_photons, float, detectors="threshold"),
    "state vector": partial(of_gate_list, Simulator),
    "mean field": partial(of_gate_list, MeanField),
    "light cones": partial(of_wide_gate_list, Cheapest),
    "matrix product states": partial(of_gate_list, Cheapest, bond=4),
    "wide twin": partial(of_wide_gate_list, WideProduct),
    "row by row": partial(as_read, RowByRow, angle=float),
    "variances": partial(as_read, Variances, measure=qml.var),
    "through its library": lambda: Case(
        ThroughLibrary(source_of(), 2, "of a test", RunOptions()), X, W, library_draws_shots=True
    ),
}


@cache
def made(name):
    return CASES[name]()


@pytest.fixture(params=CASES)
def case(request):
    return made(request.param)


def test_a_rows_features_do_not_depend_on_the_other_rows(case):
    backend, x, w, _ = case
    features = backend.features(x, w)
    assert isinstance(backend, Backend)
    assert (features.ndim, len(features), features.dtype) == (2, len(x), np.float64)
    assert np.ptp(features, axis=0).max() > 0.01
    assert_allclose(backend.features(x[2:3], w), features[2:3], rtol=0, atol=1e-12)
    assert backend.features(x[:0], w).shape == (0, features.shape[1])


def test_shots_follow_their_seed_and_approach_the_exact_values(case):
    backend, x, w, library_draws_shots = case
    sampled = backend.features(x, w, 20_000, 1)
    assert_allclose(sampled, backend.features(x, w), rtol=0, atol=0.05)
    assert_array_equal(sampled, backend.features(x, w, 20_000, 1))
    assert not np.array_equal(sampled, backend.features(x, w, 20_000, 2))
    if not library_draws_shots:
        assert_array_equal(sampled[2:3], backend.features(x[2:3], w, 20_000, 1))


def test_the_kernel_is_a_gram_matrix(case):
    backend, x, w, _ = case
    gram = backend.kernel(x, None, w)
    assert_allclose(gram, gram.T, rtol=0, atol=1e-12)
    assert_allclose(np.diag(gram), 1, rtol=0, atol=1e-10)
    assert np.linalg.eigvalsh(gram).min() > -1e-10
    assert gram.min() < 0.999
    assert_allclose(backend.kernel(x[1:], x[:2], w), gram[1:, :2], rtol=0, atol=1e-10)
    sampled = backend.kernel(x, None, w, 1000, 1)
    assert_allclose(sampled, gram, rtol=0, atol=0.08)
    assert_allclose(1000 * sampled, np.rint(1000 * sampled), rtol=0, atol=1e-6)


def test_gradients_are_the_slopes_of_the_features(case):
    backend, x, w, _ = case
    rng, x = np.random.default_rng(1), x[:2]
    cotangent = rng.normal(size=backend.features(x, w).shape)
    along_x, along_w = 1e-5 * rng.normal(size=x.shape), 1e-5 * rng.normal(size=w.shape)
    change = backend.features(x + along_x, w + along_w) - backend.features(x - along_x, w - along_w)
    by_weights, by_inputs = backend.gradients(x, w, cotangent)
    expected = np.sum(cotangent * change) / 2
    assert_allclose(by_weights @ along_w + np.sum(by_inputs * along_x), expected, rtol=1e-6)
    assert_allclose(backend.gradient(x, w, cotangent), by_weights, rtol=0, atol=1e-10)


@pytest.mark.parametrize("of", ["outputs", "state"])
def test_the_cost_names_its_method_and_counts_what_it_can(case, of):
    cost = case.backend.cost(of)
    assert isinstance(cost, RowCost)
    assert len(cost.method.split()) > 1
    for count in (cost.multiply_adds, cost.executions):
        assert count is None or (isinstance(count, int) and count > 0)


def test_diagnostics_are_plain_numbers(case):
    for name, value in case.backend.diagnostics(case.x, case.w).items():
        assert (type(name), type(value), np.isfinite(value)) == (str, float, True)
