"""Find the rows of a table's earlier version in its present one.

Several cheap guesses each pair some rows. The guess under which most columns are linked is taken,
and the other rows are then compared on those columns.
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


@dataclass(frozen=True)
class Match:
    """The outcome of looking for old rows among new ones.

    `pairs` are rows that may be the same. `recognised` says that the table as a whole was found.
    `by_id` says that the ids proved to name the same rows, so a row with a new id is a new row.
    """

    pairs: Pairs
    recognised: bool
    by_id: bool = False


def match_tables(old: Rows, new: Rows, held_back: np.ndarray) -> Match:
    """A new row that fits old rows on both sides of `held_back` is paired with one of each."""
    identical = same_key(old.fingerprints, new.fingerprints)
    if len(np.unique(identical.old)) == len(old):
        return Match(identical, recognised=True)
    by_id, have_ids = same_key(old.ids, new.ids), old.has_ids and new.has_ids
    links, chosen = _best_guess(old, new, by_id, identical)
    if not links:
        recognised = 2 * len(identical.old) > min(len(old), len(new))
        return Match(_joined(identical, by_id) if have_ids else identical, recognised)
    # Positions serve as ids while the table keeps its length and its order.
    ids_hold = chosen is by_id and (have_ids or len(old) == len(new))
    pairs = _joined(identical, by_id) if chosen is by_id else identical
    pairs = pairs.where(agree(links, pairs))
    fresh = np.setdiff1d(np.arange(len(new)), pairs.new)
    for side in (held_back, ~held_back):
        rest = np.setdiff1d(np.flatnonzero(side), pairs.old)
        pairs = _joined(pairs, _alike(links, rest, fresh))
    return Match(_joined(pairs, by_id) if ids_hold else pairs, recognised=True, by_id=ids_hold)


def _best_guess(old: Rows, new: Rows, by_id: Pairs, identical: Pairs) -> tuple[list[Link], Pairs]:
    """The pairing that links most columns, and those links. More pairs give finer ranks."""
    have_ids, most = old.has_ids and new.has_ids, min(old.inputs.shape[1], new.inputs.shape[1])
    plenty = len(sampled(min(len(old), len(new)))) / 4
    best: list[Link] = []
    chosen = identical
    for guess in _guesses(old, new, by_id, identical):
        links = find_links(old.inputs, new.inputs, guess)
        if links and len(guess.old) < plenty:
            guess = _unambiguous(_alike(links, np.arange(len(old)), np.arange(len(new))))
            links = find_links(old.inputs, new.inputs, guess)
        is_by_key = guess is identical or (guess is by_id and have_ids)
        # One column alone agrees by chance if both tables are sorted, or if it made the guess.
        is_borne_out = len(links) >= (1 if is_by_key or most == 1 else 2)
        is_finer = len(links) == len(best) and len(chosen.old) < min(plenty, len(guess.old))
        if is_borne_out and (len(links) > len(best) or is_finer):
            best, chosen = links, guess
            if len(guess.old) >= plenty and (len(best) == most or (is_by_key and len(best) > 1)):
                break
    return best, chosen


def _unambiguous(pairs: Pairs) -> Pairs:
    old, new = np.unique(pairs, axis=1)
    return Pairs(old, new).where((np.bincount(old)[old] == 1) & (np.bincount(new)[new] == 1))


def same_key(old: np.ndarray, new: np.ndarray) -> Pairs:
    """Each row that has a partner with its key, paired with the first such partner."""

    def partners(keys: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        firsts = pd.Series(among).drop_duplicates()
        found = pd.Index(firsts).get_indexer(keys)
        return np.flatnonzero(found >= 0), firsts.index.to_numpy()[found[found >= 0]]

    forward, (rows, theirs) = Pairs(*partners(old, new)), partners(new, old)
    return _joined(forward, Pairs(theirs, rows).where(~np.isin(rows, forward.new)))


def _joined(*parts: Pairs) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def _guesses(old: Rows, new: Rows, by_id: Pairs, identical: Pairs) -> Iterator[Pairs]:
    """Pairings to try, cheapest first."""
    yield by_id
    yield identical
    if shared := [name for name in old.inputs if name in new.inputs]:
        hashes = (pd.util.hash_pandas_object(t.inputs[shared], index=False) for t in (old, new))
        yield same_key(*(keys.to_numpy() for keys in hashes))
    yield _by_shared_values(old.inputs, new.inputs)
    yield _by_nearness(old.inputs, new.inputs)


def _by_shared_values(old: pd.DataFrame, new: pd.DataFrame) -> Pairs:
    """Pair rows on the two columns, of any names, that share most values which occur once."""

    def singles(table: pd.DataFrame) -> Iterator[pd.Series]:
        return (column.dropna().drop_duplicates(keep=False) for _, column in table.items())

    best = Pairs(np.empty(0, int), np.empty(0, int))
    samples = [column.iloc[sampled(len(column))] for column in singles(old)]
    for column in singles(new):
        values = pd.Index(column)
        for sample in samples:
            found = values.get_indexer(sample)
            if (found >= 0).sum() > len(best.old):
                rows = column.index.to_numpy()[found[found >= 0]]
                best = Pairs(sample.index.to_numpy()[found >= 0], rows)
    return best


def _by_nearness(old: pd.DataFrame, new: pd.DataFrame) -> Pairs:
    """Pair rows whose ranks are nearest, rank again among the closer pairs, and repeat."""
    from sklearn.neighbors import NearestNeighbors

    nothing = Pairs(np.empty(0, int), np.empty(0, int))
    columns = _likely_columns(old, new)[:_MOST_SEARCHED_COLUMNS]
    if len(columns) < 2 or len(old) < 2 * LEAST_PAIRS:
        return nothing
    values = [(_filled(old[before]), _filled(new[after])) for before, after in columns]
    rows, pairs = sampled(len(old)), Pairs(np.arange(len(old)), np.arange(len(new)))
    for _ in range(_ALIGNING_ROUNDS):
        links = [Link.over(before, after, pairs) for before, after in values]
        search = NearestNeighbors(n_neighbors=1).fit(np.transpose([x.new.middle for x in links]))
        distance, nearest = search.kneighbors(np.transpose([x.old.middle[rows] for x in links]))
        pairs = Pairs(rows, nearest[:, 0]).where(distance[:, 0] <= np.median(distance))
        if agree(links, pairs).all():
            break
    # In a crowded table, every row has a close neighbour that is some other row.
    widths = [2 * np.maximum(link.old.reach.mean(), link.new.reach.mean()) for link in links]
    return pairs if len(new) * np.prod(widths) < _MOST_CHANCE_MATCHES else nothing


def _filled(column: pd.Series) -> np.ndarray:
    return column.fillna(column.median()).to_numpy()


def _likely_columns(old: pd.DataFrame, new: pd.DataFrame) -> list[tuple[str, str]]:
    """Columns that share a name or, failing those, the shape of their distribution."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    counts = old.nunique().sort_values(ascending=False, kind="stable")
    shared = [(name, name) for name in counts.index[counts > 1] if name in new]
    if len(shared) > 1:
        return shared

    def shapes(table: pd.DataFrame) -> pd.DataFrame:
        quantiles = table.quantile(np.linspace(0.01, 0.99, 500))
        return ((quantiles - quantiles.mean()) / quantiles.std()).dropna(axis=1).T

    before, after = shapes(old), shapes(new)
    distances = cdist(before, after)
    closest = sorted(zip(*linear_sum_assignment(distances), strict=True), key=distances.item)
    return [(before.index[row], after.index[partner]) for row, partner in closest]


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
