"""Which argument takes the row, how long the row is, and what is refused."""

from functools import partial

import numpy as np
import pennylane as qml
import pytest
from support.qnodes import assert_close, by_pennylane, on, rows

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError


def measured(gates, wires=3):
    @on(wires)
    def circuit(x):
        gates(x)
        return qml.probs()

    return circuit


def flipped_above(x):
    if x[4] > 120:
        qml.X(0)


@pytest.mark.parametrize(
    ("gates", "wires", "length"),
    [
        (lambda x: qml.RY(x, 0), 3, 1),
        (lambda x: qml.RY(float(x), 0), 3, 1),
        (lambda x: qml.RY(x[:, 1], 0), 3, 2),
        (lambda x: qml.RY(x[..., 6] * x[0], 0), 3, 7),
        (lambda x: qml.RY(x[-1], 0), 3, 100),
        (lambda x: qml.RY(np.log(x[2] - 1.5), 0), 3, 3),
        (flipped_above, 3, 5),
        (lambda x: qml.AngleEmbedding(x, range(3)), 3, 3),
        (lambda x: qml.AngleEmbedding(x, range(len(x))), 3, 3),
        (lambda x: qml.IQPEmbedding(x, range(len(x))), None, 8),
        (lambda x: qml.AngleEmbedding(x, range(9)), None, 9),
        (lambda x: qml.AmplitudeEmbedding(x, range(3)), 3, 8),
        (lambda x: qml.BasisState(x, range(3)), 3, 3),
        (lambda x: [qml.RY(angle, 0) for angle in x.reshape(9, 9).sum(1)], 3, 81),
    ],
)
def test_the_length_of_the_row_is_found(gates, wires, length):
    assert Circuit(measured(gates, wires), most_inputs=100).n_inputs == length


@on(2)
def layered(layers, angles, axis="Y"):
    qml.AngleEmbedding(angles, range(2), rotation=axis)
    qml.BasicEntanglerLayers(layers, range(2))
    return qml.expval(qml.Z(0)), qml.expval(qml.Z(1))


LAYERS = rows(3, 2, seed=1)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": {"layers": LAYERS}},
        {"weights": LAYERS, "inputs": "angles"},
        {"variables": {"layers": LAYERS, "axis": "Z"}},
        {"arguments": {"layers": LAYERS}},
    ],
)
def test_the_row_is_the_argument_without_a_value(options):
    circuit, X = Circuit(layered, **options), rows(3, 2)
    assert circuit.row_arguments == ("angles",)
    assert circuit.n_weights == (0 if "arguments" in options else 6)
    assert_close(circuit.features(X), by_pennylane(lambda row: layered(LAYERS, row), X))


def test_a_partial_gives_its_arguments():
    circuit, X = Circuit(partial(layered, layers=LAYERS)), rows(3, 2)
    assert_close(circuit.features(X), by_pennylane(partial(layered, LAYERS), X))


def test_weights_are_drawn_from_their_shapes_with_the_seed():
    first, again, other = (
        Circuit(layered, variables={"weight_shapes": {"layers": (3, 2)}}, seed=seed)
        for seed in (1, 1, 2)
    )
    assert first.weights_drawn
    assert first.weights["layers"].shape == (3, 2)
    assert np.array_equal(first.flat_weights, again.flat_weights)
    assert not np.array_equal(first.flat_weights, other.flat_weights)


def test_a_gradient_has_the_shape_of_nested_weights():
    @on(1)
    def qnode(params, x):
        qml.RY(params["scale"] * x[0] + params["terms"][0][1] + 2 * params["terms"][1][0, 0], 0)
        return qml.expval(qml.Z(0))

    weights = {"scale": 0.5, "terms": [np.array([9.0, 0.1]), np.array([[0.2]])]}
    circuit, slope = Circuit(qnode, weights=weights), -np.sin(0.5 * 3 + 0.1 + 0.4)
    for given in (None, dict(reversed(weights.items()))):
        gradient = circuit.gradient([[3.0]], [[1.0]], weights=given)
        assert_close(gradient["scale"], 3 * slope)
        assert_close(gradient["terms"][0], [0, slope])
        assert_close(gradient["terms"][1], [[2 * slope]])


