"""Which columns of a table say most about its target, for a model that cannot take them all."""

from functools import lru_cache

import numpy as np

_TREES, _MOST_ROWS, _MOST_TRIED_AT_A_SPLIT = 24, 1500, 12


def most_informative(z: np.ndarray, y: np.ndarray, classifies: bool, count: int) -> np.ndarray:
    """The positions of `count` columns, in the table's order, judged on training rows.

    Trees rank them, since a column may matter only together with another.
    """
    if count >= z.shape[1]:
        return np.arange(z.shape[1])
    kept = slice(None, None, 1 + len(z) // _MOST_ROWS)
    ranked = _ranked(z[kept].astype(np.float32).tobytes(), tuple(y[kept].tolist()), classifies)
    return np.sort(ranked[:count])


@lru_cache(maxsize=16)
def _ranked(values: bytes, y: tuple[float, ...], classifies: bool) -> np.ndarray:
    """Remembered, since a fold's rows are prepared once for tuning and once for scoring."""
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    z = np.frombuffer(values, np.float32).reshape(len(y), -1)
    forest = (ExtraTreesClassifier if classifies else ExtraTreesRegressor)(
        _TREES,
        max_features=min(z.shape[1], _MOST_TRIED_AT_A_SPLIT),
        min_samples_leaf=3,
        random_state=0,
    )
    return np.argsort(-forest.fit(z, y).feature_importances_, kind="stable")
