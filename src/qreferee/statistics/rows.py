"""How much a mean owes to the test rows that happened to be drawn.

The bootstrap variance of a weighted mean has a closed form, so nothing here is random.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Blocks = int | Literal["auto"] | None


@dataclass(frozen=True)
class RowNoise:
    """The variance that a mean owes to its rows.

    `unseen` is added for scores in [0, 1], so that arms that agree on a few rows do not pass for
    equal. It is the variance had one more row gone each way.
    """

    variance: float
    dof: float
    unseen: float


def label_codes(name: str, labels: ArrayLike, n_rows: int, item: str = "row") -> Codes:
    """Number the distinct labels from 0, after checking that every row has one."""
    values = np.asarray(labels)
    if values.shape != (n_rows,):
        raise ValueError(
            f"{name} needs one label per {item}, shape ({n_rows},); got {values.shape}"
        )
    if np.any(values != values) or np.any(values == np.array(None)):
        raise ValueError(f"{name} has a missing label; give every {item} one")
    return np.unique(values.astype(str) if values.dtype == object else values, return_inverse=True)[
        1
    ]


def class_weights(strata: ArrayLike | None, balanced: bool, n_rows: int) -> tuple[Codes, Floats]:
    """Each row's class, and its weight in the mean. The weights sum to 1."""
    if strata is None:
        if balanced:
            raise ValueError("balanced=True needs strata, the class label of each row")
        classes = np.zeros(n_rows, dtype=np.intp)
    else:
        classes = label_codes("strata", strata, n_rows)
    counts = np.bincount(classes)
    weights = 1 / (len(counts) * counts[classes]) if balanced else np.full(n_rows, 1 / n_rows)
    return classes, weights


def resampling_units(values: Floats, groups: ArrayLike | None, blocks: Blocks) -> Codes:
    """Number the nearly independent units: groups, stretches of a series, or single rows."""
    n_rows = len(values)
    if groups is not None and blocks is not None:
        raise ValueError("give groups or blocks, not both: whole groups are already independent")
    if groups is not None:
        units = label_codes("groups", groups, n_rows)
    elif blocks is not None:
        units = np.arange(n_rows) * _block_count(values, blocks) // n_rows
    else:
        units = np.arange(n_rows)
    if units.max() < 1:
        unit = "rows" if groups is None else "groups"
        raise ValueError(f"an interval needs at least 2 test {unit}; got 1")
    return units


def row_noise(
    values: Floats, classes: Codes, weights: Floats, units: Codes, *, series: bool
) -> RowNoise:
    """Sampling variance of `weights @ values`, when units are redrawn and class sizes are not."""
    singles = np.arange(len(values))
    terms = _error_terms(values, classes, weights, singles)
    if_independent = float(terms @ terms)
    if series:
        count = int(units.max())
        variance, dof = (
            _long_run_variance(terms, count),
            min(count, _dof(classes, weights, singles)),
        )
    else:
        totals = np.bincount(units, _error_terms(values, classes, weights, units))
        variance, dof = float(totals @ totals), _dof(classes, weights, units)

    # The extra row falls in the rarest class, and brings the rows that move with it.
    heaviest = float(np.bincount(units, weights).max())
    if if_independent > np.finfo(float).eps ** 2:
        heaviest = min(heaviest, weights.max() * max(1.0, variance / if_independent))
    return RowNoise(variance, dof, unseen=2 / (1 / heaviest + 2) ** 2)


def tail_dof(values: Floats, units: Codes) -> float:
    """Degrees of freedom of a variance that a few outlying units may dominate.

    It matches the spread of the squared totals to a χ², and is about their number if normal.
    """
    squares = np.bincount(units, values - values.mean()) ** 2
    spread = squares.var(ddof=1)
    return float(2 * len(squares) * squares.mean() ** 2 / spread) if spread > 0 else np.inf


def _class_shares(classes: Codes, units: Codes) -> Floats:
    """For each row, the share of its class that lies in its unit."""
    _, cells, sizes = np.unique(
        units * (classes.max() + 1) + classes, return_inverse=True, return_counts=True
    )
    return sizes[cells] / np.bincount(classes)[classes]


def _error_terms(values: Floats, classes: Codes, weights: Floats, units: Codes) -> Floats:
    """Weighted deviations from the class means, scaled to undo the fitting of those means.

    The plain bootstrap is too narrow by (n − 1) / n, which is a half in a class of two rows.
    A class that lies in one unit shows no spread of its own, so it is set against the whole.
    """
    means = np.bincount(classes, values) / np.bincount(classes)
    shares = _class_shares(classes, units)
    alone = shares == 1
    centres = np.where(alone, weights @ values, means[classes])
    return weights * (values - centres) / np.sqrt(np.where(alone, 1.0, 1 - shares))


def _dof(classes: Codes, weights: Floats, units: Codes) -> float:
    """Units less class means, discounted when a few heavy units carry most of the variance."""
    loads = np.bincount(units, weights) ** 2
    effective = loads.sum() ** 2 / (loads @ loads)
    fitted = np.sum(_class_shares(classes, units) / np.bincount(units)[units])
    return max(1.0, float((effective - 1) * (len(loads) - fitted) / (len(loads) - 1)))


def _long_run_variance(terms: Floats, count: int) -> float:
    """HAC variance of the sum, from its `count` slowest cosines.

    Unlike a Newey–West estimate it has known degrees of freedom, so short series stay honest.
    """
    from scipy.fft import dct

    powers = dct(terms, norm="ortho")[1 : count + 1] ** 2
    # Only frequency zero matters, so undo the fall of an AR(1) spectrum away from it.
    rho, frequencies = _persistence(terms), np.pi * np.arange(1, count + 1) / len(terms)
    fall = 1 + 2 * rho * (1 - np.cos(frequencies)) / (1 - rho) ** 2
    return len(terms) * float(np.mean(powers * fall))


def _persistence(values: Floats) -> float:
    """The lag-1 correlation, or 0 if negative, raised by a standard error since it runs low."""
    centred = values - values.mean()
    if (lagged := centred[1:] @ centred[:-1]) <= 0:
        return 0.0
    rho = lagged / (centred @ centred)
    return float(min(rho + np.sqrt((1 - rho**2) / len(values)), 1 - 1 / len(values)))


def _block_count(values: Floats, blocks: Blocks) -> int:
    n_rows = len(values)
    if blocks != "auto":
        if (
            isinstance(blocks, bool)
            or not isinstance(blocks, Integral)
            or not 1 <= int(blocks) <= n_rows // 2
        ):
            raise ValueError(
                f'blocks must be "auto" or a block length from 1 to {n_rows // 2}, '
                f"half the rows; got {blocks!r}"
            )
        return n_rows // int(blocks)
    cosines = 0.4 * n_rows ** (2 / 3)
    if rho := _persistence(values):
        # Keep to the frequencies over which an AR(1) spectrum falls by under 20% on average.
        cosines = min(cosines, n_rows / np.pi * (1 - rho) * np.sqrt(0.6 / rho))
    return min(n_rows, _flat_band(values, max(2, int(cosines))) + 1)


def _flat_band(values: Floats, count: int) -> int:
    """Of `count` cosines, keep the slowest quarter for as long as it is louder than the rest.

    This finds a slow drift under fast noise, which hardly shows in the lag-1 correlation.
    """
    from scipy.fft import dct
    from scipy.special import fdtri

    powers = dct(values - values.mean(), norm="ortho")[1:] ** 2
    while (slow := count // 4) >= 2:
        if powers[:slow].mean() <= fdtri(slow, count - slow, 0.95) * powers[slow:count].mean():
            break
        count = slow
    return count
