"""The customary tests of forecasts on one series and one seed.

They leave out the noise from seeds, so they fill tables; verdicts rest on `contrast_errors`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qreferee.statistics.rows import Floats


@dataclass(frozen=True)
class DieboldMariano:
    """The Diebold–Mariano test of two forecasts.

    `statistic` is positive when the arm has the smaller loss. `p_value` is two-sided.
    """

    statistic: float
    p_value: float
    lag: int


@dataclass(frozen=True)
class ConfidenceSet:
    """The models that cannot be told from the best, and the level at which each would drop out."""

    included: tuple[str, ...]
    p_values: dict[str, float]


def diebold_mariano(losses_arm: ArrayLike, losses_rival: ArrayLike) -> DieboldMariano:
    """Test for equal mean loss, with a Newey–West variance at lag ⌊4 (rows / 100)^(2/9)⌋.

    Losses have shape (rows,). A difference that never varies cannot be tested, and gives p = 1.
    """
    from scipy.special import ndtr
    from statsmodels.stats.sandwich_covariance import S_hac_simple

    arm, rival = _stacked({"losses_arm": losses_arm, "losses_rival": losses_rival})
    saved = rival - arm
    lag = min(int(4 * (len(saved) / 100) ** (2 / 9)), len(saved) - 1)
    if np.allclose(saved, saved[0], rtol=1e-12, atol=0):
        return DieboldMariano(0.0, 1.0, lag)
    statistic = float(saved.sum() / np.sqrt(S_hac_simple(saved - saved.mean(), nlags=lag).item()))
    return DieboldMariano(statistic, float(2 * ndtr(-abs(statistic))), lag)


def model_confidence_set(
    losses: Mapping[str, ArrayLike],
    *,
    level: float = 0.1,
    block_length: int = 20,
    resamples: int = 5000,
) -> ConfidenceSet:
    """Hansen, Lunde and Nason's set, by the T_max statistic and the stationary bootstrap.

    `losses` maps each model to its loss on each row. Models whose losses agree to rounding
    error are tested as one, since their difference has no variance to divide by.
    """
    from arch.bootstrap import MCS

    table = _stacked(losses)
    twins = [
        next(index for index, other in enumerate(table) if _agree(row, other)) for row in table
    ]
    distinct = sorted(set(twins))
    levels = {distinct[0]: 1.0}
    if len(distinct) > 1:
        test = MCS(table[distinct].T, level, resamples, block_length, method="max", seed=42)
        test.compute()
        levels = dict(zip(distinct, test.pvalues["Pvalue"].sort_index(), strict=True))
    p_values = {name: float(levels[twin]) for name, twin in zip(losses, twins, strict=True)}
    return ConfidenceSet(tuple(name for name, p in p_values.items() if p > level), p_values)


def _agree(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() <= 1e-12 * np.abs(first).max())


def _stacked(losses: Mapping[str, ArrayLike]) -> Floats:
    arrays = {name: np.asarray(values, dtype=float) for name, values in losses.items()}
    shapes = {name: array.shape for name, array in arrays.items()}
    if len(set(shapes.values())) != 1 or any(len(s) != 1 or s[0] < 2 for s in shapes.values()):
        raise ValueError(f"each model needs a loss on the same 2 or more rows; got shapes {shapes}")
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"{name} has a loss that is NaN or infinite")
    return np.stack(list(arrays.values()))
