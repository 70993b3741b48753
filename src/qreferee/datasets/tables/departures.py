"""Say how the rows that a study uses differ from the user's table. No cell's value is quoted."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from qreferee.datasets.tables.kinds import holds_truths
from qreferee.datasets.tables.names import listed
from qreferee.datasets.tables.table import Table


def departures(table: Table) -> list[str]:
    return [*_columns_left_out(table), *_rows_left_out(table), *_values_changed(table)]


def _columns_left_out(table: Table) -> Iterator[str]:
    source, by_reason = table.settled, defaultdict(list)
    roles = {source.id: "it names the rows", source.group: "it groups the rows"}
    roles |= dict.fromkeys(source.time, "it orders the rows in time")
    for name, reason in (roles | source.ignore).items():
        if name and name not in table.cells.given_apart:
            by_reason[reason].append(name)
    for reason, names in by_reason.items():
        yield f"{_columns(names)} left out of the inputs ({reason})."


def _rows_left_out(table: Table) -> Iterator[str]:
    if count := pd.isna(table.target.values).sum():
        yield f"{_rows(count)} left out for a missing target."
    if count := table.placement.dropped.sum():
        yield f"{_rows(count)} left out of training for repeating the inputs of a test row."


def _values_changed(table: Table) -> Iterator[str]:
    if count := table.target.respelt:
        yield f"{_rows(count)} given another label, which differs only in letter case."
    categories = table.settled.text
    numbers = {name: values for name, values in table.inputs.items() if name not in categories}
    if names := [name for name, values in numbers.items() if pd.isna(values).any()]:
        yield f"{_columns(names)} filled in where missing, with the median of the training rows."
    if names := [name for name in categories if not holds_truths(table.inputs[name])]:
        yield f"{_columns(names)} one-hot encoded, after the numbers."


def _columns(names: list[str]) -> str:
    return (
        f"The column {listed(names)} is" if len(names) == 1 else f"The columns {listed(names)} are"
    )


def _rows(count: int) -> str:
    return "1 row is" if count == 1 else f"{count:,} rows are"
