"""`qreferee run`: bring a study up to date, and print its verdicts."""

import os
from collections.abc import Sequence

from rich.text import Text

from qreferee.commands.console import say, say_alarms
from qreferee.findings import Alarm
from qreferee.report.plain import answer_lines
from qreferee.running.launch import launch
from qreferee.running.lock import locked
from qreferee.running.repair import begin
from qreferee.running.tables import stored_analysis
from qreferee.store.jobs import Job
from qreferee.store.layout import Study
from qreferee.store.manifest import read_manifest

_COLOURS = {"supported": "green", "unsupported": "red", "inconclusive": "yellow"}


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def expected_seconds(jobs: Sequence[Job], cores: int) -> float:
    seconds = [job.seconds for job in jobs]
    return max([sum(seconds) / cores, *seconds])


def run_study(study: Study, cores: int | None, options: Sequence[str]) -> None:
    said: list[Alarm] = []
    with locked(study):
        run = begin(study)
        if run.receipt.exists() and not options:
            say(f"Nothing to be done: {study.name} is up to date.")
        else:
            status = "frozen" if run.freeze else "a draft"
            pending, cores = run.pending(), cores or available_cores()
            say(f"Running {study.name} ({status}): {len(pending)} jobs.")
            if (seconds := expected_seconds(pending, cores)) > 60:
                say(f"This will take roughly {duration(seconds)}.")
            said = [Alarm(**alarm) for alarm in run.plan.alarms]
            say_alarms(said)
            launch(run, cores, options)
        if run.receipt.exists():
            say_verdicts(study, said)


def say_verdicts(study: Study, said: Sequence[Alarm] = ()) -> None:
    analysis = stored_analysis(study, read_manifest(study))
    say()
    for head, text, _ in answer_lines(analysis):
        colour = next((c for word, c in _COLOURS.items() if f": {word}" in head), "")
        line = Text.assemble((head, f"bold {colour}"), " " * bool(head and text), text)
        say(line)
    say_alarms([alarm for alarm in analysis.alarms if alarm not in said])
    if analysis.draft:
        say(f"This is a draft. To score the held-back rows: qreferee freeze {study.name}")
    say(f"Report: {study.results / 'report.html'}")
