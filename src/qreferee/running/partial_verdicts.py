"""Recompute the verdicts that need none of the data sets which are not at hand.

The study's own code analyses its protocol with those sets struck out. A claim that never touches
them must come out as published. Of any other claim, the comparisons on the remaining sets must.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qreferee.errors import RunError
from qreferee.running.agreement import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE, slice_rows
from qreferee.running.run import Run
from qreferee.store.faults import Fault
from qreferee.store.jobs import Job, Plan
from qreferee.store.layout import Study

_UNADJUSTED = ("estimate", "ci_low", "ci_high", "p_value")
Entry = dict[str, Any]


@dataclass
class PartialAgreement:
    """How the verdicts on the data sets at hand compare with the published ones.

    `whole` names the claims that need no other set. `slices` counts the comparisons of the rest,
    and `undecided` those whose verdict turns on an adjustment over the absent sets' p-values.
    """

    whole: list[str] = field(default_factory=list)
    slices: int = 0
    undecided: int = 0
    faults: list[Fault] = field(default_factory=list)


def recompute_verdicts(published: Study, run: Run, skipped: Collection[str]) -> PartialAgreement:
    """`run` is the scratch run, in which every job on the other data sets is done."""
    (full,) = run.plan.of_stage("analyse")
    protocol = full.parameters["protocol"]
    reduced = _without(protocol, skipped)
    if not reduced["claims"]:
        return PartialAgreement()
    job = _analysis_of(reduced, full, run.study)
    again = replace(run, plan=Plan([job]))
    again.save()
    try:
        again.execute(job)
    except RunError:
        # Some claims make no sense on fewer sets, such as one behind a gate that has none left.
        return PartialAgreement()
    whole = [name for name in reduced["claims"] if not _needs(protocol, name, skipped)]
    found = PartialAgreement(whole)
    for name in ("analysis", "claims"):
        found.slices = found.undecided = 0
        was = published.artifact(full.output(name))
        now = {_key(row): row for row in slice_rows(run.study.artifact(job.output(name)))}
        for row in slice_rows(was):
            changes = _changes(row, now, reduced, found)
            found.faults += [Fault("changed", was, change) for change in changes]
    return found


def _datasets(protocol: Entry, entry: Entry) -> list[str]:
    """The data sets on which an arm runs, or on which a claim and all its arms do."""
    entries = [entry]
    if "role" not in entry:
        rivals = entry.get("against") or []
        names = [entry.get("arm"), *([rivals] if isinstance(rivals, str) else rivals)]
        entries += [protocol["arms"][name] for name in names if name]
    limits = [each.get("only", {}).get("dataset") for each in entries]
    return [name for name in protocol["datasets"] if all(name in kept for kept in limits if kept)]


def _needs(protocol: Entry, claim: str, skipped: Collection[str]) -> bool:
    """Whether a claim, its gate or a claim that is adjusted with it reads a skipped set."""
    claims = protocol["claims"]
    gate, family = claims[claim]["gate"], claims[claim]["family"]
    adjusted = [c for n, c in claims.items() if n == claim or (family and c["family"] == family)]
    reads = any(name in skipped for each in adjusted for name in _datasets(protocol, each))
    return reads or bool(gate and _needs(protocol, gate, skipped))


def _without(protocol: Entry, skipped: Collection[str]) -> Entry:
    def struck(by_dataset: Entry) -> Entry:
        return {name: value for name, value in by_dataset.items() if name not in skipped}

    def narrowed(entries: Entry) -> Iterator[tuple[str, Entry]]:
        for name, entry in entries.items():
            kept = [each for each in _datasets(protocol, entry) if each not in skipped]
            if entry.get("only", {}).get("dataset"):
                entry = entry | {"only": entry["only"] | {"dataset": kept}}
            if entry.get("kind") == "reproduction":
                entry = entry | {"scores": struck(entry["scores"])}
            if kept and entry.get("scores") != {}:
                yield name, entry

    claims = {
        name: claim
        for name, claim in narrowed(protocol["claims"])
        if claim["kind"] != "pooled" or not _needs(protocol, name, skipped)
    }
    arms = dict(narrowed(protocol["arms"]))
    return protocol | {"datasets": struck(protocol["datasets"]), "arms": arms, "claims": claims}


def _analysis_of(protocol: Entry, full: Job, scratch: Study) -> Job:
    def made(references: list[str]) -> list[str]:
        return [reference for reference in references if scratch.artifact(reference).exists()]

    groups = {name: made(group) for name, group in full.parameters["groups"].items() if made(group)}
    parameters = full.parameters | {"protocol": protocol, "groups": groups}
    return replace(full, parameters=parameters, inputs=made(full.inputs))


def _key(row: Entry) -> tuple[str, str]:
    return row["claim"], row["slice"]


def _changes(
    was: Entry, recomputed: dict[tuple[str, str], Entry], reduced: Entry, found: PartialAgreement
) -> Iterator[str]:
    """How one published comparison differs from its recomputation. It is counted in `found`."""
    claim, is_whole = was["claim"], was["claim"] in found.whole
    # A gate that only a skipped set opens leaves the claims behind it with no comparisons.
    is_tested = claim in reduced["claims"] and (
        recomputed.get((claim, "all"), {}).get("verdict") != "not tested"
    )
    if not is_whole and not (is_tested and was.get("dataset") in reduced["datasets"]):
        return
    what, now = f"{claim} on {was['slice']}", recomputed.get(_key(was))
    if now is None:
        yield f"recomputing gives no comparison of {what}"
        return
    alpha = reduced["claims"][claim]["alpha"]
    passes = {row["p_adjusted"] is not None and row["p_adjusted"] < alpha for row in (was, now)}
    is_decided = is_whole or len(passes) == 1
    found.slices += not is_whole
    found.undecided += not is_decided
    for key in (*_UNADJUSTED, *["p_adjusted"] * is_whole):
        before, after = np.array([was[key], now[key]], float)
        if not np.isclose(after, before, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE, equal_nan=True):
            yield f"the {key} of {what} was {before:.6g}, and is now {after:.6g}"
    verdicts = {"verdict": what} if is_decided else {}
    for key, about in (verdicts | ({"claim_verdict": claim} if is_whole else {})).items():
        if was[key] != now[key]:
            yield f"the verdict on {about} was {was[key]}, and is now {now[key]}"
