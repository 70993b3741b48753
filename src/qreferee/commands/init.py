"""`qreferee init`: look at a user's file, and write a first protocol for it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qreferee.commands.console import say, say_alarms
from qreferee.datasets.series.file import SeriesFile
from qreferee.datasets.series.inspection import inspect_series
from qreferee.datasets.source import Inspection
from qreferee.datasets.tables.file import TableFile
from qreferee.datasets.tables.inspection import inspect_table
from qreferee.errors import ProtocolError
from qreferee.findings import Alarm
from qreferee.names import is_name
from qreferee.protocol.further_questions import FurtherQuestions
from qreferee.protocol.model_inputs import examined, name_for
from qreferee.protocol.sizing import held_back_share
from qreferee.protocol.starter import starter
from qreferee.protocol.starter_yaml import starter_yaml
from qreferee.running.privacy import keep_rows_out_of_git
from qreferee.running.run import plan_run
from qreferee.spelling import addressing, setting
from qreferee.store.atomic import write_atomically
from qreferee.store.layout import Study

_TABLES_ONLY = TableFile.model_fields.keys() - SeriesFile.model_fields.keys()
_SERIES_ONLY = SeriesFile.model_fields.keys() - TableFile.model_fields.keys()
# Options that become keys of the arm under test.
_ARM_KEYS = ("kernel", "shots", "bond", "weights_from", "epochs")


def init(
    study: Study, data: Path | Sequence[Path], target: str, forecast: bool, **options: Any
) -> None:
    """Most `options` are keys of the data set's entry. Those that are None are found."""
    for taken in (study.protocol, study.frozen):
        if taken.exists():
            raise ProtocolError(f"{taken} already exists. Edit the study, or choose another name.")
    given = {key: value for key, value in options.items() if value is not None}
    with addressing("command"):
        protocol, notes, paths = _first_protocol(study, data, target, forecast, given)
    write_atomically(study.protocol, protocol.encode())
    try:
        plan = plan_run(study).plan
    except BaseException:
        study.protocol.unlink()
        raise
    keep_rows_out_of_git(study, plan)
    for note in notes:
        say(note)
    for path in filter(Path.is_absolute, paths):
        say(f"The protocol shows others the full path {path}. A file in this folder avoids that.")
    say_alarms([Alarm(**alarm) for alarm in plan.alarms])
    say(f"\nWrote {study.protocol}. Read it, and then:")
    say(f"  qreferee run {study.name}       tries it as a draft, without the held-back rows")
    say(f"  qreferee freeze {study.name}    pins it; the next run gives the verdict that counts")


def _first_protocol(
    study: Study, data: Path | Sequence[Path], target: str, forecast: bool, given: dict[str, Any]
) -> tuple[str, list[str], list[Path]]:
    """The protocol's text, the notes on how all was read, and the data's files."""
    project = study.project
    if misplaced := sorted(given.keys() & (_TABLES_ONLY if forecast else _SERIES_ONLY)):
        rule = "does not go with" if forecast else "needs"
        raise ProtocolError(f"{setting(misplaced[0])} {rule} --forecast.")
    circuits, metric = given.pop("circuit", []), given.pop("metric", None)
    circuits = [circuits] if isinstance(circuits, str) else circuits
    for_model = ("needs", "kind", "noise", "input_state", "measured", *_ARM_KEYS)
    asked = {key: given.pop(key) for key in for_model if key in given}
    sizes = (given.pop(key, ()) for key in ("train_sizes", "parameter_counts", "bonds"))
    further, measured = FurtherQuestions(*sizes), None
    if "measured" in asked:
        if "id" not in given:
            raise ProtocolError("--measured needs --id, a column that both files have.")
        measured = {"file": _from_project(project, asked["measured"]).as_posix(), "id": given["id"]}
    if asked and not circuits:
        raise ProtocolError(f"{setting(min(asked))} goes with --circuit.")
    if forecast and circuits[1:]:
        raise ProtocolError("--forecast takes one --circuit.")
    paths = [_from_project(project, p) for p in ([data] if isinstance(data, Path) else data)]
    found = _inspect(project, paths, target, forecast, bool(circuits), given)
    subjects, notes, kind = {}, list(found.notes), asked.get("kind") and asked["kind"].lower()
    for circuit in circuits:
        keys = _arm_keys(project, circuit, asked)
        subject = examined(keys, [found], kind, folder=project, measured=measured)
        name = _plain_name(circuit.rpartition(":")[2]) if circuits[1:] else name_for(subject)
        if name in subjects:
            raise ProtocolError(f"Two circuits are named '{name}'. Rename one in its file.")
        subjects[name] = subject
        notes += [f"{name}: " * (len(circuits) > 1) + note for note in subject.notes]
    document = starter({_plain_name(paths[0].name): found}, subjects, metric, further=further)
    return starter_yaml(study.name, document), notes, paths


def _arm_keys(project: Path, circuit: str, asked: dict[str, Any]) -> dict[str, Any]:
    files = (circuit, *asked.get("needs", ()))
    code, *needs = (str(_from_project(project, Path(path))) for path in files)
    keys = {"code": code, "needs": needs} | {key: asked[key] for key in _ARM_KEYS if key in asked}
    if "input_state" in asked:
        keys["input_state"] = asked["input_state"].replace(",", " ").split()
    if (noise := asked.get("noise", "")).isidentifier():
        keys["noise_model"] = noise
    elif noise:
        keys |= {"noise_channel": "depolarising", "noise_strength": noise}
    return keys


def _plain_name(file: str) -> str:
    """A file's or a variable's name, as far as a protocol's names allow."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", file.partition(".")[0])[:40].strip("_-")
    return name if is_name(name) else "data"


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


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise ProtocolError(f"--where needs COLUMN=VALUE, not '{text}'.")
    return column, value


def _from_project(project: Path, file: Path) -> Path:
    """A file inside the project is named from there, so that the project can be moved."""
    whole, root = file.absolute(), project.absolute()
    return whole.relative_to(root) if whole.is_relative_to(root) else file
