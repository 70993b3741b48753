"""Rule on every claim, and gather all that the report will say."""

from typing import Any

import pyarrow as pa

from qreferee.claims.claim import listed
from qreferee.claims.claim_rows import claim_rows
from qreferee.findings import Alarm
from qreferee.protocol.analysis import analysed
from qreferee.protocol.schema import Protocol, parse_protocol
from qreferee.store.artifacts import read_provenance
from qreferee.store.columns import from_frame
from qreferee.store.context import Context
from qreferee.store.digests import digest_json
from qreferee.store.environment import library_versions
from qreferee.store.frozen import freeze_digest


def analyse(context: Context) -> None:
    parameters, draft = context.parameters, context.job.draft
    protocol, freeze = parse_protocol(parameters["protocol"]), parameters["freeze"]
    versions = _versions_used(context)
    planned = [Alarm(**alarm) for alarm in parameters["alarms"]]
    analysis, overview = analysed(
        parameters["study"],
        protocol,
        protocol.evidence(context),
        freeze,
        [*planned, *_version_alarms(versions, freeze or {})],
        _provenance(context, protocol),
        versions,
        parameters["departures"],
    )
    context.write("analysis", pa.table({"json": [analysis.model_dump_json()]}))
    context.write("claims", claim_rows(analysis.findings, draft))
    context.write("scores", from_frame(overview.scores.assign(exploratory=draft)))
    context.write("row_predictions", from_frame(overview.predictions))


def _versions_used(context: Context) -> dict[str, str]:
    """Each library's versions across this job and those that it reads from."""
    records = [
        read_provenance(context.study.artifact(ref))["libraries"] for ref in context.job.inputs
    ]
    versions: dict[str, set[str]] = {}
    frozen = (context.parameters["freeze"] or {}).get("libraries", ())
    for record in (library_versions(frozen), *records):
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


def _provenance(context: Context, protocol: Protocol) -> dict[str, str]:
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
    }
