"""Find what a study no longer needs. When in doubt, a file is needed."""

from dataclasses import replace
from pathlib import Path

from qreferee.errors import ArtifactError
from qreferee.running.run import Run, plan_run
from qreferee.store.artifacts import read_provenance
from qreferee.store.atomic import PARTIALS, write_atomically
from qreferee.store.digests import digest_file
from qreferee.store.dropping import drop_rows, is_dropped
from qreferee.store.frozen import PLAN, open_freeze
from qreferee.store.jobs import TIMINGS, Plan, features_among
from qreferee.store.layout import DRAFTED_ROWS, Study, artifact_path, within
from qreferee.store.manifest import intact_manifest, read_manifest
from qreferee.store.stage_table import STAGES

_KEY = "[0-9a-f]" * 64
# A draft's record of its rows outlives the draft, for a later freeze to read.
_NEVER = {"used_rows"}


def garbage(study: Study) -> list[Path]:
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
    return [*_stale_artifacts(study, needed), *_stale_scratch(run)]


def kept_features(study: Study) -> list[Path]:
    """The published study's intact feature matrices that could be rebuilt."""
    manifest = intact_manifest(study)
    if manifest is None:
        return []
    return [
        within(study.results, artifact_path(reference))
        for reference in features_among(manifest.references)
        if (path := study.artifact(reference)).is_file()
        and digest_file(path) == manifest.files[artifact_path(reference)].sha256
        and not is_dropped(path)
        and all(study.artifact(source).exists() for source in read_provenance(path)["inputs"])
    ]


def drop_features(study: Study, paths: list[Path]) -> None:
    """Keep their digests, and list the smaller files in the manifest. Its digest stays the same."""
    manifest = read_manifest(study)
    for path in paths:
        drop_rows(path)
        name = path.relative_to(study.results).as_posix()
        manifest.files[name] = replace(manifest.files[name], sha256=digest_file(path))
    write_atomically(study.manifest, manifest.to_bytes())


def _stale_artifacts(study: Study, needed: set[str]) -> list[Path]:
    names = {name for key, stage in STAGES.items() for name in (*stage.artifacts, TIMINGS + key)}
    stale = [
        within(study.results, path.relative_to(study.results))
        for name in sorted(names - _NEVER)
        for pattern in (f"{_KEY}.parquet", PARTIALS)
        for path in sorted(study.results.glob(f"artifacts/{name}/{pattern}"))
        if f"{name}/{path.stem}" not in needed
    ]
    return [path for path in stale if path.is_file() and not _is_only_record(study, path)]


def _is_only_record(study: Study, path: Path) -> bool:
    """Whether a draft's rows could be matched by nothing but this copy, after an edit."""
    if path.parent.name != "dataset" or (study.project / DRAFTED_ROWS / path.name).exists():
        return False
    try:
        return "path" in read_provenance(path)["recipe"]["parameters"]["source"]
    except ArtifactError:
        return False


def _stale_scratch(run: Run) -> list[Path]:
    study, current = run.study, {run.archived_source, *map(run.job_file, run.plan.jobs)}
    current |= {study.scratch / "logs" / job.stage / f"{job.key}.log" for job in run.plan.jobs}
    patterns = (f"source-{'[0-9a-f]' * 16}", f"jobs/{_KEY}.json", f"logs/*/{_KEY}.log", PARTIALS)
    return [
        study.scratch_file(path.relative_to(study.scratch))
        for pattern in patterns
        for path in sorted(study.scratch.glob(pattern))
        if path not in current and not path.is_symlink()
    ]
