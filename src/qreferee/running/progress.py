"""Progress of a run: a bar on a terminal, and a line per finished job anywhere else."""

from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from qreferee.running.run import Run
from qreferee.store.jobs import TIMINGS


class Progress:
    def __init__(self, run: Run) -> None:
        self._study, self._pending = run.study, {job.key: job for job in run.pending()}
        self._total = len(self._pending)
        self._console = Console(markup=False, highlight=False, soft_wrap=True)
        columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        self._bar = Bar(
            *columns,
            TextColumn("{task.description}", markup=False),
            console=self._console,
            disable=not self._console.is_terminal,
            transient=True,
            refresh_per_second=1,
        )
        self._task = self._bar.add_task("starting", total=self._total)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def update(self) -> None:
        # A job writes its timings last, so one listing tells which jobs may have finished.
        timed = {path.stem for path in self._study.results.glob(f"artifacts/{TIMINGS}*/*")}
        for job in [job for key, job in self._pending.items() if key in timed]:
            if not all(self._study.artifact(reference).exists() for reference in job.references):
                continue
            del self._pending[job.key]
            done, what = self._total - len(self._pending), f"{job.stage} {job.label}".strip()
            self._bar.update(self._task, completed=done, description=what)
            if not self._console.is_terminal:
                self._console.print(f"[{done}/{self._total}] {what}")
