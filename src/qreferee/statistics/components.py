"""Is it the observables or the dynamics? Variance components of a balanced two-factor design.

score = mean + operator_i + dynamics_j + interaction_ij + seed_s + residual_ijs
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qreferee.statistics.gap import FOLD_INFLATION
from qreferee.statistics.rows import Floats, class_weights, label_codes, resampling_units

# The axes of (operator policies, dynamics families, seeds) along which each effect varies.
_EFFECTS = {"operator": (0,), "dynamics": (1,), "seed": (2,), "interaction": (0, 1)}
_FACTORS = ("operator", "dynamics")


@dataclass(frozen=True)
class Components:
    """Each mapping has the keys operator, dynamics, seed, interaction and residual.

    `variances` are unbiased, so they can be negative. `share` is R_op, the operator's part of
    operator plus dynamics once each is clipped at 0; it is None when both are.
    """

    mean_squares: dict[str, float]
    dof: dict[str, int]
    variances: dict[str, float]
    share: float | None


@dataclass(frozen=True)
class VarianceShare:
    """The components, with a 95% interval for their share that holds for these cells only."""

    components: Components
    ci_low: float | None
    ci_high: float | None


def variance_components(scores: ArrayLike) -> Components:
    """Decompose scores of shape (operator policies, dynamics families, seeds)."""
    table = _balanced(scores, ("operator policies", "dynamics families", "seeds"))
    policies, families, seeds = table.shape
    # Sums of squares under this are rounding error, which must not be shared out as variance.
    rounding = table.size * (1e-13 * np.abs(table).max()) ** 2
    rest = table - table.mean()
    sums, dof = {}, {}
    for name, axes in _EFFECTS.items():
        effect = rest.mean(axis=tuple({0, 1, 2} - set(axes)), keepdims=True)
        rest = rest - effect
        sums[name] = table.size * np.mean(effect**2)
        dof[name] = int(np.prod([table.shape[axis] - 1 for axis in axes]))
    sums["residual"], dof["residual"] = np.sum(rest**2), (policies * families - 1) * (seeds - 1)
    squares = {name: float(sums[name] * (sums[name] > rounding) / dof[name]) for name in sums}
    variances = {
        "operator": (squares["operator"] - squares["interaction"]) / (families * seeds),
        "dynamics": (squares["dynamics"] - squares["interaction"]) / (policies * seeds),
        "seed": (squares["seed"] - squares["residual"]) / (policies * families),
        "interaction": (squares["interaction"] - squares["residual"]) / seeds,
        "residual": squares["residual"],
    }
    return Components(squares, dof, variances, _share(*(variances[name] for name in _FACTORS)))


def attribute(
    scores: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    balanced: bool = False,
    groups: ArrayLike | None = None,
    searches: ArrayLike | None = None,
    across_folds: bool = False,
    resamples: int = 2000,
) -> VarianceShare:
    """Decompose per-row scores of shape (operator policies, dynamics families, seeds, rows).

    The interval resamples seeds and test rows, the same for every cell. A resample whose share
    is undefined counts against both ends. `across_folds` widens the interval as `Gap.across_folds`
    does. The other options are those of `compare`.
    """
    from scipy.special import ndtri, stdtrit

    table = _balanced(scores, ("operator policies", "dynamics families", "seeds", "rows"))
    if searches is not None:
        shared = label_codes("searches", searches, table.shape[2], "seed")
        by_search = [table[:, :, shared == search].mean(axis=2) for search in np.unique(shared)]
        table = np.stack(by_search, axis=2)
    n_seeds, n_rows = table.shape[2:]
    classes, weights = class_weights(strata, balanced, n_rows)
    units = resampling_units(weights, groups, None)
    components = variance_components(table @ weights)
    if components.share is None:
        return VarianceShare(components, None, None)

    # A bootstrap of a few seeds is too narrow; stretch it to the width of Student's t.
    stretch = stdtrit(n_seeds - 1, 0.975) / ndtri(0.975) * np.sqrt(n_seeds / (n_seeds - 1))
    class_totals = np.bincount(classes, weights)
    rng = np.random.default_rng(0)
    draws = []
    for _ in range(resamples):
        # Random weights in place of counts, so that no resample loses a rare class.
        drawn = rng.exponential(size=units.max() + 1)[units]
        cells = table @ (drawn * (class_totals / np.bincount(classes, drawn))[classes])
        centre = cells.mean(axis=2, keepdims=True)
        picked = cells[:, :, rng.integers(n_seeds, size=n_seeds)]
        variances = variance_components(centre + stretch * (picked - centre)).variances
        draws.append([variances[name] for name in _FACTORS])
    # Resampling noise passes for variance between cells, so move the draws back onto the estimate.
    estimate = [components.variances[name] for name in _FACTORS]
    scatter = (draws - np.mean(draws, axis=0)) * np.sqrt(FOLD_INFLATION if across_folds else 1)
    shares = [_share(*draw) for draw in estimate + scatter]
    low = np.quantile([0.0 if s is None else s for s in shares], 0.025, method="weibull")
    high = np.quantile([1.0 if s is None else s for s in shares], 0.975, method="weibull")
    return VarianceShare(
        components, float(min(low, components.share)), float(max(high, components.share))
    )


def _share(operator: float, dynamics: float) -> float | None:
    operator, dynamics = max(operator, 0.0), max(dynamics, 0.0)
    return operator / (operator + dynamics) if operator + dynamics > 0 else None


def _balanced(scores: ArrayLike, axes: tuple[str, ...]) -> Floats:
    unbalanced = "the design is unbalanced: every cell needs a finite score for every seed"
    try:
        table = np.asarray(scores, dtype=float)
    except ValueError:
        raise ValueError(unbalanced) from None
    if table.ndim != len(axes) or min(table.shape) < 2:
        raise ValueError(
            f"scores must have shape ({', '.join(axes)}), at least 2 of each; got {table.shape}"
        )
    if not np.isfinite(table).all():
        raise ValueError(unbalanced)
    return table
