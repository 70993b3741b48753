"""The sentences that open a report: does the quantum part help, why, and what would one use?

Each comes from the claims that ask that question, which is told by the kinds of their rivals and
not by their names. A study that does not ask a question gets no sentence on it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qreferee.claims.arm_names import capitalised
from qreferee.claims.audits import unsound_twins
from qreferee.claims.claim import Claim, listed
from qreferee.claims.evidence import Evidence
from qreferee.claims.pairing import counterparts
from qreferee.claims.summary.gap_words import compared, margin, tally, what_is_missing
from qreferee.evaluation.comparisons import arms_of_kind, kind_of
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Finding

_BEATS_RIVALS = ("superiority", "benchmark", "support_region", "parity_gap", "pooled")
_WEAKEST_FIRST = ("unsupported", "mixed", "inconclusive", "supported")
_MOST_RIVALS_NAMED = 6
_OPENINGS = {
    "helps": {
        "supported": "The quantum part helps",
        "unsupported": "The quantum part does not help",
        "inconclusive": "Whether the quantum part helps is open",
    },
    "resource": {
        "supported": "{Resource} matters",
        "unsupported": "{Resource} adds nothing that matters",
        "inconclusive": "Whether {resource} matters is open",
    },
    "practice": {
        "supported": "A practitioner would use {arm}",
        "unsupported": "A practitioner gains nothing",
        "inconclusive": "Whether a practitioner would gain is open",
    },
}
_TOPICS = {
    "helps": "Against rivals with the same budget",
    "resource": "Against itself without {resource}",
    "practice": "Against the usual models",
}


@dataclass(frozen=True)
class _Asked:
    """A claim that puts one of the three questions about an arm."""

    finding: Finding
    arm: str
    against: list[str]


def answer(
    evidence: Evidence, claims: Mapping[str, Claim], findings: Sequence[Finding]
) -> dict[str, list[str]]:
    """Each sentence, with the claims that it speaks for."""
    asked: dict[str, dict[str, _Asked]] = {question: {} for question in _OPENINGS}
    tested = (finding for finding in findings if finding.verdict != "not tested")
    # Of several claims on one question and arm, the weakest speaks, so none is picked to please.
    for finding in sorted(tested, key=lambda finding: _WEAKEST_FIRST.index(finding.verdict)):
        if (claim := claims[finding.claim]).kind in _BEATS_RIVALS:
            each = _Asked(finding, claim.arm, claim.against)  # type: ignore[attr-defined]
            if question := _question(evidence.experiment, each):
                asked[question].setdefault(each.arm, each)
    sentences: dict[str, list[str]] = {}
    last_grounds = ""
    for question, by_arm in asked.items():
        if group := [by_arm[arm] for arm in evidence.experiment.arms if arm in by_arm]:
            write = _of_several if group[1:] else _of_one
            sentence = write(evidence, question, *group)
            opening, _, grounds = sentence.partition(": ")
            if grounds and grounds == last_grounds:
                sentence = f"{opening}, on the same grounds."
            last_grounds = grounds
            if question == "helps":
                sentence += "".join(_on_the_bypass(evidence, each) for each in group)
            sentences[sentence] = [each.finding.claim for each in group]
    return sentences


def _question(experiment: Experiment, asked: _Asked) -> str | None:
    arms, kinds = experiment.arms, {kind_of(experiment, r, asked.arm) for r in asked.against}
    if arms[asked.arm].role != "quantum" or any(arms[rival].naive for rival in asked.against):
        return None
    if "challenger" in kinds:
        return "practice"
    return "helps" if "matched" in kinds else "resource" if kinds == {"unentangled"} else None


def _words(evidence: Evidence, arm: str) -> dict[str, str]:
    """What the openings leave to be filled in."""
    experiment = evidence.experiment
    dataset = next(name for name in evidence.datasets if experiment.variants(name, arm))
    resource = evidence.resource(dataset, experiment.variants(dataset, arm)[0])
    return {
        "arm": evidence.names[arm],
        "resource": resource,
        "Resource": resource.capitalize(),
    }


def _of_one(evidence: Evidence, question: str, asked: _Asked) -> str:
    words, (first, *others) = _words(evidence, asked.arm), asked.finding.slices
    if others:
        said = f"{_TOPICS[question]}, {{arm}} ".format(**words) + tally(asked.finding.slices)
        is_yes = question == "helps" and asked.finding.verdict == "supported"
        return f"{said}.{_doubt(evidence, asked) * is_yes}"
    opening = _OPENINGS[question][asked.finding.verdict].format(**words)
    subject = "it" if words["arm"] in opening else words["arm"]
    if asked.finding.verdict != "supported":
        gap = compared(evidence, asked.arm, first)
        return f"{opening}: {subject} {gap}.{what_is_missing(first)}"
    won = f"{subject} beats {_beaten(evidence, asked)}, by {'at least ' * bool(asked.against[1:])}"
    won += margin(evidence, first)
    if question == "helps" and (doubt := _doubt(evidence, asked)):
        return f"{capitalised(won, evidence.experiment)}.{doubt}"
    return f"{opening}: {won}."


def _of_several(evidence: Evidence, question: str, *group: _Asked) -> str:
    """The verdict on each model under test by name, and the figures of the best."""
    names = evidence.names
    outcomes = {
        "supported": "shown",
        "mixed": "shown in only some settings",
        "inconclusive": "open",
        "unsupported": "ruled out",
    }
    parts = [
        f"{outcome} for {listed(arms)}"
        for verdict, outcome in outcomes.items()
        if (arms := [names[each.arm] for each in group if each.finding.verdict == verdict])
    ]
    best = max(group, key=lambda each: sum(p.estimate or 0 for p in each.finding.slices))
    first, *others = best.finding.slices
    figures = tally(best.finding.slices) if others else compared(evidence, best.arm, first)
    topic = _TOPICS[question].format(**_words(evidence, best.arm)).replace("itself", "themselves")
    return f"{topic}, a gain is {'; '.join(parts)}. The best, {names[best.arm]}, {figures}."


def _on_the_bypass(evidence: Evidence, asked: _Asked) -> str:
    """A sentence if the model does as well without its quantum parts, on every table."""
    experiment, gaps = evidence.experiment, []
    for dataset in evidence.datasets:
        for variant in experiment.variants(dataset, asked.arm):
            rivals = (
                v for a in asked.against for v in counterparts(experiment, dataset, variant, a)
            )
            bypasses = (rival for rival in rivals if rival.fixed.get("stand_in") == "bypass")
            gaps += [evidence.gap(dataset, variant, bypass) for bypass in bypasses]
    least = asked.finding.slices[0].min_effect or 0
    if not gaps or any(gap.estimate >= least for gap in gaps):
        return ""
    name = capitalised(evidence.names[asked.arm], experiment)
    is_shown = asked.finding.verdict == "unsupported" and all(g.ci_high < least for g in gaps)
    return f" {name} does as well without its circuit{'' if is_shown else ', on these rows'}."


def _beaten(evidence: Evidence, asked: _Asked) -> str:
    """The rivals by name. Many are counted, and the hardest of them is named."""
    names = evidence.names
    twins = set(arms_of_kind(evidence.experiment, asked.arm, "unentangled")) & set(asked.against)
    others = [names[arm] for arm in asked.against if arm not in twins]
    if len(others) > _MOST_RIVALS_NAMED:
        hardest = names[asked.finding.slices[0].against or asked.against[0]]
        return f"all {len(asked.against)} classical arms here, of which the best is {hardest}"
    if not others or len(twins) == 1:
        return listed([names[arm] for arm in asked.against])
    return listed([*others, *["its twins"] * bool(twins)])


def _doubt(evidence: Evidence, asked: _Asked) -> str:
    """Why a win over matched rivals cannot be put down to the quantum part, or nothing."""
    experiment = evidence.experiment
    twins = arms_of_kind(experiment, asked.arm, "unentangled")
    if left_out := [evidence.names[arm] for arm in twins if arm not in asked.against]:
        return f" That omits {listed(left_out)}, so it cannot show that the quantum part helps."
    sound = set(twins)
    for dataset in evidence.datasets:
        controls = [variant for variant in experiment.variants(dataset) if variant.arm in twins]
        for variant in experiment.variants(dataset, asked.arm):
            fits = evidence.fits_of(dataset, variant, *controls)
            sound -= set(unsound_twins(fits, variant, controls))
    if sound:
        return ""
    return " With no sound twin, that cannot show that anything quantum is the reason."
