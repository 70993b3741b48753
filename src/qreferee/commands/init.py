"""`qreferee init`: look at a user's file, and write a first protocol for it."""

import re
from pathlib import Path
from typing import Any

from qreferee.commands.console import say, say_alarms
from qreferee.commands.init_circuit import draft_for_circuit
from qreferee.datasets.series.inspection import inspect_series
from qreferee.datasets.tables.file import Reading
from qreferee.datasets.tables.inspection import inspect_table
from qreferee.errors import DataError, ProtocolError
from qreferee.findings import Alarm
from qreferee.protocol.starter import series_protocol, table_protocol
from qreferee.running.run import plan_run
from qreferee.store.atomic import write_atomically
from qreferee.store.layout import Study

_TABLES_ONLY = {"task", "group", "id", "ignore", "text", "numbers", "label_case", "circuit"}
_SERIES_ONLY = {"horizon", "inputs", "time", "time_format", "spacing", "where"}
_OPTIONS = {"target", *Reading.model_fields, *_TABLES_ONLY, *_SERIES_ONLY}


def init(study: Study, data: Path, target: str, forecast: bool, **options: Any) -> None:
    """`options` are keys of the data set's entry. Those that are None are found from the file."""
    for taken in (study.protocol, study.frozen):
        if taken.exists():
            raise ProtocolError(f"{taken} already exists. Edit the study, or choose another name.")
    given = {key: value for key, value in options.items() if value is not None}
    if misplaced := sorted(given.keys() & (_TABLES_ONLY if forecast else _SERIES_ONLY)):
        rule = "does not go with" if forecast else "needs"
        raise ProtocolError(f"{_flag(misplaced[0])} {rule} --forecast.")
    circuit, needs = given.pop("circuit", None), given.pop("needs", [])
    if needs and not circuit:
        raise ProtocolError("--needs goes with --circuit.")
    if "where" in given:
        given["where"] = dict(_condition(text) for text in given["where"])
    inspect, draft = (
        (inspect_series, series_protocol) if forecast else (inspect_table, table_protocol)
    )
    path = _from_project(study.project, data)
    try:
        found = inspect(study.project, path, target, **given)
    except DataError as error:
        raise DataError(re.sub(r"`(\w+)(?:: ([^`]+))?`", _as_option, str(error))) from None
    if circuit:
        code, *needs = (str(_from_project(study.project, Path(p))) for p in (circuit, *needs))
        protocol, notes = draft_for_circuit(study.name, study.project, found, code, needs)
    else:
        protocol, notes = draft(study.name, found.entry, found.profile), []
    write_atomically(study.protocol, protocol.encode())
    try:
        alarms = plan_run(study).plan.alarms
    except BaseException:
        study.protocol.unlink()
        raise
    for note in (*found.notes, *notes):
        say(note)
    if path.is_absolute():
        say(f"The protocol shows others the full path {path}. A file in this folder avoids that.")
    say_alarms([Alarm(**alarm) for alarm in alarms])
    say(f"\nWrote {study.protocol}. Read it, and then:")
    say(f"  qreferee run {study.name}       tries it as a draft, without the held-back rows")
    say(f"  qreferee freeze {study.name}    pins it; the next run gives the verdict that counts")


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _as_option(mention: re.Match[str]) -> str:
    """Readers name a protocol's keys in their errors, but there is no protocol to edit yet."""
    key, value = mention.groups()
    if key not in _OPTIONS:
        return mention[0]
    value = "COLUMN=VALUE" if key == "where" and value else value
    return f"`{_flag(key)} {value}`" if value else f"`{_flag(key)}`"


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise ProtocolError(f"--where needs COLUMN=VALUE, not '{text}'.")
    return column, value


def _from_project(project: Path, file: Path) -> Path:
    """A file inside the project is named from there, so that the project can be moved."""
    whole, root = file.absolute(), project.absolute()
    return whole.relative_to(root) if whole.is_relative_to(root) else file
