"""Independent answers for the photonic simulator: Perceval, and the formulas as written."""

from functools import cache
from itertools import combinations, permutations

import numpy as np


def unitary(interferometers, phases):
    total = interferometers[0]
    layers = np.reshape(phases, (len(interferometers) - 1, -1))
    for mixer, layer in zip(interferometers[1:], layers, strict=True):
        total = mixer @ np.diag(np.exp(1j * layer)) @ total
    return total


def permanent(matrix):
    rows = np.arange(len(matrix))
    return matrix[rows, list(permutations(rows))].prod(axis=1).sum()


def brute_force_clicks(matrix, n):
    patterns = combinations(range(len(matrix)), n)
    return np.array([abs(permanent(matrix[list(modes), :n])) ** 2 for modes in patterns])


def perceval_clicks(matrix, n, noise=None):
    """The absolute probability of each pattern of n clicks, from a local processor."""
    import perceval as pcvl

    m = len(matrix)
    processor = pcvl.Processor("SLOS", m, noise=pcvl.NoiseModel(**vars(noise)) if noise else None)
    processor.add(0, pcvl.Unitary(pcvl.Matrix(matrix)))
    for mode in range(m):
        processor.add(mode, pcvl.Detector.threshold())
    processor.min_detected_photons_filter(n)
    processor.with_input(pcvl.BasicState([1] * n + [0] * (m - n)))
    answer = processor.probs(precision=0)
    found = {tuple(np.flatnonzero(list(state))): p for state, p in answer["results"].items()}
    shares = [found.get(modes, 0.0) for modes in combinations(range(m), n)]
    return np.array(shares) * answer["global_perf"]


def inclusion_exclusion_clicks(matrix, n, noise):
    """The noise model summed as written, in 40 digits so that cancellation does no harm."""
    from mpmath import mp

    with mp.workdps(40):
        v, g2, eta, beta = map(mp.mpf, vars(noise).values())
        two = (1 - beta * g2 - mp.sqrt(1 - 2 * beta * g2)) / g2
        columns = np.vectorize(mp.mpc)(matrix[:, :n])

        @cache
        def silent_outside(modes):
            rows = columns[list(modes)]
            h = np.eye(n, dtype=int) * (1 - eta) + rows.conj().T @ rows * eta
            c = h.diagonal() * two + (beta - two)
            g = c[:, None] * h * mp.sqrt(v)
            np.fill_diagonal(g, c * h.diagonal() + (1 - beta))
            return permanent(g).real

        def exactly(modes):
            subsets = (subset for k in range(n + 1) for subset in combinations(modes, k))
            return sum((-1) ** (n - len(subset)) * silent_outside(subset) for subset in subsets)

        return np.array([float(exactly(modes)) for modes in combinations(range(len(matrix)), n)])
