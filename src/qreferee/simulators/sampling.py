"""Finite shots: bit strings by Walker's alias method, and a kernel's entries as binomial counts.

The draws are a SplitMix64 stream keyed by the seed, the row's content and the setting, so they are
the same wherever and whenever the row is computed.
"""

from math import exp, lgamma, log, log1p

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.lanes import inlined, subroutine

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_COIN_BITS = 40  # the rest of a 64-bit draw picks one of the table's buckets
_COIN_MASK = np.uint64(2**_COIN_BITS - 1)
_FULL = 2**_COIN_BITS


def row_keys(z: np.ndarray, seed: int) -> np.ndarray:
    """A hash of each row's values. Adding 0 gives −0 and 0 the same bits."""
    return _hash_rows(np.add(z, 0.0, dtype=np.float64, order="C").view(np.uint64), seed)


@inlined
def _mix(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel()
def _hash_rows(words: np.ndarray, seed: int) -> np.ndarray:
    keys = np.empty(len(words), np.uint64)
    for row in range(len(words)):
        key = np.uint64(seed)
        for word in words[row]:
            key = _mix((key + _GOLDEN) ^ word)
        keys[row] = key
    return keys


@subroutine
def _fill_buckets(weights: np.ndarray, table: np.ndarray) -> None:
    """Bucket b gives outcome faces[2b + 1] = b if a coin falls below keep[b], else faces[2b]."""
    size = len(weights)
    keep, faces, light, heavy = table[0], table[1], table[2], table[3]
    total = 0.0
    for weight in weights:
        total += weight
    scale = size * _FULL / total
    n_light = n_heavy = 0
    for outcome in range(size):
        share = max(np.int64(weights[outcome] * scale), 0)
        keep[outcome] = share
        faces[2 * outcome] = faces[2 * outcome + 1] = outcome
        light[np.uint64(n_light)] = heavy[np.uint64(n_heavy)] = outcome
        n_light += share < _FULL
        n_heavy += share >= _FULL
    # Each heavy outcome tops up light buckets until it is light itself, and joins their queue.
    served = 0
    for position in range(n_heavy):
        donor = np.uint64(heavy[position])
        left = keep[donor]
        while left >= _FULL and served < n_light:
            bucket = np.uint64(light[np.uint64(served)])
            faces[bucket + bucket] = donor
            left -= _FULL - keep[bucket]
            served += 1
        keep[donor] = left
        light[np.uint64(n_light)] = donor
        n_light += left < _FULL


@inlined
def _outcome(table: np.ndarray, last: int, stream: np.uint64, shot: int) -> np.uint64:
    draw = _mix(stream + np.uint64(shot) * _GOLDEN)
    bucket = (draw >> np.uint64(_COIN_BITS)) & np.uint64(last)
    # Indexing by the toss, since a branch on it would often be mispredicted.
    toss = np.uint64(np.int64(draw & _COIN_MASK) < table[0, bucket])
    return np.uint64(table[1, bucket + bucket + toss])


@kernel()
def draw_outcomes(weights: np.ndarray, keys: np.ndarray, setting: int, shots: int) -> np.ndarray:
    """(rows, shots) bit strings as integers, in draw order."""
    table = np.empty((4, 2 * weights.shape[1]), np.int64)
    outcomes = np.empty((len(keys), shots), np.uint32)
    for row in range(len(keys)):
        _fill_buckets(weights[row], table)
        stream = _mix(keys[row] + np.uint64(setting))
        for shot in range(shots):
            outcomes[row, shot] = _outcome(table, weights.shape[1] - 1, stream, shot)
    return outcomes


@inlined
def add_counts(
    weights: np.ndarray,
    key: np.uint64,
    setting: int,
    shots: int,
    table: np.ndarray,
    tally: np.ndarray,
) -> None:
    """Add one row's draws to `tally`. `table` is working space, (4, 2 × outcomes) integers."""
    _fill_buckets(weights, table)
    stream = _mix(key + np.uint64(setting))
    for shot in range(shots):
        tally[_outcome(table, len(weights) - 1, stream, shot)] += 1


@kernel(error_model="numpy")
def draw_frequencies(
    probabilities: np.ndarray, starts: np.ndarray, keys: np.ndarray, shots: int
) -> None:
    """Replace probabilities with their frequencies. Setting s has the columns from `starts[s]`."""
    for setting in range(len(starts) - 1):
        size = starts[setting + 1] - starts[setting]
        table, tally = np.empty((4, 2 * size), np.int64), np.zeros(size, np.int32)
        for row in range(len(keys)):
            weights = probabilities[row, starts[setting] : starts[setting + 1]]
            total = 0.0
            for weight in weights:
                total += weight
            possible = 0 < total < np.inf
            if possible:
                add_counts(weights, keys[row], setting, shots, table, tally)
            for outcome in range(size):
                weights[outcome] = tally[outcome] / shots if possible else np.nan
                tally[outcome] = 0


@inlined
def _binomial(shots: int, chance: float, uniform: float) -> int:
    """A count by inversion, visiting the likeliest first and then working outward."""
    mode = min(int((shots + 1) * chance), shots)
    ways = lgamma(shots + 1.0) - lgamma(mode + 1.0) - lgamma(shots - mode + 1.0)
    above = below = exp(ways + mode * log(chance) + (shots - mode) * log1p(-chance))
    odds, high, low = chance / (1 - chance), mode, mode
    uniform -= above
    while uniform > 0 and above + below > 1e-20:
        above *= odds * (shots - high) / (high + 1)
        high += 1
        if uniform <= above:
            return high
        below *= low / (odds * (shots - low + 1))
        low -= 1
        uniform -= above + below
    return low if uniform <= 0 else mode


@kernel(error_model="numpy")
def draw_pair_frequencies(
    chances: np.ndarray, row_keys: np.ndarray, column_keys: np.ndarray, shots: int
) -> None:
    """Replace each chance with its frequency. A pair of keys draws alike in either order."""
    for row in range(len(row_keys)):
        for column in range(len(column_keys)):
            chance = chances[row, column]
            if 0 < chance < 1:
                draw = _mix(row_keys[row] + column_keys[column])
                uniform = ((draw >> np.uint64(11)) + 0.5) * 2.0**-53
                chances[row, column] = _binomial(shots, chance, uniform) / shots
            elif chance < 0 or chance > 1:
                chances[row, column] = chance > 1
