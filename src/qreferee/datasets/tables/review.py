"""Describe a table for the plan, with alarms about what could make its verdict wrong."""

import numpy as np

from qreferee.datasets.holdback import content_digest
from qreferee.datasets.source import INPUT_PREFIX, Profile
from qreferee.datasets.tables.departures import departures
from qreferee.datasets.tables.dependence.evidence import Dependence
from qreferee.datasets.tables.dependence.search import find_dependence
from qreferee.datasets.tables.leaks import leak_alarms
from qreferee.datasets.tables.outliers import Outlier, find_missing_codes, find_outliers
from qreferee.datasets.tables.table import Table
from qreferee.errors import DataError
from qreferee.findings import Alarm
from qreferee.spelling import setting

ALARM_ROWS = 5_000
MAX_NAMED = 5


def profile_of(table: Table) -> Profile:
    """An entry that was written by hand still drafts, with alarms for what `init` would refuse."""
    dependence = find_dependence(table)
    alarms = [Alarm(name="dependent rows", detail=str(dependence))] if dependence else []
    return described(
        table, alarms, worth_naming(table, find_outliers(table, ~table.placement.held_back))
    )


def worth_naming(table: Table, outliers: list[Outlier]) -> list[Outlier]:
    return [*outliers[:MAX_NAMED], *find_missing_codes(table)]


def refuse_doubts(table: Table, dependence: Dependence | None, outliers: list[Outlier]) -> None:
    doubts = [f"{each.quoted} {each.remedy}" for each in outliers if each.grave][:MAX_NAMED]
    if dependence:
        doubts.append(f"{table.cells.file}: {dependence} {dependence.example}".rstrip())
    if doubts:
        raise DataError("\n".join(doubts))


def check_whole_table(table: Table) -> None:
    """The freeze's check, and the only one that reads the held-back targets."""
    if not table.placement.held_back.any():
        raise DataError(
            f"{table.cells.file}: no row is held back, so a frozen study would score none. Raise "
            f"{setting('held_back_share')}."
        )
    every_row = np.ones(len(table.cells.lines), bool)
    refuse_doubts(table, find_dependence(table), find_outliers(table, every_row))


def described(table: Table, alarms: list[Alarm], outliers: list[Outlier]) -> Profile:
    named = [Alarm(name=each.name, detail=f"{each.unquoted} {each.remedy}") for each in outliers]
    frame, source = table.frame, table.settled
    return Profile(
        identity=content_digest(frame if source.id else frame.drop(columns="row_id")),
        task=table.target.task,
        rows=len(frame),
        held_back=int(frame["held_back"].sum()),
        inputs=len(table.inputs),
        classes=table.target.classes,
        grouped=source.group is not None,
        timed="time" in frame,
        official=source.test_data is not None,
        row_shape=source.row_shape,
        departures=departures(table),
        alarms=[*alarms, *named, *_leaks(table)],
    )


def _leaks(table: Table) -> list[Alarm]:
    # A pixel, or the only input, is meant to tell the target, and could not be left out.
    if table.settled.row_shape or len(table.inputs) == 1:
        return []
    frame = table.frame
    # One row per unit, so that repeats and groups do not pass for a leak.
    firsts = frame[~frame["held_back"]].drop_duplicates("unit")
    sample = firsts.sort_values("fingerprint", kind="stable").head(ALARM_ROWS)
    inputs = {name: sample[INPUT_PREFIX + name].to_numpy() for name in table.inputs}
    target = sample["target"].to_numpy()
    return leak_alarms(inputs, target)
