"""What an amendment records: its reason, its changes, and what had been seen before it."""

from typing import Any

import pyarrow.parquet as pq

from qreferee.errors import ArtifactError, FreezeError, QrefereeError
from qreferee.findings import Amendment
from qreferee.protocol.document import differences, parse_document
from qreferee.protocol.history import touched_claims
from qreferee.protocol.schema import Protocol, parse_protocol
from qreferee.store import frozen
from qreferee.store.artifacts import read_artifact, read_provenance
from qreferee.store.digests import digest_file
from qreferee.store.frozen import Freeze
from qreferee.store.layout import Study, artifact_path
from qreferee.store.manifest import intact_manifest
from qreferee.store.stage_table import STAGES

_MOST_FILES_NAMED = 12


def confirmatory_results_exist(study: Study) -> bool:
    """Whether any freeze of this study has been scored on its held-back rows, even in part."""
    manifest = intact_manifest(study)
    if manifest and manifest.freeze:
        return True
    for name in (name for stage in STAGES.values() if stage.reveals for name in stage.artifacts):
        for path in (study.results / "artifacts" / name).glob("*.parquet"):
            try:
                if not read_provenance(path)["recipe"]["draft"]:
                    return True
            except ArtifactError:
                continue
    return False


def refuse_lost_freeze(study: Study) -> None:
    if confirmatory_results_exist(study):
        raise FreezeError(
            f"{study.results} holds the results of a frozen study, but {study.frozen} is missing. "
            "Restore it: starting afresh would hide that the held-back rows have been scored."
        )


def amended(
    study: Study,
    earlier: Freeze,
    protocol: Protocol,
    source: dict[str, bytes],
    record: dict[str, Any],
    reason: str,
) -> dict[str, Any]:
    """The entries of a freeze's record that chain it to the earlier one."""
    # Today's schema resolves both, so that a field added by a later release is no change.
    typed = parse_document(earlier.read(frozen.TYPED_PROTOCOL), earlier.folder)
    try:
        old = parse_protocol(typed).model_dump(mode="json")
    except (ValueError, QrefereeError):
        old = earlier.json(frozen.RESOLVED_PROTOCOL)
    for name, claim in earlier.json(frozen.RESOLVED_PROTOCOL)["claims"].items():
        # Noise was exact before `channel_stress` had the key `exact`, whose default is false.
        if claim["kind"] == "channel_stress" and name in old["claims"]:
            old["claims"][name]["exact"] = claim.get("exact", True)
    new, before = protocol.model_dump(mode="json"), earlier.record
    files = [
        n for n in sorted({*earlier.source, *source}) if earlier.source.get(n) != source.get(n)
    ]
    data = [
        n
        for n, pin in before["data"].items()
        if record["data"].get(n, pin)["digest"] != pin["digest"]
    ]
    changes = differences(old, new) + [f"the rows of {name} changed" for name in data]
    changes += [f"source changed: {_named(files)}"] if files else []
    if not changes:
        raise FreezeError(
            f"Nothing differs from the freeze of {study.name}, so nothing is amended."
        )
    existed = (
        confirmatory_results_exist(study)
        or _left_results(study, earlier)
        or any(amendment["results_existed"] for amendment in before["amendments"])
    )
    verdicts = _verdicts(study, earlier) | before["original_verdicts"]
    changes += [
        f"the removed claim {name} had the verdict: {verdict}"
        for name, verdict in verdicts.items()
        if name in old["claims"] and name not in new["claims"]
    ]
    models_changed = bool(data) or any(name.startswith(f"{frozen.USER_FOLDER}/") for name in files)
    touched = touched_claims(old, new, models_changed) if existed else []
    amendment = Amendment(
        reason=reason, previous=earlier.digest, results_existed=existed, changes=changes
    )
    return {
        "amendments": [*before["amendments"], amendment.model_dump()],
        "exploratory": sorted({*before["exploratory"], *touched}),
        "original_verdicts": verdicts,
    }


def _named(files: list[str]) -> str:
    """Each of the user's files, and qreferee's own unless they are too many to read."""
    users = [name for name in files if name.startswith(f"{frozen.USER_FOLDER}/")]
    own = len(files) - len(users)
    return ", ".join([*users, f"{own} files of qreferee"] if own > _MOST_FILES_NAMED else files)


def _left_results(study: Study, freeze: Freeze) -> bool:
    """Whether any trace of the freeze's scoring remains, however damaged."""
    jobs = (job for job in freeze.plan.jobs if job.stage in STAGES and STAGES[job.stage].reveals)
    return any(study.artifact(reference).exists() for job in jobs for reference in job.references)


def _verdicts(study: Study, freeze: Freeze) -> dict[str, str]:
    """The verdicts that the freeze reached: none, if its run stopped short of them."""
    reference = freeze.plan.of_stage("analyse")[0].output("claims")
    path, copy = study.artifact(reference), study.results / "claims.parquet"
    manifest = intact_manifest(study)
    listed = manifest.files.get(artifact_path(reference)) if manifest else None
    if listed and copy.is_file() and digest_file(copy) == listed.sha256:
        claims = pq.read_table(copy)
    elif not listed and not path.exists():
        return {}
    else:
        try:
            claims = read_artifact(path)
        except ArtifactError:
            raise FreezeError(
                f"An amendment records the earlier verdicts, but {path} is missing or damaged. "
                f"Put back {freeze.folder / frozen.TYPED_PROTOCOL} as {study.protocol}, run the "
                "study to rebuild them, and then amend it."
            ) from None
    return {row["claim"]: row["claim_verdict"] for row in claims.to_pylist()}
