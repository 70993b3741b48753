"""What surrounds a Qiskit model: wrappers, steps that were fitted before, and the target's unit."""

import numpy as np
import pytest
from qiskit.circuit.library import real_amplitudes, z_feature_map
from qiskit.quantum_info import SparsePauliOp
from qiskit_machine_learning.algorithms import QSVC, VQR, PegasosQSVC
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from qiskit_machine_learning.optimizers import L_BFGS_B
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from support.qiskit_models import blobs, departures, fitted

from qreferee.errors import ModelError

KERNEL = FidelityStatevectorKernel(feature_map=z_feature_map(2, reps=1))
WIDE, Y = blobs(columns=4)


@pytest.mark.parametrize("wrapper", [OneVsRestClassifier, OneVsOneClassifier])
def test_wrappers_read_the_scores_of_pegasos_the_right_way_round(wrapper):
    z, y = blobs(60, classes=3)
    model = wrapper(PegasosQSVC(quantum_kernel=KERNEL, C=100, num_steps=300, seed=0))
    assert np.mean(fitted(model, z, y).predict(z) == y) > 0.8


def test_a_search_that_scikit_learn_cannot_make_is_named():
    search = GridSearchCV(PegasosQSVC(quantum_kernel=KERNEL), {"C": [1, 10]}, cv=2)
    with pytest.raises(ModelError, match="cannot set the `C` of a PegasosQSVC"):
        fitted(search, *blobs())


class Selecting:
    def __init__(self, refits):
        self.refits, self.machine = refits, QSVC(quantum_kernel=KERNEL)
        self.selector = SelectKBest(k=2).fit(WIDE, Y)

    def fit(self, z, y):
        if self.refits == "in place":
            self.selector.fit(z, y)
        elif self.refits == "anew":
            self.selector = SelectKBest(k=2).fit(z, y)
        self.machine.fit(self.selector.transform(z), y)
        return self

    def predict(self, z):
        return self.machine.predict(self.selector.transform(z))


def after(*steps):
    return make_pipeline(*steps, QSVC(quantum_kernel=KERNEL))


@pytest.mark.parametrize(
    ("model", "keys", "is_doubted"),
    [
        (Selecting("never"), {}, True),
        (after(FrozenEstimator(SelectKBest(k=2).fit(WIDE, Y))), {}, True),
        (Selecting("never"), {"weights_from": "another table"}, False),
        (Selecting("in place"), {}, False),
        (Selecting("anew"), {}, False),
        (
            after(FrozenEstimator(MinMaxScaler().fit(WIDE)), SelectKBest(k=2).fit(WIDE, Y)),
            {},
            False,
        ),
    ],
)
def test_a_step_that_keeps_its_fit_to_labels_blocks_support(model, keys, is_doubted):
    found = fitted(model, WIDE, Y, **keys).diagnostics(WIDE)["departures"]
    assert any(each.get("can_flatter") for each in found) == is_doubted


@pytest.mark.parametrize(("centre", "unit", "is_rescaled"), [(500, 80, True), (3, 1.5, False)])
def test_a_regressor_reaches_a_target_in_any_unit(centre, unit, is_rescaled):
    z = np.random.default_rng(0).uniform(0, np.pi, (40, 2))
    y = centre + unit * np.cos(2 * z[:, 0])
    model = VQR(
        feature_map=z_feature_map(2, reps=1),
        ansatz=real_amplitudes(2, reps=1),
        observable=SparsePauliOp(["IZ", "II"], [2, 3]),
        optimizer=L_BFGS_B(maxiter=30),
    )
    estimator = fitted(model, z, y, exact=True)
    assert np.std(estimator.predict(z) - y) < 0.3 * y.std()
    assert abs(np.mean(estimator.predict(z) - y)) < 0.3 * y.std()
    assert ("between 1 and 5" in departures(estimator, z)) == is_rescaled
