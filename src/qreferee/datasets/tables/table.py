"""From a protocol's entry to the rows of a user's table."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from qreferee.datasets.holdback import (
    canonical_frame,
    content_digest,
    fingerprints,
    is_held_back,
    units,
)
from qreferee.datasets.source import INPUT_PREFIX, Profile
from qreferee.datasets.tables.cells import Cells
from qreferee.datasets.tables.codes import doubt_about, likely_codes
from qreferee.datasets.tables.file import TableFile
from qreferee.datasets.tables.kinds import (
    MAX_CATEGORIES,
    REPEATED_ID,
    Unusable,
    is_named_as_id,
    why_unusable,
)
from qreferee.datasets.tables.leaks import leak_alarms
from qreferee.datasets.tables.names import listed, loose
from qreferee.datasets.tables.reading import read_cells
from qreferee.datasets.tables.target import Target, read_target
from qreferee.datasets.tables.values import Column, decimal_mark, parse_column
from qreferee.errors import DataError
from qreferee.findings import Alarm

MIN_ROWS = 30
MIN_UNITS = 5
MIN_FOUND_GROUPS = 30
ALARM_ROWS = 5_000
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|mean|average", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """`frame` is what `Source.load` returns. `settled` is the entry with its gaps filled in."""

    frame: pd.DataFrame
    settled: TableFile
    target: Target
    without_target: int
    repeats: int

    def profile(self) -> Profile:
        frame = self.frame
        names = [name for name in frame if name.startswith(INPUT_PREFIX)]
        # One row per unit, so that repeats and groups do not pass for a leak.
        sample = frame.loc[frame["unit"][~frame["held_back"]].drop_duplicates().index[:ALARM_ROWS]]
        inputs = {name.removeprefix(INPUT_PREFIX): sample[name].to_numpy() for name in names}
        target = sample["target"].to_numpy()
        return Profile(
            identity=content_digest(frame if self.settled.id else frame.drop(columns="row_id")),
            task=self.target.task,
            rows=len(frame),
            held_back=int(frame["held_back"].sum()),
            inputs=len(names),
            classes=self.target.classes,
            grouped=self.settled.group is not None,
            alarms=leak_alarms(inputs, target)
            + self._code_alarms({self.settled.target: target} | inputs),
        )

    def _code_alarms(self, columns: dict[str, np.ndarray]) -> list[Alarm]:
        codes = {
            name: likely
            for name, values in columns.items()
            if values.dtype != object
            and self.settled.declared_codes(name) is None
            and (likely := likely_codes(values))
        }
        return [Alarm(name="missing-value code", detail=doubt_about(codes))] if codes else []


def load_table(source: TableFile, project: Path) -> Table:
    cells = read_cells(project, source.path, source, source.target)
    source = _with_names_as_in(cells, source)
    if len(cells.lines) < MIN_ROWS:
        raise DataError(f"{cells.file} has {len(cells.lines)} rows; a study needs {MIN_ROWS}.")
    decimal = decimal_mark(cells, source, {*source.ignore, *source.text})
    columns = {
        name: parse_column(name, cells.columns[name], source, decimal)
        for name in sorted(cells.columns, key=_natural_order)
    }
    target_column = columns.pop(source.target)
    _refuse_summary_row(cells, columns)
    source = _grouped_by_identifier(columns, source)
    inputs, covered, left_out = _choose_inputs(cells, columns, source)

    fingerprint = fingerprints(covered)
    unit = ungrouped = units(fingerprint, list(inputs.values()))
    if source.group:
        group = _complete(cells, columns[source.group], "group")
        unit = units(fingerprint, list(inputs.values()), group)
    held_back = is_held_back(unit, source.held_back_share)
    if min(len(np.unique(unit[side])) for side in (held_back, ~held_back)) < MIN_UNITS:
        raise DataError(
            f"{cells.file} has only {len(np.unique(unit))} independent sets of rows, as rows with "
            f"equal inputs or one group stay together. A study needs {MIN_UNITS} held back and "
            f"{MIN_UNITS} others: add rows, inputs or groups, or raise `held_back_share`."
        )
    target = read_target(target_column, ~held_back, cells, source)
    frame = canonical_frame(
        pd.DataFrame(inputs),
        row_id=row_ids(cells, columns.get(source.id or "")),
        fingerprint=fingerprint,
        unit=unit,
        held_back=held_back,
        target=target.values,
    )
    if not frame["held_back"].any():
        raise DataError(f"{cells.file}: too few rows have a value for '{source.target}'.")
    found = {
        **cells.found,
        "decimal": decimal if "separator" in cells.found else source.decimal,
        "task": target.task,
        "text": [name for name, values in inputs.items() if values.dtype == object],
        "ignore": left_out,
    }
    return Table(
        frame,
        source.model_copy(update=found),
        target,
        without_target=len(unit) - len(frame),
        repeats=len(unit) - len(np.unique(ungrouped)),
    )


def _with_names_as_in(cells: Cells, source: TableFile) -> TableFile:
    """Spell the entry's columns as the file does, and refuse one that has two roles."""
    single = {
        key: cells.named(name, key)
        for key in ("target", "id", "group")
        if (name := getattr(source, key)) is not None
    }
    several = {
        key: [cells.named(name, key) for name in getattr(source, key)]
        for key in ("numbers", "text", "ignore")
    }
    for name in source.coded_columns:
        cells.named(name, "missing")
    roles: dict[str, str] = {}
    for key, names in ({key: [name] for key, name in single.items()} | several).items():
        for name in names:
            role = roles.setdefault(name, key)
            if role != key and not {role, key} <= {"id", "group", "ignore"}:
                raise DataError(f"{cells.file}: '{name}' is under both `{role}` and `{key}`.")
    ignore = dict(zip(several["ignore"], source.ignore.values(), strict=True))
    return source.model_copy(update={**single, **several, "ignore": ignore})


