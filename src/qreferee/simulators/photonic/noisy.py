"""Click probabilities with distinguishable photons, photon pairs, loss and threshold detectors.

For a set of modes J, let K = η·C[J, :]†C[J, :] and h_j = 1 − η + K_jj. With one or two photons
emitted with probabilities p₁ and p₂, and c_j = p₁ + p₂h_j, no mode outside J clicks with
probability F(J) = perm G, where

    G_jj = 1 − β + c_j·h_j        G_jk = √V·c_j·K_jk

and exactly S clicks with probability q_S = Σ_{J⊆S} (−1)^{|S|−|J|} F(J).

Summed as written, terms near 1 cancel down to η^n, and nothing is left of five photons on a real
device. But the part of F of degree below n in K stands for fewer than n detections and cancels
exactly. So the permanent is expanded as a polynomial in K and that part is left out. A row of G
has degree 2 at most; a product's `deficit` is how far it falls short of that, and n is the most.
"""

from functools import lru_cache
from itertools import combinations
from math import comb, sqrt
from typing import NamedTuple

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.photonic.circuit import column_stride
from qreferee.simulators.photonic.counts import Noise
from qreferee.simulators.photonic.lanes import WIDTH, load, padded, spread, store, zeros


class NoisyModel(NamedTuple):
    """Sets of k modes lie in lexicographic order from `starts[k]`. The last five are scratch.

    `diagonal` holds the coefficients of 1, K_jj and K_jj² in G_jj; `cross` those of K_jk and
    K_jj·K_jk in G_jk. Row S of `subsets` has the place of each subset of S that is not empty.
    """

    transmittance: float
    diagonal: tuple[float, float, float]
    cross: tuple[float, float]
    stride: int
    binomials: np.ndarray
    starts: np.ndarray
    subsets: np.ndarray
    outer: np.ndarray
    grams: np.ndarray
    gram: np.ndarray
    partial: np.ndarray
    silent: np.ndarray


@lru_cache(maxsize=8)
def _index_subsets(m: int, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    binomials = np.array([[comb(size, k) for k in range(n + 1)] for size in range(m + 1)])
    starts = np.concatenate([[0], np.cumsum(binomials[m] + WIDTH)])
    patterns = np.array(list(combinations(range(m), n)))
    places = []
    for k in range(1, n + 1):
        for chosen in combinations(range(n), k):
            later = binomials[m - 1 - patterns[:, chosen], np.arange(k, 0, -1)].sum(axis=1)
            places.append((starts[k] + comb(m, k) - 1 - later).astype(np.uint32))
    return binomials, starts, np.stack(places, axis=1)


def lay_out_noise(n_modes: int, n_photons: int, noise: Noise) -> NoisyModel:
    n = n_photons
    binomials, starts, subsets = _index_subsets(n_modes, n)
    two = noise.pair_probability
    one, lost = noise.brightness - two, 1 - noise.transmittance
    shared = sqrt(noise.indistinguishability)
    return NoisyModel(
        float(noise.transmittance),
        (1 - noise.brightness + (one + two * lost) * lost, one + 2 * two * lost, two),
        (shared * (one + two * lost), shared * two),
        column_stride(n_modes),
        binomials,
        starts,
        subsets,
        outer=padded(2 * n * n),
        grams=padded(2 * n * n * starts[n]),
        gram=padded(2 * n * n * WIDTH),
        partial=padded(2**n * (n + 1) * 2 * WIDTH),
        silent=padded(starts[-1]),
    )


@kernel(error_model="numpy", forceinline=True)
def _expand_permanent(model: NoisyModel, n: int) -> None:
    """Fill `partial`, by set of columns and deficit, with permanents of the first rows of G."""
    gram, partial = model.gram, model.partial
    constant, linear, quadratic = model.diagonal
    cell = 2 * WIDTH
    store(partial, 0, zeros() + 1.0)
    for columns in range(1, 1 << n):
        row = -1
        for j in range(n):
            row += columns >> j & 1
        own = load(gram, (row * n + row) * cell)
        cross_0, cross_1 = own * model.cross[1], zeros() + model.cross[0]
        diagonal_0, diagonal_1 = own * own * quadratic, own * linear
        # What lower deficits pass on to the next one, and to the one after.
        next_real = next_imag = after_real = after_imag = zeros()
        for deficit in range(min(n, 2 * row + 2) + 1):
            sum_real = sum_imag = own_real = own_imag = zeros()
            for j in range(n if deficit <= 2 * row else 0):
                if columns >> j & 1:
                    at = ((columns ^ 1 << j) * (n + 1) + deficit) * cell
                    x, y = load(partial, at), load(partial, at + WIDTH)
                    if j == row:
                        own_real, own_imag = x, y
                    else:
                        at = (row * n + j) * cell
                        a, b = load(gram, at), load(gram, at + WIDTH)
                        sum_real = sum_real + a * x - b * y
                        sum_imag = sum_imag + a * y + b * x
            at = (columns * (n + 1) + deficit) * cell
            store(partial, at, next_real + cross_0 * sum_real + diagonal_0 * own_real)
            store(partial, at + WIDTH, next_imag + cross_0 * sum_imag + diagonal_0 * own_imag)
            next_real = after_real + cross_1 * sum_real + diagonal_1 * own_real
            next_imag = after_imag + cross_1 * sum_imag + diagonal_1 * own_imag
            after_real, after_imag = own_real * constant, own_imag * constant


@kernel(error_model="numpy")
def noisy_clicks(model: NoisyModel, real: np.ndarray, imag: np.ndarray, out: np.ndarray) -> None:
    """Write q to `out`, given the columns of C in `real` and `imag`."""
    binomials, starts, subsets = model.binomials, model.starts, model.subsets
    outer, grams, silent = model.outer, model.grams, model.silent
    m, n = binomials.shape[0] - 1, binomials.shape[1] - 1
    whole = ((1 << n) - 1) * (n + 1) * 2 * WIDTH
    for k in range(1, n + 1):
        sign = -1.0 if (n - k) & 1 else 1.0
        target = starts[k]
        for mode in range(m - k + 1):
            for i in range(n):
                a, b = real[i * model.stride + mode], imag[i * model.stride + mode]
                for j in range(n):
                    x, y = real[j * model.stride + mode], imag[j * model.stride + mode]
                    outer[2 * (i * n + j)] = model.transmittance * (a * x + b * y)
                    outer[2 * (i * n + j) + 1] = model.transmittance * (a * y - b * x)
            # K of a set is its first mode's share plus K of the rest, as in the ideal expansion.
            length = binomials[m - 1 - mode, k - 1]
            rest = starts[k] - WIDTH - length
            for at in range(0, length, WIDTH):
                for entry in range(2 * n * n):
                    value = spread(outer, entry) + load(grams, entry * starts[n] + rest + at)
                    store(model.gram, entry * WIDTH, value)
                    if k < n:
                        store(grams, entry * starts[n] + target + at, value)
                _expand_permanent(model, n)
                permanent = zeros()
                for deficit in range(n + 1):
                    permanent += load(model.partial, whole + deficit * 2 * WIDTH)
                store(silent, target + at, permanent * sign)
            target += length
    for pattern in range(len(subsets)):
        clicks = 0.0
        for subset in range(subsets.shape[1]):
            clicks += silent[subsets[pattern, subset]]
        out[pattern] = max(clicks, 0.0)
