"""A run: a study's plan, with the source that must carry it out."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from qreferee.datasets.download import DataUnavailable
from qreferee.errors import FreezeError, RunError
from qreferee.protocol.drift import drift
from qreferee.store.digests import canonical_json
from qreferee.store.faults import listing
from qreferee.store.frozen import USER_FOLDER, Freeze, open_freeze
from qreferee.store.jobs import Job, Plan
from qreferee.store.layout import Study


@dataclass(frozen=True)
class Run:
    """A study's plan, ready to be carried out.

    `freeze` is the freeze's digest. Without one, the installed source runs a draft.
    """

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

    @property
    def python(self) -> list[str]:
        """What starts Python on this run's source, from the project folder."""
        # A user's model may iterate over a set of strings, whose order follows the hash seed.
        variables = ["PYTHONHASHSEED=0"]
        if self.freeze:
            path = os.pathsep.join(filter(None, [self._source, os.environ.get("PYTHONPATH")]))
            variables += [f"PYTHONPATH={path}", "PYTHONDONTWRITEBYTECODE=1"]
        return ["env", *variables, sys.executable, "-P"]

    @property
    def user_folder(self) -> str:
        """Where the user's files are, from the project folder."""
        return f"{self._source}/{USER_FOLDER}" if self.freeze else "."

    @property
    def _source(self) -> str:
        # Relative, because a colon in the project's own path would split PYTHONPATH.
        return os.path.relpath(self.archived_source, self.study.project)

    def module_command(self, module: str, *arguments: str) -> list[str]:
        """What runs a module of this run's source from the project folder.

        The folder of the user's files is the last argument.
        """
        return [*self.python, "-m", module, *arguments, self.user_folder]

    def command(self, job: Job) -> list[str]:
        job_file = os.path.relpath(self.job_file(job), self.study.project)
        return self.module_command("qreferee.worker", self.study.name, job_file)

    def execute(self, job: Job) -> None:
        """Run one job of a saved run at once, without a scheduler."""
        done = subprocess.run(self.command(job), cwd=self.study.project, check=False)
        if done.returncode == os.EX_UNAVAILABLE:
            raise DataUnavailable(f"The data set {job.label} is not at hand.")
        if done.returncode:
            raise RunError(f"The {job.stage} job of {self.study.name} failed.")

    def job_file(self, job: Job) -> Path:
        return _job_file(self.study, job.key)

    def save(self) -> None:
        """Leave the run where Snakemake and its jobs will find it, here or on a cluster."""
        files = {self.job_file(job): job.to_json().encode() for job in self.plan.jobs}
        files[self.study.scratch / "plan.json"] = self.plan.to_bytes()
        files[self.study.scratch / "freeze.json"] = canonical_json(self.freeze)
        (self.study.scratch / "jobs").mkdir(parents=True, exist_ok=True)
        # Every run compares these files anew, so none has to wait for the disk.
        for path, data in files.items():
            if not path.is_file() or path.read_bytes() != data:
                path.unlink(missing_ok=True)
                path.write_bytes(data)
        if self.freeze:
            _unpack(Freeze(self.study.frozen).source, self.archived_source)

    @classmethod
    def saved(cls, study: Study, keys: list[str] | None = None) -> "Run":
        """With `keys`, a run of those jobs alone, for which the whole plan is not read."""
        if keys is None:
            plan = Plan.from_bytes((study.scratch / "plan.json").read_bytes())
        else:
            plan = Plan([Job.from_json(_job_file(study, key).read_bytes()) for key in keys])
        return cls(study, plan, json.loads((study.scratch / "freeze.json").read_bytes()))


def _job_file(study: Study, key: str) -> Path:
    return study.scratch / "jobs" / f"{key}.json"


def _unpack(members: dict[str, bytes], folder: Path) -> None:
    """Unpack afresh, unless the folder is still an exact copy."""
    files = (path for path in folder.rglob("*") if path.is_file())
    if {path.relative_to(folder).as_posix(): path.read_bytes() for path in files} == members:
        return
    if folder.exists():
        shutil.rmtree(folder)
    for name, data in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def plan_run(study: Study) -> Run:
    """A frozen study's own plan, unless its protocol or data were edited; or else a draft's."""
    if freeze := open_freeze(study):
        if faults := drift(study, freeze):
            raise FreezeError(
                f"{study.name} differs from its freeze:{listing(faults)}\nUndo that, or record it "
                f"with `qreferee amend {study.name} --reason TEXT`."
            )
        return Run(study, freeze.plan, freeze.digest)

    from qreferee.protocol.amendment import refuse_lost_freeze
    from qreferee.protocol.loading import load_protocol
    from qreferee.protocol.plan import make_plan
    from qreferee.protocol.planner import Planner

    refuse_lost_freeze(study)
    return Run(study, make_plan(load_protocol(study), Planner(study)), None)
