"""Class scores of estimators, as scikit-learn's conventions define them."""

from itertools import permutations

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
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

    def predict(self, z):
        return z.argmax(axis=1)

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


class Wrapped:
    """A model that shows none of its parameters, and its scores in any order of columns."""

    def __init__(self, model, method="predict_proba", columns=slice(None), sign=1):
        self.fit, self.predict = model.fit, lambda z: model.predict(z)
        setattr(self, method, lambda z: sign * getattr(model, method)(z)[..., columns])


@pytest.mark.parametrize("columns", [*permutations(range(3))])
@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_columns_in_any_order_are_matched_to_the_models_predictions(method, columns):
    model = LogisticRegression()
    labels, scores = classify(Wrapped(model, method, list(columns)), Z, Y, Z[:1], 3, True)
    np.testing.assert_array_equal(labels, Y[:1])
    np.testing.assert_allclose(scores, getattr(model, method)(Z[:1]))


@pytest.mark.parametrize(
    ("strength", "shown"),
    [
        (1, {"columns": [1, 0]}),
        (1e-3, {"columns": [1, 0]}),  # It predicts the common class throughout.
        (1, {"columns": [0]}),
        (1, {"method": "decision_function", "sign": -1}),
    ],
)
def test_scores_of_the_first_of_two_classes_are_turned_round(strength, shown):
    model = Wrapped(LogisticRegression(C=strength), **shown)
    scores = classify(model, OVERLAPPING, RARE, OVERLAPPING, 2, False)[1]
    np.testing.assert_array_equal(scores[:, 1].argsort(), OVERLAPPING[:, 0].argsort())


@pytest.mark.parametrize("threshold", [0.001, 0.03, 0.12])
def test_a_models_own_threshold_stands_and_turns_no_column(threshold):
    model = FixedThresholdClassifier(LogisticRegression(), threshold=threshold)
    labels, scores = classify(model, OVERLAPPING, RARE, OVERLAPPING, 2, True)
    np.testing.assert_array_equal(labels, model.predict(OVERLAPPING))
    np.testing.assert_array_equal(scores, model.predict_proba(OVERLAPPING))


def uneven(shares, rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), rows, p=shares)
    return 1.5 * np.eye(3)[y] + rng.normal(size=(rows, 3)), y


@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.03, 0.97), (0.8, 0.15, 0.05)])
@pytest.mark.parametrize(
    "make",
    [
        lambda weights, _: LogisticRegression(class_weight=weights),
        lambda weights, _: HistGradientBoostingClassifier(max_iter=30, class_weight=weights),
        lambda weights, classes: GaussianNB(priors=weights and np.ones(classes) / classes),
    ],
)
def test_classes_are_weighed_once_whoever_does_it(make, shares):
    (z, y), (asked, _) = uneven(shares, 800, 1), uneven(shares, 300, 2)
    weighed, plain = make("balanced", len(shares)), make(None, len(shares))
    labels = classify(Wrapped(weighed), z, y, asked, len(shares), True)[0]
    np.testing.assert_array_equal(labels, weighed.predict(asked))
    labels = classify(Wrapped(plain), z, y, asked, len(shares), True)[0]
    assert (labels == (plain.predict_proba(asked) / np.bincount(y)).argmax(axis=1)).mean() > 0.99


@pytest.mark.parametrize("weights", [None, "balanced", {0: 1, 1: 9}])
def test_a_model_without_probabilities_is_weighed_once_too(weights):
    (z, y), (asked, truth) = uneven((0.9, 0.1), 800, 1), uneven((0.9, 0.1), 3000, 2)
    model = Wrapped(LinearSVC(class_weight=weights), "decision_function")
    labels = classify(model, z, y, asked, 2, True)[0]
    recalls = [(labels == truth)[truth == label].mean() for label in (0, 1)]
    assert abs(recalls[0] - recalls[1]) < 0.12
