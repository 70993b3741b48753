"""What the Snakefile asks of the package."""

import os
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache, partial
from inspect import signature
from math import ceil
from pathlib import Path
from typing import Any

from qreferee.errors import exit_on_error
from qreferee.protocol.source import workflow_root
from qreferee.running.launch import LAUNCHED, end_with_launcher
from qreferee.running.lock import locked
from qreferee.running.repair import begin
from qreferee.running.run import Run, plan_run
from qreferee.store.jobs import TIMINGS, Job
from qreferee.store.layout import Study, artifact_path, studies_in
from qreferee.worker import SERVERS

_PROJECT = Path()
_TOKEN_VARIABLE = "PCVL_CLOUD_TOKEN"
# These outrank all others, so that few feature matrices lie on the disk at once.
_SHORT_LIVED = {"features": 10**9, "readout": 10**9 + 1}
# Never closed: the system frees the locks when Snakemake ends.
_LOCKS = ExitStack()


def study_names() -> list[str]:
    return [study.name for study in studies_in(_PROJECT, "config/*.yaml", "frozen_source/*/")]


@cache
def _script(name: str) -> str:
    return str(workflow_root() / "workflow" / "scripts" / name)


def script_command(name: str) -> str:
    """What runs a script of the workflow. Snakemake's own `script:` adds 0.35 s to each job."""
    return shlex.join([sys.executable, "-P", _script(name)])


def per_job(answer: Callable[..., Any]) -> Callable[..., Any]:
    """Snakemake inspects a rule's functions anew for each job, unless they bring a signature."""
    function = partial(answer)
    function.__signature__ = signature(answer)  # type: ignore[attr-defined]
    return function


def is_launched() -> bool:
    """Whether `qreferee run` started this Snakemake. It has then locked and saved the run."""
    return LAUNCHED in os.environ


def open_jobs(wildcards: Iterable[dict[str, str]]) -> list[Run]:
    """On a cluster's node: runs cut down to the jobs sent there, so that no plan is read."""
    keys: dict[str, list[str]] = {}
    for sent in wildcards:
        keys.setdefault(sent["study"], []).append(sent["key"])
    with exit_on_error():
        return [Run.saved(Study(_PROJECT, name), keys[name]) for name in keys]


def _declared_outputs(jobs: Iterable[Job]) -> dict[str, list[str]]:
    """For each stage, the artifacts that all of its jobs write and that no other stage does.

    Studies that run together may differ in these, as when an earlier release froze one of them.
    """
    shared: dict[str, list[str]] = {}
    for stage, names in {(job.stage, tuple(job.outputs)) for job in jobs}:
        shared[stage] = sorted(set(names).intersection(shared.get(stage, names)))
    writers = Counter(name for names in shared.values() for name in names)
    return {stage: [name for name in shared[stage] if writers[name] == 1] for stage in shared}


def open_runs(names: Iterable[str], dry: bool) -> list[Run]:
    """The runs that Snakemake is to schedule."""
    with exit_on_error():
        if is_launched():
            end_with_launcher()
            return [Run.saved(Study(_PROJECT, os.environ[LAUNCHED]))]
        studies = [Study(_PROJECT, name) for name in sorted(set(names))]
        if dry:
            return [plan_run(study) for study in studies]
        for study in studies:
            _LOCKS.enter_context(locked(study))
        runs = [begin(study) for study in studies]
        # Timings stand in for the outputs that a rule cannot declare, so they must be missing too.
        for run in runs:
            for job in run.pending():
                run.study.artifact(job.timings).unlink(missing_ok=True)
        return runs


