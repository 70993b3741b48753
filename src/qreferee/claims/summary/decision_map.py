"""Every claim's verdict on every data set, with the comparison that decided it."""

from typing import Any

from qreferee.claims.overall import overall
from qreferee.claims.registry import claim_class
from qreferee.findings import Column, Exhibits, Finding, Slice, Table, Verdict


def with_decision_map(exhibits: Exhibits, findings: list[Finding]) -> Exhibits:
    """Put the map first, if the study has several claims and its slices name data sets."""
    named = (piece.where.get("dataset") for finding in findings for piece in finding.slices)
    datasets = [str(dataset) for dataset in dict.fromkeys(named) if dataset is not None]
    if len(findings) < 2 or not datasets:
        return exhibits
    grid: list[list[Any]] = []
    reasons: list[list[Any]] = []
    for finding in findings:
        claim = finding.claim + " (exploratory)" * finding.exploratory
        combination = claim_class(finding.kind).combination
        verdicts: list[Verdict | None] = []
        for dataset in datasets:
            slices = [piece for piece in finding.slices if piece.where.get("dataset") == dataset]
            verdicts.append(verdict := overall(slices, combination).verdict if slices else None)
            if verdict:
                reason = _deciding_reason(verdict, slices)
                reasons.append([f"{claim} on {dataset}", f"{verdict}; {reason}"])
        grid.append([claim, finding.verdict, *verdicts])
    tables = [
        Table(
            name="decision_map",
            caption="Each claim's verdict, overall and on each data set.",
            columns=[Column(heading=heading) for heading in ("Claim", "Overall", *datasets)],
            rows=grid,
        ),
        Table(
            name="decision_reasons",
            caption="The reason for each verdict. Of several comparisons on one data set, it "
            "quotes the closest call among those that decided the verdict.",
            columns=[Column(heading="Claim"), Column(heading="Verdict and reason")],
            rows=reasons,
        ),
    ]
    return exhibits.model_copy(update={"tables": [*tables, *exhibits.tables]})


def _deciding_reason(verdict: Verdict, slices: list[Slice]) -> str:
    if len(slices) == 1:
        return slices[0].reason
    agreeing = [piece for piece in slices if piece.verdict == verdict]
    deciding = agreeing or [piece for piece in slices if piece.verdict != "supported"]
    closest = min(deciding, key=lambda s: abs((s.estimate or 0) - (s.min_effect or 0)))
    place = closest.label.removeprefix(f"{closest.where['dataset']}, ")
    return f"{place} (one of {len(slices)}): {closest.reason}"
