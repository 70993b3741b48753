"""Pick one series out of a user's file, and refuse a file that could be misread."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qreferee.datasets.holdback import content_digest
from qreferee.datasets.series.forecast import (
    FROM_THE_FUTURE,
    MIN_TARGETS,
    Observations,
    forecast_frame,
    leak_alarms,
)
from qreferee.datasets.series.layout import (
    ALL_MONTHS,
    find_time,
    month_columns,
    series_label,
    stacking_label,
)
from qreferee.datasets.series.settings import SeriesSettings
from qreferee.datasets.series.sheet import Sheet, read_sheet
from qreferee.datasets.source import INPUT_PREFIX, Profile
from qreferee.datasets.tables.codes import doubt_about, likely_codes
from qreferee.datasets.tables.names import listed, loose
from qreferee.datasets.tables.settings import Codes, FileFormat
from qreferee.datasets.times import RepeatedTime, RowProblem, Timeline, read_timeline
from qreferee.errors import DataError
from qreferee.findings import Alarm
from qreferee.spelling import setting
from qreferee.strict import unknown


@dataclass(frozen=True)
class Loaded:
    """The frame of `Source.load`, and the keys of the entry that the file itself settled."""

    frame: pd.DataFrame
    found: dict[str, Any]
    notes: list[str]
    alarms: list[Alarm]

    def refuse_leaks(self, file: str) -> None:
        for alarm in self.alarms:
            if alarm.name == FROM_THE_FUTURE:
                raise DataError(f"{file}: {alarm.detail}")

    def profile(self) -> Profile:
        return Profile(
            identity=content_digest(self.frame.astype({"row_id": object})),
            task="regression",
            rows=len(self.frame),
            held_back=int(self.frame["held_back"].sum()),
            inputs=sum(name.startswith(INPUT_PREFIX) for name in self.frame),
            alarms=self.alarms,
        )


def load_series(source: SeriesSettings, project: Path, adopt_codes: bool = False) -> Loaded:
    """Read the series. A likely missing-value code that is not declared stops it, or is adopted."""
    sheet = read_sheet(project, source.path, source, source.target)
    names = list(sheet.cells)
    months = month_columns(names)
    unfolded = bool(months) and loose(source.target) == loose(ALL_MONTHS)
    unfolded &= loose(ALL_MONTHS) not in map(loose, names)
    hint = f"For the months as one series, make '{ALL_MONTHS}' the target." if months else ""
    try:
        target = ALL_MONTHS if unfolded else sheet.named(source.target, "target")
    except DataError as error:
        raise DataError(f"{error} {hint}".strip()) from None
    source = _with_names_as_in(sheet, source).model_copy(update={"target": target})
    sheet = _select(sheet, source)
    others = [name for name in dict.fromkeys(source.inputs) if name != source.target]
    used = [*(months if unfolded else [source.target]), *others]
    if unfolded and others:
        raise DataError(
            f"{sheet.name}: the target '{ALL_MONTHS}' takes no further {setting('inputs')}."
        )
    rows = sheet.cells.notna().any(axis=1).sum()
    if rows * (12 if unfolded else 1) < MIN_TARGETS:
        raise DataError(
            f"{sheet.name} has {rows} rows of this series, and a forecast needs at "
            f"least {MIN_TARGETS}. {hint}".strip()
        )

    time = find_time(sheet.cells, used) if source.time is None else list(source.time)
    if time:  # without times, an empty line is a step
        sheet = sheet.rows(sheet.cells.notna().any(axis=1).to_numpy())
    values, missing, adopted = _values(sheet, used, source, adopt_codes)
    if unfolded:
        seen, timing = _unfold(sheet, values, time, source)
    else:
        seen, timing = _observe(sheet, values, time, source)
    frame, holes = forecast_frame(seen, source.horizon, sheet.name)
    notes = [*timing, *adopted, *holes]
    if months and not unfolded:
        notes.append(f"'{source.target}' has one value a year. {hint}")
    unused = [name for name in names if name not in {*used, *time, *source.where}]
    if unused and not unfolded:
        notes.append(f"Not used, unless named under `inputs`: {listed(unused, 12)}.")
    alarms = leak_alarms(frame, others) + _stacking_alarms(sheet, used, time, source)
    reading = sheet.reading.model_copy(update={"missing": missing})
    found = reading.model_dump(include=set(FileFormat.model_fields), exclude_defaults=True)
    return Loaded(frame, found | {"time": time}, notes, alarms)


def _with_names_as_in(sheet: Sheet, source: SeriesSettings) -> SeriesSettings:
    for name in source.coded_columns:
        sheet.named(name, "missing")
    return source.model_copy(
        update={
            "inputs": [sheet.named(name, "inputs") for name in source.inputs],
            "time": source.time and [sheet.named(name, "time") for name in source.time],
            "where": {sheet.named(name, "where"): value for name, value in source.where.items()},
        }
    )


def _select(sheet: Sheet, source: SeriesSettings) -> Sheet:
    for name, value in source.where.items():
        column = sheet.cells[name]
        chosen = (column if isinstance(value, str) else pd.to_numeric(column, "coerce")) == value
        if not chosen.any():
            problem = unknown(f"value of '{name}'", value, column.dropna().unique()[:50])
            raise DataError(f"{sheet.name}: under {setting('where')}, {problem}")
        sheet = sheet.rows(chosen.to_numpy())
    return sheet


def _values(
    sheet: Sheet, used: list[str], source: SeriesSettings, adopt_codes: bool
) -> tuple[pd.DataFrame, dict[str, Codes], list[str]]:
    values, codes, notes = {}, {}, []
    for name in used:
        values[name] = column = sheet.numbers(name)
        if (declared := source.declared_codes(name)) is not None:
            codes[name] = declared
        elif likely := likely_codes(column):
            coded = np.isin(column, likely)
            if not adopt_codes:
                raise sheet.error(int(coded.argmax()), doubt_about({name: likely}))
            column[coded], codes[name] = np.nan, likely
            notes.append(
                f"{', '.join(map(str, likely))} lies apart from the other values of '{name}' and "
                "is read as missing. If it is real, make that column's list under `missing` empty."
            )
    return pd.DataFrame(values), codes, notes


def _observe(
    sheet: Sheet, values: pd.DataFrame, time: list[str], source: SeriesSettings
) -> tuple[Observations, list[str]]:
    if not time:
        steps = np.arange(len(values))
        note = "No time column is used: rows count as equal steps, oldest first. See `time`."
        return Observations(values, steps, steps.astype(str).astype(object), steps), [note]
    labels = _joined(sheet, time)
    timeline = _timeline(sheet, labels, source, [*time, *values])
    note = f"Times come from {' and '.join(map(repr, time))}."
    seen = Observations(values, timeline.steps, labels.to_numpy(object), timeline.moments)
    return seen, [note, *timeline.notes]


def _unfold(
    sheet: Sheet, months: pd.DataFrame, time: list[str], source: SeriesSettings
) -> tuple[Observations, list[str]]:
    """One series from a table with a row for each year and a column for each month."""
    years = _joined(sheet, time) if time else None
    if years is None or not years.str.fullmatch(r"\d{4}").all():
        raise DataError(
            f"{sheet.name}: '{ALL_MONTHS}' needs a column of years, named as {setting('time')}."
        )
    _timeline(sheet, years, source, [*time, *months])
    labels = np.array([f"{year}-{month:02}" for year in years for month in range(1, 13)], object)
    counted = labels.astype("datetime64[M]").astype(np.int64)
    values = pd.DataFrame({ALL_MONTHS: months.to_numpy().ravel()})
    note = "The twelve monthly columns are read year by year as one series. One step is 1 month."
    return Observations(values, counted - counted.min(), labels, counted), [note]


def _joined(sheet: Sheet, time: list[str]) -> pd.Series:
    first, *rest = (sheet.cells[name] for name in time)
    joined = first.str.cat(rest, sep=" ") if rest else first
    if joined.isna().any():
        raise sheet.error(
            int(joined.isna().argmax()),
            f"the row has no time in {' and '.join(map(repr, time))}. Add one or delete the row.",
        )
    return joined


def _timeline(sheet: Sheet, times: pd.Series, source: SeriesSettings, used: list[str]) -> Timeline:
    try:
        return read_timeline(times, source.time_format, even=source.spacing == "time")
    except RepeatedTime as problem:
        if label := series_label(sheet.cells.drop(columns=used), times):
            remedy = _choose_one(label, str(sheet.cells[label].iloc[0]))
        else:
            remedy = (
                "Keep one row for each time, or name all the columns that give the time as "
                f"{setting('time')}. Where clocks go back, write times in UTC or with their "
                "offset. Rows that are no steps in time make a table, not a forecast."
            )
        raise sheet.error(problem.row, f"{problem} {remedy}") from problem
    except RowProblem as problem:
        raise sheet.error(problem.row, str(problem)) from problem


def _stacking_alarms(
    sheet: Sheet, used: list[str], time: list[str], source: SeriesSettings
) -> list[Alarm]:
    """Without times, nothing else would show that the rows belong to several series."""
    label = stacking_label(sheet.cells.drop(columns=[*used, *time]).dropna(how="all"))
    if label is None or source.spacing == "rows":
        return []
    column = sheet.cells[label]
    row = int((column != column.iloc[0]).argmax())
    if not time:
        remedy = f"If the rows are one series in order, set {setting('spacing', 'rows')}."
        raise sheet.error(
            row, f"a new label starts. {_choose_one(label, str(column.iloc[0]))} {remedy}"
        )
    if row == 1:
        return []  # labels that come in turn along one timeline, such as weekdays
    return [Alarm(name="several series", detail=_choose_one(label, "NAME"))]


def _choose_one(label: str, example: str) -> str:
    return (
        f"The file seems to hold several series, told apart by '{label}'. Keep the rows of one, "
        f"or choose it with {setting('where', {label: example})}."
    )