class Wiring:
    """Answers Snakemake's questions about a job, given its wildcards `study` and `key`."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs = {run.study.name: run for run in runs}
        self._jobs = {(run.study.name, job.key): job for run in runs for job in run.plan.jobs}
        self._pending = {(run.study.name, job.key) for run in runs for job in run.pending()}
        self._declared = _declared_outputs(self._jobs.values())
        # Jobs inherit Snakemake's environment, and Slurm also stores it with each job's script.
        self._token = os.environ.pop(_TOKEN_VARIABLE, "")

    @property
    def stages(self) -> set[str]:
        return set(self._declared)

    def outputs(self, stage: str) -> list[str]:
        """The names of the artifacts that a stage's rule declares, with the timings last."""
        timings = TIMINGS + stage
        return [*(name for name in self._declared.get(stage, ()) if name != timings), timings]

    def priority(self, stage: str) -> int:
        """Stages with long jobs go first, so that short ones can fill the cores at the end."""
        if stage in _SHORT_LIVED:
            return _SHORT_LIVED[stage]
        return round(max((j.seconds for j in self._jobs.values() if j.stage == stage), default=0))

    def _job(self, wildcards: Any) -> Job:
        return self._jobs[wildcards.study, wildcards.key]

    def inputs(self, wildcards: Any) -> list[str]:
        """A finished job lists no input that is being rebuilt, or Snakemake would rerun it.

        Publication reruns it after all, should that input come out with other values.
        A pending job leaves out what its pending sources wait for, which halves a large graph.
        """
        name, job = wildcards.study, self._job(wildcards)
        if (name, job.key) not in self._pending:
            return [path for path in self._paths(name, job.inputs) if Path(path).exists()]
        sources = self._pending & {(name, ref.partition("/")[2]) for ref in job.inputs}
        implied = {reference for source in sources for reference in self._jobs[source].inputs}
        return self._paths(
            name, [reference for reference in job.inputs if reference not in implied]
        )

    def _command(self, wildcards: Any) -> list[str]:
        run = self.runs[wildcards.study]
        job_file = str(run.job_file(self._job(wildcards)))
        return [*run.python, _script("run_job.py"), run.study.name, job_file, run.user_folder]

    def command(self, wildcards: Any) -> str:
        return shlex.join(self._command(wildcards))

    def execute_with_token(self, wildcards: Any, log: str) -> None:
        subprocess.run(
            [
                "bash",
                "-o",
                "pipefail",
                "-c",
                '"$@" 2>&1 | tee "$0"',
                log,
                *self._command(wildcards),
            ],
            # With no server named, the job runs in the process that has the token.
            env=os.environ | {_TOKEN_VARIABLE: self._token, SERVERS: ""},
            stdin=subprocess.DEVNULL,
            check=True,
        )

    def memory_mb(self, wildcards: Any, attempt: int) -> int:
        """Twice the estimate, and as much again on each retry."""
        return 2 * attempt * self._job(wildcards).memory_mb

    def minutes(self, wildcards: Any, attempt: int) -> int:
        """Estimates are rough, and a first job also compiles its kernels."""
        return attempt * (5 + ceil(self._job(wildcards).seconds / 15))

    def artifacts(self, name: str) -> list[str]:
        """An artifact of each job, since Snakemake rebuilds only what a target leads to.

        A pending job that another waits for needs no mention, which speeds a large study's start.
        """
        if not (run := self.runs.get(name)):
            return []
        pending = (job for job in run.plan.jobs if (name, job.key) in self._pending)
        awaited = {reference for job in pending for reference in job.inputs}
        listed = []
        for job in run.plan.jobs:
            missing = [ref for ref in job.references if not run.study.artifact(ref).exists()]
            if awaited.isdisjoint(missing):
                listed.append((missing or job.references)[0])
        return self._paths(name, listed)

    def _paths(self, name: str, references: list[str]) -> list[str]:
        """The files to ask Snakemake for. A job's timings stand in for an undeclared output."""
        results, paths = Study(_PROJECT, name).results, []
        for reference in references:
            artifact, key = reference.split("/")
            if (job := self._jobs.get((name, key))) and artifact not in self._declared[job.stage]:
                reference = job.timings
            paths.append(f"{results}/{artifact_path(reference)}")
        return paths
