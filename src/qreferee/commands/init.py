"""`qreferee init`: look at a user's file, and write a first protocol for it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qreferee.commands.console import say, say_alarms
from qreferee.commands.init_circuit import examine_circuit
from qreferee.datasets.series.file import SeriesFile
from qreferee.datasets.series.inspection import inspect_series
from qreferee.datasets.source import Inspection
from qreferee.datasets.tables.file import TableFile
from qreferee.datasets.tables.inspection import inspect_table
from qreferee.datasets.tables.names import reworded
from qreferee.errors import DataError, ProtocolError
from qreferee.findings import Alarm
from qreferee.protocol.sizing import held_back_share
from qreferee.protocol.starter import Subject, starter_text
from qreferee.running.run import plan_run
from qreferee.spelling import addressing
from qreferee.store.atomic import write_atomically
from qreferee.store.layout import Study

_TABLES_ONLY = TableFile.model_fields.keys() - SeriesFile.model_fields.keys()
_SERIES_ONLY = SeriesFile.model_fields.keys() - TableFile.model_fields.keys()
_FLAGS = {"path": "--data", "kind": "--as"}


def init(
    study: Study, data: Path | Sequence[Path], target: str, forecast: bool, **options: Any
) -> None:
    """Most `options` are keys of the data set's entry. Those that are None are found."""
    for taken in (study.protocol, study.frozen):
        if taken.exists():
            raise ProtocolError(f"{taken} already exists. Edit the study, or choose another name.")
    given = {key: value for key, value in options.items() if value is not None}
    if misplaced := sorted(given.keys() & (_TABLES_ONLY if forecast else _SERIES_ONLY)):
        rule = "does not go with" if forecast else "needs"
        raise ProtocolError(f"{_flag(misplaced[0])} {rule} --forecast.")
    circuit, metric = given.pop("circuit", None), given.pop("metric", None)
    if not circuit and (misplaced := sorted(given.keys() & {"needs", "kind"})):
        raise ProtocolError(f"{_flag(misplaced[0])} goes with --circuit.")
    needs, kind = given.pop("needs", []), given.pop("kind", None)
    if kind and kind.lower() not in ("features", "kernel", "trained"):
        raise ProtocolError(f"--as takes features, kernel or trained, not '{kind}'.")
    paths = [_from_project(study.project, p) for p in ([data] if isinstance(data, Path) else data)]
    try:
        with addressing("command"):
            found = _inspect(study.project, paths, target, forecast, bool(circuit), given)
    except DataError as error:
        keys = TableFile.model_fields.keys() | SeriesFile.model_fields.keys()
        raise DataError(reworded(str(error), keys, _as_option)) from None
    subject, notes = None, []
    if circuit:
        code, *needs = (str(_from_project(study.project, Path(p))) for p in (circuit, *needs))
        seen = examine_circuit(study.project, found, code, needs, kind and kind.lower())
        subject, notes = Subject(seen.entry, seen.inputs, seen.width), seen.notes
    protocol = starter_text(study.name, found, subject, metric)
    write_atomically(study.protocol, protocol.encode())
    try:
        alarms = plan_run(study).plan.alarms
    except BaseException:
        study.protocol.unlink()
        raise
    for note in (*found.notes, *notes):
        say(note)
    for path in filter(Path.is_absolute, paths):
        say(f"The protocol shows others the full path {path}. A file in this folder avoids that.")
    say_alarms([Alarm(**alarm) for alarm in alarms])
    say(f"\nWrote {study.protocol}. Read it, and then:")
    say(f"  qreferee run {study.name}       tries it as a draft, without the held-back rows")
    say(f"  qreferee freeze {study.name}    pins it; the next run gives the verdict that counts")


def _inspect(
    project: Path,
    paths: list[Path],
    target: str,
    forecast: bool,
    has_circuit: bool,
    given: dict[str, Any],
) -> Inspection:
    if forecast:
        if len(paths) > 1:
            raise ProtocolError("--forecast takes one --data file. Join the files, oldest first.")
        if "where" in given:
            given["where"] = dict(_condition(text) for text in given["where"])
        return inspect_series(project, paths[0], target, **given)
    if "test_data" in given:
        test_file, *others = given["test_data"]
        if others:
            raise ProtocolError("--test-data takes one file. Join the test files.")
        given["test_data"] = _from_project(project, test_file).as_posix()
    return inspect_table(
        project, paths, target, share_rule=held_back_share, in_file_order=has_circuit, **given
    )


def _flag(key: str) -> str:
    return _FLAGS.get(key, "--" + key.replace("_", "-"))


def _as_option(key: str, value: str | None) -> str:
    """Readers name a protocol's keys in their errors, but there is no protocol to edit yet."""
    value = "COLUMN=VALUE" if key == "where" and value else value
    return f"{_flag(key)} {value}" if value else _flag(key)


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise ProtocolError(f"--where needs COLUMN=VALUE, not '{text}'.")
    return column, value


def _from_project(project: Path, file: Path) -> Path:
    """A file inside the project is named from there, so that the project can be moved."""
    whole, root = file.absolute(), project.absolute()
    return whole.relative_to(root) if whole.is_relative_to(root) else file
