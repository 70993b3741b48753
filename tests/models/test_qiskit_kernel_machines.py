"""Qiskit's kernel machines, with their kernels swapped, against the same models in Qiskit."""

from copy import deepcopy

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import z_feature_map, zz_feature_map
from qiskit_machine_learning.algorithms import QSVC, QSVR, PegasosQSVC
from qiskit_machine_learning.kernels import (
    FidelityQuantumKernel,
    FidelityStatevectorKernel,
    TrainableFidelityStatevectorKernel,
)
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA, KernelPCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from support.handed import handed, request_for, subject
from support.qiskit_models import blobs, departures, fitted

from qreferee.errors import ModelError
from qreferee.models.alignment import Aligned, alignment
from qreferee.models.gram import Gaussian
from qreferee.models.users.qiskit_models.arm import KERNEL_STAND_INS, QiskitModel
from qreferee.models.users.seeding import Streams

# The solver stops at this tolerance, and rounding decides where within it.
SOLVED = 2e-3
Z, Y = blobs(classes=3)
NEW = blobs(9, classes=3, seed=1)[0]
KERNEL = FidelityStatevectorKernel(feature_map=zz_feature_map(2))
PLAIN = FidelityStatevectorKernel(feature_map=z_feature_map(2, reps=1))


class Precomputing:
    def __init__(self):
        self.kernel, self.svc = KERNEL, SVC(kernel="precomputed")

    def fit(self, X, y):
        self.rows = X
        self.svc.fit(self.kernel.evaluate(x_vec=X), y)
        return self

    def decision_function(self, X):
        return self.svc.decision_function(self.kernel.evaluate(x_vec=X, y_vec=self.rows))

    def predict(self, X):
        return self.svc.predict(self.kernel.evaluate(X, self.rows))


class Building:
    """It builds everything in `fit`, as scikit-learn asks, and so holds nothing beforehand."""

    def fit(self, X, y):
        encoding = zz_feature_map(X.shape[1], data_map_func=lambda x: sum(x) / X.std())
        self.svc = QSVC(quantum_kernel=FidelityStatevectorKernel(feature_map=encoding)).fit(X, y)
        return self

    def decision_function(self, X):
        return self.svc.decision_function(X)

    def predict(self, X):
        return self.svc.predict(X)


class BuildingAndPrecomputing(Precomputing):
    def __init__(self):
        pass

    def fit(self, X, y):
        self.kernel = FidelityStatevectorKernel(feature_map=zz_feature_map(2))
        self.svc = SVC(kernel="precomputed")
        return super().fit(X, y)


class Unclonable(Building, BaseEstimator):
    def __init__(self, penalty):
        self.svc = QSVC(quantum_kernel=KERNEL, C=penalty)

    def fit(self, X, y):
        self.svc.fit(X, y)
        return self


def in_a_closure(kernel):
    return SVC(kernel=lambda a, b: kernel.evaluate(a, b) ** 2)


MACHINES = {
    "alone": lambda: QSVC(quantum_kernel=KERNEL, C=5),
    "pipeline": lambda: make_pipeline(MinMaxScaler(), PCA(2), QSVC(quantum_kernel=KERNEL)),
    "method": lambda: SVC(kernel=KERNEL.evaluate),
    "global": lambda: SVC(kernel=lambda a, b: KERNEL.evaluate(2 * a, 2 * b)),
    "closure": lambda: in_a_closure(KERNEL),
    "one against the rest": lambda: OneVsRestClassifier(in_a_closure(KERNEL)),
    "grid of C": lambda: GridSearchCV(QSVC(quantum_kernel=KERNEL), {"C": [0.01, 9]}, cv=2),
    "grid of kernels": lambda: GridSearchCV(
        QSVC(quantum_kernel=KERNEL), {"quantum_kernel": [KERNEL, PLAIN]}, cv=2
    ),
    "own class": Precomputing,
    "forgets its arguments": lambda: Unclonable(3),
    "built in fit": Building,
    "built and precomputed": BuildingAndPrecomputing,
}


