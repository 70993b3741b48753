"""Whether results whose bytes match their manifest also follow from the freeze and each other."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from qreferee.errors import ArtifactError
from qreferee.running.publish import exports, prediction_entries
from qreferee.store.artifacts import (
    check_artifact,
    compared_content,
    read_artifact,
    read_provenance,
)
from qreferee.store.digests import digest_json
from qreferee.store.faults import MALFORMED, Fault
from qreferee.store.frozen import SUMS, Freeze, freeze_digest
from qreferee.store.layout import Study, artifact_path
from qreferee.store.manifest import Manifest


def manifest_faults(study: Study, manifest: Manifest, freeze: Freeze | None) -> Iterator[Fault]:
    """The manifest must cite this freeze, and list what it planned, made from its data."""
    sums = study.frozen / SUMS
    if manifest.study != study.name:
        yield Fault("changed", study.manifest, f"it belongs to the study {manifest.study}")
    elif manifest.freeze and not study.frozen.exists():
        yield Fault("missing", study.frozen, "the results cite it")
    elif sums.is_file() and manifest.freeze != freeze_digest(study.frozen):
        origin = f"the freeze {manifest.freeze}" if manifest.freeze else "a draft"
        detail = f"it lists the results of {origin}, not of {sums}; a new freeze needs a run"
        yield Fault("changed", study.manifest, detail)
    elif freeze:
        planned = {artifact_path(ref): needed for ref, needed in freeze.plan.artifacts.items()}
        listed = {p: e.required for p, e in manifest.files.items() if p.startswith("artifacts/")}
        if (listed, manifest.plan) != (planned, freeze.plan.digest):
            yield Fault("damaged", study.manifest, "it does not list the planned artifacts")
        for job in freeze.plan.of_stage("materialize"):
            pinned = freeze.record["data"][job.parameters["dataset"]]["digest"]
            if manifest.content(reference := job.output("dataset")) != pinned:
                yield Fault("damaged", study.artifact(reference), "it is not the frozen data")


def artifact_faults(study: Study, manifest: Manifest, intact: set[str]) -> list[Fault]:
    references = [ref for ref in manifest.references if artifact_path(ref) in intact]
    with ThreadPoolExecutor(max_workers=4) as threads:
        details = list(threads.map(lambda ref: _broken_link(study, manifest, ref), references))
    return [
        Fault("damaged", study.artifact(reference), detail)
        for reference, detail in zip(references, details, strict=True)
        if detail
    ]


def _broken_link(study: Study, manifest: Manifest, reference: str) -> str | None:
    path, (name, _, key) = study.artifact(reference), reference.partition("/")
    try:
        check_artifact(path)
        record = read_provenance(path)
        recipe = record["recipe"]
        if digest_json(recipe) != key:
            return "its recipe does not give its key"
        if compared_content(record) != manifest.content(reference):
            return "its content is not that which the manifest lists"
        if record["inputs"] != {source: manifest.content(source) for source in recipe["inputs"]}:
            return "it was made from other inputs than those listed"
        if name == "seeds":
            seeds = {row["name"]: row["seed"] for row in read_artifact(path).to_pylist()}
            if seeds != recipe["parameters"]["seeds"]:
                return "it does not hold the committed seeds"
    except (ArtifactError, *MALFORMED):
        return "it does not read back as it was written"
    return None


def export_faults(study: Study, manifest: Manifest) -> list[Fault]:
    """Each file with a fixed name must be a copy of what an artifact holds."""
    (_, made), listed = exports(study, manifest.artifact), manifest.published
    made |= prediction_entries(manifest.files)
    return [
        Fault("damaged", study.results / path, "it is not what the stored artifacts hold")
        for path in sorted({*made, *listed})
        if made.get(path) != listed.get(path)
    ]
