"""Make ready for Snakemake, which asks only whether a file exists.

A damaged artifact is set aside, and so gets rebuilt. Publication mends the files with fixed names.
"""

from qreferee.errors import ArtifactError
from qreferee.running.disk import refuse_full_disk
from qreferee.running.privacy import keep_rows_out_of_git
from qreferee.running.run import Run, plan_run
from qreferee.running.set_aside import set_aside
from qreferee.store.atomic import PARTIALS
from qreferee.store.jobs import features_among, keeps_features
from qreferee.store.layout import Study, artifact_path
from qreferee.store.manifest import State, intact_manifest, survey


def begin(study: Study) -> Run:
    """Plan and repair. The caller holds the study's lock."""
    run = plan_run(study)
    run.receipt.unlink(missing_ok=True)
    for partial in study.results.rglob(PARTIALS):
        partial.unlink(missing_ok=True)
    manifest = intact_manifest(study)
    if manifest is None and study.manifest.exists():
        set_aside(study, study.manifest.name)
    states = survey(study, manifest) if manifest else {}
    for reference in run.plan.artifacts:
        if _is_damaged(study, reference, states):
            set_aside(study, artifact_path(reference))
    _remove_needed_stubs(run)
    refuse_full_disk(run)
    keep_rows_out_of_git(study, run.plan)
    run.save()
    current = manifest and (manifest.plan, manifest.freeze) == (run.plan.digest, run.freeze)
    if current and set(states.values()) == {"intact"} and not run.pending():
        run.receipt.touch()
    return run


def _remove_needed_stubs(run: Run) -> None:
    """Feature matrices that were dropped are rebuilt if a job must read them, or if asked for."""
    jobs = run.plan.jobs if keeps_features() else run.pending()
    for reference in features_among(reference for job in jobs for reference in job.inputs):
        from qreferee.store.dropping import is_dropped

        if is_dropped(path := run.study.artifact(reference)):
            path.unlink()


def _is_damaged(study: Study, reference: str, states: dict[str, State]) -> bool:
    """An artifact that no manifest lists, as after a crash, must vouch for itself."""
    if state := states.get(artifact_path(reference)):
        return state == "damaged"
    if not study.artifact(reference).exists():
        return False

    from qreferee.store.artifacts import check_artifact

    try:
        check_artifact(study.artifact(reference))
    except ArtifactError:
        return True
    return False
