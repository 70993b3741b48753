"""Look at a user's series, and write the protocol entry that reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from qreferee.datasets.series.file import SeriesFile
from qreferee.datasets.series.observations import load_series
from qreferee.datasets.source import Profile
from qreferee.errors import DataError


@dataclass(frozen=True)
class Inspection:
    """An entry for `datasets`, its profile, and what to tell the user about how it is read."""

    entry: dict[str, Any]
    profile: Profile
    notes: list[str]


def inspect_series(
    project: Path,
    path: str | Path,
    target: str,
    *,
    horizon: int = 1,
    inputs: Sequence[str] = (),
    time: str | Sequence[str] | None = None,
    **settings: Any,
) -> Inspection:
    """Find the time columns and missing-value codes, and put them in the entry.

    `settings` are any further keys of `SeriesFile`, such as `where` and `time_format`.
    """
    entry = {"source": "series_file", "path": Path(path).as_posix(), "target": target}
    try:
        source = SeriesFile.model_validate(
            {**entry, "horizon": horizon, "inputs": inputs, "time": time, **settings}
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise DataError(f"{' '.join(map(str, first['loc'][:1]))}: {first['msg']}.") from error
    loaded = load_series(source, project, adopt_codes=True)
    found: dict[str, Any] = {"horizon": source.horizon, "time": loaded.time}
    if loaded.missing:
        found["missing"] = loaded.missing
    return Inspection(
        source.model_dump(exclude_defaults=True) | found, loaded.profile(), loaded.notes
    )
