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
    totals = _distances_to_classes(_standardised(features), np.eye(len(sizes))[classes])
    rows = np.arange(len(classes))
    own = totals[rows, classes] / np.maximum(sizes[classes] - 1, 1)
    totals[rows, classes] = np.inf
    nearest = (totals / sizes).min(axis=1)
    scale = np.maximum(own, nearest)
    defined = (sizes[classes] > 1) & (scale > 0)
    return np.divide(nearest - own, scale, out=np.zeros(len(rows)), where=defined)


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


def _standardised(features: NDArray[np.floating]) -> Floats:
    centred = features - features.mean(axis=0, dtype=np.float64)
    spread = centred.std(axis=0)
    # A column that varies by rounding alone would otherwise count as much as a real one.
    varies = spread > 100 * np.finfo(features.dtype).eps * np.abs(features).max(axis=0).clip(1)
    return np.asarray(centred[:, varies] / spread[varies])


def _distances_to_classes(points: Floats, membership: Floats) -> Floats:
    """Summed distance from each row to each class, taking each pair of row blocks once."""
    count = len(points)
    squares, ones = np.einsum("ij,ij->i", points, points), np.ones(count)
    left = np.column_stack([-2 * points, squares, ones])
    right = np.column_stack([points, ones, squares])
    totals = np.zeros_like(membership)
    step = max(1, min(256, DISTANCES_AT_ONCE // count))
    for start in range(0, count, step):
        stop = start + step
        block = left[start:stop] @ right[start:].T
        np.fill_diagonal(block, 0)
        np.sqrt(np.maximum(block, 0, out=block), out=block)
        totals[start:stop] += block @ membership[start:]
        totals[stop:] += block[:, step:].T @ membership[start:stop]
    return totals
