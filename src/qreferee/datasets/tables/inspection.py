"""Look at a user's table, and write the protocol entry that reads it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qreferee.datasets.holdback import units
from qreferee.datasets.source import Inspection, Profile
from qreferee.datasets.tables.cells import Cells
from qreferee.datasets.tables.dependence.evidence import Dependence
from qreferee.datasets.tables.dependence.search import find_dependence
from qreferee.datasets.tables.file import TableFile
from qreferee.datasets.tables.kinds import DATES
from qreferee.datasets.tables.names import listed
from qreferee.datasets.tables.outliers import find_outliers
from qreferee.datasets.tables.placement import ShareRule
from qreferee.datasets.tables.review import described, refuse_doubts, worth_naming
from qreferee.datasets.tables.settings import TableSettings
from qreferee.datasets.tables.table import Table, build_table, read_table_cells
from qreferee.datasets.tables.target import refuse_doubtful_label
from qreferee.errors import DataError
from qreferee.spelling import setting


def inspect_table(
    project: Path,
    path: str | Path | Sequence[str | Path],
    target: str,
    share_rule: ShareRule | None = None,
    in_file_order: bool = False,
    **settings: Any,
) -> Inspection:
    """`settings` are further keys of `TableFile`, such as `encoding`.

    `share_rule` gives the share to hold back of so many rows, unless `settings` give the share or
    a test file. `in_file_order` is for a user's model, which counts on each input's place: it pins
    the file's order, and keeps constant columns and all those of an array.
    """
    paths = [Path(each).as_posix() for each in ([path] if isinstance(path, str | Path) else path)]
    entry = {"source": "file", "path": paths[0] if len(paths) == 1 else paths, "target": target}
    source = TableFile.from_entry(entry | settings)
    share_rule = None if "held_back_share" in settings else share_rule
    return inspect_cells(read_table_cells(source, project), source, share_rule, in_file_order)


def inspect_cells(
    cells: Cells,
    source: TableSettings,
    share_rule: ShareRule | None = None,
    in_file_order: bool = False,
) -> Inspection:
    source = _with_row_shape(cells, source)
    if in_file_order and not (source.columns or source.row_shape):
        source = source.model_copy(update={"columns": list(cells.columns)})
    table = build_table(cells, source, share_rule, in_file_order)
    refuse_doubtful_label(table.target, ~table.placement.held_back, cells, table.settled)
    dependence, remedied = find_dependence(table), None
    if dependence and dependence.remedy:
        try:
            source = _with_remedy(table.given, dependence.remedy)
            table = build_table(cells, source, share_rule, in_file_order)
        except DataError as error:
            raise DataError(f"{cells.file}: {dependence}\n{error}") from error
        dependence, remedied = None, dependence
    outliers = find_outliers(table, ~table.placement.held_back)
    refuse_doubts(table, dependence, outliers)
    with cells.addressing_notes():
        doubts = worth_naming(table, outliers)
        profile = described(table, [], doubts)
        notes = [*table.target.notes, *_row_notes(table, profile, remedied), *_column_notes(table)]
    notes += [doubt.quoted for doubt in doubts]
    used = [name for name in table.settled.columns if name in table.inputs]
    pinned = table.settled.model_copy(update={"columns": used}).model_dump(exclude_defaults=True)
    first = {key: pinned[key] for key in ("source", "path", "target", "task")}
    inputs = [name for name in cells.columns if name in table.inputs]
    return Inspection(first | pinned, profile, notes, inputs, table.frame)


def _with_row_shape(cells: Cells, source: TableSettings) -> TableSettings:
    """The rows of an array of three dimensions or more are images or sequences."""
    shaped = [array for array in cells.arrays if len(array.row_shape) > 1]
    if (
        source.row_shape
        or len(shaped) != 1
        or not source.ignore.keys().isdisjoint(shaped[0].columns)
    ):
        return source
    return source.model_copy(update={"row_shape": list(shaped[0].row_shape)})


def _with_remedy(source: TableSettings, remedy: dict[str, Any]) -> TableSettings:
    """A column that comes to split the rows is no input, whatever it was listed as."""
    taken = [remedy.get("group"), *remedy.get("time", [])]
    lists = {k: [n for n in getattr(source, k) if n not in taken] for k in ("numbers", "text")}
    return source.model_copy(update=lists | remedy)


def _row_notes(table: Table, profile: Profile, remedied: Dependence | None) -> list[str]:
    source = table.settled
    held_back = f", of which {profile.held_back:,} are held back until the freeze"
    notes = [f"{profile.rows:,} rows{held_back if profile.held_back else ''}."]
    if source.test_data:
        notes.append(f"The held-back rows are those of {source.test_data}.")
    if dropped := table.placement.dropped.sum():
        notes.append(f"Training rows dropped for repeating a test row's inputs: {dropped:,}.")
    if source.header_row == 0:
        notes.append("No line names the columns, so they are called 0, 1, 2 and so on.")
    elif source.header_row and source.header_row > 1:
        notes.append(f"The column names are on line {source.header_row}; lines above are skipped.")
    if source.decimal == ",":
        notes.append("Numbers are read with a decimal comma.")
    if without_target := pd.isna(table.target.values).sum():
        notes.append(f"Rows dropped for a missing target: {without_target:,}.")
    alike = units(np.arange(len(table.cells.lines)), list(table.inputs.values()))
    if not profile.timed and (repeats := pd.Index(alike).duplicated().sum()):
        notes.append(f"Rows that repeat another's inputs, and stay with it: {repeats:,}.")
    if source.id:
        notes.append(f"'{source.id}' names the rows and is no input.")
    if source.group:
        part = f"the part {source.group_pattern} of " if source.group_pattern else ""
        notes.append(f"Rows that share {part}'{source.group}' stay together; it is no input.")
    if profile.timed:
        order = listed(source.time) or "their order in the file"
        notes.append(f"Rows are split by {order}: models are scored on later rows than they saw.")
    elif DATES in source.ignore.values():
        notes.append(
            "Rows are split without regard to their dates. To split by them, set "
            f"{setting('time')}."
        )
    if remedied and remedied.remedy:
        notes.append(
            f"{remedied.seen}. If they are independent after all, set "
            f"{setting('rows', 'independent')} in place of {setting(*remedied.remedy)}."
        )
    return notes


def _column_notes(table: Table) -> list[str]:
    source, notes = table.settled, []
    if source.row_shape:
        notes.append(f"Each row has the shape {source.row_shape}, and its values share one unit.")
    for heading, names in (
        ("Numbers", [name for name in table.measurements if name not in source.text]),
        ("Categories", source.text),
        ("With missing values", [n for n, each in table.inputs.items() if pd.isna(each).any()]),
    ):
        if names:
            notes.append(f"{heading} ({len(names):,}): {listed(names, 12)}.")
    by_reason = defaultdict(list)
    for name, reason in source.ignore.items():
        by_reason[reason].append(name)
    notes += [f"Left out {listed(names, len(names))}: {why}." for why, names in by_reason.items()]
    if source.ignore:
        notes.append(
            f"To use such a column, list it under {setting('numbers')} or {setting('text')}, not "
            f"{setting('ignore')}."
        )
    return notes
