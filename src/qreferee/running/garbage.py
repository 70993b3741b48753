"""Find what a study no longer needs. When in doubt, a file is needed."""

from pathlib import Path

from qreferee.running.run import Run, plan_run
from qreferee.store.atomic import PARTIALS
from qreferee.store.frozen import PLAN, open_freeze
from qreferee.store.jobs import TIMINGS, Plan
from qreferee.store.layout import Study, within
from qreferee.store.manifest import read_manifest
from qreferee.store.stage_table import STAGES

_KEY = "[0-9a-f]" * 64
# A draft's record of its rows outlives the draft, for a later freeze to read.
_NEVER = {"used_rows"}


def garbage(study: Study, features: bool) -> list[Path]:
    """Files and folders to remove, or an error if the study cannot say what it needs.

    The caller holds the study's lock.
    """
    freeze = open_freeze(study)
    run = Run(study, freeze.plan, freeze.digest) if freeze else plan_run(study)
    needed = set(run.plan.artifacts)
    for folder in freeze.earlier if freeze else ():
        needed |= set(Plan.from_bytes((folder / PLAN).read_bytes()).artifacts)
    if study.manifest.exists():
        needed |= set(read_manifest(study).references)
    if features:
        needed -= {
            job.output("features")
            for job in run.plan.of_stage("features")
            if all(study.artifact(reference).exists() for reference in job.inputs)
        }
    return [*_stale_artifacts(study, needed), *_stale_scratch(run)]


def _stale_artifacts(study: Study, needed: set[str]) -> list[Path]:
    names = {name for key, stage in STAGES.items() for name in (*stage.artifacts, TIMINGS + key)}
    stale = [
        within(study.results, path.relative_to(study.results))
        for name in sorted(names - _NEVER)
        for pattern in (f"{_KEY}.parquet", PARTIALS)
        for path in sorted(study.results.glob(f"artifacts/{name}/{pattern}"))
        if f"{name}/{path.stem}" not in needed
    ]
    return [path for path in stale if path.is_file()]


def _stale_scratch(run: Run) -> list[Path]:
    study, current = run.study, {run.archived_source, *map(run.job_file, run.plan.jobs)}
    return [
        study.scratch_file(path.relative_to(study.scratch))
        for pattern in (f"source-{'[0-9a-f]' * 16}", f"jobs/{_KEY}.json", PARTIALS)
        for path in sorted(study.scratch.glob(pattern))
        if path not in current and not path.is_symlink()
    ]
