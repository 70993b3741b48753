"""What `referee` judges is what it was given, or the answer says how it differs."""

import itertools
import subprocess
import sys
import time
import warnings

import numpy as np
import pennylane as qml
import psutil
import pytest
from qiskit.circuit.library import z_feature_map, zz_feature_map
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from qreferee import Circuit, referee
from qreferee.api import expected_time, in_memory
from qreferee.errors import ModelError, ProtocolError

QUICK = {"seeds": 3, "folds": 2, "trials": 8, "cores": 1, "progress": False}
RNG = np.random.default_rng(5)
X = RNG.uniform(0, np.pi, (300, 3))
NOISE = RNG.permutation(300) % 2


def paulis(wires):
    return [qml.expval(pauli(wire)) for pauli in (qml.X, qml.Y, qml.Z) for wire in range(wires)]


@qml.qnode(qml.device("default.qubit", wires=3))
def encoding(x):
    qml.IQPEmbedding(x, range(3), n_repeats=2)
    return paulis(3)


@qml.qnode(qml.device("default.qubit", wires=3))
def layered(x, weights):
    for layer in weights:
        qml.AngleEmbedding(x, range(3))
        qml.StronglyEntanglingLayers(layer, range(3))
    return paulis(3)


def labels_of(circuit, **options):
    signal = Circuit(circuit, 3, **options).features(X) @ np.cos(np.arange(9.0))
    return signal > np.median(signal)


def score(result, arm="circuit"):
    return result.scores.query("arm == @arm")["score"].mean()


def test_a_spare_column_costs_a_circuit_little_and_is_a_departure():
    wider = np.column_stack([X[:, 0], RNG.uniform(0, np.pi, 300), X[:, 1:]])
    plain, cut = (
        referee(rows, labels_of(encoding), circuit=encoding, rivals=["rff"], **QUICK)
        for rows in (X, wider)
    )
    assert plain.departures == []
    assert score(cut) > score(plain) - 0.08 > 0.8
    (sentence,) = cut.departures
    assert "3 of the most informative columns" in sentence
    assert sentence in cut.analysis.methods and sentence in cut._repr_html_()
    assert sentence in " ".join(str(cut).split())


def test_a_circuit_that_accepts_the_whole_row_gets_it_and_is_told_what_it_ignores():
    @qml.qnode(qml.device("default.qubit", wires=2))
    def first_two(x):
        qml.RY(x[0], 0), qml.RY(x[1], 1), qml.CNOT([0, 1])
        return paulis(2)

    found = referee(X, X[:, 0] > 1.5, circuit=first_two, rivals=["rff"], **QUICK)
    assert "sweep" not in found.protocol
    assert "only 2 of its 3 inputs" in found.analysis.advice[0]


def test_weights_that_know_the_labels_win_only_once_their_origin_is_stated():
    weights = np.random.default_rng(1).uniform(0, 6, (3, 1, 3, 3))
    options = QUICK | {"circuit": layered, "weights": weights, "rivals": ["rff"], "seeds": 4}
    y = labels_of(layered, weights=weights)
    doubted = referee(X, y, **options)
    assert set(doubted.verdicts.values()) == {"inconclusive"}
    assert "weights_from" in doubted.departures[-1]
    stated = referee(X, y, weights_from="drawn before the labels were made", **options)
    assert set(stated.verdicts.values()) == {"supported"}


def test_ordinary_weights_are_not_doubted():
    weights = np.random.default_rng(2).uniform(0, 6, (1, 1, 3, 3))
    found = referee(X, X[:, 0] > 1.5, circuit=layered, weights=weights, rivals=["rff"], **QUICK)
    assert not any("weights_from" in sentence for sentence in found.departures)


class Remembers(ClassifierMixin, BaseEstimator):
    """Its `fit` changes nothing, as when a warm start takes no steps."""

    known = KNeighborsClassifier(1).fit(X, NOISE)

    def fit(self, z, y):
        return self

    def predict(self, z):
        return self.known.predict(z)


@pytest.mark.parametrize("model", [Remembers(), FrozenEstimator(Remembers.known)])
def test_a_model_that_was_fitted_on_the_rows_is_not_supported(model):
    found = referee(X, NOISE, model=model, rivals=["logistic"], **QUICK)
    assert score(found, "model") == 1
    assert found.verdicts == {"in_practice": "inconclusive"}
    assert "weights_from" in found.departures[0]


def test_a_frozen_step_is_doubted_and_an_honest_model_is_not():
    step = FrozenEstimator(LinearDiscriminantAnalysis().fit(X, NOISE))
    frozen, honest = (
        referee(X, NOISE, model=model, rivals=["logistic"], **QUICK)
        for model in (make_pipeline(step, LogisticRegression()), KNeighborsClassifier(1))
    )
    assert "FrozenEstimator" in frozen.departures[0] and honest.departures == []


def test_a_model_that_does_not_repeat_itself_is_refused():
    calls = itertools.count()
    drifting = FunctionTransformer(lambda z: z + next(calls))
    with pytest.raises(ModelError, match="does not repeat itself"):
        referee(X, NOISE, model=drifting, rivals=["rff"], **QUICK)


def test_noise_implies_shots_and_the_exact_circuit_stands_beside():
    found = referee(X, labels_of(encoding), circuit=encoding, noise=0.3, rivals=["rff"], **QUICK)
    arms = found.protocol["arms"]
    assert arms["circuit"]["shots"] == 1024
    assert not {"shots", "noise_strength"} & {*arms["mean_field"], *arms["exact"]}
    assert score(found) < 0.7 < 0.9 < score(found, "exact")
    assert "exact" not in found.protocol["claims"]["advantage"]["against"]


