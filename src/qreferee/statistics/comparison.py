"""Gaps between arms, with intervals that cover both the seeds and the test rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from qreferee.statistics.rows import (
    Blocks,
    Floats,
    class_weights,
    resampling_units,
    row_noise,
    tail_dof,
)

# Normal quantiles at 97.5% and 80%: standard errors needed for 80% power at the 5% level.
_NORMAL_POWER = 1.959964 + 0.841621


@dataclass(frozen=True)
class Gap:
    """An estimate, positive in favour of the arm under test, with its 95% interval.

    `p_value` is two-sided. `detectable` is the smallest gap that had 80% power at the 5% level.
    """

    estimate: float
    ci_low: float
    ci_high: float
    p_value: float
    detectable: float
    std_error: float
    dof: float
    per_seed: tuple[float, ...]

    def interval(self, confidence: float) -> tuple[float, float]:
        """The two-sided interval at another level, such as 0.9."""
        from scipy.special import stdtrit

        if not 0 < confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, as 0.9 does; got {confidence}")
        reach = float(stdtrit(self.dof, (1 + confidence) / 2)) * self.std_error
        return self.estimate - reach, self.estimate + reach


def compare(
    scores_a: ArrayLike,
    scores_b: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    balanced: bool = False,
    groups: ArrayLike | None = None,
    blocks: Blocks = None,
    independent: bool = False,
) -> Gap:
    """By how much arm a outscores arm b. Scores have shape (seeds, rows); higher is better.

    strata: each row's class; rows are resampled within classes.
    balanced: weigh the classes equally, as balanced accuracy does.
    groups: each row's group (a patient, a machine); whole groups are resampled.
    blocks: the rows are one time series. Give a length well beyond its memory, or "auto".
    independent: each seed has its own rows, so a paired t test over seeds covers everything.

    >>> gap = compare([[1, 1, 1, 0], [1, 1, 0, 1]], [[1, 0, 0, 0], [1, 0, 0, 1]])
    >>> gap.estimate, gap.ci_low < 0 < gap.ci_high
    (0.375, True)
    """
    a, b = _paired(scores_a=scores_a, scores_b=scores_b)
    return contrast(
        a - b,
        bounded=bool(min(a.min(), b.min()) >= 0 and max(a.max(), b.max()) <= 1),
        strata=strata,
        balanced=balanced,
        groups=groups,
        blocks=blocks,
        independent=independent,
    )


def contrast(
    differences: ArrayLike,
    *,
    bounded: bool,
    strata: ArrayLike | None = None,
    balanced: bool = False,
    groups: ArrayLike | None = None,
    blocks: Blocks = None,
    independent: bool = False,
) -> Gap:
    """The mean of any linear contrast of arms, shape (seeds, rows), with `compare`'s options.

    `bounded` says that the scores lie in [0, 1]. It widens the interval as if one more row had
    gone each way, so that arms that agree on a few rows do not pass for equal.
    """
    (d,) = _paired(differences=differences)
    classes, weights = class_weights(strata, balanced, d.shape[1])
    per_seed = d @ weights
    if independent:
        least = 2 / (len(d) / weights.max() + 2) ** 2 if bounded else 0.0
        variance, dof = _seed_noise(per_seed)
        return _gap(per_seed.mean(), [(max(variance, least), dof)], per_seed)
    per_row = d.mean(axis=0)
    units = resampling_units(per_row, groups, blocks)
    rows = row_noise(per_row, classes, weights, units, series=blocks is not None)
    variance = rows.variance + (rows.unseen if bounded else 0.0)
    return _gap(per_seed.mean(), [_seed_noise(per_seed), (variance, rows.dof)], per_seed)


def compare_errors(
    squared_a: ArrayLike,
    squared_b: ArrayLike,
    *,
    floor: float = 0.0,
    groups: ArrayLike | None = None,
    blocks: Blocks = None,
    independent: bool = False,
) -> Gap:
    """The mean over seeds of log(RMSE_b / RMSE_a), from squared errors of shape (seeds, rows).

    An RMSE under `floor` counts as equal to it, so that two solved tasks tie. So does one under
    the rounding error of the other, which keeps the ratio finite.
    """
    squared = _paired(squared_a=squared_a, squared_b=squared_b)
    return contrast_errors(
        [1, -1], squared, floor=floor, groups=groups, blocks=blocks, independent=independent
    )


def contrast_errors(
    weights: ArrayLike,
    squared_errors: ArrayLike,
    *,
    floor: float = 0.0,
    groups: ArrayLike | None = None,
    blocks: Blocks = None,
    independent: bool = False,
) -> Gap:
    """A weighted sum of the arms' −log RMSE, from squared errors of shape (arms, seeds, rows)."""
    squared, signs = np.asarray(squared_errors, dtype=float), -np.asarray(weights, dtype=float) / 2
    if squared.min() < 0:
        raise ValueError("squared errors cannot be negative; square the errors first")
    if not 0 <= floor < np.inf:
        raise ValueError(f"floor must be zero or a positive number; got {floor}")
    n_rows = squared.shape[2]
    means = squared.mean(axis=2, keepdims=True)
    double = np.finfo(float)
    least = np.maximum(means.max(axis=0) * double.eps**2, max(floor**2, double.tiny))

    def log_ratio(mean_squares: Floats) -> Floats:
        return np.einsum("a,asr->sr", signs, np.log(np.maximum(mean_squares, least)))

    per_seed = log_ratio(means)[:, 0]
    if independent:
        return _gap(per_seed.mean(), [_seed_noise(per_seed)], per_seed)

    relative = (means > least) * (squared - means) / np.maximum(means, least)
    influence = np.einsum("a,asr->sr", signs, relative).mean(axis=0)
    units = resampling_units(influence, groups, blocks)
    # That slope understates a unit that holds most of the error, so recompute the gap without each.
    sizes = np.bincount(units)
    sums = np.array([[np.bincount(units, seed) for seed in arm] for arm in squared])
    without = log_ratio((sums.sum(axis=2, keepdims=True) - sums) / (n_rows - sizes)).mean(axis=0)
    pull = (n_rows - sizes) * (per_seed.mean() - without)
    influence += ((pull - np.bincount(units, influence)) / sizes)[units]

    classes, row_weights = class_weights(None, False, n_rows)
    rows = row_noise(influence, classes, row_weights, units, series=blocks is not None)
    dof = min(rows.dof, tail_dof(influence, units))
    return _gap(per_seed.mean(), [_seed_noise(per_seed), (rows.variance, dof)], per_seed)


