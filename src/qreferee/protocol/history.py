"""What an amendment does to claims whose results had already been seen."""

from typing import Any

from qreferee.findings import Finding


def touched_claims(old: dict[str, Any], new: dict[str, Any], models_changed: bool) -> list[str]:
    """The claims whose test differs between two protocols.

    A change to the arms, data, seeds or budget changes every claim, as does one to a user's model.
    Joining or leaving a family changes the adjusted p of its other claims.
    A change to a gate changes the claims behind it.
    """

    def experiment(protocol: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in protocol.items() if key not in ("claims", "question")}

    def test(protocol: dict[str, Any], name: str) -> dict[str, Any]:
        claims = protocol["claims"]
        family = claims.get(name, {}).get("family")
        gate = claims.get(name, {}).get("gate")
        own = {n: c for n, c in claims.items() if n == name or (family and c["family"] == family)}
        return own | (test(protocol, gate) if gate else {})

    if models_changed or experiment(old) != experiment(new):
        return list(new["claims"])
    return [name for name in new["claims"] if test(old, name) != test(new, name)]


def mark_amended(finding: Finding, freeze: dict[str, Any]) -> Finding:
    original = freeze.get("original_verdicts", {}).get(finding.claim)
    exploratory = finding.claim in freeze.get("exploratory", [])
    remarks = []
    if exploratory:
        remarks.append("This claim was added or changed after results existed.")
    if original == finding.verdict and not exploratory:
        original = None
    if original:
        remarks.append(f"Its original verdict was: {original}.")
    return finding.model_copy(
        update={
            "exploratory": finding.exploratory or exploratory,
            "original_verdict": original,
            "remarks": [*finding.remarks, *remarks],
        }
    )


def overlap_caveats(freeze: dict[str, Any]) -> list[str]:
    """What a freeze found of held-back rows that may have been seen before it."""
    caveats = []
    if freeze.get("lost_draft_records"):
        caveats.append(
            "Overlap unknown. Drafts may have used held-back rows: a record of their rows was lost."
        )
    for name, data in freeze.get("data", {}).items():
        if data["used_in_drafts"]:
            caveats.append(
                f"Drafts or other studies had already used {data['used_in_drafts']:,} of the "
                f"{data['held_back']:,} held-back rows of {name}."
            )
        if studies := data.get("unmatched"):
            caveats.append(
                f"Overlap unknown. Drafts may have used held-back rows of {name}: the rows that "
                f"earlier runs of {', '.join(studies)} used could not be matched with these."
            )
        if tables := data.get("other_tables"):
            caveats.append(
                f"Overlap unknown. Earlier runs also used {', '.join(tables)}. If {name} was "
                "derived from those rows, some of its held-back rows may have been seen."
            )
    return caveats
