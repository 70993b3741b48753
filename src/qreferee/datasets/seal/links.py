"""Which columns of two versions of a table hold the same measurement.

Renaming, rescaling, rounding and taking logarithms all keep a column's order. So cells are compared
by their rank among rows that are already paired, and no transformation has to be guessed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

LEAST_PAIRS = 8
_SAMPLE = 2000
_LEAST_CORRELATION = 0.5
_LEAST_AGREEMENT = 0.8
# Wrong pairs disturb the ranks, so those further apart than each of these are dropped in turn.
_TRIMS = (0.1, 0.03, 0.01, 0.003)


class Pairs(NamedTuple):
    """The positions of rows in the old table, and of their partners in the new."""

    old: np.ndarray
    new: np.ndarray

    def where(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(self.old[chosen], self.new[chosen])


class Ranks(NamedTuple):
    """Each cell's rank in [0, 1]. Equal values share a range; a missing one covers it all."""

    middle: np.ndarray
    reach: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, among: np.ndarray) -> "Ranks":
        among, missing = np.sort(among), np.isnan(values)
        low = np.searchsorted(among, values, "left") / len(among)
        high = np.searchsorted(among, values, "right") / len(among)
        reach = (high - low) / 2 + 2 / len(among)
        return cls(np.where(missing, 0.5, (low + high) / 2), np.where(missing, 1, reach))


@dataclass(frozen=True)
class Link:
    """An old column and a new one, as ranks that can be compared."""

    old: Ranks
    new: Ranks

    @classmethod
    def over(cls, old: np.ndarray, new: np.ndarray, pairs: Pairs) -> "Link":
        return cls(Ranks.of(old, old[pairs.old]), Ranks.of(new, new[pairs.new]))

    def gaps(self, pairs: Pairs) -> np.ndarray:
        """How far apart each pair's cells are. It is at most 0 where they agree."""
        distance = np.abs(self.old.middle[pairs.old] - self.new.middle[pairs.new])
        return distance - np.maximum(self.old.reach[pairs.old], self.new.reach[pairs.new])


def agree(links: list[Link], pairs: Pairs) -> np.ndarray:
    return np.all([link.gaps(pairs) <= 0 for link in links], axis=0)


def sampled(count: int) -> np.ndarray:
    """Evenly spread positions, few enough to learn from quickly."""
    return np.unique(np.linspace(0, count - 1, min(count, _SAMPLE)).astype(int))


def find_links(old: pd.DataFrame, new: pd.DataFrame, pairs: Pairs) -> list[Link]:
    """The links on which most of the pairs agree. Wrong pairs give none."""
    if len(pairs.old) < LEAST_PAIRS or old.empty:
        return []
    some = pairs.where(sampled(len(pairs.old)))
    correlations = _unit_ranks(old.iloc[some.old]).T @ _unit_ranks(new.iloc[some.new])
    links: dict[int, Link] = {}
    for column, row in enumerate(correlations):
        partner = int(np.abs(row).argmax())
        if abs(row[partner]) < _LEAST_CORRELATION or partner in links:
            continue
        values = np.sign(row[partner]) * new.iloc[:, partner].to_numpy()
        if link := _link(old.iloc[:, column].to_numpy(), values, some):
            links[partner] = link
    return list(links.values())


def _unit_ranks(table: pd.DataFrame) -> np.ndarray:
    ranks = table.rank()
    centred = (ranks - ranks.mean()).fillna(0).to_numpy()
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)


def _link(old: np.ndarray, new: np.ndarray, pairs: Pairs) -> Link | None:
    pairs = pairs.where(~np.isnan(old[pairs.old]) & ~np.isnan(new[pairs.new]))
    before, after = old[pairs.old], new[pairs.new]
    kept = every = Pairs(np.arange(len(before)), np.arange(len(before)))
    for trim in _TRIMS:
        kept = every.where(Link.over(before, after, kept).gaps(every) <= trim)
        if len(kept.old) < LEAST_PAIRS:
            return None
    if np.mean(Link.over(before, after, kept).gaps(every) <= 0) < _LEAST_AGREEMENT:
        return None
    return Link.over(old, new, pairs.where(kept.old))
