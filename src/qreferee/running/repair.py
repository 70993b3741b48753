"""Make ready for Snakemake, which asks only whether a file exists.

Whatever is damaged is set aside, never deleted, and so gets rebuilt.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from qreferee.errors import ArtifactError
from qreferee.running.run import Run, archived_run, plan_run
from qreferee.store.atomic import PARTIAL_SUFFIX
from qreferee.store.frozen import Freeze
from qreferee.store.layout import Study, artifact_path
from qreferee.store.manifest import State, intact_manifest, survey

SET_ASIDE = "set-aside"


def begin(study: Study) -> Run:
    """Plan and repair. The caller holds the study's lock."""
    run = plan_run(study)
    manifest = intact_manifest(study)
    if run.freeze:
        archived_run(study, Freeze(study.frozen))
    elif manifest and manifest.freeze:
        from qreferee.protocol.amendment import refuse_lost_freeze

        refuse_lost_freeze(study)
    for partial in study.results.rglob(f".*{PARTIAL_SUFFIX}"):
        partial.unlink(missing_ok=True)
    states = survey(study, manifest) if manifest else {}
    for path in _faulty(run, states):
        _set_aside(study, path)
    run.save()
    current = manifest and (manifest.plan, manifest.freeze) == (run.plan.digest, run.freeze)
    if current and set(states.values()) == {"intact"}:
        run.receipt.touch()
    else:
        run.receipt.unlink(missing_ok=True)
    return run


def _faulty(run: Run, states: dict[str, State]) -> list[str]:
    faulty = [path for path, state in states.items() if state in ("damaged", "unlisted")]
    for reference in (reference for job in run.plan.jobs for reference in job.references):
        path = artifact_path(reference)
        if path not in states and run.study.artifact(reference).exists():
            from qreferee.store.artifacts import check_artifact

            try:
                check_artifact(run.study.artifact(reference))
            except ArtifactError:
                faulty.append(path)
    return faulty


def _set_aside(study: Study, path: str) -> None:
    folder = study.scratch / SET_ASIDE / Path(path).parent
    folder.mkdir(parents=True, exist_ok=True)
    target = Path(tempfile.mkdtemp(dir=folder, prefix="")) / Path(path).name
    shutil.move(study.results / path, target)
    print(f"{study.results / path} is not as it was written; moved to {target}", file=sys.stderr)
