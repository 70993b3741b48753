"""Which columns of a table say most about its target, for a model that cannot take them all."""

import numpy as np

_TREES, _MOST_ROWS, _MOST_TRIED_AT_A_SPLIT = 40, 1500, 16


def most_informative(z: np.ndarray, y: np.ndarray, classifies: bool, count: int) -> np.ndarray:
    """The positions of `count` columns, in the table's order, judged on training rows.

    Trees rank them, since a column may matter only together with another.
    """
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    if count >= z.shape[1]:
        return np.arange(z.shape[1])
    forest = (ExtraTreesClassifier if classifies else ExtraTreesRegressor)(
        _TREES,
        max_features=min(z.shape[1], _MOST_TRIED_AT_A_SPLIT),
        min_samples_leaf=3,
        random_state=0,
    )
    kept = slice(None, None, 1 + len(z) // _MOST_ROWS)
    importance = forest.fit(z[kept], y[kept]).feature_importances_
    return np.sort(np.argsort(-importance, kind="stable")[:count])