@pytest.mark.parametrize("name", MACHINES)
def test_the_first_trial_is_the_model_itself(name, monkeypatch):
    expected = MACHINES[name]().fit(Z, Y).decision_function(NEW)
    model = MACHINES[name]()
    monkeypatch.delattr(FidelityStatevectorKernel, "_evaluate")
    assert fitted(model, Z, Y).decision_function(NEW) == pytest.approx(expected, abs=SOLVED)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("name", MACHINES)
def test_every_matched_arm_learns_in_every_shell(name):
    found = subject(handed(MACHINES[name]()), Z, "classification")
    names = ["mean_field", "gates_removed", *KERNEL_STAND_INS]
    assert [each.name for each in found.comparisons] == names
    for stand_in in KERNEL_STAND_INS:
        rival = fitted(MACHINES[name](), Z, Y, stand_in=stand_in, c_shift=0.3)
        assert np.mean(rival.predict(Z) == Y) > 0.6


def test_a_circuit_that_depends_on_the_training_rows_is_read_again():
    arm = QiskitModel(code=handed(Building()))
    for z in (Z, 3 * Z, Z):
        ours = arm.build(request_for(*Z.shape, task="classification")).fit(z, Y)
        expected = Building().fit(z, Y).decision_function(NEW)
        assert ours.decision_function(NEW) == pytest.approx(expected, abs=SOLVED)


def test_the_libraries_are_as_they_were_after_a_fit_that_fails():
    before = SVC.fit, FidelityStatevectorKernel.evaluate
    with pytest.raises(ModelError, match="takes 2 values"):
        fitted(BuildingAndPrecomputing(), Z[:, :1], Y)
    assert (SVC.fit, FidelityStatevectorKernel.evaluate) == before


def test_code_that_hides_an_error_behind_a_classical_model_is_not_judged_as_that_model():
    class Forgiving(Building):
        def fit(self, X, y):
            try:
                self.svc = QSVC(quantum_kernel=KERNEL).fit(X[:, :1], y)
            except Exception:
                self.svc = SVC().fit(X, y)

    with pytest.raises(ModelError, match="takes 2 values, but rows of 1"):
        subject(handed(Forgiving()), Z, "classification")


def test_a_regressor_predicts_as_in_qiskit():
    y, model = np.sin(3 * Z[:, 0]), QSVR(quantum_kernel=KERNEL, epsilon=0.02, tol=1e-9)
    expected = deepcopy(model).fit(Z, y).predict(NEW)
    assert fitted(model, Z, y).predict(NEW) == pytest.approx(expected, abs=1e-5)


def test_pegasos_takes_the_same_steps_as_in_qiskit():
    (z, y), model = blobs(), PegasosQSVC(quantum_kernel=PLAIN, C=100, num_steps=25)
    with Streams(3).active():
        theirs = deepcopy(model).fit(z, y)
    ours = fitted(model, z, y, seed=3)
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW))
    assert (ours.predict(NEW) == theirs.predict(NEW)).all()
    assert (fitted(make_pipeline(MinMaxScaler(), model), z, y).predict(z) == y).mean() > 0.9


def test_a_classical_kernel_is_scikit_learns():
    expected = SVC(C=5, gamma=2 / Z.var(axis=0).sum()).fit(Z, Y).decision_function(NEW)
    ours = fitted(MACHINES["alone"](), Z, Y, stand_in="rbf", gamma=2)
    assert ours.decision_function(NEW) == pytest.approx(expected, abs=SOLVED)


