"""Recompute the verdicts that need none of the data sets which are not at hand.

The study's own code analyses its protocol with those sets struck out. A claim that never touches
them must come out as published. Of any other claim, the comparisons on the remaining sets must.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qreferee.errors import RunError
from qreferee.running.agreement import number_changes, slice_rows, verdict_changes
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
    faults = []
    # Both artifacts hold every comparison, so either serves to count them.
    for name in ("analysis", "claims"):
        was, now = published.artifact(full.output(name)), run.study.artifact(job.output(name))
        comparisons = list(_comparisons(slice_rows(was), slice_rows(now), reduced, whole))
        faults += [Fault("changed", was, line) for each in comparisons for line in each.changes()]
    in_part = [each for each in comparisons if not each.is_whole]
    return PartialAgreement(whole, len(in_part), sum(not c.is_decided for c in in_part), faults)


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


@dataclass(frozen=True)
class _Comparison:
    """A published comparison and its recomputation. It `is_whole` if its claim is."""

    was: Entry
    now: Entry | None
    is_whole: bool
    alpha: float

    @property
    def is_decided(self) -> bool:
        """Whether the adjustment for the skipped sets leaves it on the same side of alpha."""
        values = [row["p_adjusted"] for row in (self.was, self.now) if row]
        return self.is_whole or len({p is not None and p < self.alpha for p in values}) == 1

    def changes(self) -> Iterator[str]:
        claim, was, now = self.was["claim"], self.was, self.now
        what = f"{claim} on {was['slice']}"
        if now is None:
            yield f"recomputing gives no comparison of {what}"
            return
        keys = [*_UNADJUSTED, *["p_adjusted"] * self.is_whole]
        yield from number_changes(
            *({f"the {k} of {what}": np.array([row[k]], float) for k in keys} for row in (was, now))
        )
        if self.is_decided:
            yield from verdict_changes({what: was["verdict"]}, {what: now["verdict"]})
        if self.is_whole:
            yield from verdict_changes({claim: was["claim_verdict"]}, {claim: now["claim_verdict"]})


def _comparisons(
    published: list[Entry], recomputed: list[Entry], reduced: Entry, whole: list[str]
) -> Iterator[_Comparison]:
    """Those of the published comparisons that the `reduced` protocol should give again."""
    by_slice = {(row["claim"], row["slice"]): row for row in recomputed}
    for was in (row for row in published if row["claim"] in reduced["claims"]):
        claim = was["claim"]
        # A gate that only a skipped set opens leaves the claims behind it with no comparisons.
        is_tested = by_slice.get((claim, "all"), {}).get("verdict") != "not tested"
        if claim in whole or (is_tested and was.get("dataset") in reduced["datasets"]):
            now = by_slice.get((claim, was["slice"]))
            yield _Comparison(was, now, claim in whole, reduced["claims"][claim]["alpha"])
