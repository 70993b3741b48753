"""How far a platform's raw counts lie from the exact distribution, or from another platform's.

Counts and probabilities are (steps, patterns), before any leak: smoothed states would flatter a
device that ignores its input. Steps without counts are left out.
"""

from dataclasses import dataclass

import numpy as np

REPEATS = 21


@dataclass(frozen=True)
class Distance:
    """Sums over `steps` of the total variation distance: as found, and by sampling noise alone."""

    steps: int
    found: float
    null: float
    null_variance: float


def shares(weights: np.ndarray) -> np.ndarray:
    weights = np.maximum(weights, 0)
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def total_variation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(shares(first) - shares(second)).sum(axis=-1) / 2


def ideal_counts(counts: np.ndarray, exact: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What a flawless sampler gives with as many events as were kept, not asked for, each step."""
    return rng.multinomial(counts.sum(axis=1), shares(exact))


def _distance(found: np.ndarray, repeats: list[np.ndarray]) -> Distance:
    # Steps are independent, so few repeats of each pin down the spread of their sum.
    variance = np.var(repeats, axis=0, ddof=1).sum() * (1 + 1 / len(repeats))
    return Distance(len(found), found.sum(), np.mean(repeats, axis=0).sum(), variance)


def distance_from_exact(
    counts: np.ndarray, exact: np.ndarray, rng: np.random.Generator
) -> Distance:
    counts, exact = counts[counts.any(axis=1)], exact[counts.any(axis=1)]
    repeats = [total_variation(ideal_counts(counts, exact, rng), exact) for _ in range(REPEATS)]
    return _distance(total_variation(counts, exact), repeats)


def distance_between(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> Distance:
    """The null deals each step's events out afresh, so it assumes no model of either platform."""
    both = first.any(axis=1) & second.any(axis=1)
    first, pooled = first[both], (first + second)[both]
    dealt = np.empty((REPEATS, *pooled.shape), dtype=np.int64)
    wanted, rest = np.tile(first.sum(axis=1), (REPEATS, 1)), pooled.sum(axis=1)
    for column, events in enumerate(pooled.T):
        rest = rest - events
        dealt[:, :, column] = rng.hypergeometric(events, rest, wanted)
        wanted -= dealt[:, :, column]
    repeats = [total_variation(each, pooled - each) for each in dealt]
    return _distance(total_variation(first, pooled - first), repeats)


def constant_distance(counts: np.ndarray, exact: np.ndarray) -> float:
    """Summed over steps, for a device that ignores its phases and returns the mean distribution."""
    return float(total_variation(exact.mean(axis=0), exact[counts.any(axis=1)]).sum())


def correlations(counts: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """Each pattern's correlation over time with its exact probability; 0 if either is constant."""
    measured = counts.any(axis=1)
    if not measured.any():
        return np.zeros(counts.shape[1])
    first, second = (x - x.mean(axis=0) for x in (shares(counts[measured]), exact[measured]))
    spreads = np.array([first.std(axis=0), second.std(axis=0)])
    scale = np.where((spreads > 1e-12).all(axis=0), spreads.prod(axis=0), np.inf)
    return (first * second).mean(axis=0) / scale
