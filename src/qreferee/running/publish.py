"""The last rule: export the files with fixed names, and list everything in the manifest."""

from collections.abc import Callable, Mapping

from qreferee.running.run import Run
from qreferee.running.set_aside import replace_result
from qreferee.store.artifacts import compared_content, read_artifact, read_provenance
from qreferee.store.atomic import write_atomically
from qreferee.store.columns import unpack_files
from qreferee.store.counts import count_entries
from qreferee.store.digests import digest_bytes, digest_file
from qreferee.store.dropping import drop_rows, is_dropped
from qreferee.store.jobs import features_among, keeps_features
from qreferee.store.layout import PREDICTIONS, Study, artifact_path, keep_line_ends
from qreferee.store.manifest import Entry, Manifest, exhibit_files, intact_manifest

_ROW_PREDICTIONS = "artifacts/row_predictions/"


def exports(
    study: Study, reference: Callable[[str], str]
) -> tuple[dict[str, bytes], dict[str, Entry]]:
    """Each published file's bytes and manifest entry, given the artifact of each name."""
    files, contents = {}, {}
    for name in ("claims", "scores"):
        path = study.artifact(reference(name))
        files[f"{name}.parquet"] = path.read_bytes()
        contents[f"{name}.parquet"] = read_provenance(path)["content"]
    for name in ("tables", "figures", "report"):
        packed = unpack_files(read_artifact(study.artifact(reference(name))))
        # The page embeds the SVG copies of the figures.
        files |= {file: data for file, data in packed.items() if not file.endswith(".svg")}
    digests = {file: digest_bytes(data) for file, data in files.items()}
    return files, {file: Entry(d, contents.get(file, d), True) for file, d in digests.items()}


def prediction_entries(artifacts: Mapping[str, Entry]) -> dict[str, Entry]:
    """The entry of the published copy of the per-row predictions, if the study has them."""
    found = [entry for path, entry in artifacts.items() if path.startswith(_ROW_PREDICTIONS)]
    return {PREDICTIONS: found[0]} if found else {}


def _drop_features(run: Run, earlier: Manifest | None) -> None:
    """Drop the matrices that this run's jobs left. Those of an earlier run were wanted then."""
    listed = earlier.files if earlier else {}
    for reference in [] if keeps_features() else features_among(run.plan.artifacts):
        path, entry = run.study.artifact(reference), listed.get(artifact_path(reference))
        if not entry or entry.sha256 != digest_file(path):
            drop_rows(path)


def _rerun_stale(run: Run) -> dict[str, str | None]:
    """Rerun any job whose input was rebuilt to other values, as happens on another processor."""
    contents: dict[str, str | None] = {}
    makers = {reference: job for job in run.plan.jobs for reference in job.references}
    for job in run.plan.jobs:
        paths = [run.study.artifact(reference) for reference in job.references]
        inputs = {reference: contents[reference] for reference in job.inputs}
        records = [read_provenance(path) for path in paths]
        if any(record["inputs"] != inputs for record in records):
            for reference in features_among(job.inputs):
                if is_dropped(run.study.artifact(reference)):
                    run.execute(makers[reference])
            run.execute(job)
            records = [read_provenance(path) for path in paths]
        contents |= {record["artifact"]: compared_content(record) for record in records}
    return contents


def publish(run: Run) -> None:
    study, contents = run.study, _rerun_stale(run)
    earlier = intact_manifest(study)
    _drop_features(run, earlier)
    artifacts = {
        artifact_path(ref): Entry(digest_file(study.artifact(ref)), contents[ref], required)
        for ref, required in run.plan.artifacts.items()
    }
    latest = {name: job.output(name) for job in run.plan.jobs for name in job.outputs}
    files, published = exports(study, latest.__getitem__)
    if predictions := prediction_entries(artifacts):
        published |= predictions
        files[PREDICTIONS] = study.artifact(latest["row_predictions"]).read_bytes()
    # Only another plan supersedes a file. If this one now gives other bytes, the old are kept.
    artifacts |= count_entries(study, earlier)
    superseded = earlier.published if earlier and earlier.plan != run.plan.digest else {}
    keep_line_ends(study.results.parent)
    for path in sorted({*files, *superseded, *exhibit_files(study)}):
        old = superseded[path].sha256 if path in superseded else None
        replace_result(study, path, files.get(path), old)
    manifest = Manifest(study.name, run.freeze, run.plan.digest, published | artifacts)
    write_atomically(study.manifest, manifest.to_bytes())
    run.receipt.touch()
