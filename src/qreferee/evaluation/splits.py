"""Splitters: which rows of a table train, validate and are scored.

Rows of one unit always stay together. Where rows have a time, no model sees a row later than one
that it is scored on.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from qreferee.datasets.mixing import mix

if TYPE_CHECKING:
    import pandas as pd

LEAST_ROWS = 4
_SCORED_SALT = 0x5EED
# One in this many of the rows that develop a model validates it.
_VALIDATION_PARTS = 4

# The most training, validation and test rows that a protocol allows.
Caps = tuple[int | None, int | None, int | None]


class Sizes(NamedTuple):
    train: int
    validation: int
    test: int


class Fold(NamedTuple):
    """The positions in the data set of the rows that have each use."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class HoldOut:
    """One fold. A frozen study scores the held-back rows, and a draft a share of the others."""

    caps: Caps
    draft: bool

    folds = 1

    def sizes(self, open_rows: int, held_back: int) -> Sizes:
        train_cap, validation_cap, test_cap = self.caps
        if self.draft:
            unclaimed = open_rows - (train_cap or open_rows) - (validation_cap or open_rows // 4)
            test = min(test_cap or open_rows, max(unclaimed, open_rows // 4))
            return Sizes(*_development_sizes(open_rows - test, self.caps), test)
        test = min(test_cap or held_back, held_back)
        return Sizes(*_development_sizes(open_rows, self.caps), test)

    def scored_rows(self, open_rows: int, held_back: int) -> int:
        return self.sizes(open_rows, held_back).test

    def split(self, frame: "pd.DataFrame", seed: int) -> list[Fold]:
        """The seed redraws the training and validation rows, but never the test rows."""
        units, held_back = frame["unit"].to_numpy(), frame["held_back"].to_numpy()
        sizes = self.sizes(int((~held_back).sum()), int(held_back.sum()))
        candidates = np.flatnonzero(held_back != self.draft)
        test, rest = _take(_drawn(frame, candidates, _SCORED_SALT), units, sizes.test)
        rest = rest if self.draft else np.flatnonzero(~held_back)
        validation, rest = _take(_drawn(frame, rest, seed), units, sizes.validation)
        return [Fold(_take(rest, units, sizes.train)[0], validation, test)]


@dataclass(frozen=True)
class CrossValidation:
    """Each scored row is tested once, by a model that was tuned and fitted on other rows.

    A draft scores the open rows. A frozen study scores the held-back rows, and the open rows help
    to develop every fold's model.
    """

    caps: Caps
    draft: bool
    folds: int

    def scored_rows(self, open_rows: int, held_back: int) -> int:
        scored = open_rows if self.draft else held_back
        return min(self.caps[2] or scored, scored)

    def sizes(self, open_rows: int, held_back: int) -> Sizes:
        """Those of a typical fold."""
        test = -(-self.scored_rows(open_rows, held_back) // self.folds)
        rows = open_rows if self.draft else open_rows + held_back
        return Sizes(*_development_sizes(rows - test, self.caps), test)

    def split(self, frame: "pd.DataFrame", seed: int) -> list[Fold]:
        """The seed redraws the folds, but never which rows are scored."""
        units, held_back = frame["unit"].to_numpy(), frame["held_back"].to_numpy()
        usable = np.flatnonzero(~held_back | (not self.draft))
        scored = _drawn(frame, np.flatnonzero(held_back != self.draft), _SCORED_SALT)
        scored = _take(scored, units, self.caps[2] or len(scored))[0]
        if "time" in frame:
            return self._forward_in_time(frame, usable, scored)
        hands = _dealt(frame, scored, self.folds, seed)
        tests = [scored[hands == hand] for hand in np.unique(hands)]
        return [self._fold(frame, np.setdiff1d(usable, test), test, seed) for test in tests]

    def _fold(self, frame: "pd.DataFrame", rest: np.ndarray, test: np.ndarray, seed: int) -> Fold:
        units, rest = frame["unit"].to_numpy(), _drawn(frame, rest, seed + 1)
        validates = _dealt(frame, rest, _VALIDATION_PARTS, seed + 1) == 0
        train, validation = (
            _take(rows, units, cap or len(rows))[0]
            for rows, cap in zip((rest[~validates], rest[validates]), self.caps[:2], strict=True)
        )
        return Fold(train, validation, test)

    def _forward_in_time(
        self, frame: "pd.DataFrame", usable: np.ndarray, scored: np.ndarray
    ) -> list[Fold]:
        """Stretches of time, each predicted from the rows before it."""
        units, time = frame["unit"].to_numpy(), frame["time"].to_numpy()
        # The earliest rows only train, until there are enough and their target varies.
        in_order = frame["target"].to_numpy()[_drawn(frame, usable, 0)[::-1]]
        unvaried = int(np.argmax(in_order != in_order[0])) + 1
        skipped = max(len(usable) // 4, unvaried + unvaried // 2)
        scored = _take(scored, units, min(len(scored), max(len(usable) - skipped, 1)))[0]
        folds: list[Fold] = []
        while len(scored):
            test, scored = _take(scored, units, -(-len(scored) // (self.folds - len(folds))))
            earlier = _drawn(frame, usable[time[usable] < time[test].min()], 0)
            train_rows, validation_rows = _development_sizes(len(earlier), self.caps)
            validation, rest = _take(earlier, units, validation_rows)
            folds.append(Fold(_take(rest, units, train_rows)[0], validation, test))
        return folds


Splitter = HoldOut | CrossValidation


def make_splitter(folds: int | None, caps: Caps, draft: bool) -> Splitter:
    return CrossValidation(caps, draft, folds) if folds else HoldOut(caps, draft)


def _development_sizes(rows: int, caps: Caps) -> tuple[int, int]:
    train_cap, validation_cap, _ = caps
    validation = min(validation_cap, rows // 2) if validation_cap else rows // _VALIDATION_PARTS
    return min(train_cap or rows, rows - validation), validation


def _drawn(frame: "pd.DataFrame", rows: np.ndarray, salt: int) -> np.ndarray:
    """Rows in the order in which parts take them: the latest first, or by a hash of their unit."""
    if "time" in frame:
        return rows[np.argsort(-frame["time"].to_numpy()[rows], kind="stable")]
    units = frame["unit"].to_numpy()[rows]
    return rows[np.argsort(mix(units.view(np.uint64), salt), kind="stable")]


def _take(rows: np.ndarray, units: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` rows and the remainder of their units, then the other rows."""
    taken = np.isin(units[rows], units[rows[:count]])
    return rows[taken], rows[~taken]


def _dealt(frame: "pd.DataFrame", rows: np.ndarray, hands: int, salt: int) -> np.ndarray:
    """A hand for each row. Units are dealt out class by class, so that hands get equal shares."""
    units, first, members = np.unique(
        frame["unit"].to_numpy()[rows], return_index=True, return_inverse=True
    )
    target = frame["target"].iloc[rows[first]]
    classes = np.zeros(len(units)) if target.dtype.kind == "f" else target.factorize(sort=True)[0]
    order = np.lexsort((mix(units.view(np.uint64), salt), classes))
    return (np.argsort(order) % hands)[members]
