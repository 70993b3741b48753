"""Check a study's whole chain, from the cited digest to each published file.

It reads bytes only: nothing from the study is imported, unpickled or run.
"""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from qreferee.errors import ArtifactError, FreezeError
from qreferee.protocol.drift import drift
from qreferee.running.publish import exports
from qreferee.store import frozen
from qreferee.store.artifacts import (
    check_artifact,
    compared_content,
    read_artifact,
    read_provenance,
)
from qreferee.store.digests import digest_bytes, digest_json
from qreferee.store.frozen import Fault, Freeze, freeze_digest, freeze_faults, open_freeze
from qreferee.store.layout import Study, artifact_path
from qreferee.store.manifest import Entry, Manifest, read_manifest, survey


@dataclass
class Verification:
    """`states` counts the manifest's files. `freeze` and `manifest` are set where intact."""

    faults: list[Fault] = field(default_factory=list)
    freeze: Freeze | None = None
    manifest: Manifest | None = None
    states: Counter[str] = field(default_factory=Counter)


def verify_study(study: Study, expect: str | None = None) -> Verification:
    """`expect` is a cited digest: the freeze's, or the manifest's, which covers the results too."""
    found = Verification()
    if study.frozen.exists():
        _verify_freeze(study, found)
    if study.results.exists() or not study.frozen.exists():
        _verify_results(study, found)
    digests = [part.digest for part in (found.freeze, found.manifest) if part]
    if expect is not None and expect.strip().lower().removeprefix("sha256:") not in digests:
        actual = f"its digest is {digests[0]}" if digests else "it has no digest"
        path = study.frozen / frozen.SUMS if study.frozen.exists() else study.manifest
        found.faults.append(Fault("changed", path, f"{actual}, not the expected {expect}"))
    return found


