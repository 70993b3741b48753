"""Gaps between arms, with intervals that cover both the seeds and the test rows."""

import numpy as np
from numpy.typing import ArrayLike

from qreferee.statistics.gap import Gap
from qreferee.statistics.rows import (
    Blocks,
    Floats,
    class_weights,
    label_codes,
    resampling_units,
    row_noise,
    tail_dof,
)


def compare(
    scores_a: ArrayLike,
    scores_b: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    balanced: bool = False,
    groups: ArrayLike | None = None,
    blocks: Blocks = None,
    independent: bool = False,
    searches: ArrayLike | None = None,
) -> Gap:
    """By how much arm a outscores arm b. Scores have shape (seeds, rows); higher is better.

    strata: each row's class; rows are resampled within classes.
    balanced: weigh the classes equally, as balanced accuracy does.
    groups: each row's group (a patient, a machine); whole groups are resampled.
    blocks: the rows are one time series. Give a length well beyond its memory, or "auto".
    independent: each seed has its own rows, so a paired t test over seeds covers everything.
    searches: for each seed, a label for the search that chose its settings. Seeds that share a
        search share its luck, so they count as one.

    >>> gap = compare([[1, 1, 1, 0], [1, 1, 0, 1]], [[1, 0, 0, 0], [1, 0, 0, 1]])
    >>> gap.estimate, gap.ci_low < 0 < gap.ci_high
    (0.375, True)
    """
    a, b = _paired(scores_a=scores_a, scores_b=scores_b)
    bounded = bool(min(a.min(), b.min()) >= 0 and max(a.max(), b.max()) <= 1)
    return contrast(
        a - b,
        bounded=bounded,
        strata=strata,
        balanced=balanced,
        groups=groups,
        blocks=blocks,
        independent=independent,
        searches=searches,
    ).within(1.0 if bounded else np.inf)


def contrast(
    differences: ArrayLike,
    *,
    bounded: bool,
    strata: ArrayLike | None = None,
    balanced: bool = False,
    groups: ArrayLike | None = None,
    blocks: Blocks = None,
    independent: bool = False,
    searches: ArrayLike | None = None,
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
        variance, dof = _seed_noise(per_seed, searches)
        return Gap.from_noises(per_seed.mean(), [(max(variance, least), dof)], per_seed)
    per_row = d.mean(axis=0)
    units = resampling_units(per_row, groups, blocks)
    rows = row_noise(per_row, classes, weights, units, series=blocks is not None)
    variance = rows.variance + (rows.unseen if bounded else 0.0)
    return Gap.from_noises(
        per_seed.mean(), [_seed_noise(per_seed, searches), (variance, rows.dof)], per_seed
    )


def contrast_errors(
    weights: ArrayLike,
    squared_errors: ArrayLike,
    *,
    floor: float = 0.0,
    power: int = 2,
    groups: ArrayLike | None = None,
    blocks: Blocks = None,
    independent: bool = False,
    searches: ArrayLike | None = None,
) -> Gap:
    """A weighted sum of the arms' −log RMSE, from squared errors of shape (arms, seeds, rows).

    The weights [1, -1] give the mean over seeds of log(RMSE_b / RMSE_a). An RMSE under `floor`
    counts as equal to it, so that two solved tasks tie. So does one under the rounding error of
    another, which keeps the ratio finite. With `power=1` the errors are absolute, for MAE.
    """
    squared, signs = (
        np.asarray(squared_errors, dtype=float),
        -np.asarray(weights, dtype=float) / power,
    )
    if squared.min() < 0:
        raise ValueError("squared errors cannot be negative; square the errors first")
    if not 0 <= floor < np.inf:
        raise ValueError(f"floor must be zero or a positive number; got {floor}")
    n_rows = squared.shape[2]
    means = squared.mean(axis=2, keepdims=True)
    double = np.finfo(float)
    least = np.maximum(means.max(axis=0) * double.eps**power, max(floor**power, double.tiny))

    def log_ratio(mean_squares: Floats) -> Floats:
        return np.einsum("a,asr->sr", signs, np.log(np.maximum(mean_squares, least)))

    per_seed = log_ratio(means)[:, 0]
    if independent:
        return Gap.from_noises(per_seed.mean(), [_seed_noise(per_seed, searches)], per_seed)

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
    return Gap.from_noises(
        per_seed.mean(), [_seed_noise(per_seed, searches), (rows.variance, dof)], per_seed
    )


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


def _seed_noise(per_seed: Floats, searches: ArrayLike | None) -> tuple[float, float]:
    """The variance that seeds and searches give the mean, and its degrees of freedom."""
    if searches is None:
        return float(per_seed.var(ddof=1)) / len(per_seed), len(per_seed) - 1
    units = label_codes("searches", searches, len(per_seed), "seed")
    if units.max() < 1:
        raise ValueError("searches needs at least 2 labels, since one search cannot show its luck")
    noise = row_noise(per_seed, *class_weights(None, False, len(per_seed)), units, series=False)
    return noise.variance, noise.dof
