"""Fidelity kernels of feature maps, and circuits of two rows."""

import numpy as np
import pandas as pd
import pennylane as qml
import pytest
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from support.qnodes import assert_close, on, rows

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError


def branching(x):
    qml.IQPEmbedding(x, range(2))
    if x[0] > 0:
        qml.CRY(x[1], [0, 1])


MAPS = {
    "template": lambda x: qml.IQPEmbedding(x, range(2), n_repeats=2),
    "amplitudes": lambda x: qml.AmplitudeEmbedding(x, range(2), pad_with=0.5),
    "branching": branching,
}


def pairwise(qnode, X, Y):
    return np.array([[np.ravel(qnode(a, b))[0] for b in Y] for a in X])


@pytest.mark.parametrize("name", MAPS)
def test_a_map_and_its_inverse_are_run_as_one_state_a_row(name):
    @on(2)
    def pair(x1, x2):
        MAPS[name](x1)
        qml.adjoint(MAPS[name])(x2)
        return qml.probs()

    X, Y = rows(4, 2), rows(3, 2, seed=1)
    circuit = Circuit(pair, 2, variables={"x1": X[0], "x2": X[1]})
    single = Circuit(on(2)(lambda x: (MAPS[name](x), qml.state())[1]), 2)
    assert (circuit.takes_two_rows, circuit.has_feature_map) == (True, True)
    assert_close(circuit.kernel(X, Y), pairwise(pair, X, Y))
    assert_close(single.kernel(X), pairwise(pair, X, X))
    assert_close(circuit.entanglement(X), single.entanglement(X))
    assert_close(circuit.twin("gates_removed").kernel(X), single.twin("gates_removed").kernel(X))


def test_any_other_kernel_is_run_for_each_pair():
    @on(3)
    def swap_test(a, b):
        qml.Rot(*a, 1)
        qml.Rot(*b, 2)
        qml.H(0), qml.CSWAP([0, 1, 2]), qml.H(0)
        return qml.expval(qml.Z(0))

    circuit, X, Y = Circuit(swap_test), rows(4, 3), rows(2, 3, seed=1)
    assert not circuit.has_feature_map
    assert_close(circuit.kernel(X), pairwise(swap_test, X, X))
    assert_close(circuit.kernel(X, Y), pairwise(swap_test, X, Y))
    assert circuit.inputs_used(X, of="state").tolist() == [False, True, True]
    with pytest.raises(ModelError, match="Use it as a kernel"):
        circuit.features(X)


def test_two_arguments_that_are_not_a_kernel_are_refused():
    @on(1)
    def qnode(x, y):
        qml.RY(x + 2 * y, 0)
        return qml.probs()

    with pytest.raises(ModelError, match="not a kernel of two rows"):
        Circuit(qnode)


@pytest.mark.parametrize("place", range(5))
def test_the_published_iqp_kernel_accuracies_come_out_exactly(mirror, place):
    folder = mirror / "qml-benchmarks"
    if not folder.is_dir():
        pytest.skip("qml-benchmarks is not in QREFEREE_DATA")
    results = pd.read_csv(folder / "published.csv").query("model == 'IQPKernelClassifier'")
    published = results.iloc[place]
    settings = dict(setting.split("=") for setting in published.settings.split("; "))
    train, test = (
        np.loadtxt(folder / f"{published.dataset}_{part}.csv", delimiter=",")
        for part in ("train", "test")
    )
    scaler = MinMaxScaler((-np.pi / 2, np.pi / 2)).fit(train[:, :-1])
    X, Y = scaler.transform(train[:, :-1]), scaler.transform(test[:, :-1])

    @on(X.shape[1])
    def feature_map(x):
        qml.IQPEmbedding(x, range(X.shape[1]), n_repeats=int(float(settings["repeats"])))
        return qml.expval(qml.Z(0))

    circuit = Circuit(feature_map, X.shape[1])
    solver = SVC(kernel="precomputed", C=float(settings["C"])).fit(circuit.kernel(X), train[:, -1])
    assert round(solver.score(circuit.kernel(Y, X), test[:, -1]), 4) == published.test_accuracy
