"""What `referee` and `judge` return."""

import json
import os
import textwrap
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from qreferee.claims.claim_rows import claim_rows
from qreferee.errors import ArtifactError
from qreferee.findings import Analysis, Verdict
from qreferee.report.plain import Line, answer_lines
from qreferee.store.atomic import write_atomically
from qreferee.store.digests import digest_bytes, digest_file
from qreferee.store.ignoring import ignore_paths
from qreferee.store.layout import PREDICTIONS

# Lists what `save` wrote, which is all that a later `save` may replace or remove.
_RECEIPT = ".qreferee-saved.json"
_HANGING: dict[str, Any] = {"subsequent_indent": "  ", "break_on_hyphens": False}


class Result:
    """The verdicts of a Python call. No protocol was frozen, so they are all exploratory.

    `claims`, `scores` and `predictions` are frames with the columns of a study's Parquet files of
    those names. `analysis` holds everything that the report says.
    """

    def __init__(self, analysis: Analysis, scores: pd.DataFrame, predictions: pd.DataFrame) -> None:
        self.analysis = analysis.model_copy(update={"draft": True})
        self.scores = scores.assign(exploratory=True)
        self.predictions = predictions

    @cached_property
    def claims(self) -> pd.DataFrame:
        return claim_rows(self.analysis.findings, draft=True).to_pandas()

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """Each claim's verdict, by its name."""
        return {finding.claim: finding.verdict for finding in self.analysis.findings}

    @property
    def departures(self) -> list[str]:
        """Sentences on how what ran differs from what was given."""
        return list(self.analysis.departures)

    @property
    def alarms(self) -> list[str]:
        """Signs that the study may mislead, none of which stopped it."""
        return [f"{alarm.name}: {alarm.detail}" for alarm in self.analysis.alarms]

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report, LaTeX tables, figures and Parquet files, and give the report's path.

        An earlier `save` to the folder is replaced. If any other file is in the way, or one that
        was edited since, nothing is written. A `.gitignore` keeps the predictions, which hold
        each row's label, out of git.
        """
        folder = Path(folder).expanduser()
        try:
            _replace_saved(folder, self._files())
        except OSError as error:
            raise ArtifactError(f"Could not save to {folder}: {error}") from None
        return folder / "report.html"

    def _files(self) -> dict[str, bytes]:
        from qreferee.report.figures import render_figures
        from qreferee.report.page import render_report
        from qreferee.report.tables import render_tables

        figures = render_figures(self.analysis)
        frames = {"claims": self.claims, "scores": self.scores, "predictions": self.predictions}
        return (
            render_report(self.analysis, figures, from_workflow=False)
            | render_tables(self.analysis)
            | {path: data for path, data in figures.items() if path.endswith(".pdf")}
            | {f"{name}.parquet": frame.to_parquet(index=False) for name, frame in frames.items()}
        )

    def __repr__(self) -> str:
        lines = list(answer_lines(self.analysis))
        if alarms := dict.fromkeys(alarm.name for alarm in self.analysis.alarms):
            lines.append(Line("Alarms:", f"{', '.join(alarms)}. `result.alarms` has the details."))
        return "\n".join(
            text if kind == "row" else textwrap.fill(f"{head} {text}".strip(), 100, **_HANGING)
            for head, text, kind in lines
        ).rstrip()

    def _repr_html_(self) -> str:
        from qreferee.report.page import render_inline

        return render_inline(self.analysis)


def _replace_saved(folder: Path, files: Mapping[str, bytes]) -> None:
    digests = {name: digest_bytes(data) for name, data in files.items()}
    own = _unedited(folder)
    if foreign := [name for name in files if name not in own and os.path.lexists(folder / name)]:
        raise ArtifactError(
            f"{folder / foreign[0]} exists, and is not as an earlier `save` left it. Nothing was "
            "written. Move that file, or save to another folder."
        )
    ignore_paths(folder, [PREDICTIONS])
    # The receipt goes first and lists both versions, so an interrupted save can be run again.
    both = [*own.items(), *digests.items()]
    write_atomically(folder / _RECEIPT, json.dumps(both).encode())
    for name, data in files.items():
        write_atomically(folder / name, data)
    for name in own.keys() - files.keys():
        (folder / name).unlink()
    write_atomically(folder / _RECEIPT, json.dumps([*digests.items()]).encode())


def _unedited(folder: Path) -> dict[str, str]:
    """The digest of each file in the folder that still is as a `save` wrote it."""
    receipt = folder / _RECEIPT
    if not receipt.is_file():
        return {}
    try:
        listed = [(str(name), digest) for name, digest in json.loads(receipt.read_bytes())]
    except (TypeError, ValueError):
        raise ArtifactError(f"{receipt} is damaged. Save to another folder.") from None
    return {
        name: digest
        for name, digest in listed
        if (path := folder / name).resolve().is_relative_to(folder.resolve())
        and path.is_file()
        and digest_file(path) == digest
    }
