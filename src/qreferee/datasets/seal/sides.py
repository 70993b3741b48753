"""Put each row on its side of the seal, given what the project's records say of it.

A row that a draft used is open for good, and a row that was held back stays so. Only a new row
takes the side that its source gives it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from qreferee.datasets.seal.records import SERIES_FILE, Record, Rows, read_records
from qreferee.datasets.seal.series import match_series, steps_used
from qreferee.datasets.seal.tables import NO_PAIRS, Match, joined, match_tables, same_key
from qreferee.datasets.source import Source
from qreferee.store.layout import Study


@dataclass
class Past:
    """What the records say of each row of a data set as it now is.

    `used` rows were open in a draft, or cannot be told from one that was. `scored` rows were held
    back by another frozen study. `was_open` and `was_held` give the sides that rows should keep.
    `found` names the records whose rows were found. Of the rest, `unmatched` names the studies that
    read this very file, and `other_tables` the other files, from which this one may derive.
    """

    used: np.ndarray
    scored: np.ndarray
    was_open: np.ndarray
    was_held: np.ndarray
    unmatched: set[str] = field(default_factory=set)
    other_tables: set[str] = field(default_factory=set)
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
        doubts: list[tuple[Record, np.ndarray | None]] = []
        superseded: set[str] = set()
        for record in records:
            if record is None:
                past.lost += 1
                continue
            match = self._match(record)
            self._note(past, record, match)
            if match.recognised:
                superseded.update(record.supersedes)
                doubts.append((record, self._suspects(record, match)))
            elif record.draft or record.study != self._study:
                doubts.append((record, None))
        for record, suspects in doubts:
            if record.key in superseded or self._sets_aside(past, record, suspects):
                past.found.append(record.key)
            elif self._is_same_file(record):
                past.unmatched.add(record.study)
            else:
                past.other_tables.update(Path(file).name for file in record.files)
        fingerprints = self._rows.fingerprints
        past.used = np.isin(fingerprints, fingerprints[past.used])
        return past

    def _match(self, record: Record) -> Match:
        if not self._source.files():
            return Match(same_key(record.rows.fingerprints, self._rows.fingerprints), True, True)
        were_series = record.entry["source"] == SERIES_FILE
        old, new = record.rows, self._rows
        search = match_series if were_series and self._source.is_series else match_tables
        match = search(old, new, record.held_back, self._is_edit(record))
        if match.recognised:
            return match
        if self._is_same_file(record):
            by_id = same_key(old.ids, new.ids) if old.has_ids and new.has_ids else NO_PAIRS
            return Match(joined(match.pairs, by_id), recognised=False)
        # Where a table repeats its own rows, as a series does, another's equal them by chance.
        has_repeats = len(np.unique(new.fingerprints)) < 0.99 * len(new)
        return Match(NO_PAIRS, recognised=False) if has_repeats or self._source.is_series else match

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

    def _sets_aside(self, past: Past, record: Record, suspects: np.ndarray | None) -> bool:
        """Count the suspects as used, unless that leaves under half the rows to be held back.

        A mere suspicion spends no row of another table.
        """
        if suspects is None:
            return False
        used = past.used | suspects
        can_spare = self._is_edit(record) and 2 * (~used).sum() >= self._wanted
        if (used != past.used).any() and not can_spare:
            return False
        past.used = used
        return True

    def _is_same_file(self, record: Record) -> bool:
        return not set(record.files).isdisjoint(self._source.files())

    def _is_edit(self, record: Record) -> bool:
        """Whether the user has shown that these rows come from those: by the study or the file."""
        return record.study == self._study or self._is_same_file(record)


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
