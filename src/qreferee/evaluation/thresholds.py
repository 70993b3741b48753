"""Predicted classes from class scores, by one rule for every arm.

Where scores are divided matters as much as how good they are. Under balanced accuracy, a poor model
that weighs the classes beats the true probabilities, if both predict the class that scores highest.
"""

import numpy as np

from qreferee.evaluation.calibration import calibrate, evidence_of, probabilities
from qreferee.evaluation.metrics import Metric


def decided(scores: np.ndarray, y: np.ndarray, metric: Metric) -> np.ndarray:
    """The class to predict for each row of `scores`, which is (rows, classes).

    It is the class that scores highest, unless `y` shows that to be the wrong rule for the metric.
    The scores are then calibrated, and divided as the metric would have true probabilities divided.
    That fits a slope and a bias for each class by likelihood, so it gains next to nothing by luck.
    """
    evidence = evidence_of(scores)
    # Two classes' scores may lie anywhere on a line, and the calibration looks for biases near 0.
    centre = evidence.mean(axis=0) * (scores.shape[1] == 2)
    rule = calibrate(evidence - centre, y)
    chances = probabilities(evidence - centre, rule)
    worth = _worth_of_classes(chances, y, metric)

    _, slope, *biases = rule
    present = worth > 0
    offsets = (biases - slope * centre)[present] + np.log(worth[present])
    if _could_be_zero(offsets, (chances * (1 - chances)).sum(axis=0)[present]):
        return scores.argmax(axis=1)
    return (chances * worth).argmax(axis=1)


def _worth_of_classes(chances: np.ndarray, y: np.ndarray, metric: Metric) -> np.ndarray:
    """What a right prediction of each class adds to the metric, in any unit."""
    counts = np.bincount(y.astype(int), minlength=chances.shape[1])
    if metric.name == "f1" and len(counts) == 2:
        # The best threshold on a true probability is half the best F1 that can be expected.
        falling = np.sort(chances[:, metric.positive_class(y)])[::-1]
        threshold = np.max(falling.cumsum() / (np.arange(1, len(y) + 1) + falling.sum()))
        return np.where(np.arange(2) == metric.positive_class(y), 1 - threshold, threshold)
    return (counts > 0) / (np.maximum(counts, 1) if metric.balanced else 1)


def _could_be_zero(offsets: np.ndarray, information: np.ndarray) -> bool:
    """Whether chance could explain the largest of the classes' offsets from one another."""
    classes = len(offsets)
    apart = (offsets - offsets.mean()) * classes / (classes - 1)
    return bool((np.abs(apart) * np.sqrt(information)).max() < 1 + np.sqrt(2 * np.log(classes)))
