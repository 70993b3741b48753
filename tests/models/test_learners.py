"""The default challengers' own learners, against scikit-learn's and against closed forms."""

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import log_loss
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from qreferee.evaluation.estimators import classify
from qreferee.models.learners.ensembles import GradientBoosting, RandomForest
from qreferee.models.learners.growth import Limits, add_predictions, binned, grown
from qreferee.models.learners.logistic import QuickLogistic
from qreferee.models.learners.network import DenseNetwork, _layers
from qreferee.models.learners.svm import OnRbfKernel

LEARNERS = {
    "forest": lambda classifies, seed=0: RandomForest(classifies, seed, 30, 2, 1, 5000),
    "boosting": lambda classifies, seed=0: GradientBoosting(classifies, seed, 30, 3, 2, 0.2),
    "network": lambda classifies, seed=0: DenseNetwork(classifies, seed, 32, 128, 200, 0.03, 0.1),
}


def table(classes, rows, seed=0):
    if not classes:
        return make_friedman1(rows, 6, noise=0.5, random_state=seed)
    return make_classification(rows, 6, n_informative=4, n_classes=classes, random_state=seed)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("classes", [0, 3])
def test_a_weighted_tree_is_scikit_learns(classes, seed):
    rng = np.random.default_rng(seed)
    (z, y), weight = table(classes, 300, seed), rng.uniform(0.5, 2, 300)
    z = z.round(seed + 1).astype(np.float32).astype(float)
    leaves, depth, leaf_rows = [0, 9][seed % 2], int(rng.integers(3, 7)), int(rng.integers(6, 12))
    output, target = (y, np.ones(300)) if classes else (np.zeros(300, int), y)
    limits, ours = Limits(6, leaf_rows, depth, leaves), np.zeros((classes or 1, 300))
    tree = grown(binned(z, 300), np.arange(300), output, target, weight, len(ours), limits, seed)
    add_predictions(z, ours, *tree)
    peer = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        max_depth=depth, min_samples_leaf=leaf_rows, max_leaf_nodes=leaves or None, random_state=0
    ).fit(z, y, weight)
    np.testing.assert_allclose(ours.T.squeeze(), getattr(peer, "predict_proba", peer.predict)(z))


def test_bins_keep_order_and_equal_values_together():
    rng = np.random.default_rng(0)
    z = np.column_stack([rng.normal(size=1000), rng.normal(size=1000).clip(0), np.ones(1000)])
    found = binned(z, 16)
    assert np.ptp(np.bincount(found.bins[0])) == 1
    for values, bins, lowest, highest in zip(z.T, *found, strict=True):
        assert ((lowest[bins] <= values) & (values <= highest[bins])).all()
        used = np.unique(bins)
        assert (highest[used[:-1]] < lowest[used[1:]]).all()


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_boosting_is_scikit_learns(classes):
    z, y = table(classes, 240)
    kind = "Classifier" if classes else "Regressor"
    peer = getattr(ensemble, f"HistGradientBoosting{kind}")(
        max_iter=8, max_depth=1, min_samples_leaf=8, learning_rate=0.2
    ).fit(z, y)
    ours = GradientBoosting(bool(classes), 0, 8, 1, 8, 0.2).fit(z, y)
    method = "predict_proba" if classes else "predict"
    np.testing.assert_allclose(getattr(ours, method)(z), getattr(peer, method)(z), atol=1e-5)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_forest_is_as_good_as_scikit_learns(classes):
    z, y = table(classes, 3000)
    peer = ensemble.RandomForestClassifier if classes else ensemble.RandomForestRegressor

    def loss(forest):
        forest.fit(z[:1200], y[:1200])
        if classes:
            return log_loss(y[1200:], (forest.predict_proba(z[1200:]) + 0.01) / (1 + classes / 100))
        return np.std(forest.predict(z[1200:]) - y[1200:])

    ours = RandomForest(bool(classes), 0, 60, 2, 1, 5000)
    assert loss(ours) == pytest.approx(loss(peer(60, max_features=2, random_state=0)), rel=0.04)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_networks_gradient_is_that_of_its_loss(classes):
    z, y = table(classes, 40)
    network = DenseNetwork(bool(classes), 0, 5, 128, 3, 0.03, 0.1).fit(z, y)
    outputs = 3 if classes == 3 else 1
    wanted = np.eye(3)[y] if classes == 3 else y[:, None]
    vector = np.concatenate([layer.ravel() for layer in network.layers_]).astype(float)
    network.layers_ = _layers(vector, sizes := [6, 5, 5, outputs])
    gradient, direction = np.zeros_like(vector), np.random.default_rng(0).normal(size=len(vector))
    network._fill_slopes((z - network.mean_) / network.spread_, wanted, _layers(gradient, sizes))

    def loss():
        if classes:
            return log_loss(y, network.predict_proba(z), normalize=False)
        return np.sum((network._answers(z) - wanted) ** 2) / 2

    before = loss()
    vector += 1e-7 * direction
    assert (loss() - before) / 1e-7 == pytest.approx(gradient @ direction, rel=1e-4)


def test_the_network_learns_a_parity_of_four_among_ten():
    bits = np.random.default_rng(0).integers(2, size=(1000, 10))
    y = bits[:, :4].sum(axis=1) % 2
    network = LEARNERS["network"](True).fit(bits[:600], y[:600])
    assert (network.predict(bits[600:]) == y[600:]).mean() > 0.97


@pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)
def test_odd_tables_are_learnt_and_a_seed_repeats(make):
    z, y = table(0, 200)
    plain = make(False).fit(z, y).predict(z)
    np.testing.assert_array_equal(make(False).fit(z, y).predict(z), plain)
    huge = make(False).fit(z, y * 2.0**600).predict(z)
    np.testing.assert_allclose(huge / 2.0**600, plain)
    assert make(False).fit(0 * z, y).predict(z[:1] * 0) == pytest.approx(y.mean(), abs=0.5)
    assert make(True).fit(z, np.full(200, 4)).predict(z[:2]).tolist() == [4, 4]
    labels = np.where(z[:, 0] > 0.5, 7, 2)
    assert (make(True).fit(z, labels).predict(z) == labels).mean() > 0.97


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_converges_on_unscaled_columns_and_quietly(classes):
    z, y = table(classes, 300)
    plain = QuickLogistic(C=1e4).fit(z[:, :4], y).predict_proba(z[:, :4])
    odd = z[:, :4] * [1, 10, 100, 500] + 10
    np.testing.assert_allclose(
        QuickLogistic(C=1e4).fit(odd, y).predict_proba(odd), plain, atol=0.01
    )
    assert QuickLogistic(C=1e20).fit(z[:, [0, 0, 1]], y).score(z[:, [0, 0, 1]], y) > 1 / classes


def test_a_machine_on_a_whole_kernel_is_the_plain_one_and_takes_class_weights():
    z, y = make_classification(700, 6, weights=[0.85], random_state=0)
    ours = OnRbfKernel(SVC(kernel="precomputed", tol=1e-6), 0.3)
    scores = classify(ours, z, y, z, 2, True)[1]
    plain = SVC(gamma=0.3, class_weight="balanced", tol=1e-6).fit(z, y)
    np.testing.assert_allclose(2 * scores[:, 1], plain.decision_function(z), atol=1e-4)
    ours = OnRbfKernel(SVR(kernel="precomputed", tol=1e-6), 0.3).fit(z, z[:, 0])
    np.testing.assert_allclose(
        ours.predict(z), SVR(gamma=0.3, tol=1e-6).fit(z, z[:, 0]).predict(z), atol=1e-4
    )
