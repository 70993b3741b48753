"""Every job ever asked for, and its raw counts. Files are only ever added.

Each change of a job's state is one checked Parquet file, `<request key>/<job>-<event>.parquet`.
"""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from qreferee.hardware.request import Histogram, Request
from qreferee.hardware.service import JOB_ID
from qreferee.hardware.stitching import Piece
from qreferee.store.artifacts import read_artifact, read_provenance, write_artifact
from qreferee.store.counts import count_files, irreplaceable
from qreferee.store.layout import within

_COUNTS = pa.schema({"step": pa.int64(), "photons": pa.string(), "count": pa.int64()})


@dataclass(frozen=True)
class Attempt:
    """A job for the steps from `start` up to `stop`, of which the first `returned` came back.

    While it is `intended`, nobody knows whether the service created it.
    """

    request: str
    number: int
    platform: str
    trajectory: str
    address: str
    start: int
    stop: int
    samples: int
    shots: int
    state: Literal["intended", "submitted", "collected", "refused", "abandoned"] = "intended"
    event: int = 0
    job_id: str = ""
    returned: int = 0

    def __post_init__(self) -> None:
        # A journal may come in a stranger's bundle.
        if self.job_id and not JOB_ID.fullmatch(self.job_id):
            raise ValueError("not a job id")

    @property
    def name(self) -> str:
        """As the service lists the job."""
        return f"qreferee-{self.request[:12]}-{self.number}"

    @property
    def steps(self) -> range:
        return range(self.start, self.stop)

    @property
    def is_open(self) -> bool:
        return self.state in ("intended", "submitted")

    @property
    def charged(self) -> int:
        """The whole limit, even of a job cut short, since its results do not say what it used."""
        return 0 if self.state == "refused" else self.shots * len(self.steps)


class Journal:
    """The record of a study's jobs on platforms.

    Whoever writes holds the study's lock on its counts, from before this is created.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._attempts: dict[str, dict[int, Attempt]] = {}
        events = []
        for path in count_files(folder):
            with irreplaceable(path):
                events.append(Attempt(**read_provenance(path)["attempt"]))
        for attempt in sorted(events, key=lambda attempt: attempt.event):
            self._attempts.setdefault(attempt.request, {})[attempt.number] = attempt

    @property
    def attempts(self) -> list[Attempt]:
        return [attempt for group in self._attempts.values() for attempt in group.values()]

    @property
    def charged(self) -> int:
        return sum(attempt.charged for attempt in self.attempts)

    def of(self, request: Request) -> list[Attempt]:
        return list(self._attempts.get(request.key, {}).values())

    def collected(self, request: Request) -> list[Attempt]:
        return [attempt for attempt in self.of(request) if attempt.returned]

    def unasked(self, request: Request) -> list[range]:
        """The runs of steps that have no counts, and no open job to bring them."""
        covered = sorted(
            (attempt.start, attempt.stop if attempt.is_open else attempt.start + attempt.returned)
            for attempt in self.of(request)
            if attempt.is_open or attempt.returned
        )
        gaps, reached = [], 0
        for start, stop in [*covered, (request.trajectory.steps, 0)]:
            if start > reached:
                gaps.append(range(reached, start))
            reached = max(reached, stop)
        return gaps

    def next_attempt(self, request: Request, steps: range, address: str) -> Attempt:
        """It is not on record until it is given to `write`."""
        return Attempt(
            request=request.key,
            number=max(self._attempts.get(request.key, ()), default=0) + 1,
            platform=request.platform,
            trajectory=request.trajectory.digest,
            address=address,
            start=steps.start,
            stop=steps.stop,
            samples=request.samples,
            shots=request.shots,
        )

    def write(self, attempt: Attempt, table: pa.Table | None = None, **changes: Any) -> Attempt:
        attempt = replace(attempt, event=attempt.event + 1, **changes)
        record = asdict(attempt)
        content = pa.Table.from_pylist([record]) if table is None else table
        write_artifact(self._path(attempt), [content], {"attempt": record})
        self._attempts.setdefault(attempt.request, {})[attempt.number] = attempt
        return attempt

    def write_counts(self, attempt: Attempt, histograms: list[Histogram]) -> Attempt:
        columns = [
            [step for step, found in enumerate(histograms, attempt.start) for _ in found],
            [photons for found in histograms for photons in found],
            [count for found in histograms for count in found.values()],
        ]
        table = pa.table(columns, schema=_COUNTS)
        return self.write(attempt, table, state="collected", returned=len(histograms))

    def pieces(self, request: Request) -> list[Piece]:
        pieces = []
        for attempt in self.collected(request):
            histograms: list[Histogram] = [{} for _ in range(attempt.returned)]
            with irreplaceable(path := self._path(attempt)):
                columns = read_artifact(path).to_pydict().values()
                for step, photons, count in zip(*columns, strict=True):
                    histograms[step - attempt.start][photons] = count
            pieces.append(Piece(attempt.trajectory, attempt.start, histograms))
        return pieces

    def _path(self, attempt: Attempt) -> Path:
        name = f"{attempt.number:05}-{attempt.event}.parquet"
        return within(self._folder.parent, Path(self._folder.name, attempt.request, name))
