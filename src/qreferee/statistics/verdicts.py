"""The rules that turn stored numbers into a verdict, and into the words that explain it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qreferee.findings import Verdict
from qreferee.statistics.gap import Gap

# An exact emulator has a bound of zero and still differs by rounding error.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Ruling:
    """`reason` is a clause with the numbers, written to follow a colon."""

    verdict: Verdict
    reason: str


def signed_ruling(
    gap: Gap,
    *,
    min_effect: float,
    p_adjusted: float,
    alpha: float = 0.05,
    failed_audits: Sequence[str] = (),
) -> Ruling:
    """Rule on the claim that a gap is positive and at least `min_effect`."""
    found = f"the gap is {_described(gap)}"
    if gap.ci_high < min_effect:
        ruled_out = f"a gain of {min_effect:g} or more" if min_effect else "any gain"
        return Ruling("unsupported", f"{found}, which rules out {ruled_out}")
    if not gap.ci_low > 0:
        power = (
            f"the smallest gap that this test could reliably find is {gap.detectable:.2g}"
            if gap.detectable <= gap.limit
            else "this test could not reliably find a gap of any size"
        )
        return Ruling(
            "inconclusive", f"{found}, which allows both no gain and a gain that matters; {power}"
        )
    if not gap.estimate >= min_effect:
        return Ruling(
            "inconclusive", f"{found}, above zero but under the minimum of {min_effect:g}"
        )
    if not p_adjusted <= alpha:
        return Ruling(
            "inconclusive", f"{found}, but the adjusted p of {p_adjusted:.3g} is above {alpha:g}"
        )
    p_text = "under 0.001" if p_adjusted < 0.001 else f"of {p_adjusted:.2g}"
    reason = f"{found}, with an adjusted p {p_text}"
    if gap.ci_low < min_effect:
        reason += (
            f"; the estimate reaches {min_effect:g}, though the interval allows a smaller gain"
        )
    return _supported(reason, failed_audits)


def equivalence_ruling(gap: Gap, *, margin: float, failed_audits: Sequence[str] = ()) -> Ruling:
    """Rule on the claim that a gap lies within ± `margin`, by two one-sided tests at 5%."""
    if not margin > 0:
        raise ValueError(f"margin must be positive; got {margin}")
    if gap.ci_low > margin or gap.ci_high < -margin:
        return Ruling("unsupported", f"the gap is {_described(gap)}, wholly outside ±{margin:g}")
    low, high = gap.interval(0.9)
    found = f"the gap is {_described(gap, 0.9)}"
    if -margin < low and high < margin:
        return _supported(f"{found}, within ±{margin:g}", failed_audits)
    return Ruling("inconclusive", f"{found}, which is not shown to lie within ±{margin:g}")


def bound_ruling(
    observed: ArrayLike,
    bounds: ArrayLike,
    *,
    value_range: ArrayLike,
    why_vacuous: str = "it spans the quantity's whole range",
    allowed_rate: float = 0.0,
    failed_audits: Sequence[str] = (),
) -> Ruling:
    """Rule on the claim `observed ≤ bounds`, given one of each for every admissible case.

    A bound that reaches `value_range` is vacuous, for the reason `why_vacuous`.
    `allowed_rate` is the chance of failure that the bound itself admits, its δ. The claim is
    unsupported when a binomial test at 5% shows more failures than that.
    """
    from scipy.special import bdtrc

    values, limits = np.broadcast_arrays(np.asarray(observed, float), np.asarray(bounds, float))
    if np.isnan(values).any() or np.isnan(limits).any():
        raise ValueError("observed and bounds must not hold NaN; leave inadmissible cases out")
    if not 0 <= allowed_rate < 1:
        raise ValueError(f"allowed_rate must lie in [0, 1); got {allowed_rate}")
    cases = values.size
    if cases == 0:
        return Ruling("inconclusive", "no case is admissible, so the bound could not be checked")
    if violations := int(np.sum(values > limits + _ROUNDING)):
        failed = f"the bound fails in {violations} of {cases} cases"
        if bdtrc(violations - 1, cases, allowed_rate) <= 0.05:
            allowed = f"{allowed_rate * 100:g}%" if allowed_rate else "none"
            return Ruling("unsupported", f"{failed}, where it allows {allowed}")
        return Ruling("inconclusive", f"{failed}, which its {allowed_rate * 100:g}% could explain")
    held = f"the bound holds in {cases} of {cases} cases"
    if vacuous := int(np.sum(limits >= np.asarray(value_range))):
        return Ruling("inconclusive", f"{held}, but in {vacuous} it is vacuous, as {why_vacuous}")
    return _supported(f"{held} and is never vacuous", failed_audits)


def share_ruling(
    estimate: float | None,
    ci_low: float | None,
    ci_high: float | None,
    *,
    share: float,
    failed_audits: Sequence[str] = (),
) -> Ruling:
    """Rule on the claim that a share of variance exceeds `share`. None means undefined."""
    if estimate is None or ci_low is None or ci_high is None:
        return Ruling("inconclusive", "the share is undefined, as neither factor adds any variance")
    found = f"the share is {estimate:.2f} (95% interval {ci_low:.2f} to {ci_high:.2f})"
    if ci_low > share:
        return _supported(f"{found}, above {share:g}", failed_audits)
    if ci_high < share:
        return Ruling("unsupported", f"{found}, below {share:g}")
    return Ruling("inconclusive", f"{found}, which could lie on either side of {share:g}")


def _supported(reason: str, failed_audits: Sequence[str]) -> Ruling:
    if not failed_audits:
        return Ruling("supported", reason)
    audits = "an audit" if len(failed_audits) == 1 else "audits"
    return Ruling("inconclusive", f"{reason}, but {audits} failed ({', '.join(failed_audits)})")


def _described(gap: Gap, confidence: float = 0.95) -> str:
    low, high = (gap.ci_low, gap.ci_high) if confidence == 0.95 else gap.interval(confidence)
    digits = 3 if high - low >= 0.01 else 4
    estimate, start, end = (f"{value:+z.{digits}f}" for value in (gap.estimate, low, high))
    return f"{estimate} ({confidence:.0%} interval {start} to {end})"
