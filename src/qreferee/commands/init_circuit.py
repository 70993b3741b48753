"""`qreferee init --circuit`: try the user's circuit on the open rows of their data."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from qreferee.datasets.source import Inspection
from qreferee.errors import ModelError
from qreferee.models.contract import Family
from qreferee.protocol.model_inputs import inputs_note, open_inputs

if TYPE_CHECKING:
    from qreferee.models.own.survey import Examination


def examine_circuit(
    project: Path, found: Inspection, code: str, needs: list[str], kind: Family | None
) -> "Examination":
    from qreferee.models.own.inspection import examine

    profile, rows, series = found.profile, open_inputs(found), "replicate" in found.frame
    try:
        seen = examine(
            code, project, needs, rows, profile.task, kind, classes=profile.classes, series=series
        )
    except ModelError as error:
        raise ModelError(f"--circuit {code}: {error}{found.left_out}") from error
    if series or not seen.family:
        return seen
    return replace(seen, notes=[*seen.notes, inputs_note(found, seen.inputs)])
