"""The sentences that open a report: does the quantum part help, why, and what would one use?

Each comes from a claim that asks that question, which is told by the roles of its rivals and not
by its name. A study that does not ask a question gets no sentence on it.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import expm1

from qreferee.claims.audits import unsound_twins
from qreferee.claims.claim import Claim, listed
from qreferee.claims.counting import all_of
from qreferee.claims.evidence import Evidence
from qreferee.evaluation.comparisons import arms_of_kind, kind_of
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding

_BEATS_RIVALS = ("superiority", "benchmark", "support_region", "parity_gap", "pooled")


def answer(
    evidence: Evidence, claims: Mapping[str, Claim], findings: Sequence[Finding]
) -> list[str]:
    experiment = evidence.experiment
    asked: dict[str, list[tuple[Finding, str, list[str]]]] = {}
    for finding in findings:
        claim = claims[finding.claim]
        if claim.kind in _BEATS_RIVALS and finding.verdict != "not tested":
            arm, against = claim.arm, claim.against  # type: ignore[attr-defined]
            if question := _question(experiment, arm, against):
                asked.setdefault(question, []).append((finding, arm, against))
    # Of several claims on one question, the weakest speaks, so that none is picked to please.
    order = ["unsupported", "mixed", "inconclusive", "supported"]
    writers = {"helps": _helps, "entanglement": _entanglement, "practice": _in_practice}
    sentences = [
        write(evidence, *min(asked[question], key=lambda item: order.index(item[0].verdict)))
        for question, write in writers.items()
        if question in asked
    ]
    winners = {arm for group in asked.values() for f, arm, _ in group if f.verdict == "supported"}
    return sentences + [
        f"The weights of {arm} were given, not drawn. Its wins hold only if they were not fitted "
        "on any scored row."
        for arm in sorted(winners)
        if any(evidence.has_fixed_weights(*pair) for pair in _variants(evidence, arm))
    ]


def _variants(evidence: Evidence, arm: str) -> Iterator[tuple[str, Variant]]:
    for dataset in evidence.datasets:
        yield from ((dataset, variant) for variant in evidence.experiment.variants(dataset, arm))


def _sound_controls(evidence: Evidence, arm: str) -> set[str]:
    """The unentangled controls that read all the arm's inputs."""
    names = set(_unentangled(evidence.experiment, arm))
    for dataset, variant in _variants(evidence, arm):
        controls = [v for v in evidence.experiment.variants(dataset) if v.arm in names]
        fits = evidence.fits_of(dataset, variant, *controls)
        names -= set(unsound_twins(fits, variant, controls))
    return names


def _question(experiment: Experiment, arm: str, against: list[str]) -> str | None:
    kinds = {kind_of(experiment, rival, arm) for rival in against}
    if experiment.arms[arm].role != "quantum" or any(experiment.arms[r].naive for r in against):
        return None
    if "challenger" in kinds:
        return "practice"
    return "helps" if "matched" in kinds else "entanglement" if kinds == {"unentangled"} else None


def _unentangled(experiment: Experiment, arm: str) -> list[str]:
    return arms_of_kind(experiment, arm, "unentangled")


def _helps(evidence: Evidence, finding: Finding, arm: str, against: list[str]) -> str:
    if finding.verdict == "supported":
        if left_out := set(_unentangled(evidence.experiment, arm)) - set(against):
            return (
                f"The arm {arm} beats its matched rivals{_gap(evidence, finding)}. That claim "
                f"omits {listed(sorted(left_out))}, so it cannot show that the quantum part helps."
            )
        if not _sound_controls(evidence, arm):
            return (
                f"The arm {arm} beats its matched rivals{_gap(evidence, finding)}. With no sound "
                "unentangled twin, that cannot show that anything quantum is the reason."
            )
        return (
            f"The quantum part helps: {arm} beats every classical model that had the same "
            f"budget{_gap(evidence, finding)}."
        )
    loses = all(piece.ci_high is not None and piece.ci_high < 0 for piece in finding.slices)
    shortfall = (
        "loses to a classical model with the same budget" if loses else "has no lead that matters"
    )
    opening = {
        "unsupported": f"The quantum part does not help: {arm} {shortfall}",
        "inconclusive": f"This study cannot tell whether the quantum part of {arm} helps",
        "mixed": "The quantum part helps in some settings, and does worse in others",
    }
    return f"{opening[finding.verdict]}{_gap(evidence, finding)}."


def _entanglement(evidence: Evidence, finding: Finding, arm: str, against: list[str]) -> str:
    opening = {
        "supported": f"Entanglement matters: {arm} does worse without it",
        "unsupported": f"Entanglement adds nothing that matters to {arm}",
        "inconclusive": f"Whether entanglement adds anything to {arm} is not settled",
        "mixed": "Entanglement helps in some settings, and hurts in others",
    }
    return f"{opening[finding.verdict]}{_gap(evidence, finding)}."


def _in_practice(evidence: Evidence, finding: Finding, arm: str, against: list[str]) -> str:
    if finding.verdict == "supported":
        return (
            f"A practitioner would use {arm}: it beats the usual models{_gap(evidence, finding)}."
        )
    best = {piece.against: None for piece in finding.slices if piece.against} or against
    which = f"{' or '.join(best)}{', depending on the setting' * (len(best) > 1)}"
    if finding.verdict == "unsupported":
        return f"A practitioner would use {which}, not {arm}{_gap(evidence, finding)}."
    return f"A practitioner has no clear reason to drop {which} for {arm}{_gap(evidence, finding)}."


def _gap(evidence: Evidence, finding: Finding) -> str:
    """The deciding figures, in brackets. Several comparisons are only counted."""
    first, *others = finding.slices
    if others:
        verdicts = [piece.verdict for piece in finding.slices]
        if len(set(verdicts)) == 1:
            return f" (in {all_of(len(verdicts), 'comparison')})"
        shown, ruled_out = (verdicts.count(each) or "none" for each in ("supported", "unsupported"))
        return (
            f" (of {len(verdicts)} comparisons, a gain that matters is shown in {shown} and ruled "
            f"out in {ruled_out})"
        )
    if first.estimate is None or first.ci_low is None or first.ci_high is None:
        return ""
    metric, rival = evidence.metric, first.against or "its rivals"
    ends = first.estimate, first.ci_low, first.ci_high
    if metric.classifies:
        gap, low, high = (f"{abs(end):.3f} {'worse' if end < 0 else 'better'}" for end in ends)
    else:
        gap, low, high = (
            f"{abs(expm1(-end)):.0%} {'higher' if end < 0 else 'lower'}" for end in ends
        )
    return f" (its {metric.label} is {gap} than that of {rival}; 95% interval {low} to {high})"