@pytest.mark.parametrize(("given", "shift", "used"), [(1, 1, 300), (1e4, -1, 0.1), (1e4, 1, 3e4)])
def test_the_search_reaches_the_usual_penalties_from_any_given_one(given, shift, used):
    ours = fitted(QSVC(quantum_kernel=KERNEL, C=given), Z, Y, c_shift=shift, row_scale=0.5)
    theirs = QSVC(quantum_kernel=KERNEL, C=used).fit(Z / 2, Y)
    assert ours.decision_function(NEW) == pytest.approx(
        theirs.decision_function(NEW / 2), abs=SOLVED
    )


def test_shots_stay_and_follow_the_seed():
    model = QSVC(quantum_kernel=FidelityStatevectorKernel(feature_map=zz_feature_map(2), shots=20))
    first, again, other = (fitted(model, Z, Y, seed).decision_function(NEW) for seed in (1, 1, 2))
    assert (first == again).all()
    assert not np.allclose(first, other)


def test_a_wide_table_is_compressed_only_for_a_model_that_does_not_do_so_itself():
    wide = blobs(columns=5)[0]
    assert subject(handed(MACHINES["alone"]()), wide, "classification").inputs == 2
    assert subject(handed(MACHINES["grid of C"]()), wide, "classification").inputs == 2
    assert subject(handed(MACHINES["pipeline"]()), wide, "classification").inputs is None
    with pytest.raises(ModelError, match="takes 2 values, but rows of 3 reach it"):
        subject(handed(make_pipeline(PCA(3), MACHINES["alone"]())), wide, "classification")


def test_a_model_whose_kernel_cannot_be_swapped_gets_no_twins():
    class Rebuilding(Precomputing):
        def fit(self, X, y):
            self.kernel = FidelityQuantumKernel(feature_map=z_feature_map(2))
            self.svc = LogisticRegression().fit(X, y)
            return self

    by_pairs = make_pipeline(
        KernelPCA(2, kernel=lambda a, b: KERNEL.evaluate(a, b).item()), LogisticRegression()
    )
    for model in (Rebuilding(), by_pairs, KNeighborsClassifier(40), SVC()):
        found = subject(handed(model), Z, "classification")
        assert (found.entry["model"], found.comparisons) == ("estimator", [])


def trainable(values=None):
    x, scales, circuit = ParameterVector("x", 2), ParameterVector("s", 2), QuantumCircuit(2)
    circuit.ry(scales[0] * x[0], 0), circuit.ry(scales[1] * x[1], 1), circuit.cz(0, 1)
    kernel = TrainableFidelityStatevectorKernel(feature_map=circuit, training_parameters=scales)
    if values:
        kernel.assign_training_parameters(values)
    return QSVC(quantum_kernel=kernel)


def one_useful_column():
    z = np.random.default_rng(0).uniform(-2, 2, (80, 2))
    return z, 1 * (z[:, 0] > 0)


def test_alignment_turns_a_kernel_and_its_rival_to_the_useful_column():
    z, y = one_useful_column()
    (use,) = fitted(trainable(), z, y).swap.uses.values()
    assert abs(use.weights[0]) > 5 * abs(use.weights[1])
    scales = Aligned(Gaussian(1.0), classifies=True).fit(z, y).scales_
    assert scales[0] > 5 * scales[1]
    assert fitted(trainable(), z, y, stand_in="rbf").n_parameters_ == 2
    signs = (2.0 * y - 1)[:, None] - (2.0 * y - 1).mean()
    assert alignment(3 * signs @ signs.T + 1, signs) == pytest.approx(1)


def test_a_kernels_trained_values_are_kept_only_if_their_origin_is_stated():
    (z, y), model = one_useful_column(), trainable([0.2, 3.0])
    anew, kept = fitted(model, z, y), fitted(model, z, y, weights_from="another table")
    assert "may have been fitted on these rows" in departures(anew, z)
    assert anew.decision_function(z) == pytest.approx(
        fitted(trainable(), z, y).decision_function(z)
    )
    expected = deepcopy(model).fit(z, y).decision_function(z[:5])
    assert kept.decision_function(z[:5]) == pytest.approx(expected, abs=SOLVED)
