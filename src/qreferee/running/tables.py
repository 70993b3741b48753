"""Regenerate a study's tables from its stored analysis: no data, no simulation."""

import shutil
import tempfile
from pathlib import Path

from qreferee.errors import ArtifactError
from qreferee.findings import Analysis
from qreferee.running.run import archived_run
from qreferee.store.artifacts import read_artifact, read_provenance
from qreferee.store.atomic import write_atomically
from qreferee.store.columns import unpack_files
from qreferee.store.digests import digest_bytes
from qreferee.store.frozen import Freeze, open_freeze
from qreferee.store.layout import Study, artifact_path, is_contained
from qreferee.store.manifest import Manifest, read_manifest


def stored_analysis(study: Study, manifest: Manifest) -> Analysis:
    reference = manifest.artifact("analysis")
    path = study.artifact(reference)
    if read_provenance(path)["content"] != manifest.files[artifact_path(reference)].content:
        raise ArtifactError(f"{path} is not the analysis that the manifest lists.")
    return Analysis.model_validate_json(read_artifact(path)["json"][0].as_py())


def _archived_tables(study: Study, freeze: Freeze) -> dict[str, bytes]:
    (job,) = freeze.plan.of_stage("format_tables")
    with tempfile.TemporaryDirectory() as folder:
        copy = Study(Path(folder), study.name)
        for reference in job.inputs:
            copy.artifact(reference).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(study.artifact(reference), copy.artifact(reference))
        archived_run(copy, freeze).execute(job)
        return unpack_files(read_artifact(copy.artifact(job.output("tables"))))


def regenerate_tables(study: Study, archived: bool) -> tuple[Path, list[str]]:
    """Write the tables. Return their folder, and the files that differ from the published ones.

    Published files are only ever replaced by the very bytes that the manifest lists.
    """
    manifest = read_manifest(study)
    analysis = stored_analysis(study, manifest)
    if archived and manifest.freeze:
        freeze = open_freeze(study)
        if freeze is None or freeze.digest != manifest.freeze:
            raise ArtifactError(f"{study.frozen} is not the freeze behind {study.results}.")
        files = _archived_tables(study, freeze)
    else:
        from qreferee.report.tables import render_tables

        files = render_tables(analysis)
    if unsafe := [path for path in files if not is_contained(path)]:
        raise ArtifactError(f"The analysis of {study.name} names a table outside it: {unsafe[0]}")
    published = {p: entry.sha256 for p, entry in manifest.files.items() if p.endswith(".tex")}
    made = {path: digest_bytes(data) for path, data in files.items()}
    differing = sorted(
        path for path in {*made, *published} if made.get(path) != published.get(path)
    )
    folder = study.results / "regenerated" if differing else study.results
    for path, data in files.items():
        if not (folder / path).is_file() or (folder / path).read_bytes() != data:
            write_atomically(folder / path, data)
    return folder, differing
