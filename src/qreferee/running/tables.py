"""Regenerate a study's tables from its stored analysis: no data, no simulation."""

from pathlib import Path

from qreferee.errors import ArtifactError
from qreferee.findings import Analysis
from qreferee.running.run import Run
from qreferee.running.scratch_project import scratch_run
from qreferee.running.set_aside import replace_result
from qreferee.store.artifacts import read_artifact, read_provenance
from qreferee.store.atomic import write_atomically
from qreferee.store.columns import unpack_files
from qreferee.store.digests import digest_bytes
from qreferee.store.faults import MALFORMED
from qreferee.store.frozen import open_freeze
from qreferee.store.jobs import Plan
from qreferee.store.layout import Study, is_contained, within
from qreferee.store.manifest import Manifest, read_manifest

_REGENERATED = "regenerated"


def _listed_analysis(study: Study, manifest: Manifest) -> Path:
    reference = manifest.artifact("analysis")
    path = study.artifact(reference)
    if read_provenance(path).get("content") != manifest.content(reference):
        raise ArtifactError(f"{path} is not the analysis that the manifest lists.")
    return path


def _unreadable(study: Study) -> ArtifactError:
    return ArtifactError(
        f"This qreferee cannot read the analysis in {study.results}, which another release may "
        f"have written. If you trust it, `qreferee tables {study.name} --archived` runs its code."
    )


def stored_analysis(study: Study, manifest: Manifest) -> Analysis:
    table = read_artifact(_listed_analysis(study, manifest))
    try:
        return Analysis.model_validate_json(table["json"][0].as_py())
    except MALFORMED:
        raise _unreadable(study) from None


def _installed_tables(study: Study, manifest: Manifest) -> dict[str, bytes]:
    from qreferee.report.tables import render_tables

    analysis = stored_analysis(study, manifest)
    try:
        return render_tables(analysis)
    except MALFORMED as error:
        raise _unreadable(study) from error


def _archived_tables(study: Study, manifest: Manifest) -> dict[str, bytes]:
    _listed_analysis(study, manifest)
    freeze = open_freeze(study)
    if freeze is None or freeze.digest != manifest.freeze:
        raise ArtifactError(f"{study.frozen} is not the freeze behind {study.results}.")
    (job,) = freeze.plan.of_stage("format_tables")
    with scratch_run(Run(study, Plan([job]), freeze.digest), job.inputs) as run:
        run.execute(job)
        return unpack_files(read_artifact(run.study.artifact(job.output("tables"))))


def render_again(
    study: Study, manifest: Manifest, archived: bool
) -> tuple[dict[str, bytes], list[str]]:
    """The tables by path, and the paths at which they differ from the published ones."""
    render = _archived_tables if archived and manifest.freeze else _installed_tables
    files = render(study, manifest)
    if unsafe := [path for path in files if not is_contained(path)]:
        raise ArtifactError(f"The analysis of {study.name} names a table outside it: {unsafe[0]!r}")
    listed = {p: entry.sha256 for p, entry in manifest.published.items() if p.endswith(".tex")}
    made = {path: digest_bytes(data) for path, data in files.items()}
    return files, sorted(path for path in {*made, *listed} if made.get(path) != listed.get(path))


def regenerate_tables(study: Study, archived: bool) -> tuple[Path, list[str]]:
    """Write the tables. Return their folder, and the files that differ from the published ones.

    Published files are only ever replaced by the very bytes that the manifest lists.
    """
    files, differing = render_again(study, read_manifest(study), archived)
    for path, data in files.items():
        if differing:
            write_atomically(within(study.results, f"{_REGENERATED}/{path}"), data)
        else:
            replace_result(study, path, data, superseded=None)
    return study.results / _REGENERATED if differing else study.results, differing
