"""Turn claims into findings, adjusting p-values within each declared family."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from qreferee.claims.claim import Claim
from qreferee.findings import Finding
from qreferee.statistics.multiplicity import adjust


def families(claims: Mapping[str, Claim]) -> list[list[str]]:
    """The names of the claims in each family. A claim without one stands alone."""
    members: dict[tuple[str, str], list[str]] = {}
    for name, claim in claims.items():
        key = ("family", claim.family) if claim.family else ("claim", name)
        members.setdefault(key, []).append(name)
    return list(members.values())


def assess(claims: Mapping[str, Claim], evidence: Any) -> list[Finding]:
    contrasts = {name: claim.contrasts(name, evidence) for name, claim in claims.items()}
    for names in families(claims):
        p_values = [contrast.gap.p_value for name in names for contrast in contrasts[name]]
        adjusted = iter(adjust(p_values, claims[names[0]].multiplicity))
        for name in names:
            contrasts[name] = [replace(c, p_adjusted=next(adjusted)) for c in contrasts[name]]
    return [claim.conclude(name, evidence, contrasts[name]) for name, claim in claims.items()]
