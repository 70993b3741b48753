"""A Boltzmann study as a whole: its overall verdict, and how it compares with an original."""

import pandas as pd

from qreferee.claims.boltzmann.evidence import Evidence
from qreferee.claims.boltzmann.methods import methods
from qreferee.claims.boltzmann.preparation import Criterion, judge_preparation, preparation_exhibits
from qreferee.claims.boltzmann.robustness import fragilities, robustness_exhibits, vary
from qreferee.claims.boltzmann.successes import (
    primary_exhibits,
    secondary_exhibits,
    success_exhibits,
)
from qreferee.claims.boltzmann.traps import eligible_traps, trap_exhibits
from qreferee.claims.claim import listed
from qreferee.claims.counting import all_of
from qreferee.claims.summary.overview import Overview
from qreferee.findings import Alarm, Exhibits
from qreferee.simulators.boltzmann.instances import commitment_hash


def overview(evidence: Evidence, draft: bool) -> Overview:
    design, original = evidence.design, evidence.design.reproduces
    rule = design.preparation
    criterion = judge_preparation(rule, evidence.resources) if rule else None
    verdict, reason = study_verdict(evidence, criterion, draft)
    published = original.successes if original and not draft else {}
    departures = _departures(evidence, published)
    varied = vary(evidence)
    parts = [
        primary_exhibits(evidence),
        success_exhibits(evidence, published),
        secondary_exhibits(evidence),
        preparation_exhibits(evidence, criterion),
        trap_exhibits(evidence),
        robustness_exhibits(evidence, varied),
        Exhibits(numbers={"study verdict": verdict}),
    ]
    headline = [f"Overall verdict: {verdict}, as {reason}."]
    headline += [criterion.sentence] if criterion else []
    caveats = []
    if original and departures:
        caveats.append(f"This run departs from {original.of}, so it does not reproduce it.")
    elif original and draft:
        caveats.append(f"This is a draft of a reproduction of {original.of}.")
    elif original:
        caveats.append(f"This is a reproduction of {original.of}, whose outcomes were known.")
        headline += [
            f"This run reproduces {all_of(len(published), 'published success count')}."
        ] * bool(published)
    return Overview(
        headline=" ".join([*headline, *fragilities(evidence, varied)]),
        audits=evidence.audits,
        alarms=[Alarm(name="not reproduced", detail=detail) for detail in departures],
        exhibits=Exhibits(
            tables=[table for part in parts for table in part.tables],
            figures=[figure for part in parts for figure in part.figures],
            numbers={key: value for part in parts for key, value in part.numbers.items()},
        ),
        methods=" ".join([*caveats, methods(evidence, draft)]),
        caveats=caveats,
        credits=[original.credit] if original else [],
        scores=_score_rows(evidence),
    )


def study_verdict(evidence: Evidence, criterion: Criterion | None, draft: bool) -> tuple[str, str]:
    """The first of pass, narrow, mechanism only and no-go that applies, and why."""
    claims, instances = evidence.claims, len(evidence.instances)
    if draft:
        return "none", "a draft runs the engineering instances alone"
    if not all(claim.can_rule(instances) for claim in claims.values()):
        return "none", f"{instances} instances are too few to rule"
    held = [name for name, c in claims.items() if c.ruling(name, evidence).verdict == "supported"]
    tally = f"{listed(held or ['no claim'])} {'are' if len(held) > 1 else 'is'} supported"
    if held and (rest := [name for name in claims if name not in held]):
        tally += f" but not {listed(rest)}"
    reversed_ = [name for name, effect in evidence.effects.items() if effect.estimate < 0]
    if reversed_:
        tally += f", the gain is negative in {listed(reversed_)}"
    if len(held) == len(claims) and (criterion is None or criterion.met):
        verdict, reason = "pass", tally
    elif next(iter(claims)) in held and not reversed_:
        verdict, reason = "narrow", f"{tally}, and no gain is negative"
    else:
        traps = eligible_traps(evidence)
        verdict = "mechanism only" if traps else "no-go"
        reason = f"{tally}, and the traps eligible for replay number {traps}"
    return verdict + " (exploratory)" * bool(evidence.amended), reason


def _departures(evidence: Evidence, published: dict[str, int]) -> list[str]:
    original, ours = evidence.design.reproduces, commitment_hash(evidence.design.ensemble)
    found = []
    if original and original.commitment_hash not in (None, ours):
        found.append(f"The seeds' commitment hash is {ours}, not {original.commitment_hash}.")
    differing = [
        f"{cell.name} ({count}, not {published[cell.name]})"
        for cell, rows in evidence.cells.items()
        if published.get(cell.name) not in (None, count := int(rows["success"].sum()))
    ]
    if differing:
        found.append(f"Success counts differ from the published ones: {listed(differing)}.")
    return found


def _score_rows(evidence: Evidence) -> pd.DataFrame:
    claims = evidence.claims.values()
    roles = {c.control: "control" for c in claims} | {c.treatment: "treatment" for c in claims}
    rows = pd.concat(
        runs.assign(arm=cell.name, role=roles.get(cell, "reference"))
        for cell, runs in evidence.cells.items()
    ).rename(columns={"instance_id": "dataset", "graph": "representation"})
    rows["score"] = rows["success"].astype(float)
    first = ["dataset", "arm", "role", "seed", "score"]
    return rows[[*first, *rows.columns.drop(first)]]
