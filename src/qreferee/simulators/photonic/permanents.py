"""Ideal click probabilities q_S = |perm C[S, :]|², with minors shared between patterns.

Expanding along the first mode i of S gives perm C[S, T] = Σ_{j∈T} C[i, j]·perm C[S∖i, T∖j].
In lexicographic order, the sets that can follow i are the last binom(m − 1 − i, |S| − 1) of
their size. So each set of photons T keeps one run of minors, and every sum reads the ends of
shorter runs, in order. A run is followed by zeros, which makes reading past its end harmless.
"""

from functools import lru_cache
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.photonic.circuit import column_stride
from qreferee.simulators.photonic.lanes import WIDTH, load, round_up, spread, store, zeros


class Expansion(NamedTuple):
    """Where runs lie in the workspace, which starts with the columns of C.

    Row r of `runs` is (start, |T|). Row r of `terms` holds, for each j in T, the start of
    column j and the end of the run of T∖j. `one` is the place of the empty permanent, 1.
    """

    runs: np.ndarray
    terms: np.ndarray
    binomials: np.ndarray
    one: int
    size: int


def binomial_table(n_modes: int, n_photons: int) -> np.ndarray:
    return np.array([[comb(m, k) for k in range(n_photons + 1)] for m in range(n_modes + 1)])


@lru_cache(maxsize=32)
def plan_expansion(n_modes: int, n_photons: int) -> Expansion:
    m, n, stride = n_modes, n_photons, column_stride(n_modes)
    one = n * stride
    ends: dict[tuple[int, ...], int] = {(j,): j * stride + m for j in range(n)}
    ends[()] = one + 1
    free = one + 2 * WIDTH
    subsets = [each for k in range(min(2, n), n + 1) for each in combinations(range(n), k)]
    runs = np.zeros((len(subsets), 2), np.int64)
    terms = np.zeros((len(subsets), n, 2), np.int64)
    for row, photons in enumerate(subsets):
        k = len(photons)
        terms[row, :k] = [
            (j * stride, ends[photons[:place] + photons[place + 1 :]])
            for place, j in enumerate(photons)
        ]
        # The whole set's run goes straight to the output, from index 0.
        runs[row] = (free if k < n else 0, k)
        if k < n:
            length = comb(m - n + k, k)
            ends[photons] = free + length
            free += round_up(length) + WIDTH
    return Expansion(runs, terms, binomial_table(m, n), one, free)


@kernel(error_model="numpy", forceinline=True)
def ideal_clicks(plan: Expansion, real: np.ndarray, imag: np.ndarray, out: np.ndarray) -> None:
    """Write q to `out`, given C at the start of the workspace `real`, `imag`."""
    runs, terms, binomials, one, _ = plan
    m, n = binomials.shape[0] - 1, binomials.shape[1] - 1
    real[one] = 1.0
    for row in range(len(runs)):
        target, k = runs[row, 0], runs[row, 1]
        for mode in range(n - k, m - k + 1):
            length = binomials[m - 1 - mode, k - 1]
            for at in range(0, length, WIDTH):
                sum_real = sum_imag = zeros()
                for term in range(k):
                    entry = terms[row, term, 0] + mode
                    minor = terms[row, term, 1] - length + at
                    a, b = spread(real, entry), spread(imag, entry)
                    x, y = load(real, minor), load(imag, minor)
                    sum_real = sum_real + a * x - b * y
                    sum_imag = sum_imag + a * y + b * x
                if k == n:
                    store(out, target + at, sum_real * sum_real + sum_imag * sum_imag)
                else:
                    store(real, target + at, sum_real)
                    store(imag, target + at, sum_imag)
            target += length
