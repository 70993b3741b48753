"""Find the rows of a table's earlier version in its present one.

Rows are paired by their values or their ids. Where the user has shown that the table is an edit of
the old one, they are also paired by position or rank, if several columns bear that out.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qreferee.datasets.seal.links import LEAST_PAIRS, Link, Pairs, agree, find_links, sampled
from qreferee.datasets.seal.records import Rows

_NEIGHBOURS = 8
_MOST_SEARCHED_COLUMNS = 12
_ALIGNING_ROUNDS = 12
_MOST_CHANCE_MATCHES = 0.1
NO_PAIRS = Pairs(np.empty(0, int), np.empty(0, int))


@dataclass(frozen=True)
class Match:
    """The outcome of looking for old rows among new ones.

    `pairs` are rows that may be the same. `recognised` says that the table as a whole was found.
    `by_id` says that the ids proved to name the same rows, so a row with a new id is a new row.
    """

    pairs: Pairs
    recognised: bool
    by_id: bool = False


def match_tables(old: Rows, new: Rows, held_back: np.ndarray, is_edit: bool) -> Match:
    """A new row that fits old rows on both sides of `held_back` is paired with one of each."""
    identical = same_key(old.fingerprints, new.fingerprints)
    if len(np.unique(identical.old)) == len(old):
        return Match(identical, recognised=True)
    by_id, have_ids = same_key(old.ids, new.ids), old.has_ids and new.has_ids
    links, chosen = _best_guess(old, new, _guesses(old, new, by_id, identical, is_edit))
    if not links:
        return Match(identical, recognised=_covers(identical, old, new))
    # Positions serve as ids while the table keeps its length and its order.
    ids_hold = chosen is by_id and (have_ids or len(old) == len(new))
    pairs = joined(identical, by_id) if chosen is by_id else identical
    pairs = pairs.where(agree(links, pairs))
    fresh = np.setdiff1d(np.arange(len(new)), pairs.new)
    for side in (held_back, ~held_back):
        rest = np.setdiff1d(np.flatnonzero(side), pairs.old)
        pairs = joined(pairs, _alike(links, rest, fresh))
    return Match(joined(pairs, by_id) if ids_hold else pairs, recognised=True, by_id=ids_hold)


def _best_guess(
    old: Rows, new: Rows, guesses: Iterator[tuple[Pairs, int]]
) -> tuple[list[Link], Pairs]:
    """The pairing that links most columns, and those links."""
    most = min(old.inputs.shape[1], new.inputs.shape[1])
    best: list[Link] = []
    chosen = NO_PAIRS
    for guess, least_links in guesses:
        links = find_links(old.inputs, new.inputs, guess)
        if len(links) >= min(least_links, most) and len(links) > len(best):
            best, chosen = links, guess
            if len(best) == most:
                break
    return best, chosen


def _covers(pairs: Pairs, old: Rows, new: Rows) -> bool:
    """Whether most rows of the smaller table have a partner of their own."""
    return 2 * min(len(np.unique(side)) for side in pairs) > min(len(old), len(new))


def same_key(old: np.ndarray, new: np.ndarray) -> Pairs:
    """Each row that has a partner with its key, paired with the first such partner."""

    def partners(keys: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        firsts = pd.Series(among).drop_duplicates()
        found = pd.Index(firsts).get_indexer(keys)
        return np.flatnonzero(found >= 0), firsts.index.to_numpy()[found[found >= 0]]

    forward, (rows, theirs) = Pairs(*partners(old, new)), partners(new, old)
    return joined(forward, Pairs(theirs, rows).where(~np.isin(rows, forward.new)))


def joined(*parts: Pairs) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def _guesses(
    old: Rows, new: Rows, by_id: Pairs, identical: Pairs, is_edit: bool
) -> Iterator[tuple[Pairs, int]]:
    """Pairings to try, cheapest first, each with the columns that must bear it out.

    One column alone agrees by chance if both tables are sorted.
    """
    have_ids = old.has_ids and new.has_ids
    if have_ids or is_edit:
        yield by_id, 1 if have_ids and is_edit else 2
    shared = [name for name in old.inputs if name in new.inputs]
    equal = [identical]
    if shared:
        hashes = (pd.util.hash_pandas_object(t.inputs[shared], index=False) for t in (old, new))
        equal.append(same_key(*(keys.to_numpy() for keys in hashes)))
    yield from ((pairs, 1) for pairs in equal if _covers(pairs, old, new))
    if is_edit:
        yield _by_nearness(old.inputs[shared], new.inputs[shared]), 2


def _by_nearness(old: pd.DataFrame, new: pd.DataFrame) -> Pairs:
    """Pair rows whose ranks are nearest, rank again among the closer pairs, and repeat."""
    from sklearn.neighbors import NearestNeighbors

    counts = old.nunique().sort_values(ascending=False, kind="stable")
    columns = counts.index[counts > 1][:_MOST_SEARCHED_COLUMNS]
    if len(columns) < 2 or len(old) < 2 * LEAST_PAIRS:
        return NO_PAIRS
    values = [(_filled(old[name]), _filled(new[name])) for name in columns]
    rows, pairs = sampled(len(old)), Pairs(np.arange(len(old)), np.arange(len(new)))
    for _ in range(_ALIGNING_ROUNDS):
        links = [Link.over(before, after, pairs) for before, after in values]
        search = NearestNeighbors(n_neighbors=1).fit(np.transpose([x.new.middle for x in links]))
        distance, nearest = search.kneighbors(np.transpose([x.old.middle[rows] for x in links]))
        pairs = Pairs(rows, nearest[:, 0]).where(distance[:, 0] <= np.median(distance))
        if agree(links, pairs).all():
            break
    # On a few coarse columns, every row has a close neighbour that is some other row.
    links = find_links(old, new, pairs)
    widths = [2 * np.maximum(link.old.reach.mean(), link.new.reach.mean()) for link in links]
    return pairs if len(new) * np.prod(widths) < _MOST_CHANCE_MATCHES else NO_PAIRS


def _filled(column: pd.Series) -> np.ndarray:
    return column.fillna(column.median()).to_numpy()


def _alike(links: list[Link], old: np.ndarray, new: np.ndarray) -> Pairs:
    """Pairs among these rows that agree on every link. Each row is tried with its nearest."""
    from scipy.spatial import KDTree

    if not len(old) or not len(new):
        return Pairs(old[:0], new[:0])
    # In units of how far apart equal cells can be, so that no search strays far.
    units = [max(np.median(link.old.reach), np.median(link.new.reach)) for link in links]
    before = np.transpose([link.old.middle[old] for link in links]) / units
    after = np.transpose([link.new.middle[new] for link in links]) / units

    def nearest(points: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = KDTree(among).query(points, _NEIGHBOURS, p=np.inf, distance_upper_bound=4)[1]
        return np.nonzero(found < len(among))[0], found[found < len(among)]

    (asked, theirs), (asking, ours) = nearest(before, after), nearest(after, before)
    near = Pairs(old[np.concatenate([asked, ours])], new[np.concatenate([theirs, asking])])
    return near.where(agree(links, near))
