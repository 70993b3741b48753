"""A gap with its interval, and the ways in which gaps combine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

FOLD_INFLATION = 1.25


@dataclass(frozen=True)
class SampleSize:
    """What a gap was measured on, from which follows how much more would narrow it.

    `repeats` counts the independent seeds, or the searches if seeds share them. `repeat_share` is
    the part of the gap's variance that only more of those can remove.
    """

    rows: int
    repeats: int
    repeat_share: float
    repeat_name: str = "seeds"


@dataclass(frozen=True)
class Handful:
    """A few rows that weigh so much in a gap that a verdict must also hold `without` them.

    `without` is None if they leave nothing sound to judge. `rows` names them in a sentence.
    """

    rows: str
    without: "Gap | None"


@dataclass(frozen=True)
class Gap:
    """An estimate, positive in favour of the arm under test, with its 95% interval.

    `p_value` is two-sided. `detectable` is the smallest gap that had 80% power at the 5% level.
    `limit` is the most that the gap can be in either direction. Every interval stops there.
    """

    estimate: float
    ci_low: float
    ci_high: float
    p_value: float
    detectable: float
    std_error: float
    dof: float
    per_seed: tuple[float, ...]
    limit: float = inf
    sample: SampleSize | None = field(default=None, repr=False, compare=False)
    handful: Handful | None = None

    @staticmethod
    def from_noises(
        estimate: float, noises: Sequence[tuple[float, float]], per_seed: Iterable[float]
    ) -> "Gap":
        """Student's t on a sum of (variance, dof) pairs, with Satterthwaite's dof."""
        variances, dofs = np.array(noises).T
        total = variances.sum()
        dof = 1 / np.sum((variances / total) ** 2 / dofs) if total > 0 else dofs.min()
        return Gap.from_error(estimate, float(np.sqrt(total)), float(dof), per_seed)

    @staticmethod
    def from_error(estimate: float, error: float, dof: float, per_seed: Iterable[float]) -> "Gap":
        """Student's t on a standard error."""
        from scipy.special import stdtr, stdtrit

        estimate = float(estimate)
        p_value = float(2 * stdtr(dof, -abs(estimate) / error) if error > 0 else estimate == 0)
        reach, power = (float(quantile) * error for quantile in stdtrit(dof, [0.975, 0.8]))
        seeds = tuple(map(float, per_seed))
        return Gap(
            estimate, estimate - reach, estimate + reach, p_value, reach + power, error, dof, seeds
        )

    @property
    def is_positive(self) -> bool:
        """Whether the lower bound is above zero, and would be without any handful of rows."""
        if self.handful and not (self.handful.without and self.handful.without.is_positive):
            return False
        return self.ci_low > 0

    def within(self, limit: float) -> "Gap":
        low, high = max(self.ci_low, -limit), min(self.ci_high, limit)
        return replace(self, ci_low=low, ci_high=high, limit=limit)

    def rescaled(self, factor: float = 1, shift: float = 0) -> "Gap":
        """`factor` times the gap, plus a known `shift`."""
        per_seed = (factor * value + shift for value in self.per_seed)
        error = abs(factor) * self.std_error
        gap = Gap.from_error(factor * self.estimate + shift, error, self.dof, per_seed)
        if not factor:
            return gap
        handful = shared_handful([self], lambda gaps: gaps[0].rescaled(factor, shift))
        gap = replace(gap, sample=self.sample, handful=handful)
        return gap.within(abs(factor) * self.limit + abs(shift))

    def across_folds(self) -> "Gap":
        """This gap as it holds for rows that were scored by cross-validation.

        Each row then helps to fit the models that score the others, so errors move together more
        than the rows' spread shows. In simulations, the true variance was up to a quarter more.
        """
        error = self.std_error * FOLD_INFLATION**0.5
        gap = Gap.from_error(self.estimate, error, self.dof, self.per_seed).within(self.limit)
        handful = shared_handful([self], lambda gaps: gaps[0].across_folds())
        return replace(gap, sample=self.sample, handful=handful)

    def interval(self, confidence: float) -> tuple[float, float]:
        """The two-sided interval at another level, such as 0.9."""
        from scipy.special import stdtrit

        if not 0 < confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, as 0.9 does; got {confidence}")
        reach = float(stdtrit(self.dof, (1 + confidence) / 2)) * self.std_error
        return max(self.estimate - reach, -self.limit), min(self.estimate + reach, self.limit)


