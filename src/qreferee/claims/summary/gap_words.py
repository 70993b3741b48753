"""A comparison in a few plain words, which say no more and no less than its interval."""

from collections import Counter
from collections.abc import Sequence
from math import exp, expm1, log

import numpy as np

from qreferee.claims.evidence import Evidence
from qreferee.claims.summary.diagnostics import is_never_entangled
from qreferee.claims.validation import on_log_scale
from qreferee.evaluation.variant import Variant
from qreferee.findings import Slice


def compared(evidence: Evidence, arm: str, piece: Slice) -> str:
    """What follows the arm's name, such as "trails the RBF kernel by 0.02 (0.01 to 0.03)"."""
    rival = evidence.names.get(piece.against or "", "its rivals")
    if piece.estimate is None or piece.ci_low is None or piece.ci_high is None:
        return f"could not be compared with {rival}"
    if (why := _why_identical(evidence, arm, piece)) is not None:
        return f"gives the same predictions as {rival}{why}"
    if piece.ci_low > 0 or piece.ci_high < 0:
        verb = "leads" if piece.ci_low > 0 else "trails"
        return f"{verb} {rival} by {margin(evidence, piece)}"
    ends = (_signed(evidence, end) for end in (piece.estimate, piece.ci_low, piece.ci_high))
    verb = "ties with" if piece.verdict == "unsupported" else "cannot be told from"
    return "{} {} (gap {}; 95% interval {} to {})".format(verb, rival, *ends)


def margin(evidence: Evidence, piece: Slice) -> str:
    """The size of a gap whose interval lies on one side of zero."""
    ends = [piece.estimate, *sorted((piece.ci_low or 0, piece.ci_high or 0), key=abs)]
    if on_log_scale(evidence.metric) and abs(piece.estimate or 0) > log(2):
        gap, near, far = (f"{exp(min(abs(end or 0), 700)):.3g}" for end in ends)
        return f"a factor of {gap} in {evidence.metric.label} (95% interval {near} to {far})"
    gap, near, far = (_signed(evidence, end or 0).lstrip("+−") for end in ends)
    unit = f" in {evidence.metric.label}" * on_log_scale(evidence.metric)
    return f"{gap}{unit} (95% interval {near} to {far})"


def _signed(evidence: Evidence, gap: float) -> str:
    """A gap in the metric's own units or, for errors, as the share by which they are lower."""
    if on_log_scale(evidence.metric):
        share = -expm1(-gap)
        text = f"{share:+.1%}" if abs(share) < 0.1 else f"{share:+,.0%}"
    else:
        text = f"{gap:+.3f}" if abs(gap) >= 0.0005 or gap == 0 else f"{gap:+.1g}"
    return text.replace("-", "−", 1)


def what_is_missing(piece: Slice) -> str:
    """For an open comparison, a sentence on what stands in the way or what would decide it."""
    if piece.verdict != "inconclusive":
        return ""
    reason, _, needed = piece.reason.partition("; deciding it would take ")
    obstacle = reason.partition(", but ")[2]
    if obstacle:
        return f" That decides nothing, as {obstacle}."
    return f" Deciding it would take {needed}." if needed else ""


def tally(slices: Sequence[Slice]) -> str:
    """What follows the arm's name when there are several comparisons. The count comes first."""
    led = sum((piece.estimate or 0) > 0 for piece in slices)
    trailed = sum((piece.estimate or 0) < 0 for piece in slices)
    verb, count = ("led", led) if led > trailed else ("trailed", trailed)
    verb, count = (verb, count) if count else ("tied", len(slices))
    verdicts = Counter(piece.verdict for piece in slices)
    shown, ruled_out = (verdicts[each] or "none" for each in ("supported", "unsupported"))
    return (
        f"{verb} in {count} of {len(slices)} comparisons with its hardest rival; a gain that "
        f"matters is shown in {shown} and ruled out in {ruled_out}"
    )


def _why_identical(evidence: Evidence, arm: str, piece: Slice) -> str | None:
    """None unless the two predict alike. Then the reason, if it is known, as a clause."""
    if piece.estimate != 0 or not piece.against:
        return None
    dataset = str(piece.where["dataset"])
    ours, theirs = (_variant(evidence, dataset, name, piece) for name in (arm, piece.against))
    if evidence.is_its_twin_exactly(dataset, ours, theirs):
        is_product = is_never_entangled(evidence.diagnostics(dataset, ours))
        return ", since it is never entangled" if is_product else ", since their values are equal"
    if not np.array_equal(evidence.outcomes(dataset, ours), evidence.outcomes(dataset, theirs)):
        return None
    is_perfect = evidence.metric.sign > 0 and evidence.mean(dataset, ours) == 1
    return ", since both are right on every row" if is_perfect else ""


def _variant(evidence: Evidence, dataset: str, arm: str, piece: Slice) -> Variant:
    return next(
        variant
        for variant in evidence.experiment.variants(dataset, arm)
        if all(piece.where.get(axis, value) == value for axis, value in variant.where.items())
    )
