"""What a feature map can recall of a random input: memory and information processing capacity."""

from itertools import combinations_with_replacement

import numpy as np
from numpy.polynomial.legendre import legvander

from qreferee.evaluation.ridge import RidgePath

_PENALTIES = np.logspace(-12, 0, 7).tolist()
_FITTED_SHARE, _CHOSEN_SHARE = 0.55, 0.7


def lagged(signal: np.ndarray, lags: int) -> np.ndarray:
    """Column k − 1 is the signal k steps earlier. The first `lags` rows wrap round."""
    return np.column_stack([np.roll(signal, lag) for lag in range(1, lags + 1)])


def legendre_products(signal: np.ndarray, lags: int, degree: int) -> np.ndarray:
    """Every product of Legendre polynomials in the last `lags` values, of this total degree.

    They are orthogonal if the signal is uniform on [−1, 1], so their capacities add up.
    """
    table, each = legvander(lagged(signal, lags), degree), np.arange(lags)
    terms = combinations_with_replacement(each, degree)
    return np.column_stack(
        [table[:, each, np.bincount(term, minlength=lags)].prod(axis=1) for term in terms]
    )


def capacities(
    features: np.ndarray, targets: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Each target's R² on the last 30% of the rows, and the best R² of any shuffled target.

    A capacity that does not pass that null is 0. Each target's penalty is chosen on rows between
    those fitted and those scored.
    """
    count = targets.shape[1]
    both = np.hstack([targets, rng.permutation(targets)])
    fitted, chosen = (round(share * len(both)) for share in (_FITTED_SHARE, _CHOSEN_SHARE))
    path = RidgePath(features[:fitted], both[:fitted], _PENALTIES)
    squared = (path.predict(features[fitted:]) - both[fitted:, None]) ** 2
    best = squared[: chosen - fitted].mean(axis=0).argmin(axis=0)
    errors = squared[chosen - fitted :].mean(axis=0)[best, np.arange(2 * count)]
    explained = 1 - errors / both[chosen:].var(axis=0)
    null = max(float(explained[count:].max()), 0.0)
    return np.where(explained[:count] > null, explained[:count], 0.0), null
