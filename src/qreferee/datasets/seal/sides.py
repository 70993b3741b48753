"""Put each row on its side of the seal, given what the project's records say of it.

A row that a draft used is open for good, and a row that was held back stays so. Only a new row
takes the side that its source gives it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from qreferee.datasets.seal.records import SERIES_FILE, Record, Rows, read_records
from qreferee.datasets.seal.series import match_series, steps_used
from qreferee.datasets.seal.tables import Match, match_tables, same_key
from qreferee.datasets.source import Source
from qreferee.store.layout import Study


@dataclass
class Past:
    """What the records say of each row of a data set as it now is.

    `used` rows were open in a draft, or cannot be told from one that was. `scored` rows were held
    back by another frozen study. `was_open` and `was_held` give the sides that rows should keep.
    `unmatched` names the studies whose rows could not be found, and `found` the records that were.
    """

    used: np.ndarray
    scored: np.ndarray
    was_open: np.ndarray
    was_held: np.ndarray
    unmatched: set[str] = field(default_factory=set)
    found: list[str] = field(default_factory=list)
    lost: int = 0


def trace_rows(study: Study, source: Source, frame: pd.DataFrame) -> Past:
    """Every study's records count, so that copying a protocol under a new name hides nothing."""
    records = read_records(study.project, of_files=bool(source.files()))
    return _Tracer(study, source, frame).past(records)


class _Tracer:
    """Looks for the rows of records in one data set of a study."""

    def __init__(self, study: Study, source: Source, frame: pd.DataFrame) -> None:
        self._project, self._study, self._source = study.project, study.name, source
        self._entry = source.model_dump(mode="json")
        self._rows = Rows.of(frame if source.files() else frame[["fingerprint"]], self._entry)
        self._wanted = int(frame["held_back"].sum())

    def past(self, records: Iterable[Record | None]) -> Past:
        past = Past(*np.zeros((4, len(self._rows)), bool))
        doubts: dict[str, tuple[str, np.ndarray | None]] = {}
        superseded: set[str] = set()
        for record in records:
            if record is None:
                past.lost += 1
                continue
            match = self._match(record)
            self._note(past, record, match)
            if match.recognised:
                superseded.update(record.supersedes)
                doubts[record.key] = record.study, self._suspects(record, match)
            elif self._may_be_this(record):
                doubts[record.key] = record.study, None
        for key, (study, suspects) in doubts.items():
            if key in superseded or self._sets_aside(past, suspects):
                past.found.append(key)
            else:
                past.unmatched.add(study)
        fingerprints = self._rows.fingerprints
        past.used = np.isin(fingerprints, fingerprints[past.used])
        return past

    def _match(self, record: Record) -> Match:
        if not self._source.files():
            return Match(same_key(record.rows.fingerprints, self._rows.fingerprints), True, True)
        were_series = record.entry["source"] == SERIES_FILE
        match = match_series if were_series and self._source.is_series else match_tables
        return match(record.rows, self._rows, record.held_back)

    def _note(self, past: Past, record: Record, match: Match) -> None:
        held = record.held_back[match.pairs.old]
        opened, sealed = match.pairs.new[~held], match.pairs.new[held]
        if record.draft:
            past.used[opened] = True
            if self._source.is_series and self._source.files() and match.recognised:
                past.used[: steps_used(match.pairs, int((~record.held_back).sum()))] = True
        elif record.study != self._study:
            past.scored[sealed] = True
        then, now = (entry.get("held_back_share", 0) for entry in (record.entry, self._entry))
        if not match.recognised or then > now:
            return
        past.was_held[sealed] = True
        past.was_open[opened] |= then == now
        # A record of the open rows alone: unless the table has grown, the rest were held back.
        if not record.held_back.any() and len(self._rows) * (1 - now) < 1.1 * len(record.rows):
            past.was_held[~past.used] = True

    def _suspects(self, record: Record, match: Match) -> np.ndarray:
        """The rows that look new while drafted rows are missing, and so may be those, edited."""
        suspects = np.zeros(len(self._rows), bool)
        missing = np.setdiff1d(np.flatnonzero(~record.held_back), match.pairs.old)
        if record.draft and len(missing) and not (match.by_id or self._source.is_series):
            old, new = np.unique(match.pairs, axis=1)
            partners = np.bincount(new, minlength=len(suspects))
            suspects = partners == 0
            # Where several rows now pass for one, all but one of them are something else.
            suspects[new[np.bincount(old)[old] > partners[new]]] = True
        return suspects

    def _sets_aside(self, past: Past, suspects: np.ndarray | None) -> bool:
        """Count the suspects as used, unless that leaves under half the rows to be held back."""
        if suspects is None:
            return False
        used = past.used | suspects
        if (used != past.used).any() and 2 * (~used).sum() < self._wanted:
            return False
        past.used = used
        return True

    def _may_be_this(self, record: Record) -> bool:
        """Whether a record that was not recognised could still be of this data set."""
        if not record.draft and record.study == self._study:
            return False
        paths = record.entry["path"]
        paths = {paths} if isinstance(paths, str) else set(paths)
        names = set(record.rows.inputs)
        return (
            record.study == self._study
            or not paths.isdisjoint(self._source.files())
            or not all((self._project / path).exists() for path in paths)
            or 2 * len(names.intersection(self._rows.inputs)) > len(names)
            or len(record.rows) == len(self._rows)
        )


def sides(
    frame: pd.DataFrame, source: Source, past: Past, draft: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are held back, and which are left out because they can be on neither side."""
    held, none = frame["held_back"].to_numpy(), np.zeros(len(frame), bool)
    if not source.files():
        return held, none
    if source.is_series:
        return held & (np.cumsum(past.used[::-1])[::-1] == 0), none

    def whole_units(rows: np.ndarray) -> np.ndarray:
        return frame["unit"].isin(frame["unit"][rows]).to_numpy()

    tainted = whole_units(past.used)
    if not source.holds_back_at_random:
        # A test file or a last stretch of time must not join the training rows.
        return (held, none) if draft else (held & ~tainted, held & tainted)
    known = past.was_held | past.was_open
    held = np.where(whole_units(known), ~whole_units(past.was_open), held) & ~tainted
    # A draft with a new `group` must not spend the sealed rows: the user may yet undo that.
    return held | (past.was_held & ~past.used & draft), none
