"""Find a column, or a part of the rows' names, that says which subject each row comes from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from qreferee.datasets.tables.dependence.evidence import (
    Dependence,
    numeric_inputs,
    one_row_per_unit,
    ranked,
    target_agreement,
    variation,
)
from qreferee.datasets.tables.kinds import (
    DATES,
    are_whole,
    is_named_as_id,
    is_named_as_subject,
    why_unusable,
)
from qreferee.datasets.tables.table import Table
from qreferee.spelling import setting

MIN_GROUPS = 10
_SAMPLE_ROWS = 30_000
_COMPARED_ROWS, _ROWS_PER_GROUP, _QUERIES = 1_200, 30, 300
_MAX_KEYS, _MAX_PARTS = 60, 8


@dataclass(frozen=True)
class Key:
    """A way to sort the sampled rows into groups: a column, or the part that `pattern` picks.

    `codes` numbers the groups in the order of their labels, and is -1 where a label is missing.
    """

    column: str
    pattern: str | None
    codes: np.ndarray
    example: str

    @cached_property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def compared(self) -> np.ndarray:
        """Some rows of each of some groups, so that a row's fellows are among them."""
        known = np.flatnonzero(self.codes >= 0)
        groups = pd.Series(pd.factorize(self.codes[known])[0], known)
        kept = groups[groups.groupby(groups).cumcount() < _ROWS_PER_GROUP]
        is_alone = kept.map(kept.value_counts()) == 1
        return (
            (kept + len(kept) * is_alone).sort_values(kind="stable").index[:_COMPARED_ROWS].values
        )


