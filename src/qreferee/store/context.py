"""What a stage's function is handed: its parameters, its inputs, and a place for its outputs."""

import resource
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from qreferee.store.artifacts import (
    compared_content,
    read_artifact,
    read_provenance,
    write_artifact,
)
from qreferee.store.dropping import drop_rows
from qreferee.store.environment import library_versions, processor
from qreferee.store.jobs import TIMINGS, Job, features_among, keeps_features
from qreferee.store.layout import Study

if TYPE_CHECKING:
    import pandas as pd


class Context:
    """A stage reaches only the artifacts that its recipe lists.

    `user_folder` holds the user's model files: the project, or a frozen study's copy of them.
    """

    def __init__(self, study: Study, job: Job, user_folder: Path) -> None:
        self.study, self.job, self.user_folder = study, job, user_folder
        self.parameters = job.parameters
        self._timings: list[dict[str, str | float]] = []
        self._provenance = {
            "recipe": job.recipe,
            "inputs": {
                ref: compared_content(read_provenance(study.artifact(ref))) for ref in job.inputs
            },
            "libraries": library_versions(),
            "processor": processor(),
        }

    def paths(self, name: str) -> list[Path]:
        return [self.study.artifact(ref) for ref in self.job.inputs if ref.startswith(f"{name}/")]

    def read(self, name: str) -> pa.Table:
        """All the input artifacts of that name, checked, as one table."""
        return pa.concat_tables(read_artifact(path) for path in self.paths(name))

    def seeds(self) -> dict[str, int]:
        """The committed seeds, by name."""
        return {row["name"]: row["seed"] for row in self.read("seeds").to_pylist()}

    def frame(self, references: list[str]) -> "pd.DataFrame":
        """Some of the inputs as one frame. A column that an artifact lacks is null there."""
        tables = [read_artifact(self.study.artifact(reference)) for reference in references]
        return pa.concat_tables(tables, promote_options="permissive").to_pandas(use_threads=False)

    def write(self, name: str, content: pa.Table | Iterable[pa.Table]) -> None:
        pieces = [content] if isinstance(content, pa.Table) else content
        write_artifact(self.study.artifact(self.job.output(name)), pieces, self._provenance)

    @contextmanager
    def timing(self, what: str) -> Iterator[None]:
        """Record the time that the block takes, and the job's peak memory by its end."""
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        self._timings.append(
            {
                "stage": self.job.stage,
                "what": what,
                "seconds": time.perf_counter() - wall,
                "cpu_seconds": time.process_time() - cpu,
                "peak_mb": peak / (2**20 if sys.platform == "darwin" else 2**10),
            }
        )

    def drop_spent_inputs(self) -> None:
        """Once the job is whole, nothing needs the feature matrices that it has read."""
        for reference in [] if keeps_features() else features_among(self.job.inputs):
            drop_rows(self.study.artifact(reference))

    def write_timings(self) -> None:
        self.write(TIMINGS + self.job.stage, pa.Table.from_pylist(self._timings))
