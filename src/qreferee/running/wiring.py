"""What the Snakefile asks of the package."""

import os
import shlex
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from math import ceil
from pathlib import Path
from typing import Any

from qreferee.errors import exit_on_error
from qreferee.running.launch import LAUNCHED, end_with_launcher
from qreferee.running.lock import locked
from qreferee.running.repair import begin
from qreferee.running.run import Run, plan_run
from qreferee.store.jobs import Job
from qreferee.store.layout import Study, studies_in

_PROJECT = Path()
# Never closed: the system frees the locks when Snakemake ends.
_LOCKS = ExitStack()


def study_names() -> list[str]:
    return [study.name for study in studies_in(_PROJECT, "config/*.yaml", "frozen_source/*/")]


def qreferee_command(module: str, *arguments: str) -> str:
    return shlex.join([sys.executable, "-P", "-m", module, *arguments])


def is_launched() -> bool:
    """Whether `qreferee run` started this Snakemake. It has then locked and saved the run."""
    return LAUNCHED in os.environ


def open_runs(names: Iterable[str], main: bool, dry: bool) -> list[Run]:
    """The runs that Snakemake is to schedule. On a cluster's node it is not the `main` process."""
    with exit_on_error():
        if is_launched():
            if main:
                end_with_launcher()
            return [Run.saved(Study(_PROJECT, os.environ[LAUNCHED]))]
        if not main:
            studies = studies_in(_PROJECT, ".qreferee/*/")
            return [Run.saved(s) for s in studies if (s.scratch / "freeze.json").exists()]
        studies = [Study(_PROJECT, name) for name in sorted(set(names))]
        if dry:
            return [plan_run(study) for study in studies]
        for study in studies:
            _LOCKS.enter_context(locked(study))
        return [begin(study) for study in studies]


class Wiring:
    """Answers Snakemake's questions about a job, given its wildcards `study` and `key`."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs = {run.study.name: run for run in runs}
        self._jobs = {(run.study.name, job.key): job for run in runs for job in run.plan.jobs}
        self._pending = {(run.study.name, job.key) for run in runs for job in run.pending()}

    def stages(self) -> dict[str, Job]:
        """One job of each stage, to shape that stage's rule."""
        return {job.stage: job for job in self._jobs.values()}

    def _job(self, wildcards: Any) -> Job:
        return self._jobs[wildcards.study, wildcards.key]

    def inputs(self, wildcards: Any) -> list[str]:
        """A finished job lists no input that is being rebuilt, or Snakemake would rerun it.

        Publication reruns it after all, should that input come out with other values.
        """
        job = self._job(wildcards)
        paths = map(self.runs[wildcards.study].study.artifact, job.inputs)
        pending = (wildcards.study, job.key) in self._pending
        return [str(path) for path in paths if pending or path.exists()]

    def command(self, wildcards: Any) -> str:
        return shlex.join(self.runs[wildcards.study].command(self._job(wildcards)))

    def memory_mb(self, wildcards: Any, attempt: int) -> int:
        """Twice the estimate, and as much again on each retry."""
        return 2 * attempt * self._job(wildcards).memory_mb

    def minutes(self, wildcards: Any, attempt: int) -> int:
        """Estimates are rough, and a first job also compiles its kernels."""
        return attempt * (5 + ceil(self._job(wildcards).seconds / 15))

    def artifacts(self, name: str) -> list[str]:
        """Every artifact of a study, since Snakemake rebuilds only what a target lists."""
        run = self.runs.get(name)
        return [str(run.study.artifact(ref)) for ref in run.plan.artifacts] if run else []
