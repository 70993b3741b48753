"""Rule on every claim, and gather all that the report will say."""

from typing import Any

import pyarrow as pa

from qreferee.claims.assessment import assess
from qreferee.claims.claim import listed
from qreferee.claims.summary.decision_map import with_decision_map
from qreferee.findings import Alarm, Amendment, Analysis, Finding, Slice
from qreferee.protocol.history import mark_amended
from qreferee.protocol.schema import Protocol, parse_protocol
from qreferee.store.artifacts import read_provenance
from qreferee.store.columns import from_frame, uniform
from qreferee.store.context import Context
from qreferee.store.digests import digest_json
from qreferee.store.environment import library_versions
from qreferee.store.frozen import freeze_digest

_NUMBERS = ("estimate", "ci_low", "ci_high", "p_value", "p_adjusted", "min_effect", "detectable")
_METHODS = {"holm": "Holm's method", "benjamini_hochberg": "the Benjamini–Hochberg method"}


def analyse(context: Context) -> None:
    parameters, draft = context.parameters, context.job.draft
    freeze = parameters["freeze"] or {}
    protocol = parse_protocol(parameters["protocol"])
    evidence = protocol.evidence(context)
    findings = [mark_amended(finding, freeze) for finding in assess(protocol.claims, evidence)]
    overview = protocol.overview(evidence, draft)
    versions = _versions_used(context)
    analysis = Analysis(
        study=parameters["study"],
        question=protocol.question,
        draft=draft,
        headline=overview.headline,
        findings=findings,
        audits=overview.audits,
        alarms=[*parameters["alarms"], *overview.alarms, *_version_alarms(versions, freeze)],
        exhibits=with_decision_map(overview.exhibits, findings),
        methods=f"{overview.methods} {_multiplicity(protocol)}",
        caveats=[*overview.caveats, *_overlaps(freeze)],
        credits=overview.credits,
        provenance=_provenance(context, protocol, versions),
        amendments=[Amendment(**amendment) for amendment in freeze.get("amendments", [])],
    )
    context.write("analysis", pa.table({"json": [analysis.model_dump_json()]}))
    context.write("claims", _claim_rows(findings, draft))
    context.write("scores", from_frame(overview.scores.assign(exploratory=draft)))


def _claim_rows(findings: list[Finding], draft: bool) -> pa.Table:
    pairs = [(finding, piece) for finding in findings for piece in finding.slices]
    columns: dict[str, Any] = {
        "claim": [finding.claim for finding, _ in pairs],
        "slice": [piece.label for _, piece in pairs],
    }
    for name in (name for name in Slice.model_fields if name not in ("label", "where")):
        kind = pa.float64() if name in _NUMBERS else pa.string()
        columns[name] = pa.array([getattr(piece, name) for _, piece in pairs], kind)
    columns["kind"] = [finding.kind for finding, _ in pairs]
    columns["claim_verdict"] = [finding.verdict for finding, _ in pairs]
    columns["exploratory"] = [draft or finding.exploratory for finding, _ in pairs]
    for axis in dict.fromkeys(axis for _, piece in pairs for axis in piece.where):
        values = uniform([piece.where.get(axis) for _, piece in pairs])
        columns[f"swept_{axis}" if axis in columns else axis] = values
    return pa.table(columns)


def _multiplicity(protocol: Protocol) -> str:
    methods = sorted({_METHODS[claim.multiplicity] for claim in protocol.claims.values()})
    declared = any(claim.family for claim in protocol.claims.values())
    scope = "each declared family of claims" if declared else "the comparisons of each claim"
    return f"P-values were adjusted over {scope} by {listed(methods)}, using qreferee."


def _versions_used(context: Context) -> dict[str, str]:
    """Each library's versions across this job and those that it reads from."""
    records = [
        read_provenance(context.study.artifact(ref))["libraries"] for ref in context.job.inputs
    ]
    versions: dict[str, set[str]] = {}
    for record in (library_versions(), *records):
        for library, version in record.items():
            versions.setdefault(library, set()).add(version)
    return {library: listed(sorted(found)) for library, found in versions.items()}


def _version_alarms(versions: dict[str, str], freeze: dict[str, Any]) -> list[Alarm]:
    changed = [
        f"{library} {versions[library]} (frozen with {frozen})"
        for library, frozen in freeze.get("libraries", {}).items()
        if versions.get(library, frozen) != frozen
    ]
    if not changed:
        return []
    return [Alarm(name="library versions", detail=f"This study ran with {listed(changed)}.")]


def _overlaps(freeze: dict[str, Any]) -> list[str]:
    unknown = ["Drafts may have used held-back rows: a record of their rows was lost."]
    return unknown * bool(freeze.get("lost_draft_records")) + [
        f"Drafts or other studies had already used {data['used_in_drafts']:,} of the "
        f"{data['held_back']:,} held-back rows of {name}."
        for name, data in freeze.get("data", {}).items()
        if data["used_in_drafts"]
    ]


def _provenance(context: Context, protocol: Protocol, versions: dict[str, str]) -> dict[str, str]:
    freeze = context.parameters["freeze"]
    record = {"Status": "frozen" if freeze else "draft: not frozen, so exploratory"}
    if freeze:
        record["Freeze digest"] = freeze_digest(context.study.frozen)
        record["Source archive"] = freeze["source"]
        record |= {f"Data: {name}": data["digest"] for name, data in freeze["data"].items()}
    return record | {
        "Protocol digest": digest_json(context.parameters["protocol"]),
        "Seed commitment": digest_json(protocol.commitment()),
        "Analysis key": context.job.key,
        "Libraries": ", ".join(f"{library} {version}" for library, version in versions.items()),
    }
