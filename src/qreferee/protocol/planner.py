"""Collects a study's jobs. Every key is known before any job runs."""

import json
from dataclasses import dataclass, field
from typing import Any

from qreferee.datasets.source import Profile, Source
from qreferee.findings import Alarm
from qreferee.store.atomic import write_atomically
from qreferee.store.digests import digest_file, digest_json
from qreferee.store.jobs import TIMINGS, Job
from qreferee.store.layout import Study
from qreferee.store.stage_table import STAGES, code_digest

_START_UP_SECONDS = 1.2
_START_UP_MB = 400


@dataclass
class Planner:
    """Collects a study's jobs and the alarms that planning raises.

    `freeze` is the record of the freeze being planned, or None for a draft. `departures` say how
    each data set that is read differs from its file.
    """

    study: Study
    freeze: dict[str, Any] | None = None
    jobs: dict[str, Job] = field(default_factory=dict)
    alarms: list[Alarm] = field(default_factory=list)
    departures: dict[str, list[str]] = field(default_factory=dict)

    @property
    def draft(self) -> bool:
        return self.freeze is None

    def add(
        self,
        stage: str,
        label: str,
        parameters: dict[str, Any],
        inputs: list[str],
        *,
        seconds: float = 0,
        memory_mb: float = 0,
        disk_mb: float = 0,
    ) -> Job:
        outputs = dict.fromkeys(STAGES[stage].required, True)
        outputs |= dict.fromkeys((*STAGES[stage].omissible, TIMINGS + stage), False)
        job = Job(
            stage=stage,
            code=code_digest(stage),
            draft=self.draft,
            # Through JSON, so that a job is the same here as when it is read back.
            parameters=json.loads(json.dumps(parameters)),
            inputs=inputs,
            outputs=outputs,
            label=label,
            seconds=round(seconds + _START_UP_SECONDS, 1),
            memory_mb=round(memory_mb + _START_UP_MB),
            disk_mb=round(disk_mb, 1),
            local=STAGES[stage].local,
        )
        return self.jobs.setdefault(job.key, job)

    def profile(self, source: Source) -> Profile:
        """Describing a user's file means reading it, so the answer is kept until it changes."""
        project = self.study.project
        files = [project / path for path in source.files()]
        if not files or not all(file.is_file() for file in files):
            return source.profile(project)
        question = [source.model_dump(mode="json"), code_digest("materialize")]
        key = digest_json([*question, *map(digest_file, files)])
        kept = self.study.scratch / "profiles" / f"{key}.json"
        if not kept.exists():
            write_atomically(kept, source.profile(project).model_dump_json().encode())
        return Profile.model_validate_json(kept.read_bytes())
