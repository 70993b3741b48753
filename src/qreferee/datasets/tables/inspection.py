"""Look at a user's table, and write the protocol entry that reads it."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from qreferee.datasets.source import INPUT_PREFIX, Inspection, Profile
from qreferee.datasets.tables.file import TableFile
from qreferee.datasets.tables.kinds import DATES
from qreferee.datasets.tables.names import listed
from qreferee.datasets.tables.table import Table, load_table


def inspect_table(project: Path, path: str | Path, target: str, **settings: Any) -> Inspection:
    """`settings` are further keys of `TableFile`, such as `encoding`."""
    entry = {"source": "file", "path": Path(path).as_posix(), "target": target}
    table = load_table(TableFile.from_entry(entry | settings), project)
    profile = table.profile()
    pinned = table.settled.model_dump(exclude_defaults=True)
    return Inspection(entry | {"task": profile.task} | pinned, profile, _notes(table, profile))


def _notes(table: Table, profile: Profile) -> list[str]:
    source, frame = table.settled, table.frame
    inputs = frame.filter(regex=f"^{INPUT_PREFIX}").isna().any()
    has_gaps = {name.removeprefix(INPUT_PREFIX): gaps for name, gaps in inputs.items()}
    notes = [
        *table.target.notes,
        f"{profile.rows:,} rows, of which {profile.held_back:,} are held back until the freeze.",
    ]
    if source.header_row and source.header_row > 1:
        notes.append(f"The column names are on line {source.header_row}; lines above are skipped.")
    if source.decimal == ",":
        notes.append("Numbers are read with a decimal comma.")
    if table.without_target:
        notes.append(f"Rows dropped for a missing target: {table.without_target:,}.")
    if table.repeats:
        notes.append(
            f"Rows that repeat another's inputs: {table.repeats:,}. They never straddle a split."
        )
    if source.id:
        notes.append(f"'{source.id}' names the rows and is no input.")
    if source.group:
        notes.append(f"Rows that share '{source.group}' stay together; it is no input.")
    for heading, names in (
        ("Numbers", [name for name in has_gaps if name not in source.text]),
        ("Categories", source.text),
        ("With missing values", [name for name, gaps in has_gaps.items() if gaps]),
    ):
        if names:
            notes.append(f"{heading} ({len(names):,}): {listed(names, 12)}.")
    by_reason = defaultdict(list)
    for name, reason in source.ignore.items():
        by_reason[reason].append(name)
    notes += [f"Left out {listed(names, len(names))}: {why}." for why, names in by_reason.items()]
    if source.ignore:
        notes.append("To use such a column, move it from `ignore` to `numbers` or `text`.")
    if DATES in by_reason:
        notes.append("Rows are split without regard to time. For a series, use --forecast.")
    return notes
