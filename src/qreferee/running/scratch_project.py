"""A throwaway project, in which a study's jobs can run without touching its results."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from qreferee.running.run import Run
from qreferee.store.layout import DRAFTED_ROWS, Study

_OWN_FOLDERS = {"results", ".qreferee", ".snakemake", DRAFTED_ROWS}


@contextmanager
def scratch_run(run: Run, borrowed: Iterable[str]) -> Iterator[Run]:
    """The same run, saved elsewhere. It sees the project's files, and the `borrowed` artifacts."""
    study = run.study
    with tempfile.TemporaryDirectory(prefix="qreferee-") as folder:
        copy = Study(Path(folder), study.name)
        for entry in study.project.iterdir():
            if entry.name not in _OWN_FOLDERS:
                (copy.project / entry.name).symlink_to(entry.absolute())
        for reference in borrowed:
            copy.artifact(reference).parent.mkdir(parents=True, exist_ok=True)
            copy.artifact(reference).symlink_to(study.artifact(reference).absolute())
        moved = replace(run, study=copy)
        moved.save()
        yield moved
