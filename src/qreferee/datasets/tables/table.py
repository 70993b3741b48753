"""From a protocol's entry to the rows of a user's table."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from qreferee.datasets.holdback import canonical_frame, fingerprints
from qreferee.datasets.tables.cells import Cells, stacked
from qreferee.datasets.tables.inputs import choose_inputs, natural_order, row_ids, with_names_as_in
from qreferee.datasets.tables.placement import (
    Placement,
    ShareRule,
    grouped_by_identifier,
    place_rows,
)
from qreferee.datasets.tables.reading import read_cells
from qreferee.datasets.tables.settings import TableSettings
from qreferee.datasets.tables.target import Target, read_target
from qreferee.datasets.tables.values import Column, decimal_mark, parse_column, thousands_mark
from qreferee.errors import DataError

MIN_ROWS = 30
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|mean|average", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """A table as it was understood.

    `frame` is what `Source.load` returns, and `settled` is the `given` entry with its gaps filled
    in. The other fields keep the rows in the file's order. `columns` are all but the target.
    """

    frame: pd.DataFrame
    given: TableSettings
    settled: TableSettings
    cells: Cells
    columns: dict[str, Column]
    inputs: dict[str, np.ndarray]
    target: Target
    placement: Placement

    @property
    def measurements(self) -> dict[str, np.ndarray]:
        """The inputs that mean something alone, as a pixel does not."""
        return {} if self.settled.row_shape else self.inputs


def read_table_cells(source: TableSettings, project: Path) -> Cells:
    return stacked([read_cells(project, path, source, source.target) for path in source.paths])


def load_table(source: TableSettings, project: Path) -> Table:
    return build_table(read_table_cells(source, project), source)


def build_table(
    cells: Cells, source: TableSettings, share_rule: ShareRule | None = None, as_given: bool = False
) -> Table:
    """`as_given` keeps constant columns and all those of an array, and `settled` lists them."""
    source = given = with_names_as_in(cells, source)
    if len(cells.lines) < MIN_ROWS:
        raise DataError(f"{cells.file} has {len(cells.lines)} rows; a study needs {MIN_ROWS}.")
    unused = {*source.ignore, *source.text}
    source = source.model_copy(update={"thousands": thousands_mark(cells, source, unused)})
    decimal = decimal_mark(cells, source, unused)
    columns = {
        name: parse_column(name, cells.columns[name], source, decimal, cells.in_memory)
        for name in sorted(cells.columns, key=natural_order)
    }
    target_column = columns.pop(source.target)
    _refuse_summary_row(cells, columns)
    source = grouped_by_identifier(columns, source)
    inputs, covered, left_out, kept = choose_inputs(cells, columns, source, as_given)

    fingerprint = fingerprints(covered)
    placed = place_rows(cells, columns, list(inputs.values()), fingerprint, source, share_rule)
    target = read_target(target_column, ~placed.held_back, cells, source)
    order = source.columns or (cells.columns if source.row_shape else [])
    pinned = [name for name in order if name in inputs]
    frame = canonical_frame(
        pd.DataFrame({name: inputs[name] for name in (*pinned, *inputs)}),
        row_id=row_ids(cells, columns.get(source.id or "")),
        fingerprint=fingerprint,
        unit=placed.unit,
        held_back=placed.held_back,
        target=pd.Series(target.values, dtype=target.values.dtype).mask(placed.dropped).to_numpy(),
        time=placed.time,
    )
    if placed.held_back.any() and not frame["held_back"].any():
        raise DataError(f"{cells.file}: no held-back row has a value for '{source.target}'.")
    found = {
        **cells.found,
        "decimal": decimal if "separator" in cells.found else source.decimal,
        "task": target.task,
        "numbers": source.numbers + ([] if source.row_shape else kept),
        "text": [name for name, values in inputs.items() if values.dtype == object],
        "ignore": left_out,
        "held_back_share": placed.share,
    }
    settled = source.model_copy(update=found)
    return Table(frame, given, settled, cells, columns, inputs, target, placed)


def _refuse_summary_row(cells: Cells, columns: dict[str, Column]) -> None:
    for column in columns.values():
        last = column.values[-1]
        if isinstance(last, str) and _SUMMARY.fullmatch(last) and last not in column.values[:-1]:
            raise cells.error(-1, f"'{last}' marks a summary, not an example. Delete that row.")