def shared_handful(gaps: Sequence[Gap], combine: Callable[[list[Gap]], Gap]) -> Handful | None:
    """The handful of a gap that `combine` makes from these gaps, if any of them has one."""
    handfuls = [gap.handful for gap in gaps if gap.handful]
    if not handfuls:
        return None
    if hopeless := [handful for handful in handfuls if handful.without is None]:
        return hopeless[0]
    rest = [(gap.handful.without if gap.handful else None) or gap for gap in gaps]
    return Handful(handfuls[0].rows, combine(rest))


def pool(gaps: Iterable[Gap]) -> Gap:
    """The equal-weight mean of independent gaps, such as one per data set, for those sets alone.

    `per_seed` is the mean seed by seed, or empty if the gaps differ in their number of seeds.
    """
    parts = list(gaps)
    if not parts:
        raise ValueError("pool needs at least one gap")
    aligned = len({len(gap.per_seed) for gap in parts}) == 1
    pooled = Gap.from_noises(
        float(np.mean([gap.estimate for gap in parts])),
        [((gap.std_error / len(parts)) ** 2, gap.dof) for gap in parts],
        np.mean([gap.per_seed for gap in parts], axis=0) if aligned else [],
    ).within(float(np.mean([gap.limit for gap in parts])))
    return replace(pooled, handful=shared_handful(parts, pool))


def across_sets(gaps: Sequence[Gap]) -> Gap:
    """The mean gap over data sets like these, whose true gaps may differ.

    The interval is Student's t over the sets' gaps, which needs no estimate of how much they truly
    differ. A few sets can agree by chance, so it is never narrower than that of `pool`.
    """
    if len(gaps) < 2:
        raise ValueError("a gap across data sets needs at least 2 of them")
    these = pool(gaps)
    error = float(np.std([gap.estimate for gap in gaps], ddof=1) / np.sqrt(len(gaps)))
    like_these = Gap.from_error(these.estimate, error, len(gaps) - 1, these.per_seed)
    wider = max(these, like_these.within(these.limit), key=lambda gap: gap.ci_high - gap.ci_low)
    return replace(
        wider,
        p_value=max(these.p_value, like_these.p_value),
        sample=SampleSize(0, len(gaps), 1.0, "data sets"),
        handful=shared_handful(gaps, across_sets),
    )


def spread_between(gaps: Sequence[Gap]) -> float:
    """The standard deviation of the true gaps: that of the estimates, less their own noise."""
    noise = np.mean([gap.std_error**2 for gap in gaps])
    excess = float(np.var([gap.estimate for gap in gaps], ddof=1) - noise)
    return max(excess, 0.0) ** 0.5


def against_all(gaps: Mapping[str, Gap]) -> tuple[str, Gap]:
    """The hardest rival (the smallest gap) and that gap, with the p of the claim "beats each".

    That p is the largest over the rivals, and 1 if any of them is level or ahead. The upper bound
    allows for the rival having been picked as the hardest.
    """
    if not gaps:
        raise ValueError("against_all needs at least one rival")
    hardest = min(gaps, key=lambda n: (gaps[n].estimate, gaps[n].ci_high, -gaps[n].ci_low))
    # An exact tie refutes the claim, where a rival that is ahead within its error may not.
    ties = [name for name, gap in gaps.items() if gap.ci_low == gap.ci_high == 0]
    hardest = ties[0] if ties and gaps[hardest].ci_high > 0 else hardest
    p_value = max(gap.p_value if gap.estimate > 0 else 1.0 for gap in gaps.values())
    handful = shared_handful(
        [*gaps.values()], lambda parts: against_all(dict(zip(gaps, parts, strict=True)))[1]
    )
    high = _bound_on_smallest(gaps[hardest], gaps.values())
    return hardest, replace(gaps[hardest], ci_high=high, p_value=p_value, handful=handful)


def _bound_on_smallest(hardest: Gap, gaps: Iterable[Gap]) -> float:
    """An upper bound that the smallest true gap exceeds about 2.5% of the time.

    Of several close rivals, one does well by luck. So they share the 2.5%, by Bonferroni's rule.
    Rivals that are clearly weaker take no share, and those with the same results take one.
    """
    close = {(gap.estimate, gap.std_error): gap for gap in gaps if gap.ci_low <= hardest.ci_high}
    if len(close) < 2:
        return hardest.ci_high
    return max(hardest.ci_high, min(g.interval(1 - 0.05 / len(close))[1] for g in close.values()))
