"""Turn claims into findings, adjusting p-values within each declared family and minding gates."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from qreferee.claims.claim import Claim
from qreferee.claims.gate import gates_before
from qreferee.findings import Finding, Slice
from qreferee.statistics.multiplicity import adjust


def families(claims: Mapping[str, Claim]) -> list[list[str]]:
    """The names of the claims in each family. A claim without one stands alone."""
    members: dict[tuple[str, str], list[str]] = {}
    for name, claim in claims.items():
        key = ("family", claim.family) if claim.family else ("claim", name)
        members.setdefault(key, []).append(name)
    return list(members.values())


def assess(claims: Mapping[str, Claim], evidence: Any) -> list[Finding]:
    """A claim behind a shut gate still counts in its family, so no gate eases an adjustment."""
    contrasts = {name: claim.contrasts(name, evidence) for name, claim in claims.items()}
    for names in families(claims):
        p_values = [contrast.gap.p_value for name in names for contrast in contrasts[name]]
        adjusted = iter(adjust(p_values, claims[names[0]].multiplicity))
        for name in names:
            contrasts[name] = [replace(c, p_adjusted=next(adjusted)) for c in contrasts[name]]

    @cache
    def rule(name: str) -> Finding:
        claim = claims[name]
        shut = {n: g for n, g in gates_before(name, claims) if rule(n).verdict != "supported"}
        if stops := [gate for gate in shut if shut[gate].when_shut == "stop"]:
            return _untested(name, claim, claim.statement(evidence), stops[-1])
        finding = claim.conclude(name, evidence, contrasts[name])
        finding.self_check = claim.is_self_check(evidence)
        finding.remarks += claim.omissions(evidence)
        if shut:
            remark = f"The gate '{list(shut)[-1]}' is shut, so this claim is exploratory."
            finding.exploratory, finding.remarks = True, [remark, *finding.remarks]
        return finding

    return [rule(name) for name in claims]


def _untested(name: str, claim: Claim, statement: str, gate: str) -> Finding:
    reason = f"the gate '{gate}' is shut"
    return Finding(
        claim=name,
        kind=claim.kind,
        verdict="not tested",
        statement=statement,
        sentence=f"The claim that {statement} is not tested: {reason}.",
        quantity="",
        slices=[Slice(label="all", verdict="not tested", reason=reason)],
    )
