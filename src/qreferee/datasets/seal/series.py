"""Find the steps of a series' earlier version in its present one, by their times or their shape."""

from collections.abc import Iterator

import numpy as np

from qreferee.datasets.seal.links import Pairs, agree, find_links
from qreferee.datasets.seal.records import Rows
from qreferee.datasets.seal.tables import Match, same_key

_LAST_STEPS = 200


def match_series(old: Rows, new: Rows, held_back: np.ndarray, is_edit: bool) -> Match:
    """Where values recur, one step says nothing, so only whole stretches are paired."""
    identical = same_key(old.fingerprints, new.fingerprints)
    if len(np.unique(identical.old)) == len(old):
        return Match(identical, recognised=True)
    by_time, have_times = same_key(old.ids, new.ids), old.has_ids and new.has_ids
    if have_times and find_links(old.inputs, new.inputs, by_time):
        return Match(by_time, recognised=True)
    for guess in _shifts(old, new, int((~held_back).sum())) if is_edit else ():
        if links := find_links(old.inputs, new.inputs, guess):
            return Match(guess.where(agree(links, guess)), recognised=True)
    return Match(identical, recognised=False)


def steps_used(pairs: Pairs, opened: int) -> int:
    """How many of the new series' first steps it takes to cover the `opened` first of the old."""
    if not len(pairs.old):
        return 0
    nearest = np.abs(pairs.old - (opened - 1)).argmin()
    carried = pairs.new[nearest] + opened - pairs.old[nearest]
    return int(max(carried, pairs.new[pairs.old < opened].max(initial=-1) + 1))


def _shifts(old: Rows, new: Rows, opened: int) -> Iterator[Pairs]:
    """The best fit of the whole old series, and then that of the last steps that were open."""
    from scipy.signal import correlate

    if old.inputs.empty:
        return
    before, after = (np.sign(np.diff(rows.inputs.iloc[:, 0].to_numpy())) for rows in (old, new))
    for start, stop in ((0, len(before)), (max(0, opened - _LAST_STEPS), opened - 1)):
        if len(piece := before[start:stop]) < 2:
            continue
        fits = correlate(after - after.mean(), piece - piece.mean())
        shift = int(np.abs(fits).argmax()) - (len(piece) - 1) - start
        steps = np.arange(max(start, -shift), min(stop + 1, len(new) - shift))
        yield Pairs(steps, steps + shift)
