"""What the Snakefile asks of the package."""

import os
import shlex
import signal
import sys
import threading
from collections.abc import Iterable
from math import ceil
from pathlib import Path
from typing import Any

from qreferee.errors import exit_on_error
from qreferee.running.launch import LAUNCHED
from qreferee.running.lock import lock
from qreferee.running.repair import begin
from qreferee.running.run import Run
from qreferee.store.jobs import Job
from qreferee.store.layout import Study, studies_in

_PROJECT = Path()


def study_names() -> list[str]:
    found = (*studies_in(_PROJECT, "config/*.yaml"), *studies_in(_PROJECT, "frozen_source/*/"))
    return sorted({study.name for study in found})


def qreferee_command(module: str, *arguments: str) -> str:
    return shlex.join([sys.executable, "-P", "-m", module, *arguments])


def _end_with_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


class Wiring:
    """The runs of the studies among Snakemake's targets, and their jobs by wildcards.

    On a cluster's node Snakemake is not the `main` process, and reads the runs as they were saved.
    """

    def __init__(self, targets: Iterable[str], main: bool) -> None:
        self.launched = os.environ.get(LAUNCHED)
        self.runs: dict[str, Run] = {}
        self._locks = []
        if main and self.launched:
            threading.Thread(target=_end_with_launcher, daemon=True).start()
        wanted = [self.launched] if self.launched else sorted(set(targets) & set(study_names()))
        with exit_on_error():
            for study in (Study(_PROJECT, name) for name in wanted):
                if main and not self.launched:
                    self._locks.append(lock(study))
                    self.runs[study.name] = begin(study)
                else:
                    self.runs[study.name] = Run.saved(study)
            if not main and not self.launched:
                saved = (study for study in studies_in(_PROJECT, ".qreferee/*/"))
                self.runs = {
                    s.name: Run.saved(s) for s in saved if (s.scratch / "plan.json").exists()
                }
        self._jobs = {(n, job.key): job for n, run in self.runs.items() for job in run.plan.jobs}

    def stages(self) -> dict[str, Job]:
        """One job of each stage, to shape that stage's rule."""
        return {job.stage: job for job in self._jobs.values()}

    def _job(self, wildcards: Any) -> Job:
        return self._jobs[wildcards.study, wildcards.key]

    def inputs(self, wildcards: Any) -> list[str]:
        study = self.runs[wildcards.study].study
        return [str(study.artifact(reference)) for reference in self._job(wildcards).inputs]

    def command(self, wildcards: Any) -> str:
        return shlex.join(self.runs[wildcards.study].command(self._job(wildcards)))

    def memory_mb(self, wildcards: Any, attempt: int) -> int:
        """Twice the estimate, and as much again on each retry."""
        return 2 * attempt * self._job(wildcards).memory_mb

    def minutes(self, wildcards: Any, attempt: int) -> int:
        """Estimates are rough, and a first job also compiles its kernels."""
        return attempt * (5 + ceil(self._job(wildcards).seconds / 15))

    def artifacts(self, wildcards: Any) -> list[str]:
        """Every artifact of a study, since Snakemake rebuilds only what a target lists."""
        run = self.runs[wildcards.study]
        return [str(run.study.artifact(ref)) for job in run.plan.jobs for ref in job.references]
