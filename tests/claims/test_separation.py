import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.metrics import silhouette_samples
from sklearn.preprocessing import StandardScaler

from qreferee.claims.settings.separation import (
    calibration_error,
    fit_temperature,
    margins,
    silhouettes_against,
)


def test_a_silhouette_is_scikit_learns_with_the_row_added_to_the_reference():
    rng = np.random.default_rng(0)
    labels = rng.choice([0, 2, 5], 60)
    features = (rng.normal(size=(60, 6)) + 0.4 * labels[:, None]) * np.arange(1, 7)
    scaled = StandardScaler().fit(features[:50]).transform(features)
    joined = ([*range(50), row] for row in range(50, 60))
    expected = [silhouette_samples(scaled[rows], labels[rows])[-1] for rows in joined]
    found = silhouettes_against(features[50:], labels[50:], features[:50], labels[:50])
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_columns_of_rounding_noise_do_not_count():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(40, 3)), np.arange(20) % 2
    noise = 1e-17 * rng.normal(size=(40, 5))

    def halves(columns):
        return silhouettes_against(columns[:20], labels, columns[20:], labels)

    np.testing.assert_allclose(halves(np.hstack([features, noise])), halves(features))
    assert not halves(noise).any()


def test_one_class_has_no_silhouette():
    with pytest.raises(ValueError, match="two classes"):
        silhouettes_against(*[np.eye(3), np.zeros(3, dtype=int)] * 2)


def test_margin_is_the_true_score_less_the_best_other():
    scores = np.array([[0.7, 0.2, 0.1], [0.5, 0.1, 0.4]])
    np.testing.assert_allclose(margins(scores, np.array([0, 1])), [0.5, -0.4])


def test_a_known_temperature_is_recovered_and_calibrates():
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(20_000, 4))
    labels = (scores / 0.3 + rng.gumbel(size=scores.shape)).argmax(axis=1)
    temperature = fit_temperature(scores, labels)
    assert temperature == pytest.approx(0.3, rel=0.05)
    assert calibration_error(scores, labels, temperature) < 0.015
    assert calibration_error(scores, labels, 1.0) > 0.2


def test_calibration_error_matches_a_loop_over_bins():
    rng = np.random.default_rng(2)
    scores, labels = rng.normal(size=(300, 3)), rng.integers(3, size=300)
    confidence = softmax(scores / 0.5, axis=1).max(axis=1)
    correct = scores.argmax(axis=1) == labels
    bins = [(confidence >= k / 15) & (confidence < (k + 1) / 15) for k in range(5, 15)]
    expected = sum(b.mean() * abs(correct[b].mean() - confidence[b].mean()) for b in bins)
    assert calibration_error(scores, labels, 0.5) == pytest.approx(expected)


def test_silhouettes_against_reference_rows_match_brute_force():
    rng = np.random.default_rng(3)
    labels, known = rng.integers(4, size=300), rng.integers(3, size=1000)
    features, reference = (rng.normal(size=(len(y), 5)) + y[:, None] for y in (labels, known))
    distances = cdist(features, reference, "seuclidean", V=reference.var(axis=0))
    expected = np.zeros(300)
    for row in np.flatnonzero(labels < 3):
        means = [distances[row, known == label].mean() for label in range(3)]
        own = means.pop(labels[row])
        expected[row] = (min(means) - own) / max(own, min(means))
    found = silhouettes_against(features, labels, reference, known)
    np.testing.assert_allclose(found, expected, atol=1e-9)
