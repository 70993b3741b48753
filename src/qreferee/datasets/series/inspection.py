"""Look at a user's series, and write the protocol entry that reads it."""

from pathlib import Path
from typing import Any

from qreferee.datasets.series.file import SeriesFile
from qreferee.datasets.series.observations import load_series
from qreferee.datasets.source import INPUT_PREFIX, Inspection


def inspect_series(project: Path, path: str | Path, target: str, **settings: Any) -> Inspection:
    """`settings` are further keys of `SeriesFile`. Times and missing-value codes are found."""
    entry = {"source": "series_file", "path": Path(path).as_posix(), "target": target}
    source = SeriesFile.from_entry(entry | settings)
    loaded = load_series(source, project, adopt_codes=True)
    loaded.refuse_leaks(source.path)
    profile = loaded.profile()
    pinned = source.model_dump(exclude_defaults=True) | {"horizon": source.horizon} | loaded.found
    notes = [
        f"Task: forecast of '{target}' at a horizon of {source.horizon:,}.",
        f"{profile.rows:,} steps, of which the last {profile.held_back:,} are held back until the "
        "freeze.",
    ]
    inputs = [n.removeprefix(INPUT_PREFIX) for n in loaded.frame if n.startswith(INPUT_PREFIX)]
    return Inspection(entry | pinned, profile, notes + loaded.notes, inputs, loaded.frame)
