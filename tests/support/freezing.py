"""What the tests of freezing share: private source, running processes, damage and forgery."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from support.projects import TINY, write_study

from qreferee.protocol.source import workflow_root
from qreferee.store import frozen
from qreferee.store.artifacts import read_artifact, read_provenance, write_artifact
from qreferee.store.digests import digest_file
from qreferee.store.layout import Study, artifact_path
from qreferee.store.manifest import Entry, read_manifest
from qreferee.store.stage_table import PACKAGE

_PATIENCE_SECONDS = 600


def copy_of(study, project):
    shutil.copytree(study.project, project, dirs_exist_ok=True)
    return Study(project, study.name)


def own_study(project, name="tiny", rows=300, line_end="\n", arms=TINY["arms"], **entry):
    """A study of the user's own table. A longer table starts with the rows of a shorter one."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 7)), columns=list("abcdefy"))
    frame["y"] = np.where(frame["a"] + frame["y"] > 0, "yes", "no")
    frame.to_csv(project / "own.csv", index=False, float_format="%.4f", lineterminator=line_end)
    source = {"source": "file", "path": "own.csv", "target": "y", **entry}
    return write_study(project, name, datasets={"own": source}, arms=arms)


def checkout(project):
    """Put the source and workflow in a project. Return the environment that runs that copy."""
    shutil.copytree(PACKAGE, project / "src" / "qreferee")
    shutil.copy(workflow_root() / "Snakefile", project)
    for folder in ("workflow", "profiles"):
        shutil.copytree(workflow_root() / folder, project / folder)
    tests = Path(__file__).parents[1]
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [project / "src", tests]))}


def start(project, module, *arguments, python=sys.executable, **options):
    return subprocess.Popen(
        [python, "-m", module, *arguments],
        cwd=project,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def snakemake(project, *arguments, **options):
    """Run a bare Snakemake. Return its exit status and output."""
    with start(project, "snakemake", *arguments, **options) as process:
        output = process.communicate()[0]
    return process.returncode, output


def wait_until(condition, seconds=_PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def finished_jobs(study):
    return len(list(study.results.glob("artifacts/timings_*/*.parquet")))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def contents(study):
    """The content digest of every result."""
    return {path: entry.content for path, entry in read_manifest(study).files.items()}


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): digest_file(path) for path in files}


def first_reference(study, name):
    return next(ref for ref in read_manifest(study).references if ref.startswith(f"{name}/"))


def artifact(study, name):
    return study.artifact(first_reference(study, name))


def omit(study, *names):
    """Remove the omissible files: those of the named artifacts, or all."""
    for path, entry in read_manifest(study).files.items():
        if not entry.required and (not names or Path(path).parent.name in names):
            (study.results / path).unlink()


def overwrite(path, data):
    """Change a file's bytes and keep its times."""
    times = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def flip(path, bit):
    data = bytearray(path.read_bytes())
    data[bit // 8] ^= 1 << bit % 8
    overwrite(path, data)


@contextmanager
def restored(*paths):
    saved = {path: path.read_bytes() for path in paths}
    yield
    for path, data in saved.items():
        path.write_bytes(data)


def resum(folder):
    """Make a freeze's SHA256SUMS agree with whatever its files now hold."""
    files = {n: digest_file(p) for n, p in frozen.files_in(folder).items() if n != frozen.SUMS}
    (folder / frozen.SUMS).write_bytes(frozen.render_sums(files))


def relist(study, files=None, **fields):
    """Write a well-sealed manifest with other entries or fields."""
    manifest = read_manifest(study)
    forged = replace(manifest, files=manifest.files | (files or {}), **fields)
    study.manifest.write_bytes(forged.to_bytes())


def forge(study, name, change=lambda table: table, **provenance):
    """Rewrite an artifact as a sound one, and list it so in the manifest."""
    manifest = read_manifest(study)
    reference = first_reference(study, name)
    path, listed = study.artifact(reference), artifact_path(reference)
    write_artifact(path, [change(read_artifact(path))], read_provenance(path) | provenance)
    content, required = read_provenance(path)["content"], manifest.files[listed].required
    relist(study, {listed: Entry(digest_file(path), content, required)})
