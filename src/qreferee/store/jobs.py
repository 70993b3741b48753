"""Jobs and plans. A job's key, which names its artifacts, is the digest of its recipe."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from qreferee.errors import FormatError
from qreferee.store.digests import digest_json

FORMAT = 1
# Each job also writes "timings_<stage>": its run time and memory, which no comparison covers.
TIMINGS = "timings_"
FEATURES = "features"
KEEP_FEATURES = "QREFEREE_KEEP_FEATURES"


def keeps_features() -> bool:
    """Whether the user has asked for feature matrices to stay on disk."""
    return os.environ.get(KEEP_FEATURES, "0") not in ("", "0")


def features_among(references: Iterable[str]) -> list[str]:
    return [reference for reference in references if reference.startswith(f"{FEATURES}/")]


@dataclass(frozen=True)
class Job:
    """One call of a stage, with all that it reads and writes.

    `inputs` are references, "<artifact name>/<key>". `outputs` maps a name to "is required".
    Only the recipe decides the result. The rest helps to schedule and to show the job.
    """

    stage: str
    code: str
    draft: bool
    parameters: dict[str, Any]
    inputs: list[str]
    outputs: dict[str, bool]
    label: str
    seconds: float
    memory_mb: int
    disk_mb: float
    local: bool

    @property
    def recipe(self) -> dict[str, Any]:
        return {
            "stage": self.stage,
            "code": self.code,
            "draft": self.draft,
            "parameters": self.parameters,
            "inputs": self.inputs,
        }

    @cached_property
    def key(self) -> str:
        return digest_json(self.recipe)

    def to_json(self) -> str:
        # Not `asdict`, whose deep copy takes seconds over a large plan.
        record = {field.name: getattr(self, field.name) for field in fields(self)}
        return json.dumps(record, separators=(",", ":"))

    @classmethod
    def from_json(cls, data: bytes) -> "Job":
        return cls(**json.loads(data))

    def output(self, name: str) -> str:
        return f"{name}/{self.key}"

    @property
    def references(self) -> list[str]:
        return [self.output(name) for name in self.outputs]

    @property
    def timings(self) -> str:
        """The output that is written last, and so marks the others as whole."""
        return self.output(TIMINGS + self.stage)

    @property
    def user_files(self) -> dict[str, str]:
        """The digest of each of the user's own files that the job reads."""
        return self.parameters.get("files", {})


@dataclass(frozen=True)
class Plan:
    """Every job of a study, each after those that it reads from."""

    jobs: list[Job]

    def to_bytes(self) -> bytes:
        # A line per job keeps the file small and its differences readable.
        lines = ",\n".join(job.to_json() for job in self.jobs)
        return f'{{"format":{FORMAT},"jobs":[\n{lines}\n]}}\n'.encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Plan":
        record = json.loads(data)
        if record["format"] != FORMAT:
            raise FormatError("The plan", record["format"])
        return cls([Job(**job) for job in record["jobs"]])

    @cached_property
    def digest(self) -> str:
        return digest_json([job.key for job in self.jobs])

    @cached_property
    def artifacts(self) -> dict[str, bool]:
        """Each artifact's reference, and whether it is required."""
        return {
            job.output(name): needed for job in self.jobs for name, needed in job.outputs.items()
        }

    def of_stage(self, stage: str) -> list[Job]:
        return [job for job in self.jobs if job.stage == stage]

    @property
    def alarms(self) -> list[dict[str, str]]:
        """What could be said against the study before it ran."""
        return self.of_stage("analyse")[0].parameters["alarms"]
