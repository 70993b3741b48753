"""The permanents perm C[S, :] of all output states S, with minors shared between them.

Expanding along the first mode i of S gives perm C[S, T] = Σ_{j∈T} C[i, j]·perm C[S∖i, T∖j].
In lexicographic order, the choices of modes that can follow i are the last ones of their size,
whether or not a mode may repeat. So each set of photons T keeps one run of minors, and every sum
reads the ends of shorter runs, in order. A run is followed by zeros, which makes reading past its
end harmless.
"""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.photonic.circuit import column_stride
from qreferee.simulators.photonic.counts import minor_count
from qreferee.simulators.photonic.lanes import WIDTH, load, round_up, spread, store, total, zeros


class Expansion(NamedTuple):
    """Where runs lie in the workspace, which starts with the columns of C.

    Row r of `runs` is (start, |T|, the first mode that S can start with, one past the last).
    Row r of `terms` holds, for each j in T, the start of column j and the end of the run of T∖j.
    `lengths[k, i]` counts the S of size k that start with mode i. `one` is the place of the empty
    permanent, 1. The last run holds the permanents of the `patterns` output states.
    """

    runs: np.ndarray
    terms: np.ndarray
    lengths: np.ndarray
    one: int
    patterns: int
    size: int


@lru_cache(maxsize=32)
def plan_expansion(n_modes: int, n_photons: int, bunched: bool = False) -> Expansion:
    """If `bunched`, the output states include those with several photons in a mode."""
    m, n, stride = n_modes, n_photons, column_stride(n_modes)
    one = n * stride
    ends: dict[tuple[int, ...], int] = {(j,): j * stride + m for j in range(n)}
    ends[()] = one + 1
    free = one + 2 * WIDTH
    first_modes = [range(m) if bunched else range(n - k, m - k + 1) for k in range(n + 1)]
    lengths = np.zeros((n + 1, m), np.int64)
    for k in range(1, n + 1):
        for mode in first_modes[k]:
            later = m - mode - (not bunched)
            lengths[k, mode] = minor_count(later, k - 1, k - 1, bunched)
    subsets = [each for k in range(min(2, n), n + 1) for each in combinations(range(n), k)]
    runs = np.zeros((len(subsets), 4), np.int64)
    terms = np.zeros((len(subsets), n, 2), np.int64)
    for row, photons in enumerate(subsets):
        k = len(photons)
        terms[row, :k] = [
            (j * stride, ends[photons[:place] + photons[place + 1 :]])
            for place, j in enumerate(photons)
        ]
        runs[row] = free, k, first_modes[k].start, first_modes[k].stop
        length = minor_count(m, n, k, bunched)
        ends[photons] = free + length
        free += round_up(length) + WIDTH
    return Expansion(runs, terms, lengths, one, minor_count(m, n, n, bunched), free)


@kernel(error_model="numpy", forceinline=True)
def expand(plan: Expansion, real: np.ndarray, imag: np.ndarray, squares: np.ndarray | None) -> None:
    """Fill the workspace `real`, `imag`, given C at its start.

    If `squares` is an array, it gets the squared moduli of the last run, which is then not kept.
    """
    runs, terms, lengths = plan.runs, plan.terms, plan.lengths
    real[plan.one] = 1.0
    for row in range(len(runs)):
        target, k = runs[row, 0], runs[row, 1]
        is_last = row == len(runs) - 1
        if squares is not None and is_last:
            target = 0
        for mode in range(runs[row, 2], runs[row, 3]):
            length = lengths[k, mode]
            for at in range(0, length, WIDTH):
                sum_real = sum_imag = zeros()
                for term in range(k):
                    entry = terms[row, term, 0] + mode
                    minor = terms[row, term, 1] - length + at
                    a, b = spread(real, entry), spread(imag, entry)
                    x, y = load(real, minor), load(imag, minor)
                    sum_real = sum_real + a * x - b * y
                    sum_imag = sum_imag + a * y + b * x
                if squares is not None and is_last:
                    store(squares, target + at, sum_real * sum_real + sum_imag * sum_imag)
                else:
                    store(real, target + at, sum_real)
                    store(imag, target + at, sum_imag)
            target += length


@kernel(error_model="numpy", forceinline=True)
def expand_back(
    plan: Expansion,
    real: np.ndarray,
    imag: np.ndarray,
    pull_real: np.ndarray,
    pull_imag: np.ndarray,
) -> None:
    """Carry the derivatives by the last run back to the columns, in a workspace of the same layout.

    What is read past the end of a stretch meets zeros, or lands past the end of a shorter run.
    """
    runs, terms, lengths = plan.runs, plan.terms, plan.lengths
    for row in range(len(runs) - 1, -1, -1):
        k = runs[row, 1]
        for term in range(k):
            target = runs[row, 0]
            for mode in range(runs[row, 2], runs[row, 3]):
                length, entry = lengths[k, mode], terms[row, term, 0] + mode
                a, b = spread(real, entry), spread(imag, entry)
                sum_real = sum_imag = zeros()
                for at in range(0, length, WIDTH):
                    minor = terms[row, term, 1] - length + at
                    u, v = load(pull_real, target + at), load(pull_imag, target + at)
                    x, y = load(real, minor), load(imag, minor)
                    sum_real += x * u + y * v
                    sum_imag += x * v - y * u
                    store(pull_real, minor, load(pull_real, minor) + a * u + b * v)
                    store(pull_imag, minor, load(pull_imag, minor) + a * v - b * u)
                pull_real[entry] += total(sum_real)
                pull_imag[entry] += total(sum_imag)
                target += length
