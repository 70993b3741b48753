"""Records of the rows that runs have used, which later plans compare with the data as it then is.

A record holds every row's inputs and says which rows were open. It holds no target. Records lie in
the project's `drafted_rows/`, so that they outlive a study's name and its results.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from qreferee.datasets.source import INPUT_PREFIX
from qreferee.errors import ArtifactError
from qreferee.store.artifacts import read_artifact, read_provenance, write_artifact
from qreferee.store.columns import from_frame
from qreferee.store.ignoring import ignore_folder
from qreferee.store.jobs import Job
from qreferee.store.layout import DRAFTED_ROWS, Study, studies_in
from qreferee.store.manifest import intact_manifest

SERIES_FILE = "series_file"
_MOST_COLUMNS = 64
_ARTIFACTS = ("dataset", "used_rows")


@dataclass(frozen=True)
class Rows:
    """What rows are recognised by. `inputs` are numbers, with categories coded alphabetically.

    `has_ids` says that `ids` are the user's own names for the rows, and not their positions.
    """

    fingerprints: np.ndarray
    ids: np.ndarray
    inputs: pd.DataFrame
    has_ids: bool

    @classmethod
    def of(cls, frame: pd.DataFrame, entry: dict[str, Any]) -> Self:
        """From a frame as `Source.load` lays it out, and the data set's entry in the protocol."""
        names = [name for name in frame if name.startswith(INPUT_PREFIX)]
        inputs = pd.DataFrame({name: _as_numbers(frame[name]) for name in names}, frame.index)
        ids = frame["row_id"] if "row_id" in frame else frame["fingerprint"].astype(str)
        has_ids = bool(entry.get("time" if entry["source"] == SERIES_FILE else "id"))
        return cls(frame["fingerprint"].to_numpy(), ids.to_numpy(object), inputs, has_ids)

    def __len__(self) -> int:
        return len(self.fingerprints)


@dataclass(frozen=True)
class Record:
    """The rows of one run, and the side of the seal that each was on.

    A record that is made from a run's artifacts may have only one side, and no inputs.
    `supersedes` names the earlier records whose rows had been found when this one was written.
    """

    key: str
    study: str
    draft: bool
    entry: dict[str, Any]
    rows: Rows
    held_back: np.ndarray
    supersedes: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[str]:
        paths = self.entry.get("path", [])
        return [paths] if isinstance(paths, str) else paths


def write_record(study: Study, job: Job, frame: pd.DataFrame, supersedes: list[str]) -> None:
    """Record the rows that a `materialize` job has loaded."""
    inputs = Rows.of(frame, job.parameters["source"]).inputs
    if inputs.shape[1] > _MOST_COLUMNS:
        inputs = inputs[inputs.nunique().nlargest(_MOST_COLUMNS).index]
    table = from_frame(frame[["fingerprint", "row_id", "held_back"]].join(inputs))
    ignore_folder(study.project / DRAFTED_ROWS)
    about = {"recipe": job.recipe, "study": study.name, "supersedes": supersedes}
    write_artifact(study.project / DRAFTED_ROWS / f"{job.key}.parquet", [table], about)


def record_files(project: Path) -> dict[str, list[Path]]:
    """By a run's key, the files that could tell its rows, best first. Some may be gone."""
    files = {path.stem: [path] for path in sorted(project.glob(f"{DRAFTED_ROWS}/[!.]*.parquet"))}
    for study in studies_in(project, "results/*/"):
        for key in sorted(set(_keys(study))):
            files.setdefault(key, []).extend(study.artifact(f"{name}/{key}") for name in _ARTIFACTS)
    return files


def _keys(study: Study) -> Iterator[str]:
    """Every trace of a data set that the study has stored."""
    for name in _ARTIFACTS:
        yield from (path.stem for path in study.results.glob(f"artifacts/{name}/[!.]*.parquet"))
    if (manifest := intact_manifest(study)) and not manifest.freeze:
        yield from (Path(ref).name for ref in manifest.references if ref.startswith("used_rows/"))


def read_records(project: Path, of_files: bool) -> Iterator[Record | None]:
    """The records of users' files, or else those of built-in sets. None stands for a lost one."""
    for key, paths in record_files(project).items():
        for path in paths:
            with suppress(ArtifactError):
                about = read_provenance(path)
                if ("path" in about["recipe"]["parameters"]["source"]) == of_files:
                    yield _record(key, path, about)
                break
        else:
            yield None


def _record(key: str, path: Path, about: dict[str, Any]) -> Record:
    frame, recipe = read_artifact(path).to_pandas(), about["recipe"]
    entry, draft = recipe["parameters"]["source"], recipe["draft"]
    # Bare fingerprints are a draft's open rows, or a frozen study's held-back ones.
    held_back = np.asarray(frame.get("held_back", np.full(len(frame), not draft)))
    study = about.get("study") or path.parents[2].name
    rows = Rows.of(frame, entry)
    return Record(key, study, draft, entry, rows, held_back, about.get("supersedes", []))


def _as_numbers(column: pd.Series) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(column):
        codes = pd.factorize(column.str.casefold(), sort=True)[0]
        return np.where(codes < 0, np.nan, codes)
    return column.to_numpy(float)
