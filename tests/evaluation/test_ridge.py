import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import kernel_ridge, metrics
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.ridge import RidgePath
from qreferee.models.kernel_ridge import RbfRidge


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(5, 60), st.integers(1, 40), st.integers(1, 4), st.sampled_from([1e-12, 1e-6]))
def test_every_penalty_equals_scikit_learn(rows, width, outputs, least):
    rng = np.random.default_rng(rows * width)
    features = rng.normal(size=(rows + 7, width)) * rng.uniform(0.01, 100, width) + 5
    targets, penalties = rng.normal(size=(rows, outputs)), [least, 1e-3, 10.0]
    scores = RidgePath(features[:rows], targets, penalties).predict(features[rows:])
    for index, penalty in enumerate(penalties):
        peer = make_pipeline(StandardScaler(), Ridge(rows * penalty, solver="svd"))
        expected = peer.fit(features[:rows], targets).predict(features[rows:])
        np.testing.assert_allclose(scores[:, index], expected.reshape(7, -1), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("least", [1e-12, 1e-8])
@pytest.mark.parametrize(("rows", "width"), [(150, 90), (90, 150), (90, 90), (2, 5), (1, 5)])
def test_repeated_rows_and_columns_give_the_fit_of_the_svd(rows, width, least):
    rng = np.random.default_rng(3)
    features = rng.normal(size=(40, 30))[rng.integers(40, size=rows)][:, np.arange(width) % 30]
    targets, penalties = rng.normal(size=(rows, 3)), [least, 1e-4, 1.0]
    given = features.copy(), targets.copy()
    path = RidgePath(features, targets, penalties, standardise=False)
    np.testing.assert_equal((features, targets), given)
    for scores, penalty in zip(path.predict(features).swapaxes(0, 1), penalties, strict=True):
        expected = Ridge(rows * penalty, solver="svd").fit(features, targets).predict(features)
        np.testing.assert_allclose(scores, expected, atol=1e-6)


def test_large_features_that_are_not_standardised_keep_their_digits():
    rng = np.random.default_rng(4)
    features, targets = 1e6 * rng.normal(size=(60, 4)), rng.normal(size=(60, 1))
    features[:, 0] = features[:, 1] + 1e-2 * targets[:, 0]
    scores = RidgePath(features, targets, [1e-6], standardise=False).predict(features)
    expected = Ridge(60 * 1e-6, solver="svd").fit(features, targets).predict(features)
    np.testing.assert_allclose(scores.ravel(), expected.ravel(), atol=1e-6)


def test_a_column_of_rounding_error_gets_no_weight():
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.normal(size=50), 1e-17 * rng.normal(size=50), np.ones(50)])
    path = RidgePath(features, rng.normal(size=(50, 1)), [1e-8])
    assert path.constant.tolist() == [False, True, True]
    assert not path.weights[0, 1:].any()


def test_kernel_ridge_equals_scikit_learn_on_centred_targets():
    rng = np.random.default_rng(1)
    z, y, asked = rng.normal(size=(80, 3)), rng.normal(size=80) + 9, rng.normal(size=(2100, 3))
    peer = kernel_ridge.KernelRidge(alpha=80 * 1e-3, kernel="rbf", gamma=0.4).fit(z, y - y.mean())
    ours = RbfRidge(0.4, 1e-3, classifies=False).fit(z, y)
    np.testing.assert_allclose(ours.predict(asked), peer.predict(asked) + y.mean(), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("accuracy", metrics.accuracy_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("rmse", metrics.root_mean_squared_error),
        ("nrmse", lambda y, predicted: np.sqrt(1 - metrics.r2_score(y, predicted))),
    ],
)
def test_metrics_equal_scikit_learn(name, peer):
    target, predicted = (
        np.random.default_rng(2).choice(3, (2, 200), p=[0.7, 0.2, 0.1]).astype(float)
    )
    metric = Metric(name)
    assert metric.score(metric.outcomes(predicted, target), target) == pytest.approx(
        peer(target, predicted)
    )
