"""Score against cost: which setting is worth its price, and at which prices."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qreferee.statistics.rows import Floats


@dataclass(frozen=True)
class Regime:
    """The index of the setting that is best for every β from `beta_low` to `beta_high`."""

    setting: int
    beta_low: float
    beta_high: float


def utility(scores: ArrayLike, costs: ArrayLike, beta: float) -> Floats:
    """score − β × cost, from one score and one counted cost for each setting."""
    gains, prices = np.asarray(scores, dtype=float), np.asarray(costs, dtype=float)
    if gains.ndim != 1 or gains.size == 0 or gains.shape != prices.shape:
        raise ValueError(
            f"each setting needs one score and one cost; got shapes {gains.shape}, {prices.shape}"
        )
    if not (np.isfinite([gains, prices]).all() and 0 <= beta < np.inf):
        raise ValueError("scores, costs and beta must be finite, and beta must not be negative")
    return gains - beta * prices


def best_setting(scores: ArrayLike, costs: ArrayLike, beta: float) -> int:
    """The index of the highest utility, the cheapest on a tie. Give it validation scores."""
    return int(np.lexsort((np.asarray(costs), -utility(scores, costs, beta)))[0])


def best_settings(
    scores: ArrayLike, costs: ArrayLike, beta_low: float, beta_high: float
) -> list[Regime]:
    """Split a range of β at the exact points where a cheaper setting takes over."""
    if not beta_low <= beta_high:
        raise ValueError(f"beta_low must not exceed beta_high; got {beta_low} and {beta_high}")
    setting, start = best_setting(scores, costs, beta_low), float(beta_low)
    gains, prices = np.asarray(scores, dtype=float), np.asarray(costs, dtype=float)
    regimes = []
    while (cheaper := np.flatnonzero(prices < prices[setting])).size:
        crossings = (gains[setting] - gains[cheaper]) / (prices[setting] - prices[cheaper])
        end = float(crossings.min())
        if end >= beta_high:
            break
        if end > start:
            regimes.append(Regime(setting, start, end))
        setting, start = int(cheaper[crossings.argmin()]), max(start, end)
    return [*regimes, Regime(setting, start, float(beta_high))]