def _grouped_by_identifier(columns: dict[str, Column], source: TableFile) -> TableFile:
    """Rows that share an identifier, such as a patient's, would leak across a split."""
    spoken_for = {source.id, *source.ignore, *source.numbers, *source.text}
    counts = {
        name: pd.Series(column.values).nunique()
        for name, column in columns.items()
        if name not in spoken_for
        and is_named_as_id(name)
        and why_unusable(column) == Unusable(REPEATED_ID)
    }
    enough = [name for name in counts if counts[name] >= MIN_FOUND_GROUPS]
    if source.group or not enough:
        return source
    # Patients have visits, so the identifier with the fewest values is the one that spans others.
    return source.model_copy(update={"group": min(enough, key=counts.__getitem__)})


def _choose_inputs(
    cells: Cells, columns: dict[str, Column], source: TableFile
) -> tuple[dict[str, np.ndarray], list[np.ndarray], dict[str, str]]:
    """The inputs, the columns that fingerprints cover, and why the others are left out."""
    inputs, covered, left_out = {}, [], {}
    for name, column in columns.items():
        unusable = None if name in source.numbers + source.text else why_unusable(column)
        if name != source.id and not (unusable and unusable.incidental):
            covered.append(column.values)
        if name in (source.id, source.group):
            continue
        if name in source.ignore:
            left_out[name] = source.ignore[name]
        elif unusable:
            left_out[name] = unusable.reason
        elif name in source.numbers or (name not in source.text and column.is_meant_as_numbers()):
            inputs[name] = column.as_numbers(cells, "list the column under `text` or `ignore`")
        else:
            inputs[name] = column.as_text()
            if len(set(inputs[name]) - {None}) > MAX_CATEGORIES:
                raise DataError(
                    f"{cells.file}: '{name}' is past the limit of {MAX_CATEGORIES} categories. "
                    "Merge some, or take it out of `text`."
                )
    if not inputs:
        reasons = listed([f"{name}: {reason}" for name, reason in left_out.items()])
        raise DataError(
            f"{cells.file} has no column to predict from. Left out: {reasons or 'none'}."
        )
    return inputs, covered, left_out


def _refuse_summary_row(cells: Cells, columns: dict[str, Column]) -> None:
    for column in columns.values():
        last = column.values[-1]
        if isinstance(last, str) and _SUMMARY.fullmatch(last) and last not in column.values[:-1]:
            raise cells.error(-1, f"'{last}' marks a summary, not an example. Delete that row.")


def _complete(cells: Cells, column: Column, key: str) -> np.ndarray:
    absent = pd.isna(column.values)
    if absent.any():
        raise cells.error(
            int(absent.argmax()), f"'{column.name}' is missing, but every row needs its `{key}`."
        )
    return column.values


def row_ids(cells: Cells, column: Column | None) -> np.ndarray:
    if column is None:
        return np.arange(1, len(cells.lines) + 1).astype(str)
    _complete(cells, column, "id")
    # The cells themselves keep leading zeros, and more digits than a float holds.
    ids = pd.Index(
        [text.strip() for text in cells.columns[column.name].cast(pa.string()).to_pylist()]
    )
    if ids.has_duplicates:
        row = int(ids.duplicated().argmax())
        raise cells.error(
            row,
            f"the id '{ids[row]}' is repeated. Give each row its own, or name '{column.name}' as "
            "`group` instead.",
        )
    return ids.to_numpy()


def _natural_order(name: str) -> list[str]:
    """Puts x2 before x10. Inputs are sorted so that the file's order of columns has no effect."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), loose(name)), name]
