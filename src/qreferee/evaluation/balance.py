"""Predictions for balanced accuracy, under which a rare class is worth as much as a common one.

The likeliest class is then the wrong guess: the best is the one that is likeliest for its share.
"""

import numpy as np

_LEAST_SHARE = 1e-6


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


def is_uneven(counts: np.ndarray) -> bool:
    """Whether some classes are rarer than others, by more than chance."""
    return bool(np.ptp(_without_chance(counts)[counts > 0]) > 0)


def _assumed_shares(chances: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The shares of the classes that a model's probabilities, (rows, classes), take for granted.

    Among rows in those shares, each class's mean probability is its share. They are the true shares
    for a model that was fitted plainly, and even ones for a model that weighed the classes alike.
    """
    classes = np.arange(chances.shape[1])
    means = np.array([chances[y == c].mean(axis=0) for c in classes])
    equations = np.vstack([means.T - np.eye(len(classes)), np.ones(len(classes))])
    return np.maximum(np.linalg.lstsq(equations, np.eye(len(equations))[-1])[0], _LEAST_SHARE)


def weighs_alike(chances: np.ndarray, y: np.ndarray, counts: np.ndarray) -> bool:
    """Whether these are the probabilities of a model that weighed all classes about alike.

    `y` holds the rows' classes, each at least once. The model was fitted on `counts` of each.
    """
    if not np.isfinite(chances).all():
        return False
    shares, classes = counts / counts.sum(), np.arange(len(counts))
    # If it was fitted plainly, the commonest class gets its due, within the error of these rows.
    excess = chances[:, counts.argmax()] - (y == counts.argmax())
    mean = shares @ [excess[y == c].mean() for c in classes]
    variance = shares**2 @ [excess[y == c].var() / (y == c).sum() for c in classes]
    if mean >= -3 * np.sqrt(variance) - 1e-9:
        return False
    assumed = np.log(_assumed_shares(chances, y))
    return bool(assumed.var() < (assumed - np.log(shares)).var())


def evened_rows(y: np.ndarray) -> np.ndarray:
    """Every row's position, with those of rarer classes repeated until the classes are even."""
    classes, counts = np.unique(y, return_counts=True)
    shares = _without_chance(counts)
    wanted = np.round(counts * shares.max() / shares).astype(int)
    repeated = (np.resize(np.flatnonzero(y == c), n) for c, n in zip(classes, wanted, strict=True))
    return np.sort(np.concatenate(list(repeated)))