def pool(gaps: Iterable[Gap]) -> Gap:
    """The equal-weight mean of independent gaps, such as one per data set.

    `per_seed` is the mean seed by seed, or empty if the gaps differ in their number of seeds.
    """
    parts = list(gaps)
    if not parts:
        raise ValueError("pool needs at least one gap")
    aligned = len({len(gap.per_seed) for gap in parts}) == 1
    return _gap(
        float(np.mean([gap.estimate for gap in parts])),
        [((gap.std_error / len(parts)) ** 2, gap.dof) for gap in parts],
        np.mean([gap.per_seed for gap in parts], axis=0) if aligned else [],
    )


def against_all(gaps: Mapping[str, Gap]) -> tuple[str, Gap]:
    """The hardest rival (the smallest gap) and that gap, with the p of the claim "beats each".

    That p is the largest over the rivals, and 1 if any of them is level or ahead.
    """
    if not gaps:
        raise ValueError("against_all needs at least one rival")
    hardest = min(gaps, key=lambda name: (gaps[name].estimate, gaps[name].ci_high))
    p_value = max(gap.p_value if gap.estimate > 0 else 1.0 for gap in gaps.values())
    return hardest, replace(gaps[hardest], p_value=p_value)


def detectable_gap(n_rows: int, disagreement: float = 0.1) -> float:
    """The accuracy gap that `n_rows` test rows find with 80% power: an estimate for planning.

    It assumes independent rows, that exactly one of the two arms is right on a share
    `disagreement` of them, and that seeds add no noise. Groups or rare classes raise it.
    """
    if n_rows < 1 or not 0 <= disagreement <= 1:
        raise ValueError(
            f"need n_rows ≥ 1 and disagreement in [0, 1]; got {n_rows}, {disagreement}"
        )
    return _NORMAL_POWER * (disagreement / n_rows + 2 / (n_rows + 2) ** 2) ** 0.5


def detectable_log_ratio(n_rows: int, correlation: float = 0.5) -> float:
    """The log ratio of RMSEs that `n_rows` test rows find with 80% power, for planning.

    It assumes independent rows, normal errors with this correlation between the two arms, and
    that seeds add no noise. Heavy tails or errors that persist in time raise it.
    """
    if n_rows < 1 or not -1 < correlation < 1:
        raise ValueError(f"need n_rows ≥ 1 and correlation in (-1, 1); got {n_rows}, {correlation}")
    return _NORMAL_POWER * ((1 - correlation**2) / n_rows) ** 0.5


def _paired(**named: ArrayLike) -> list[Floats]:
    """The arguments as finite arrays of one shape, (seeds, rows)."""
    arrays = []
    for name, values in named.items():
        try:
            array = np.asarray(values, dtype=float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must be numbers of shape (seeds, rows): {error}") from None
        if array.ndim != 2 or len(array) < 2 or array.size == 0:
            raise ValueError(
                f"{name} must have shape (seeds, rows) with at least 2 seeds, since one seed "
                f"cannot show how much seeds differ; got {array.shape}"
            )
        if not np.isfinite(array).all():
            seed, row = np.argwhere(~np.isfinite(array))[0]
            raise ValueError(f"{name} has NaN or infinity, first at seed {seed}, row {row}")
        arrays.append(array)
    if arrays[0].shape != arrays[-1].shape:
        raise ValueError(
            f"{' and '.join(named)} must have the same shape, the same seeds and rows for both "
            f"arms; got {arrays[0].shape} and {arrays[-1].shape}"
        )
    return arrays


def _seed_noise(per_seed: Floats) -> tuple[float, float]:
    return float(per_seed.var(ddof=1)) / len(per_seed), len(per_seed) - 1


def _gap(estimate: float, noises: Sequence[tuple[float, float]], per_seed: Iterable[float]) -> Gap:
    """Student's t on a sum of (variance, dof) pairs, with Satterthwaite's degrees of freedom."""
    from scipy.special import stdtr, stdtrit

    estimate = float(estimate)
    variances, dofs = np.array(noises).T
    error = float(np.sqrt(variances.sum()))
    if error > 0:
        dof = float(1 / np.sum((variances / variances.sum()) ** 2 / dofs))
        p_value = float(2 * stdtr(dof, -abs(estimate) / error))
    else:
        dof, p_value = float(dofs.min()), float(estimate == 0)
    reach, power = (float(quantile) * error for quantile in stdtrit(dof, [0.975, 0.8]))
    seeds = tuple(map(float, per_seed))
    return Gap(
        estimate, estimate - reach, estimate + reach, p_value, reach + power, error, dof, seeds
    )