class Subjects:
    """The keys of one table, and the evidence that each marks dependent rows."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._rows = one_row_per_unit(table, _SAMPLE_ROWS)
        self._points = ranked(numeric_inputs(table), self._rows)

    def by_name(self) -> Dependence | None:
        """A column that is named like a subject or an identifier, and whose rows are alike."""
        table, found = self._table, []
        for name in table.columns:
            is_subject = is_named_as_subject(name)
            if not (is_subject or (is_named_as_id(name) and not table.settled.group)):
                continue
            key = self._key(name, None, table.columns[name].values[self._rows])
            if key is None or (key.count < MIN_GROUPS and not is_subject):
                continue
            if self._recognition(key) >= 0.1 or self._sets_an_input(key, 0.3):
                found.append((not is_subject, key.count, self._finding(key, is_plain=True)))
            elif name in table.inputs and key.count >= MIN_GROUPS and self._agreement(key) >= 0.3:
                found.append((True, key.count, self._finding(key, is_plain=False)))
        # Patients have visits, so the key with the fewest values is the one that spans others.
        return min(found, key=lambda each: each[:2])[2] if found else None

    def by_content(self) -> Dependence | None:
        """Any column or part of a name that the inputs reveal and that the target follows."""
        found = []
        for key in islice(self._keys(), _MAX_KEYS):
            is_input = key.column in self._table.inputs and key.pattern is None
            is_id = key.pattern is None and is_named_as_id(key.column)
            if (
                key.count < (4 if is_id else MIN_GROUPS)
                or (agreement := self._agreement(key)) < 0.3
            ):
                continue
            if is_input and self._is_a_measurement(key):
                continue
            recognition = self._recognition(key)
            # An ordinary category also shifts inputs and target, so it takes stronger evidence.
            least = 0.5 if (is_input and agreement < 0.9) or key.count < MIN_GROUPS else 0.15
            if recognition >= least or (not is_input and self._sets_an_input(key, 0.95)):
                found.append((recognition, key))
        if not found:
            return None
        best = max(recognition for recognition, _ in found)
        strong = [key for recognition, key in found if recognition >= 0.8 * best]
        return self._finding(min(strong, key=lambda key: key.count), is_plain=False)

    def _keys(self) -> Iterator[Key]:
        """Columns that are no inputs come first, then categories, then numbers."""
        table = self._table
        for name, column in sorted(
            table.columns.items(), key=lambda pair: (pair[0] in table.inputs, pair[1].text is None)
        ):
            values = column.values[self._rows]
            if column.text is None and not self._may_be_a_code(name, values):
                continue
            if key := self._key(name, None, values):
                yield key
            if column.text is None or pd.isna(column.text).any():
                continue
            if (unusable := why_unusable(column)) and unusable.reason == DATES:
                continue
            names = table.cells.as_written(name).iloc[self._rows].astype(object)
            codes, distinct = pd.factorize(names)
            for pattern in _patterns(distinct[0]):
                parts = pd.Series(distinct, dtype=object).str.extract(pattern)[0]
                is_coarser = parts.notna().all() and parts.nunique() < len(distinct)
                if is_coarser and (key := self._key(name, pattern, parts.to_numpy()[codes])):
                    yield key

    def _may_be_a_code(self, name: str, numbers: np.ndarray) -> bool:
        """Neither a pixel nor a number with a fraction names a subject."""
        is_pixel = name in self._table.inputs and name not in self._table.measurements
        return not is_pixel and are_whole(numbers[~np.isnan(numbers)])

    def _key(self, column: str, pattern: str | None, labels: np.ndarray) -> Key | None:
        codes, distinct = pd.factorize(labels, sort=True)
        sizes = np.bincount(codes[codes >= 0])
        # With few more groups than classes, the groups may be the classes under other names.
        if len(sizes) <= max(2, 2 * self._table.target.classes) or sizes.max() > 0.4 * sizes.sum():
            return None
        repeated = sizes[sizes > 1].sum()
        if repeated < max(20, min(0.2 * len(labels), 200)):
            return None
        return Key(column, pattern, codes, str(distinct[sizes.argmax()]))

    def _other_inputs(self, key: Key) -> np.ndarray:
        others = self._points.drop(columns=key.column, errors="ignore")
        return others.to_numpy()[key.compared] if others.size else np.empty((len(key.compared), 0))

    def _recognition(self, key: Key) -> float:
        """How much more often a row's nearest neighbour is of its group than rows a little farther.

        Those farther rows stand for chance, as groups that merely lie within a class share them.
        """
        points, groups = self._other_inputs(key), key.codes[key.compared]
        if not points.shape[1]:
            return 0.0
        sizes = np.bincount(groups)[groups]
        asked = np.flatnonzero(sizes > 1)
        asked = asked[:: 1 + len(asked) // _QUERIES]
        distances = cdist(points[asked], points, "sqeuclidean")
        # Rows are listed group by group, so ties must not be settled by position.
        distances += 1e-9 * np.random.default_rng(0).random(len(points))
        distances[np.arange(len(asked)), asked] = np.inf
        is_fellow = groups[np.argsort(distances, axis=1)[:, :-1]] == groups[asked, None]
        size = min(int(sizes[asked].mean()), len(points) // 3)
        near, far = is_fellow[:, 0].mean(), is_fellow[:, size : 2 * size + 5].mean()
        # Mutual neighbours count twice, which doubles the variance.
        noise = np.sqrt(2 * (far + 1 / len(asked)) / len(asked))
        return float((near - far) / (1 - far)) if near - far > 4 * noise else 0.0

    def _sets_an_input(self, key: Key, share: float) -> bool:
        """Whether the groups explain that share of an input that differs from group to group."""
        points = self._other_inputs(key)
        if not points.shape[1]:
            return False
        groups = key.codes[key.compared]
        within, overall, freedom = variation(points, groups)
        is_varied = pd.DataFrame(points).nunique().to_numpy() >= len(np.unique(groups)) ** 0.5 + 3
        least = max(share, 1 - np.exp(-5 * np.sqrt(2 / freedom - 2 / len(points))))
        return bool((is_varied & (within < (1 - least) * overall)).any())

    def _is_a_measurement(self, key: Key) -> bool:
        """Whether rows with neighbouring numbers are alike too, as subjects' rows are not."""
        points = self._other_inputs(key)
        if self._table.inputs[key.column].dtype == object or not points.shape[1]:
            return False
        centres = pd.DataFrame(points).groupby(key.codes[key.compared]).mean().to_numpy()
        return bool((np.diff(centres, axis=0) ** 2).mean() < centres.var(axis=0).mean())

    def _agreement(self, key: Key) -> float:
        known = key.codes >= 0
        return target_agreement(self._table, self._rows[known], key.codes[known])

    def _finding(self, key: Key, is_plain: bool) -> Dependence:
        part = f"a part of '{key.column}'" if key.pattern else ""
        pattern = f", and {setting('group_pattern')} set to '{key.pattern}'" if key.pattern else ""
        return Dependence(
            f"Rows that share {part or repr(key.column)} are alike",
            "To judge models on new subjects, keep such rows together with "
            f"{setting('group', key.column)}{pattern}.",
            {"group": key.column} if is_plain and key.count >= MIN_GROUPS else None,
            f"One such part is {key.example!r}." if key.pattern else "",
        )


def _patterns(name: str) -> Iterator[str]:
    """Expressions for the parts of names that are built like this one, as in data/S07_3.wav."""
    if marks := sorted(set(re.findall(r"[-_/\\.:# ]", name)), reverse=True):
        mark = "".join(marks).replace("\\", r"\\").replace("-", "") + "-" * ("-" in marks)
        for count in range(min(len(re.findall(f"[{mark}]", name)), _MAX_PARTS) + 1):
            skipped = f"(?:[^{mark}]*[{mark}]){{{count}}}" if count else ""
            yield f"^{skipped}([^{mark}]*)"
            if count > 1:
                yield f"^({skipped})"
    for count in range(min(len(re.findall(r"\d+", name)), _MAX_PARTS)):
        yield rf"^(\D*\d+(?:\D+\d+){{{count}}})" if count else r"^(\D*\d+)"
        if count:
            yield rf"^\D*(?:\d+\D+){{{count}}}(\d+)"
    yield r"^(\D+)"