@pytest.mark.parametrize(("kind", "rival"), [("features", "rff"), ("kernel", "rbf_kernel")])
def test_measured_values_are_judged_in_the_circuits_place(kind, rival):
    y, options = labels_of(encoding), QUICK | {"circuit": encoding, "kind": kind, "rivals": [rival]}
    good = Circuit(encoding, 3).features(X) + RNG.normal(0, 0.03, (300, 9))
    assert referee(X, y, measured=good, **options).verdicts["entanglement"] == "supported"
    broken = referee(X, y, measured=RNG.normal(size=(300, 9)), **options)
    assert broken.verdicts["advantage"] == "unsupported"
    assert score(broken, "device") < 0.6 < 0.85 < score(broken, "exact")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trails": 3}, "did you mean 'trials'"),
        ({"shots": 100}, "`shots` goes with `circuit`"),
        ({"protocol": {"arms": {"rff": {"gamma": 1}}}}, "arms.rff.role: this key is required"),
        ({"model": LogisticRegression(), "shots": 5}, "`shots` does not apply"),
        ({"circuit": encoding, "kind": "trained"}, "`kind='features'`"),
        ({"circuit": encoding, "measured": np.ones((300, 4))}, "9 values, but 4 were measured"),
        ({"circuit": z_feature_map(16), "observables": "probs"}, "returns 65,536 values"),
    ],
)
def test_a_mistake_is_worded_for_python(options, message):
    rows = np.tile(X, 6) + RNG.normal(size=(300, 18)) if "observables" in options else X
    with pytest.raises((ProtocolError, ModelError), match=message):
        referee(rows, NOISE, **QUICK | options)


def test_a_second_circuit_fits_only_its_own_arms(monkeypatch):
    options, y = QUICK | {"rivals": ["rff", "logistic"]}, X[:, 1] > 1
    first = referee(X, y, circuit=encoding, **options)
    tuned, tune = [], in_memory.tune
    monkeypatch.setattr(in_memory, "tune", lambda b, v, *a: tuned.append(v.arm) or tune(b, v, *a))
    second = referee(X, y, circuit=z_feature_map(3), **options)
    assert set(tuned) == {"circuit", "mean_field", "gates_removed"}
    assert score(first, "rff") == score(second, "rff")
    referee(X, ~y, circuit=encoding, **options)
    assert "logistic" in tuned


def test_the_protocol_of_a_result_runs_again():
    options = QUICK | {"circuit": encoding, "rivals": ["rff"]}
    first = referee(X, NOISE, **options)
    assert referee(X, NOISE, protocol=first.protocol, **options).scores.equals(first.scores)


THREADED = """
import time
import warnings
import numpy as np
from lightgbm import LGBMClassifier
from qreferee import referee

class Slow(LGBMClassifier):
    def fit(self, z, y):
        time.sleep({pause})
        return super().fit(z, y)

X = np.random.default_rng(0).normal(size=(80, 2))
LGBMClassifier(verbose=-1, n_jobs=2).fit(X, X[:, 0] > 0)
model = Slow(n_estimators=3, verbose=-1, n_jobs=2)
referee(X, X[:, 0] > 0, model=model, seeds=6, folds=2, trials=3, rivals=["logistic"], cores=2)
"""


def test_a_thread_pool_that_has_run_does_not_hang_the_workers():
    subprocess.run([sys.executable, "-c", THREADED.format(pause=0.1)], check=True, timeout=240)


def test_workers_end_with_a_parent_that_is_killed():
    parent = psutil.Popen([sys.executable, "-c", THREADED.format(pause=1)])
    deadline = time.monotonic() + 120
    while not any("LokyProcess" in " ".join(c.cmdline()) for c in parent.children()):
        assert time.monotonic() < deadline and parent.poll() is None
        time.sleep(0.1)
    children = parent.children()
    parent.kill()
    parent.wait()
    _, alive = psutil.wait_procs(children, timeout=60)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []


def test_a_call_of_hours_says_so_before_anything_is_fitted(monkeypatch):
    monkeypatch.setattr(expected_time, "_timed", lambda work: 1.0)
    monkeypatch.setattr(in_memory, "tune", None)
    options = {"circuit": layered, "kind": "trained", "weights": np.ones((1, 1, 3, 3))}
    with warnings.catch_warnings(action="error", category=UserWarning):  # noqa: SIM117
        with pytest.raises(UserWarning, match=r"roughly [\d,]+ hours"):
            referee(X, NOISE, **options, **QUICK)


def test_a_twin_is_not_called_equal_because_both_kernels_have_concentrated():
    def notes(circuit):
        rows = np.random.default_rng(0).normal(size=(40, circuit.num_qubits))
        least = QUICK | {"seeds": 2, "trials": 1, "rivals": ["rbf_kernel"]}
        found = referee(rows, NOISE[:40], circuit=circuit, kind="kernel", **least)
        return " ".join(found.notes)

    assert "very same values" not in notes(zz_feature_map(60, entanglement="linear"))
    assert "very same values" in notes(z_feature_map(3))


def test_beating_a_twin_that_lost_its_inputs_is_called_no_evidence():
    @qml.qnode(qml.device("default.qubit", wires=3))
    def controlled(x):
        for wire in range(3):
            qml.H(wire)
            qml.CRY(x[wire], [wire, (wire + 1) % 3])
        return paulis(3)

    found = referee(X, X[:, 0] > 1.5, circuit=controlled, rivals=["rff"], **QUICK)
    assert "entangling gates is no evidence" in found.analysis.advice[-1]
