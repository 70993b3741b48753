"""Choosing columns from a pool of features, in the same way for quantum and classical arms."""

import numpy as np

# A column that varies by less than this share of its size, or of the widest column, is rounding.
_ROUNDING = 1e-12


def random_columns(pool_width: int, count: int, seed: int) -> np.ndarray:
    """The indices of `count` different columns, in increasing order."""
    _check_count(count, pool_width)
    return np.sort(np.random.default_rng(seed).choice(pool_width, count, replace=False))


def greedy_columns(
    features: np.ndarray, targets: np.ndarray, count: int, penalty: float = 1e-3
) -> np.ndarray:
    """The indices of `count` columns, in the order in which each most lowers the ridge loss.

    The loss is mean squared error + penalty·‖weights‖², on standardised `features` (rows, pool)
    with a free intercept; `targets` is (rows, outputs). Constant columns come last.
    """
    features, targets = np.asarray(features, float), np.asarray(targets, float)
    if features.ndim != 2 or targets.ndim != 2 or not 0 < len(features) == len(targets):
        raise ValueError(
            "features and targets must be 2-D with the same rows; "
            f"got shapes {features.shape} and {targets.shape}."
        )
    if not penalty > 0:
        raise ValueError(f"penalty must be positive; got {penalty}.")
    _check_count(count, features.shape[1])
    gram, moments = standardised_moments(features, targets)

    # A Cholesky factorisation of gram + penalty·I, pivoted by the fall in loss.
    factor = np.zeros((count, len(gram)))
    unexplained = gram.diagonal() + penalty
    handicap = np.where(gram.diagonal() > 0, 0.0, -1.0)
    chosen = np.empty(count, np.int64)
    for step in range(count):
        falls = np.einsum("ij,ij->j", moments, moments) / unexplained
        chosen[step] = best = np.argmax(falls + handicap)
        pivot = np.sqrt(unexplained[best])
        factor[step] = (gram[best] - factor[:step, best] @ factor[:step]) / pivot
        moments -= np.outer(moments[:, best] / pivot, factor[step])
        unexplained = np.maximum(unexplained - factor[step] ** 2, penalty)
        handicap[best] = -np.inf
    return chosen


def standardised_moments(
    features: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The columns' correlations, (pool, pool), and covariances with targets, (outputs, pool)."""
    means = features.mean(axis=0)
    if not (np.isfinite(means).all() and np.isfinite(targets).all()):
        raise ValueError("features and targets must be finite; remove or fill NaN and infinity.")
    centred = features - means
    gram = centred.T @ centred / len(features)
    spreads = np.sqrt(gram.diagonal())
    varies = spreads > _ROUNDING * np.maximum(np.abs(means), spreads.max())
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=varies)
    moments = (targets - targets.mean(axis=0)).T @ centred / len(features)
    return gram * np.outer(scales, scales), moments * scales


def _check_count(count: int, pool_width: int) -> None:
    if not 1 <= count <= pool_width:
        raise ValueError(f"count must be from 1 to the pool's width, {pool_width}; got {count}.")
