"""Bit strings drawn from measurement probabilities, by Walker's alias method.

The draws are a SplitMix64 stream keyed by the seed, the row's content and the setting, so they are
the same wherever and whenever the row is computed.
"""

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.ising.lanes import LANES, inlined, subroutine
from qreferee.simulators.ising.moments import two_bit_sums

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
    """Bucket b gives outcome b if the coin is below table[0, b], and otherwise table[1, b]."""
    size = len(weights)
    keep, alias, light, heavy = table[0], table[1], table[2], table[3]
    total = 0.0
    for weight in weights:
        total += weight
    scale = size * _FULL / total
    n_light = n_heavy = 0
    for outcome in range(size):
        share = max(np.int64(weights[outcome] * scale), 0)
        keep[outcome] = share
        alias[outcome] = light[np.uint64(n_light)] = heavy[np.uint64(n_heavy)] = outcome
        n_light += share < _FULL
        n_heavy += share >= _FULL
    # Each heavy outcome tops up light buckets until it is light itself, and joins their queue.
    served = 0
    for position in range(n_heavy):
        donor = np.uint64(heavy[position])
        left = keep[donor]
        while left >= _FULL and served < n_light:
            bucket = np.uint64(light[np.uint64(served)])
            alias[bucket] = donor
            left -= _FULL - keep[bucket]
            served += 1
        keep[donor] = left
        light[np.uint64(n_light)] = donor
        n_light += left < _FULL


@subroutine
def _draw(
    weights: np.ndarray, key: np.uint64, setting: int, table: np.ndarray, outcomes: np.ndarray
) -> None:
    _fill_buckets(weights, table)
    state, last = _mix(key + np.uint64(setting)), np.uint64(len(weights) - 1)
    for shot in range(len(outcomes)):
        state += _GOLDEN
        draw = _mix(state)
        bucket = (draw >> np.uint64(_COIN_BITS)) & last
        # All ones if the coin falls below the bucket's share: a branch here would be a guess.
        kept = (np.int64(draw & _COIN_MASK) - table[0, bucket]) >> 63
        alias = table[1, bucket]
        outcomes[shot] = alias ^ ((alias ^ np.int64(bucket)) & kept)


@kernel()
def draw_outcomes(weights: np.ndarray, keys: np.ndarray, setting: int, shots: int) -> np.ndarray:
    """(rows, shots) bit strings as integers, in draw order."""
    table = np.empty((4, weights.shape[1] + 1), np.int64)
    outcomes = np.empty((len(keys), shots), np.uint32)
    for row in range(len(keys)):
        _draw(weights[row], keys[row], setting, table, outcomes[row])
    return outcomes


@kernel()
def average_outcomes(
    weights: np.ndarray,
    keys: np.ndarray,
    setting: int,
    shots: int,
    n_qubits: int,
    paulis: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the given columns of `out` with those strings' means over the same draws."""
    size = weights.shape[1]
    table, outcomes = np.empty((4, size + 1), np.int64), np.empty(shots, np.uint32)
    counts, sums = np.empty((size, LANES)), np.empty((n_qubits**2, LANES))
    for first in range(0, len(out), LANES):
        lanes = min(LANES, len(out) - first)
        counts.fill(0.0)
        for lane in range(lanes):
            _draw(weights[first + lane], keys[first + lane], setting, table, outcomes)
            for shot in range(shots):
                counts[outcomes[shot], lane] += 1.0
        two_bit_sums(counts, n_qubits, sums, 0)
        for column in columns:
            slot = paulis[column, 2] * n_qubits + paulis[column, 0]
            for lane in range(lanes):
                out[first + lane, column] = sums[slot, lane] / shots
