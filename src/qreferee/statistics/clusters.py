"""Cluster bootstrap of paired successes, with Holm's adjustment over a family of comparisons."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

# Replicates times instances (or seeds): the draws of one comparison are held at once.
MAX_DRAWS = 50_000_000


@dataclass(frozen=True)
class ClusterEffect:
    """Treatment minus control success rate. Holm intervals are not simultaneous."""

    estimate: float
    ci_low: float
    ci_high: float
    p_value: float
    holm_rank: int
    holm_confidence: float
    holm_low: float
    holm_high: float
    holm_p_value: float
    treatment_only: int
    control_only: int
    both: int
    neither: int
    instance_differences: tuple[float, ...]


def cluster_bootstrap(
    comparisons: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    seed: int,
    replicates: int = 20_000,
    alpha: float = 0.05,
    resample_seeds: bool = False,
) -> dict[str, ClusterEffect]:
    """Resample instances for each (treatment, control) pair of 0/1 arrays, (instances, seeds).

    One generator serves the comparisons in order, and that order breaks ties in p. Intervals are
    conditional on the seeds unless `resample_seeds`, which draws one set of seed columns per
    replicate for all its instances, since instances share their seeds.
    """
    if replicates < 1 or not 0 < alpha < 1:
        raise ValueError(f"need replicates ≥ 1 and 0 < alpha < 1, not {replicates} and {alpha}")
    pairs = {name: _checked(name, *pair) for name, pair in comparisons.items()}
    rng = np.random.default_rng(seed)
    sums = {
        name: _replicate_sums(treatment - control, rng, replicates, resample_seeds)
        for name, (treatment, control) in pairs.items()
    }
    p_values = {name: _two_sided_p(drawn) for name, drawn in sums.items()}

    effects, adjusted = {}, 0.0
    for rank, name in enumerate(sorted(pairs, key=p_values.__getitem__), start=1):
        treatment, control = pairs[name]
        differences, remaining = treatment - control, len(pairs) + 1 - rank
        adjusted = max(adjusted, min(1.0, remaining * p_values[name]))
        tail, holm_tail = alpha / 2, alpha / remaining / 2
        ends = np.quantile(sums[name], [tail, 1 - tail, holm_tail, 1 - holm_tail])
        low, high, holm_low, holm_high = (ends / differences.size).tolist()
        neither, control_only, treatment_only, both = np.bincount(
            (2 * treatment + control).ravel(), minlength=4
        ).tolist()
        effects[name] = ClusterEffect(
            estimate=int(differences.sum()) / differences.size,
            ci_low=low,
            ci_high=high,
            p_value=p_values[name],
            holm_rank=rank,
            holm_confidence=1 - alpha / remaining,
            holm_low=holm_low,
            holm_high=holm_high,
            holm_p_value=adjusted,
            treatment_only=treatment_only,
            control_only=control_only,
            both=both,
            neither=neither,
            instance_differences=tuple(differences.mean(axis=1).tolist()),
        )
    return {name: effects[name] for name in pairs}


def _checked(name: str, treatment: ArrayLike, control: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.asarray(treatment), np.asarray(control)
    if first.shape != second.shape or first.ndim != 2 or len(first) < 2 or not first.size:
        raise ValueError(
            f"{name}: treatment and control must share a shape (instances ≥ 2, seeds ≥ 1), "
            f"not {first.shape} and {second.shape}"
        )
    if not np.isin([first, second], (0, 1)).all():
        raise ValueError(f"{name}: every outcome must be 0 or 1")
    return first.astype(np.int64), second.astype(np.int64)


def _replicate_sums(
    differences: np.ndarray, rng: np.random.Generator, replicates: int, resample_seeds: bool
) -> np.ndarray:
    """Integer totals, so that a replicate with no net difference is exactly zero."""
    instances, seeds = differences.shape
    if replicates * max(instances, seeds) > MAX_DRAWS:
        raise ValueError(f"{replicates:,} replicates need over {MAX_DRAWS:,} draws; use fewer")
    rows = rng.integers(0, instances, size=(replicates, instances))
    if not resample_seeds:
        return differences.sum(axis=1)[rows].sum(axis=1)
    columns = rng.integers(0, seeds, size=(replicates, seeds))
    by_seed = np.stack([column[rows].sum(axis=1) for column in differences.T], axis=1)
    return np.take_along_axis(by_seed, columns, axis=1).sum(axis=1)


def _two_sided_p(sums: np.ndarray) -> float:
    rarer_side = min(np.count_nonzero(sums <= 0), np.count_nonzero(sums >= 0))
    return min(1.0, 2 * (int(rarer_side) + 1) / (len(sums) + 1))
