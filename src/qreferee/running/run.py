"""A run: a study's plan, with the source that must carry it out."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from qreferee.errors import FreezeError, RunError
from qreferee.protocol.drift import drift
from qreferee.protocol.source import USER_FOLDER
from qreferee.store.atomic import write_atomically
from qreferee.store.digests import canonical_json
from qreferee.store.frozen import Freeze, open_freeze
from qreferee.store.jobs import Job, Plan
from qreferee.store.layout import Study


@dataclass(frozen=True)
class Run:
    """`freeze` is the freeze's digest. Without one, the installed source runs a draft."""

    study: Study
    plan: Plan
    freeze: str | None

    @property
    def archived_source(self) -> Path:
        return self.study.scratch / f"source-{str(self.freeze)[:16]}"

    @property
    def receipt(self) -> Path:
        """Exists while the published files are those of this plan."""
        return self.study.scratch / "published"

    def pending(self) -> list[Job]:
        stored = self.study.artifact
        return [
            job for job in self.plan.jobs if not all(stored(r).exists() for r in job.references)
        ]

    def command(self, job: Job) -> list[str]:
        """What runs a job, from the project folder."""
        project = self.study.project
        job_file = os.path.relpath(self._job_file(job), project)
        worker = [sys.executable, "-P", "-m", "qreferee.worker", self.study.name, job_file]
        if self.freeze is None:
            return [*worker, "."]
        # Relative, because a colon in the project's own path would split PYTHONPATH.
        source = os.path.relpath(self.archived_source, project)
        variables = [f"PYTHONPATH={source}", "PYTHONDONTWRITEBYTECODE=1"]
        return ["env", *variables, *worker, f"{source}/{USER_FOLDER}"]

    def execute(self, job: Job) -> None:
        """Run one job at once, without a scheduler."""
        self._write_job_file(job)
        if subprocess.run(self.command(job), cwd=self.study.project, check=False).returncode:
            raise RunError(f"The {job.stage} job of {self.study.name} failed.")

    def _job_file(self, job: Job) -> Path:
        return self.study.scratch / "jobs" / f"{job.key}.json"

    def _write_job_file(self, job: Job) -> None:
        path, data = self._job_file(job), json.dumps(asdict(job)).encode()
        if not path.exists() or path.read_bytes() != data:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)

    def save(self) -> None:
        """Leave the run where Snakemake and its jobs will find it, here or on a cluster."""
        for job in self.plan.jobs:
            self._write_job_file(job)
        write_atomically(self.study.scratch / "plan.json", self.plan.to_bytes())
        write_atomically(self.study.scratch / "freeze.json", canonical_json(self.freeze))

    @classmethod
    def saved(cls, study: Study) -> "Run":
        plan = Plan.from_bytes((study.scratch / "plan.json").read_bytes())
        return cls(study, plan, json.loads((study.scratch / "freeze.json").read_bytes()))


def unchanged_freeze(study: Study) -> Freeze | None:
    """The study's freeze, unless its protocol or data have been edited since."""
    freeze = open_freeze(study)
    if freeze and (faults := drift(study, freeze)):
        lines = "".join(f"\n  {fault}" for fault in faults)
        raise FreezeError(
            f"{study.name} differs from its freeze:{lines}\nUndo that, or record it with "
            f"`qreferee amend {study.name} --reason TEXT`."
        )
    return freeze


def plan_run(study: Study) -> Run:
    if freeze := unchanged_freeze(study):
        return Run(study, freeze.plan, freeze.digest)

    from qreferee.protocol.loading import load_protocol
    from qreferee.protocol.plan import make_plan
    from qreferee.protocol.planner import Planner

    return Run(study, make_plan(load_protocol(study), Planner(study)), None)


def archived_run(study: Study, freeze: Freeze) -> Run:
    """A run of the freeze, with its archive unpacked afresh unless the copy is still exact."""
    run = Run(study, freeze.plan, freeze.digest)
    folder = run.archived_source
    files = (path for path in folder.rglob("*") if path.is_file())
    if {path.relative_to(folder).as_posix(): path.read_bytes() for path in files} != freeze.source:
        shutil.rmtree(folder, ignore_errors=True)
        for name, data in freeze.source.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
    return run