def _verify_freeze(study: Study, found: Verification) -> None:
    if faults := freeze_faults(study.frozen):
        found.faults += faults
        return
    try:
        freeze = open_freeze(study)
        assert freeze is not None
        found.faults += _freeze_links(freeze) + drift(study, freeze)
        found.freeze = freeze
    except (FreezeError, OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        found.faults.append(Fault("damaged", study.frozen, str(error)))


def _freeze_links(freeze: Freeze) -> list[Fault]:
    """The plan must be that of this protocol, seeds and record, and amendments must chain."""
    (analysis,), (commitment,) = (
        freeze.plan.of_stage("analyse"),
        freeze.plan.of_stage("commit_seeds"),
    )
    agreements = {
        frozen.ARCHIVE: bool(freeze.source),
        frozen.TYPED_PROTOCOL: digest_bytes(freeze.read(frozen.TYPED_PROTOCOL))
        == freeze.record["protocol"],
        frozen.RESOLVED_PROTOCOL: freeze.json(frozen.RESOLVED_PROTOCOL)
        == analysis.parameters["protocol"],
        frozen.SEEDS: freeze.json(frozen.SEEDS)["seeds"] == commitment.parameters["seeds"],
        frozen.RECORD: freeze.record == analysis.parameters["freeze"],
    }
    faults = [
        Fault("damaged", freeze.folder / name, "it disagrees with the rest of the freeze")
        for name, agrees in agreements.items()
        if not agrees
    ]
    for folder, amendment in zip(freeze.earlier, freeze.record["amendments"], strict=True):
        if freeze_digest(folder) != amendment["previous"]:
            faults.append(Fault("damaged", folder, "it is not the freeze that was amended"))
    return faults


def _verify_results(study: Study, found: Verification) -> None:
    try:
        found.manifest = manifest = read_manifest(study)
    except ArtifactError:
        state = "damaged" if study.manifest.exists() else "missing"
        found.faults.append(Fault(state, study.manifest, "run the study to write it"))
        return
    states = survey(study, manifest)
    found.states = Counter(states.values())
    found.faults += [
        Fault(state, study.results / path)
        for path, state in states.items()
        if state not in ("intact", "omitted")
    ]
    found.faults += _manifest_links(study, manifest, found.freeze)
    intact = [ref for ref in manifest.references if states.get(artifact_path(ref)) == "intact"]
    with ThreadPoolExecutor(max_workers=2) as threads:
        broken = threads.map(lambda reference: _broken_link(study, manifest, reference), intact)
        for reference, detail in zip(intact, broken, strict=True):
            if detail:
                found.faults.append(Fault("damaged", study.artifact(reference), detail))
    if not found.faults:
        found.faults += _export_links(study, manifest)


def _manifest_links(study: Study, manifest: Manifest, freeze: Freeze | None) -> list[Fault]:
    if manifest.study != study.name:
        return [Fault("changed", study.manifest, f"it belongs to the study {manifest.study}")]
    if not study.frozen.exists():
        return [Fault("missing", study.frozen, "the results cite it")] if manifest.freeze else []
    if freeze is None:
        sums = study.frozen / frozen.SUMS
        cited = sums.is_file() and manifest.freeze in (None, freeze_digest(study.frozen))
        return (
            []
            if cited or not sums.is_file()
            else [Fault("damaged", sums, "the results cite another")]
        )
    if manifest.freeze != freeze.digest:
        origin = f"the freeze {manifest.freeze}" if manifest.freeze else "a draft"
        detail = f"it lists the results of {origin}, not of {study.frozen / frozen.SUMS}"
        return [Fault("changed", study.manifest, detail)]
    planned = {
        artifact_path(job.output(name)): required
        for job in freeze.plan.jobs
        for name, required in job.outputs.items()
    }
    listed = {
        p: entry.required for p, entry in manifest.files.items() if p.startswith("artifacts/")
    }
    if listed != planned or manifest.plan != freeze.plan.digest:
        return [
            Fault("damaged", study.manifest, "it does not list the artifacts that were planned")
        ]
    return [
        Fault("damaged", study.artifact(job.output("dataset")), "it is not the frozen data")
        for job in freeze.plan.of_stage("materialize")
        if manifest.files[artifact_path(job.output("dataset"))].content
        != freeze.record["data"][job.parameters["dataset"]]["digest"]
    ]


def _broken_link(study: Study, manifest: Manifest, reference: str) -> str | None:
    """Why an artifact with the listed bytes is still not what the chain says it is."""

    def content(of: str) -> str | None:
        entry = manifest.files.get(artifact_path(of))
        return entry and entry.content

    path, (name, _, key) = study.artifact(reference), reference.partition("/")
    try:
        check_artifact(path)
        record = read_provenance(path)
        if digest_json(record["recipe"]) != key:
            return "its recipe does not give its key"
        if compared_content(record) != content(reference):
            return "its content is not that which the manifest lists"
        if record["inputs"] != {source: content(source) for source in record["recipe"]["inputs"]}:
            return "it was made from other inputs than those listed"
        if name == "seeds":
            seeds = {row["name"]: row["seed"] for row in read_artifact(path).to_pylist()}
            if seeds != record["recipe"]["parameters"]["seeds"]:
                return "it does not hold the committed seeds"
    except (ArtifactError, KeyError, TypeError):
        return "it does not read back as it was written"
    return None


def _export_links(study: Study, manifest: Manifest) -> list[Fault]:
    try:
        files = exports(study, manifest.artifact)
    except (ArtifactError, OSError, KeyError) as error:
        return [Fault("damaged", study.manifest, str(error))]
    made = {path: Entry(digest_bytes(data), c, True) for path, (data, c) in files.items()}
    listed = {p: entry for p, entry in manifest.files.items() if not p.startswith("artifacts/")}
    return [
        Fault("damaged", study.results / path, "it is not what the stored artifacts hold")
        for path in sorted({*made, *listed})
        if made.get(path) != listed.get(path)
    ]
