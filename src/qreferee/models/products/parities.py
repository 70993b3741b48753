"""Sets of inputs whose joint sign follows the target.

No part of a parity says anything of the whole, so a search that grows products cannot find one.
Here every small set is tried, on signs that are packed 64 rows to a word.
"""

from functools import lru_cache

import numpy as np

# Enough for every set of five among 30 inputs, of three among 100, and of any size among 17.
_MOST_SETS = 200_000
_MOST_ROWS = 1024
_MOST_TARGETS = 3
_KEPT_OF_EACH_SIZE = 3
_LEAST_SIZE = 3


def likely_parities(z: np.ndarray, targets: np.ndarray) -> list[tuple[int, ...]]:
    """The best few sets of each size, for the rows `z` and centred (rows, columns) `targets`.

    A sign is taken about the mean. So it is the same under every scaling, and trials share a scan.
    """
    signs = (z - z.mean(axis=0))[:_MOST_ROWS] > 0
    wanted = targets[:_MOST_ROWS, :_MOST_TARGETS] > 0
    return _scanned(_packed(signs), _packed(wanted), len(signs))


def _packed(signs: np.ndarray) -> bytes:
    return np.packbits(np.pad(signs.T, [(0, 0), (0, -len(signs) % 64)]), axis=1).tobytes()


@lru_cache(maxsize=32)
def _scanned(signs: bytes, wanted: bytes, rows: int) -> list[tuple[int, ...]]:
    inputs, targets = (
        np.frombuffer(packed, np.uint64).reshape(-1, -(-rows // 64)).T for packed in (signs, wanted)
    )
    found: list[tuple[int, ...]] = []
    joint = inputs
    for sets, parents in _sets(inputs.shape[1]):
        joint = joint.take(parents, axis=1) ^ inputs.take(sets[:, -1], axis=1)
        for target in targets.T if sets.shape[1] >= _LEAST_SIZE else ():
            differing = np.bitwise_count(joint ^ target[:, None]).sum(axis=0, dtype=np.int16)
            kept = min(_KEPT_OF_EACH_SIZE, len(sets))
            best = np.argpartition(-np.abs(2 * differing - rows), kept - 1)[:kept]
            found += map(tuple, sets[np.sort(best)].tolist())
    return found


@lru_cache(maxsize=2)
def _sets(inputs: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each size from 2: every set, and the place of each one's start among the size before."""
    sets, sizes, total = np.arange(inputs)[:, None], [], 0
    while 0 < (count := int(np.sum(inputs - 1 - sets[:, -1]))) <= _MOST_SETS - total:
        parents, added = np.nonzero(sets[:, -1:] < np.arange(inputs))
        sets, total = np.column_stack([sets[parents], added]), total + count
        sizes.append((sets, parents))
    return sizes
