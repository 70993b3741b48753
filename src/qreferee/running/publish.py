"""The last rule: export the files with fixed names, and list everything in the manifest.

It runs as `python -m qreferee.running.publish STUDY`, from the project folder.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from qreferee.errors import exit_on_error
from qreferee.running.run import Run
from qreferee.store.artifacts import compared_content, read_artifact, read_provenance
from qreferee.store.atomic import write_atomically
from qreferee.store.columns import unpack_files
from qreferee.store.digests import digest_bytes, digest_file
from qreferee.store.layout import Study, artifact_path, keep_line_ends
from qreferee.store.manifest import Entry, Manifest, intact_manifest


def exports(study: Study, reference: Callable[[str], str]) -> dict[str, tuple[bytes, str]]:
    """Each published file's bytes and content digest, given the artifact of each name."""
    files = {}
    for name in ("claims", "scores"):
        path = study.artifact(reference(name))
        files[f"{name}.parquet"] = path.read_bytes(), read_provenance(path)["content"]
    for name in ("tables", "figures", "report"):
        for file, data in unpack_files(read_artifact(study.artifact(reference(name)))).items():
            # The page embeds the SVG copies of the figures.
            if not file.endswith(".svg"):
                files[file] = data, digest_bytes(data)
    return files


def _rerun_stale(run: Run) -> dict[str, str | None]:
    """Rerun any job whose input was rebuilt to other values, as happens on another processor."""
    contents: dict[str, str | None] = {}
    for job in run.plan.jobs:
        paths = [run.study.artifact(reference) for reference in job.references]
        inputs = {reference: contents[reference] for reference in job.inputs}
        records = [read_provenance(path) for path in paths]
        if any(record["inputs"] != inputs for record in records):
            run.execute(job)
            records = [read_provenance(path) for path in paths]
        contents |= {record["artifact"]: compared_content(record) for record in records}
    return contents


def publish(run: Run) -> None:
    study, contents = run.study, _rerun_stale(run)
    artifacts = {
        artifact_path(job.output(name)): Entry(
            digest_file(study.artifact(job.output(name))),
            contents[job.output(name)],
            required,
        )
        for job in run.plan.jobs
        for name, required in job.outputs.items()
    }
    latest = {name: job.output(name) for job in run.plan.jobs for name in job.outputs}
    files = exports(study, latest.__getitem__)
    earlier = intact_manifest(study)
    keep_line_ends(study.results.parent)
    for path, (data, _) in files.items():
        write_atomically(study.results / path, data)
    for path in earlier.files if earlier else ():
        if path not in files and not path.startswith("artifacts/"):
            (study.results / path).unlink(missing_ok=True)
    published = {path: Entry(digest_bytes(data), c, True) for path, (data, c) in files.items()}
    manifest = Manifest(study.name, run.freeze, run.plan.digest, published | artifacts)
    write_atomically(study.manifest, manifest.to_bytes())
    run.receipt.touch()


if __name__ == "__main__":
    with exit_on_error():
        publish(Run.saved(Study(Path(), sys.argv[1])))
