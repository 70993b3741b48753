"""`qreferee init --circuit`: try the user's circuit on the open rows of their data."""

from pathlib import Path
from typing import TYPE_CHECKING

from qreferee.datasets.source import INPUT_PREFIX, Inspection
from qreferee.errors import ModelError
from qreferee.models.contract import Family

if TYPE_CHECKING:
    from qreferee.models.own.survey import Examination


def examine_circuit(
    project: Path, found: Inspection, code: str, needs: list[str], kind: Family | None
) -> "Examination":
    from qreferee.models.own.inspection import examine

    frame, profile = found.frame, found.profile
    rows = frame.loc[~frame["held_back"]].filter(regex=f"^{INPUT_PREFIX}")
    series = "replicate" in frame
    try:
        return examine(
            code, project, needs, rows, profile.task, kind, classes=profile.classes, series=series
        )
    except ModelError as error:
        raise ModelError(f"--circuit {code}: {error}{found.left_out}") from error
