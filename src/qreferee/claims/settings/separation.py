"""How well features and readout scores tell the classes apart, row by row.

Labels are class indices from 0, which are also the columns of the scores.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[np.integer]

DISTANCES_AT_ONCE = 2**18
TEMPERATURES = (1e-4, 1e3)
CALIBRATION_BINS = 15


def silhouettes_against(
    features: NDArray[np.floating],
    labels: Labels,
    reference: NDArray[np.floating],
    reference_labels: Labels,
) -> Floats:
    """Each row's silhouette among reference rows, which also standardise the columns.

    The rows do not enter each other's values, so they stay independent, as an interval needs.
    A row whose class has no reference row scores 0.
    """
    from sklearn.metrics import euclidean_distances

    if len(np.unique(reference_labels)) < 2:
        raise ValueError("A silhouette needs rows of at least two classes.")
    membership = np.eye(max(labels.max(), reference_labels.max()) + 1)[reference_labels]
    points, anchors = standardised(features, reference), standardised(reference, reference)
    step = max(1, DISTANCES_AT_ONCE // len(anchors))
    totals = [
        euclidean_distances(points[start : start + step], anchors) @ membership
        for start in range(0, len(points), step)
    ]
    return _silhouettes(np.concatenate(totals), membership.sum(axis=0), labels)


def margins(scores: NDArray[np.floating], labels: Labels) -> Floats:
    """Each row's score for its true class, less the best score of any other class."""
    rows = np.arange(len(labels))
    others = np.array(scores, dtype=np.float64)
    true = others[rows, labels]
    others[rows, labels] = -np.inf
    return np.asarray(true - others.max(axis=1))


def fit_temperature(scores: NDArray[np.floating], labels: Labels) -> float:
    """The temperature at which softmax(scores / temperature) has the least log loss.

    Fit it on validation rows: ridge scores are not probabilities until they are scaled.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import logsumexp

    true = scores[np.arange(len(labels)), labels]

    def log_loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        return float(np.mean(logsumexp(scores * sharpness, axis=1) - true * sharpness))

    return float(np.exp(minimize_scalar(log_loss, bounds=np.log(TEMPERATURES)).x))


def calibration_error(scores: NDArray[np.floating], labels: Labels, temperature: float) -> float:
    """Expected calibration error of softmax(scores / temperature), over equal confidence bins."""
    confidence = 1 / np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature).sum(axis=1)
    correct = scores.argmax(axis=1) == labels
    bin_of = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bin_of, weights=correct - confidence)).sum() / len(labels))


def standardised(features: NDArray[np.floating], like: NDArray[np.floating]) -> Floats:
    mean, spread = like.mean(axis=0, dtype=np.float64), like.std(axis=0, dtype=np.float64)
    # A column that varies by rounding alone would otherwise count as much as a real one.
    varies = spread > 100 * np.finfo(like.dtype).eps * np.abs(like).max(axis=0).clip(1)
    return np.asarray((features - mean) / np.where(varies, spread, np.inf))


def _silhouettes(totals: Floats, counts: NDArray[np.number], classes: Labels) -> Floats:
    """From each row's summed distance to each class, and the number of rows in each sum."""
    rows = np.arange(len(classes))
    means = np.divide(totals, counts, out=np.full_like(totals, np.inf), where=counts > 0)
    own = means[rows, classes]
    means[rows, classes] = np.inf
    nearest = means.min(axis=1)
    scale = np.maximum(own, nearest)
    defined = np.isfinite(scale) & (scale > 0)
    return np.divide(nearest - own, scale, out=np.zeros(len(rows)), where=defined)
