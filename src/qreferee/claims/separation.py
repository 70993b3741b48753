"""How well features and readout scores tell the classes apart, row by row.

Labels are class indices from 0, which are also the columns of the scores.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[np.integer]

DISTANCES_AT_ONCE = 2**20
TEMPERATURES = (1e-4, 1e3)
CALIBRATION_BINS = 15


def silhouettes(features: NDArray[np.floating], labels: Labels) -> Floats:
    """Each row's silhouette by class, with every column standardised over these rows.

    A row that is alone in its class scores 0.
    """
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise ValueError("A silhouette needs rows of at least two classes.")
    membership = np.eye(len(sizes))[classes]
    totals = _distances_to_classes(_standardised(features, features), membership)
    return _silhouettes(totals, sizes - membership, classes)


def silhouettes_against(
    features: NDArray[np.floating],
    labels: Labels,
    reference: NDArray[np.floating],
    reference_labels: Labels,
) -> Floats:
    """Each row's silhouette among reference rows, which also standardise the columns.

    Use this for an interval: the rows do not enter each other's values, so they stay independent.
    A row whose class has no reference row scores 0.
    """
    if len(np.unique(reference_labels)) < 2:
        raise ValueError("A silhouette needs rows of at least two classes.")
    membership = np.eye(max(labels.max(), reference_labels.max()) + 1)[reference_labels]
    left, _ = _distance_factors(_standardised(features, reference))
    _, right = _distance_factors(_standardised(reference, reference))
    step = _block_rows(len(right))
    totals = [
        _roots(left[start : start + step] @ right.T) @ membership
        for start in range(0, len(left), step)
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


def calibration_error(
    scores: NDArray[np.floating], labels: Labels, temperature: float, bins: int = CALIBRATION_BINS
) -> float:
    """Expected calibration error of softmax(scores / temperature), over equal confidence bins."""
    confidence = 1 / np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature).sum(axis=1)
    correct = scores.argmax(axis=1) == labels
    bin_of = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(bin_of, weights=correct - confidence)).sum() / len(labels))


def _standardised(features: NDArray[np.floating], like: NDArray[np.floating]) -> Floats:
    mean, spread = like.mean(axis=0, dtype=np.float64), like.std(axis=0, dtype=np.float64)
    # A column that varies by rounding alone would otherwise count as much as a real one.
    varies = spread > 100 * np.finfo(like.dtype).eps * np.abs(like).max(axis=0).clip(1)
    return np.asarray((features - mean)[:, varies] / spread[varies])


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


def _distance_factors(points: Floats) -> tuple[Floats, Floats]:
    """Two matrices whose rows' inner products are squared distances."""
    squares, ones = np.einsum("ij,ij->i", points, points), np.ones(len(points))
    return np.column_stack([-2 * points, squares, ones]), np.column_stack([points, ones, squares])


def _roots(squares: Floats) -> Floats:
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def _block_rows(columns: int) -> int:
    return max(1, min(256, DISTANCES_AT_ONCE // columns))


def _distances_to_classes(points: Floats, membership: Floats) -> Floats:
    """Summed distance from each row to each class, taking each pair of row blocks once."""
    left, right = _distance_factors(points)
    totals = np.zeros_like(membership)
    step = _block_rows(len(points))
    for start in range(0, len(points), step):
        stop = start + step
        block = _roots(left[start:stop] @ right[start:].T)
        np.fill_diagonal(block, 0)
        totals[start:stop] += block @ membership[start:]
        totals[stop:] += block[:, step:].T @ membership[start:stop]
    return totals
