"""Class scores of estimators, as scikit-learn's conventions define them."""

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from qreferee.evaluation.estimators import classify

RNG = np.random.default_rng(0)
Y = np.arange(60) % 3
Z = 6 * np.eye(3)[Y] + RNG.normal(size=(60, 3))
RARE = 1 * (np.arange(400) % 10 == 0)
OVERLAPPING = RARE[:, None] + RNG.normal(size=(400, 1))


def test_margins_of_pairs_are_not_taken_for_those_of_three_classes():
    labels, scores = classify(make_pipeline(SVC(decision_function_shape="ovo")), Z, Y, Z, 3, False)
    np.testing.assert_array_equal(labels, Y)
    np.testing.assert_array_equal(scores.argmax(axis=1), Y)


class Unsorted:
    classes_ = (1, 2, 0)

    def fit(self, z, y):
        return self

    def predict_proba(self, z):
        return z.argmax(axis=1)[:, None] == self.classes_


def test_columns_follow_the_estimators_own_order_of_classes():
    labels, scores = classify(Unsorted(), Z, Y, Z, 3, True)
    np.testing.assert_array_equal(labels, Y)
    np.testing.assert_array_equal(scores, np.eye(3)[Y])


def recall_of_the_rare_class(estimator):
    return classify(estimator, OVERLAPPING, RARE, OVERLAPPING, 2, True)[0][RARE == 1].mean()


def test_class_weights_that_calibration_undoes_do_not_count():
    calibrated = CalibratedClassifierCV(LinearSVC(class_weight="balanced"), ensemble=False)
    assert recall_of_the_rare_class(calibrated) > 0.5


def test_a_selectors_class_weights_do_not_count():
    selector = SelectFromModel(LogisticRegression(class_weight="balanced"))
    assert recall_of_the_rare_class(make_pipeline(selector, LogisticRegression())) > 0.5
