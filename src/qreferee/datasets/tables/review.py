"""Describe a table for the plan, with alarms about what could make its verdict wrong."""

import numpy as np

from qreferee.datasets.holdback import content_digest
from qreferee.datasets.source import INPUT_PREFIX, Profile
from qreferee.datasets.tables.codes import doubt_about, likely_codes
from qreferee.datasets.tables.leaks import leak_alarms
from qreferee.datasets.tables.table import Table
from qreferee.findings import Alarm

ALARM_ROWS = 5_000


def profile_of(table: Table) -> Profile:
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
        alarms=_column_alarms(table),
    )


def _column_alarms(table: Table) -> list[Alarm]:
    frame, source = table.frame, table.settled
    # One row per unit, so that repeats and groups do not pass for a leak.
    firsts = frame[~frame["held_back"]].drop_duplicates("unit")
    sample = firsts.sort_values("fingerprint", kind="stable").head(ALARM_ROWS)
    inputs = {name: sample[INPUT_PREFIX + name].to_numpy() for name in table.inputs}
    target = sample["target"].to_numpy()
    codes = {
        name: likely
        for name, values in ({source.target: target} | table.inputs).items()
        if values.dtype == np.float64
        and source.declared_codes(name) is None
        and (likely := likely_codes(values))
    }
    coded = [Alarm(name="missing-value code", detail=doubt_about(codes))] if codes else []
    return leak_alarms(inputs, target) + coded
