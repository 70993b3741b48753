"""The rules that turn stored numbers into a verdict, and into the words that explain it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qreferee.findings import Verdict
from qreferee.statistics.gap import Gap
from qreferee.statistics.power import what_would_find

# An exact emulator has a bound of zero and still differs by rounding error.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Ruling:
    """A verdict and its reason.

    `reason` is a clause with the numbers, written to follow a colon.
    """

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
    return _beyond_handful(
        gap,
        _signed_ruling(gap, min_effect, p_adjusted, alpha, failed_audits),
        lambda rest: _signed_ruling(rest, min_effect, rest.p_value, alpha, ()),
    )


def _signed_ruling(
    gap: Gap, min_effect: float, p_adjusted: float, alpha: float, failed_audits: Sequence[str]
) -> Ruling:
    found = f"the gap is {_described(gap)}"
    if gap.ci_high < min_effect:
        ruled_out = f"a gain of {min_effect:g} or more" if min_effect else "any gain"
        return Ruling("unsupported", f"{found}, which rules out {ruled_out}")
    if not gap.ci_low > 0:
        allows = "allows both no gain and a gain that matters"
        if gap.ci_high < gap.limit:
            allows = f"rules out a gain above {_rounded_up(gap.ci_high)} but {allows}"
        elif gap.detectable > gap.limit:
            allows += ", as this test could not reliably find a gap of any size"
        distance = max(gap.estimate, min_effect, min_effect - gap.estimate)
        return Ruling("inconclusive", f"{found}, which {allows}{_to_decide(gap, distance)}")
    if not gap.estimate >= min_effect:
        return Ruling(
            "inconclusive",
            f"{found}, above zero but under the minimum of {min_effect:g}, and a gain above "
            f"{_rounded_up(gap.ci_high)} is ruled out{_to_decide(gap, min_effect - gap.estimate)}",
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
    return _beyond_handful(
        gap,
        _equivalence_ruling(gap, margin, failed_audits),
        lambda rest: _equivalence_ruling(rest, margin, ()),
    )


def _equivalence_ruling(gap: Gap, margin: float, failed_audits: Sequence[str]) -> Ruling:
    if gap.ci_low > margin or gap.ci_high < -margin:
        return Ruling("unsupported", f"the gap is {_described(gap)}, wholly outside ±{margin:g}")
    low, high = gap.interval(0.9)
    found = f"the gap is {_described(gap, 0.9)}"
    if -margin < low and high < margin:
        return _supported(f"{found}, within ±{margin:g}", failed_audits)
    advice = _to_decide(gap, abs(margin - abs(gap.estimate)))
    return Ruling("inconclusive", f"{found}, which is not shown to lie within ±{margin:g}{advice}")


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


def _beyond_handful(gap: Gap, ruling: Ruling, rule: Callable[[Gap], Ruling]) -> Ruling:
    """The ruling, unless it rests on a handful of rows."""
    if gap.handful is None:
        return ruling
    rows, rest = gap.handful.rows, gap.handful.without
    rests = f"the gap is {_described(gap)}, but it rests on {rows}"
    if rest is None:
        return Ruling("inconclusive", rests)
    if ruling.verdict == "inconclusive":
        return Ruling("inconclusive", f"{ruling.reason}; much hangs on {rows}")
    if ruling.verdict == rule(rest).verdict:
        return ruling
    return Ruling("inconclusive", f"{rests}, and is otherwise {_described(rest)}")


def _to_decide(gap: Gap, distance: float) -> str:
    """A clause on what it would take to tell apart two gaps that lie `distance` apart."""
    needed = what_would_find(gap, distance)
    return f"; deciding it would take {needed}" if needed else ""


def _rounded_up(bound: float) -> str:
    step = 10.0 ** (np.floor(np.log10(bound)) - 1) if bound > 0 else 1.0
    return f"{np.ceil(bound / step - 1e-9) * step:z.2g}"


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
