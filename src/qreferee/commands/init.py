"""`qreferee init`: look at a user's file, and write a first protocol for it."""

from pathlib import Path
from typing import Any

from qreferee.commands.console import say, say_alarms
from qreferee.datasets.series.inspection import inspect_series
from qreferee.datasets.tables.file import MISSING
from qreferee.datasets.tables.inspection import inspect_table
from qreferee.errors import ProtocolError
from qreferee.findings import Alarm
from qreferee.protocol.starter import series_protocol, table_protocol
from qreferee.running.run import plan_run
from qreferee.store.atomic import write_atomically
from qreferee.store.layout import Study

_TABLES_ONLY = {"task", "group", "id", "ignore", "text", "numbers", "label_case"}
_SERIES_ONLY = {"horizon", "inputs", "time", "time_format", "spacing", "where"}


def init(study: Study, data: Path, target: str, forecast: bool, **options: Any) -> None:
    """`options` are keys of the data set's entry. Those that are None are found from the file."""
    for taken in (study.protocol, study.frozen):
        if taken.exists():
            raise ProtocolError(f"{taken} already exists. Edit the study, or choose another name.")
    given = {key: value for key, value in options.items() if value is not None}
    if misplaced := sorted(given.keys() & (_TABLES_ONLY if forecast else _SERIES_ONLY)):
        rule = "does not go with" if forecast else "needs"
        raise ProtocolError(f"--{misplaced[0].replace('_', '-')} {rule} --forecast.")
    if "missing" in given and not forecast:
        given["missing"] = [*MISSING, *given["missing"]]
    if "where" in given:
        given["where"] = dict(_condition(text) for text in given["where"])
    inspect, draft = (
        (inspect_series, series_protocol) if forecast else (inspect_table, table_protocol)
    )
    found = inspect(study.project, _from_project(study.project, data), target, **given)
    write_atomically(study.protocol, draft(study.name, found.entry, found.profile).encode())
    try:
        alarms = plan_run(study).plan.alarms
    except BaseException:
        study.protocol.unlink()
        raise
    for note in found.notes:
        say(note)
    say_alarms([Alarm(**alarm) for alarm in alarms])
    say(f"\nWrote {study.protocol}. Read it, and then:")
    say(f"  qreferee run {study.name}       tries it as a draft, without the held-back rows")
    say(f"  qreferee freeze {study.name}    pins it; the next run gives the verdict that counts")


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise ProtocolError(f"--where needs COLUMN=VALUE, not '{text}'.")
    return column, value


def _from_project(project: Path, file: Path) -> Path:
    """A file inside the project is named from there, so that the project can be moved."""
    whole, root = file.absolute(), project.absolute()
    return whole.relative_to(root) if whole.is_relative_to(root) else file
