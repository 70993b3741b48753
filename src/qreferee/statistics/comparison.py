"""Gaps between arms, with intervals that cover both the seeds and the test rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qreferee.statistics.gap import Gap, SampleSize
from qreferee.statistics.handful import heavy_losses, thin_classes
from qreferee.statistics.rows import (
    Blocks,
    Floats,
    class_weights,
    label_codes,
    resampling_units,
    row_noise,
    tail_dof,
)

# Cross-validation seldom has more folds than this, and a test set seldom has as few rows.
_MOST_FOLDS = 20
_FOLD_ADVICE = (
    "Scores of whole folds cannot give a valid interval, since folds share their training rows. "
    "Give each row's out-of-fold score, or pass the predictions to `judge`. If each score comes "
    "from separate data, give the shape (runs, 1) and independent=True."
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

    Two seeds of each arm, with a hit or a miss on each of 100 test rows:

    >>> mine = [[1] * 90 + [0] * 10, [1] * 88 + [0] * 12]
    >>> other = [[1] * 75 + [0] * 25, [1] * 77 + [0] * 23]
    >>> gap = compare(mine, other)
    >>> f"{gap.estimate:.2f}, from {gap.ci_low:.2f} to {gap.ci_high:.2f}"
    '0.13, from 0.04 to 0.22'
    """
    a, b = _paired(scores_a=scores_a, scores_b=scores_b)
    bounded = bool(min(a.min(), b.min()) >= 0 and max(a.max(), b.max()) <= 1)
    averages = bounded and a.shape[1] <= _MOST_FOLDS and not np.isin([a, b], (0, 1)).all()
    said_to_be_rows = any(option is not None for option in (strata, groups, blocks))
    if averages and not (independent or said_to_be_rows) and (a != b).any():
        raise ValueError(
            f"scores of shape {a.shape} between 0 and 1 look like means over folds, and compare "
            f"needs a score for each row. {_FOLD_ADVICE}"
        )
    return contrast(
        a - b,
        # One more row each way stands for a hit and a miss, which a run's mean score is not.
        bounded=bounded and not (averages and independent),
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
    # The variance of huge or tiny scores would leave the range of a double.
    size = float(np.abs(d).max())
    unit = size if size > 1e100 or (0 < size < 1e-100 and not bounded) else 1.0
    d = d / unit
    if independent:
        least = 2 / (len(d) / weights.max() + 2) ** 2 if bounded else 0.0
        return _over_seeds(d @ weights, searches, least).rescaled(unit)
    per_row = d.mean(axis=0)
    units = resampling_units(per_row, groups, blocks)

    def gap_of(kept: NDArray[np.bool_]) -> Gap:
        # A row that is left out has no weight, so groups and blocks stay whole.
        share = weights if kept.all() else weights * kept / weights[kept].sum()
        rows = row_noise(per_row, classes, share, units, series=blocks is not None)
        noise = rows.variance + (rows.unseen if bounded else 0.0), rows.dof
        return _over_seeds_and_rows(d @ share, searches, noise, d - per_row, share)

    handful = thin_classes(classes, gap_of) if balanced else None
    return replace(gap_of(np.ones(d.shape[1], dtype=bool)), handful=handful).rescaled(unit)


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
    squared, signs = np.asarray(squared_errors, dtype=float), -np.asarray(weights, float) / power
    if not np.isfinite(squared).all():
        raise ValueError("the errors hold NaN or infinity; look for wild targets or predictions")
    if squared.min() < 0:
        raise ValueError("squared errors cannot be negative; square the errors first")
    if not 0 <= floor < np.inf:
        raise ValueError(f"floor must be zero or a positive number; got {floor}")

    def gap_of(errors: Floats) -> Gap:
        return _log_ratio(signs, errors, floor, power, groups, blocks, independent, searches)

    handful = None if independent else heavy_losses(squared, gap_of)
    return replace(gap_of(squared), handful=handful)


def _log_ratio(
    signs: Floats,
    squared: Floats,
    floor: float,
    power: int,
    groups: ArrayLike | None,
    blocks: Blocks,
    independent: bool,
    searches: ArrayLike | None,
) -> Gap:
    n_rows = squared.shape[2]
    means = squared.mean(axis=2, keepdims=True)
    double = np.finfo(float)
    least = np.maximum(means.max(axis=0) * double.eps**power, max(floor**power, double.tiny))

    def log_ratio(mean_squares: Floats) -> Floats:
        return np.einsum("a,asr->sr", signs, np.log(np.maximum(mean_squares, least)))

    per_seed = log_ratio(means)[:, 0]
    if independent:
        return _over_seeds(per_seed, searches)

    relative = (means > least) * (squared - means) / np.maximum(means, least)
    by_seed = np.einsum("a,asr->sr", signs, relative)
    influence = by_seed.mean(axis=0)
    units = resampling_units(influence, groups, blocks)
    # That slope understates a unit that holds most of the error, so recompute the gap without each.
    sizes = np.bincount(units)
    sums = np.array([[np.bincount(units, seed) for seed in arm] for arm in squared])
    without = log_ratio((sums.sum(axis=2, keepdims=True) - sums) / (n_rows - sizes)).mean(axis=0)
    pull = (n_rows - sizes) * (per_seed.mean() - without)
    influence += ((pull - np.bincount(units, influence)) / sizes)[units]

    classes, row_weights = class_weights(None, False, n_rows)
    rows = row_noise(influence, classes, row_weights, units, series=blocks is not None)
    noise = rows.variance, min(rows.dof, tail_dof(influence, units))
    deviations = by_seed - by_seed.mean(axis=0)
    return _over_seeds_and_rows(per_seed, searches, noise, deviations, row_weights)


def _over_seeds(per_seed: Floats, searches: ArrayLike | None, least: float = 0.0) -> Gap:
    variance, dof = _seed_noise(per_seed, searches)
    gap = Gap.from_noises(per_seed.mean(), [(max(variance, least), dof)], per_seed)
    return replace(gap, sample=_sample(0, per_seed, searches, 1.0))


def _over_seeds_and_rows(
    per_seed: Floats,
    searches: ArrayLike | None,
    rows: tuple[float, float],
    deviations: Floats,
    weights: Floats,
) -> Gap:
    """`deviations` are each seed's departures, row by row, from the mean over seeds."""
    seeds = _seed_noise(per_seed, searches)
    gap = Gap.from_noises(per_seed.mean(), [seeds, rows], per_seed)
    # Seeds also differ by which rows they happen to get right, and more rows average that away.
    scatter = weights * (deviations - (deviations @ weights)[:, None])
    by_chance = float(np.sum(scatter**2)) / (len(per_seed) * (len(per_seed) - 1))
    share = max(seeds[0] - by_chance, 0.0) / ((seeds[0] + rows[0]) or 1.0)
    sample = _sample(len(weights), per_seed, searches, share)
    if sample.repeats < len(per_seed) and gap.std_error > 0:
        gap = Gap.from_error(gap.estimate, gap.std_error, _cautious_dof([seeds, rows]), per_seed)
    return replace(gap, sample=sample)


def _cautious_dof(noises: list[tuple[float, float]]) -> float:
    """Degrees of freedom that give Banerjee's 95% interval, which never covers too little.

    Satterthwaite's are too many whenever two or three searches agree by chance.
    """
    from scipy.special import stdtridf, stdtrit

    variances, dofs = np.array(noises).T
    return float(stdtridf(0.975, np.sqrt(np.average(stdtrit(dofs, 0.975) ** 2, weights=variances))))


def _sample(rows: int, per_seed: Floats, searches: ArrayLike | None, share: float) -> SampleSize:
    repeats = len(per_seed if searches is None else set(np.asarray(searches).tolist()))
    return SampleSize(rows, repeats, share, "seeds" if repeats == len(per_seed) else "searches")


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
                + f". {_FOLD_ADVICE}"
                * (0 < array.size <= _MOST_FOLDS)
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
