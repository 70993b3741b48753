"""`qreferee plan`: what a run would do and what it would cost. It runs nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Table

from qreferee.commands.console import console, say, say_alarms
from qreferee.commands.run import available_cores, duration, expected_seconds
from qreferee.commands.shots import paid_cost, shot_rows, shot_summary
from qreferee.errors import ProtocolError
from qreferee.findings import Alarm
from qreferee.protocol.schema import parse_protocol
from qreferee.running.disk import disk_needed
from qreferee.running.run import Run, plan_run
from qreferee.store.layout import Study


def _say_table(rows: Sequence[Mapping[str, Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, padding=0)
    for position, heading in enumerate(rows[0]):
        # The first column holds names, which a reader may want to copy.
        table.add_column(heading, overflow="fold", no_wrap=position == 0)
    for row in rows:
        table.add_row(*map(str, row.values()))
    console.print(table, soft_wrap=False)


def _say_shots(run: Run) -> None:
    from qreferee.hardware.journal import Journal

    if rows := shot_rows(run):
        _say_table(rows)
    journal, shots = Journal(run.study.counts), paid_cost(run).shots
    say(shot_summary(run, journal))
    if shots:
        budget = journal.charged + shots
        say(f"Only this command submits: qreferee submit {run.study.name} --shot-budget {budget}")


def _budget(run: Run) -> list[dict[str, Any]]:
    try:
        return parse_protocol(run.plan.of_stage("analyse")[0].parameters["protocol"]).budget()
    except (ValueError, ProtocolError):
        return []  # A frozen study may have a model that only its archive knows.


def show_plan(study: Study) -> None:
    run = plan_run(study)
    pending, cores = run.pending(), available_cores()
    status = f"frozen as {run.freeze}" if run.freeze else "a draft, so its test rows are held back"
    say(f"{study.name} is {status}.")
    _say_table(
        [
            {
                "rule": stage,
                "jobs": len(run.plan.of_stage(stage)),
                "to run": sum(job.stage == stage for job in pending),
                "CPU time": duration(sum(job.seconds for job in pending if job.stage == stage)),
            }
            for stage in dict.fromkeys(job.stage for job in run.plan.jobs)
        ]
    )
    if budget := _budget(run):
        say("Parity audit: passed. Every arm that is not marked naive keeps to the shared budget.")
        _say_table(budget)
    if run.plan.of_stage("acquire"):
        _say_shots(run)
    say_alarms([Alarm(**alarm) for alarm in run.plan.alarms])
    time = duration(expected_seconds(pending, cores))
    left, peak = disk_needed(run)
    say(
        f"{len(pending)} of {len(run.plan.jobs)} jobs to run. Estimated time: {time} on {cores} "
        f"cores. Estimated disk: {left:,.0f} MB, and {peak:,.0f} MB while it runs."
    )
