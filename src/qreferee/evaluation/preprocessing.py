"""The preprocessing that all arms share, fitted on training rows alone."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from qreferee.errors import DataError

_MAX_CATEGORIES = 20
# A value is wild if it lies this many times the usual range beyond it.
_WILD = 10
_MOST_SAMPLED = 5000
# A column is nearly constant if its quartiles lie closer than this, in standard deviations.
_NARROW_QUARTILES = 0.5


def encoded(
    inputs: pd.DataFrame, train: np.ndarray, scaling: str, flag_gaps: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Every row as numbers: once in the table's own units, and once standardised.

    A gap takes the median, and a further column flags it. Text is one-hot. With the scaling
    "common", columns share one unit, as pixels do, and keep it.
    """
    if scaling == "common":
        given = inputs.to_numpy(float)
        return given, given
    inputs = _with_truth_as_numbers(inputs)
    numeric = inputs.select_dtypes(["number", "bool"])
    numbers = numeric.to_numpy(float, copy=True)
    gaps = np.isnan(numbers)
    for column in np.flatnonzero(gaps.any(axis=0)):
        known = numbers[train, column][~gaps[train, column]]
        numbers[gaps[:, column], column] = np.median(known) if len(known) else 0
    if scaling == "each":
        _clip_wild(numbers, train)
    flags = gaps[:, gaps[train].any(axis=0) & flag_gaps]
    given = np.hstack([numbers, flags, *_one_hot(inputs.drop(columns=numeric.columns), train)])
    # A column that is constant in training has no scale, and would reach models in raw units.
    constant = np.ptp(given[train], axis=0) == 0
    given[:, constant] = given[train[0], constant]
    standard, width = given.copy(), numbers.shape[1]
    standard[:, :width] -= numbers[train].mean(axis=0)
    standard[:, :width] /= np.where(constant[:width], 1, numbers[train].std(axis=0))
    standard[:, constant] = 0
    _bound_nearly_constant(standard[:, :width], train)
    return given, standard


def is_truth(words: Iterable[object]) -> bool:
    """Whether these are true and false, as `get_dummies` makes them. They count as one number."""
    return {str(word).lower() for word in words} <= {"true", "false"}


def _with_truth_as_numbers(inputs: pd.DataFrame) -> pd.DataFrame:
    truths = {
        str(name): (column.astype("str").str.lower() == "true").mask(column.isna()).astype(float)
        for name, column in inputs.select_dtypes(exclude=["number", "bool"]).items()
        if is_truth(column.dropna().unique())
    }
    return inputs.assign(**truths)


def _clip_wild(numbers: np.ndarray, train: np.ndarray) -> None:
    """Pull in values far beyond all the usual ones, which would flatten the rest of a column."""
    sample = numbers[_sampled(train)]
    low = np.quantile(sample, 0.01, axis=0, method="higher")
    high = np.quantile(sample, 0.99, axis=0, method="lower")
    reach = np.where(high > low, _WILD * (high - low), np.inf)
    np.clip(numbers, low - reach, high + reach, out=numbers)


def _bound_nearly_constant(standard: np.ndarray, train: np.ndarray) -> None:
    """Keep each standardised column that is nearly constant in training within what training saw.

    Its spread comes from a few rows, as at the edge of an image, so an ordinary value in another
    row can lie hundreds of deviations out. Other columns may follow a trend, and are left alone.
    """
    lower, upper = np.quantile(standard[_sampled(train)], [0.25, 0.75], axis=0)
    seen = np.maximum(np.abs(standard[train]).max(axis=0), _WILD)
    bound = np.where(upper - lower < _NARROW_QUARTILES, seen, np.inf)
    np.clip(standard, -bound, bound, out=standard)


def _sampled(train: np.ndarray) -> np.ndarray:
    return train[:: 1 + len(train) // _MOST_SAMPLED]


def _one_hot(text: pd.DataFrame, train: np.ndarray) -> list[np.ndarray]:
    if text.columns.empty:
        return []
    from sklearn.preprocessing import OneHotEncoder

    text = text.astype(object).fillna("")
    encoder = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=_MAX_CATEGORIES, sparse_output=False
    )
    return [encoder.fit(text.iloc[train]).transform(text)]


def components(
    inputs: pd.DataFrame, train: np.ndarray, rank: int | None, scaling: str
) -> np.ndarray:
    """Every row's first `rank` principal components, or its centred columns if `rank` is None."""
    columns = encoded(inputs, train, scaling)[1]
    if rank is None:
        return columns - columns[train].mean(axis=0)
    if rank > min(len(train), columns.shape[1]):
        raise DataError(
            f"sweep.rank asks for {rank} components, but there are only {columns.shape[1]} input "
            f"columns and {len(train)} training rows. Lower the rank."
        )
    from sklearn.decomposition import PCA

    solver = "covariance_eigh" if len(train) >= columns.shape[1] else "full"
    return PCA(rank, svd_solver=solver).fit(columns[train]).transform(columns)
