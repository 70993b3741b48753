"""Predictions for balanced accuracy, under which a rare class is worth as much as a common one.

The likeliest class is then the wrong guess: the best is the one that is likeliest for its share.
"""

import numpy as np


def _without_chance(counts: np.ndarray) -> np.ndarray:
    """Counts shrunk toward their mean by as much of their spread as sampling would explain.

    Among equally common classes, a chance shortfall would only add noise to the decision.
    """
    present = counts[counts > 0]
    mean, spread = present.mean(), present.var(ddof=1) if len(present) > 1 else 0
    return mean + (counts - mean) * (1 - mean / max(spread, mean))


def balanced_choice(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The index along the last axis of `scores`, which estimate the classes' probabilities."""
    weighted = scores / _without_chance(counts)
    weighted[..., counts == 0] = -np.inf
    return weighted.argmax(axis=-1)


def evened_rows(y: np.ndarray) -> np.ndarray:
    """Every row's position, with those of rarer classes repeated until the classes are even."""
    classes, counts = np.unique(y, return_counts=True)
    shares = _without_chance(counts)
    wanted = np.round(counts * shares.max() / shares).astype(int)
    repeated = (np.resize(np.flatnonzero(y == c), n) for c, n in zip(classes, wanted, strict=True))
    return np.sort(np.concatenate(list(repeated)))
