"""A gap with its interval, and the ways in which gaps combine."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np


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

    @staticmethod
    def from_noises(
        estimate: float, noises: Sequence[tuple[float, float]], per_seed: Iterable[float]
    ) -> "Gap":
        """Student's t on a sum of (variance, dof) pairs, with Satterthwaite's dof."""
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

    def within(self, limit: float) -> "Gap":
        low, high = max(self.ci_low, -limit), min(self.ci_high, limit)
        return replace(self, ci_low=low, ci_high=high, limit=limit)

    def rescaled(self, factor: float = 1, shift: float = 0) -> "Gap":
        """`factor` times the gap, plus a known `shift`."""
        noise = (factor * self.std_error) ** 2, self.dof
        per_seed = (factor * value + shift for value in self.per_seed)
        gap = Gap.from_noises(factor * self.estimate + shift, [noise], per_seed)
        return gap.within(abs(factor) * self.limit + abs(shift)) if factor else gap

    def interval(self, confidence: float) -> tuple[float, float]:
        """The two-sided interval at another level, such as 0.9."""
        from scipy.special import stdtrit

        if not 0 < confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, as 0.9 does; got {confidence}")
        reach = float(stdtrit(self.dof, (1 + confidence) / 2)) * self.std_error
        return max(self.estimate - reach, -self.limit), min(self.estimate + reach, self.limit)


def pool(gaps: Iterable[Gap]) -> Gap:
    """The equal-weight mean of independent gaps, such as one per data set.

    `per_seed` is the mean seed by seed, or empty if the gaps differ in their number of seeds.
    """
    parts = list(gaps)
    if not parts:
        raise ValueError("pool needs at least one gap")
    aligned = len({len(gap.per_seed) for gap in parts}) == 1
    return Gap.from_noises(
        float(np.mean([gap.estimate for gap in parts])),
        [((gap.std_error / len(parts)) ** 2, gap.dof) for gap in parts],
        np.mean([gap.per_seed for gap in parts], axis=0) if aligned else [],
    ).within(float(np.mean([gap.limit for gap in parts])))


def against_all(gaps: Mapping[str, Gap]) -> tuple[str, Gap]:
    """The hardest rival (the smallest gap) and that gap, with the p of the claim "beats each".

    That p is the largest over the rivals, and 1 if any of them is level or ahead.
    """
    if not gaps:
        raise ValueError("against_all needs at least one rival")
    hardest = min(gaps, key=lambda n: (gaps[n].estimate, gaps[n].ci_high, -gaps[n].ci_low))
    p_value = max(gap.p_value if gap.estimate > 0 else 1.0 for gap in gaps.values())
    return hardest, replace(gaps[hardest], p_value=p_value)
