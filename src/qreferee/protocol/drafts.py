"""Which rows the drafts in a project, and its other frozen studies, have used."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qreferee.errors import ArtifactError
from qreferee.store.artifacts import read_artifact, read_provenance
from qreferee.store.layout import Study, studies_in
from qreferee.store.manifest import intact_manifest


@dataclass(frozen=True)
class DraftedRows:
    """`lost` counts the records that once existed and can no longer be read."""

    fingerprints: np.ndarray
    lost: int


def drafted_rows(own: Study) -> DraftedRows:
    """Every study counts, so that copying a protocol under a new name hides nothing."""
    records = [
        _used(study, key, study == own)
        for study in studies_in(own.project, "results/*/")
        for key in set(_keys(study))
    ]
    found = [record for record in records if record is not None]
    return DraftedRows(np.concatenate([np.empty(0, np.int64), *found]), len(records) - len(found))


def _keys(study: Study) -> Iterator[str]:
    """Every trace of a data set that the study has stored."""
    for name in ("used_rows", "dataset"):
        yield from (path.stem for path in study.results.glob(f"artifacts/{name}/*.parquet"))
    if (manifest := intact_manifest(study)) and not manifest.freeze:
        yield from (Path(ref).name for ref in manifest.references if ref.startswith("used_rows/"))


def _used(study: Study, key: str, is_own: bool) -> np.ndarray | None:
    """A draft's copy of a data set has the same rows as its record, and can stand in for it."""
    for name in ("used_rows", "dataset"):
        with suppress(ArtifactError):
            path = study.artifact(f"{name}/{key}")
            # Amendments already record a study's own confirmatory runs.
            if is_own and not read_provenance(path)["recipe"]["draft"]:
                return np.empty(0, np.int64)
            return read_artifact(path)["fingerprint"].to_numpy()
    return None
