"""Look at a user's series, and write the protocol entry that reads it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from qreferee.datasets.series.file import SeriesFile
from qreferee.datasets.series.observations import load_series
from qreferee.datasets.source import Inspection
from qreferee.errors import DataError
from qreferee.strict import explain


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
        raise DataError(explain(error)) from None
    loaded = load_series(source, project, adopt_codes=True)
    found: dict[str, Any] = {**loaded.layout, "horizon": source.horizon, "time": loaded.time}
    if loaded.missing:
        found["missing"] = loaded.missing
    return Inspection(
        source.model_dump(exclude_defaults=True) | found, loaded.profile(), loaded.notes
    )