def test_shots_on_the_device_are_kept_and_are_not_randomness():
    qnode = qml.set_shots(measured(lambda x: qml.RY(x[0], 0), 1), shots=50)
    circuit = Circuit(qnode)
    assert (circuit.shots, circuit.traced) == (50, True)
    assert_close(circuit.features([[1.0]]), [[np.cos(0.5) ** 2, np.sin(0.5) ** 2]])
    first, again, other = (circuit.features(rows(9, 1), shots=50, seed=seed) for seed in (0, 0, 1))
    assert_close(first * 50, np.round(first * 50))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("gates", "cause"),
    [
        (lambda x: qml.RY(np.arcsin(x[0] * x[1]), 0), "arcsin"),
        (lambda x: qml.AmplitudeEmbedding(x, [0]), "norm 1"),
        (lambda x: qml.AmplitudeEmbedding([float(x[0]), float(x[1])], [0]), "norm 1"),
        (lambda x: qml.BasisState(x, [0, 1]), "0s and 1s"),
    ],
)
def test_a_row_outside_the_domain_gives_nan_and_its_cause(gates, cause):
    circuit, X = Circuit(measured(gates), 2), np.array([[1.0, 0.0], [2.0, 3.0]])
    assert np.isfinite(circuit.features(X)).all(axis=1).tolist() == [True, False]
    assert cause in circuit.why_not_finite(X)
    assert circuit.why_not_finite(X[:1]) is None


def test_outputs_may_ignore_the_row_while_the_kernel_stands():
    circuit = Circuit(measured(lambda x: (qml.H(0), qml.RZ(x[0], 0))))
    assert not circuit.inputs_used([[0.0], [1.0]]).any()
    assert_close(circuit.kernel([[0.0]], [[1.0]]), [[np.cos(0.5) ** 2]])
    assert Circuit(measured(flipped_above)).inputs_used([[0, 0, 0, 0, 130], [0, 0, 0, 0, 0]])[4]


def redrawn(draw):
    rng = np.random.default_rng(0)
    return measured(lambda x: (qml.RY(x[0], 0), draw(rng)))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (redrawn(lambda rng: qml.RX(rng.normal(), 0)), {}, "same row gives different outputs"),
        (redrawn(lambda rng: qml.BitFlip(rng.random(), 0)), {}, "different outputs"),
        (redrawn(lambda _: qml.RandomLayers(LAYERS, [0, 1], seed=None)), {}, "different outputs"),
        (
            redrawn(lambda rng: rng.random() < 0.3 and qml.X(1)),
            {"n_inputs": 1},
            "different outputs",
        ),
        (measured(lambda x: qml.H(0)), {}, "no gate depends on 'x'"),
        (measured(lambda x: qml.H(0)), {"n_inputs": 2}, "no gate depends on 'x'"),
        (measured(lambda x: qml.RY(x.sum(), 0)), {}, "any length. Give `n_inputs`"),
        (measured(lambda x: qml.RY(x[9], 0)), {"most_inputs": 4}, "1 to 4 values.*index 9"),
        (measured(lambda x: qml.RY(x, 0)), {"n_inputs": 4}, "for a batch of 4"),
        (measured(lambda x: qml.RY(x[0], 7)), {}, "no wire 7"),
        (measured(lambda x: qml.RY(x[0], 0), 1001), {}, "1,001 qubits"),
        (layered, {}, "unclear which argument.*'layers' and 'angles'"),
        (layered, {"inputs": "angles"}, "'layers' has no value"),
        (layered, {"inputs": "row"}, "no argument 'row'"),
        (layered, {"weights": {"layers": "text"}}, "must be real numbers"),
        (on(1)(lambda x: (qml.RY(x[0], 0), qml.counts())[1]), {}, "returned counts"),
        (print, {}, "must be a PennyLane QNode"),
    ],
)
def test_refusals_name_the_cause(source, options, message):
    with pytest.raises(ModelError, match=message):
        Circuit(source, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.features(rows(2, 3)), r"shape \(rows, 2\), but has \(2, 3\)"),
        (lambda c: c.features([["a", "b"]]), "must hold real numbers"),
        (lambda c: c.features(rows(2, 2), weights={"layers": LAYERS.T}), r"shape \(3, 2\)"),
        (lambda c: c.features(rows(2, 2), shots=0), "shots must be"),
        (lambda c: c.features(rows(2, 2), noise=0.1), "channel must be one of"),
        (lambda c: c.kernel(rows(2, 2), channel="dephasing", noise=2), "from 0 to 1"),
        (lambda c: c.gradient(rows(2, 2), rows(3, 2)), "shape of the features"),
        (lambda c: c.twin("classical"), "mean_field, gates_removed"),
    ],
)
def test_bad_calls_name_the_cause(call, message):
    with pytest.raises(ModelError, match=message):
        call(Circuit(layered, weights={"layers": LAYERS}))


def test_the_drawing_shows_the_gates_within_templates():
    assert Circuit(layered, weights={"layers": LAYERS}).draw().count("RX") == 6
