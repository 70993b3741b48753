"""Rank and extreme eigenvalues of many small covariance matrices.

LAPACK takes one matrix at a time, and at this size would cost more than the inference. Here the
matrices lie along the last axis, one per vector lane: Householder reflections make them
tridiagonal, and Sturm counts find the two eigenvalues wanted.
"""

import numpy as np

from qreferee.simulators.compiled import kernel

# Enough to hide loop overhead, while a block still fits the second-level cache.
LANES = 32
BISECTIONS = 52
# A squared length this small, beside a largest variance of 1, moves no eigenvalue that is kept.
NEGLIGIBLE = 1e-100


def kept_spectrum(
    covariances: np.ndarray, cutoff: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, least and greatest of each matrix's eigenvalues above `cutoff` × its greatest.

    `covariances` is (matrices, size, size), positive semi-definite. A zero matrix gives 0, 0, 0.
    """
    count, size, _ = covariances.shape
    scale = np.einsum("kii->ki", covariances).max(axis=1)
    diagonal, squares = np.zeros((2, size, count))
    for first in range(0, count, LANES):
        block = slice(first, first + LANES)
        scaled = covariances[block].transpose(1, 2, 0).copy()
        scaled /= np.where(scale[block] > 0, scale[block], 1.0)
        diagonal[:, block], squares[:, block] = _tridiagonalise(scaled)

    def eigenvalue(position: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        for _ in range(BISECTIONS):
            middle = np.sqrt(low * high)
            lower = _count_below(diagonal, squares, middle) > position
            low, high = np.where(lower, low, middle), np.where(lower, middle, high)
        return high

    # The greatest eigenvalue lies between the largest variance and the trace.
    greatest = eigenvalue(np.full(count, size - 1), np.ones(count), np.full(count, float(size)))
    dropped = _count_below(diagonal, squares, cutoff * greatest)
    least = eigenvalue(dropped, cutoff * greatest, greatest)
    return size - dropped, least * scale, greatest * scale


@kernel(error_model="numpy")
def _tridiagonalise(a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Reduce the lower triangles in place; return diagonals and squared entries left of them."""
    size, _, lanes = a.shape
    diagonal, squares = np.zeros((size, lanes)), np.zeros((size, lanes))
    v, w = np.zeros((size, lanes)), np.zeros((size, lanes))
    beta, total = np.zeros(lanes), np.zeros(lanes)
    for k in range(1, size):
        for i in range(k, size):
            for s in range(lanes):
                v[i, s] = a[i, k - 1, s]
                squares[k, s] += v[i, s] * v[i, s]
        for s in range(lanes):
            length = np.copysign(np.sqrt(squares[k, s]), v[k, s])
            v[k, s] += length
            beta[s] = 1 / (length * v[k, s]) if squares[k, s] > NEGLIGIBLE else 0.0
        for i in range(k, size):
            for s in range(lanes):
                total[s] = a[i, i, s] * v[i, s]
            for j in range(k, i):
                for s in range(lanes):
                    entry = a[i, j, s]
                    total[s] += entry * v[j, s]
                    w[j, s] += entry * v[i, s]
            for s in range(lanes):
                w[i, s] = total[s]
        for s in range(lanes):
            total[s] = 0.0
        for i in range(k, size):
            for s in range(lanes):
                w[i, s] *= beta[s]
                total[s] += w[i, s] * v[i, s]
        for i in range(k, size):
            for s in range(lanes):
                w[i, s] -= 0.5 * beta[s] * total[s] * v[i, s]
            for j in range(k, i + 1):
                for s in range(lanes):
                    a[i, j, s] -= v[i, s] * w[j, s] + w[i, s] * v[j, s]
    for i in range(size):
        for s in range(lanes):
            diagonal[i, s] = a[i, i, s]
    return diagonal, squares


@kernel(error_model="numpy")
def _count_below(diagonal: np.ndarray, squares: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """How many eigenvalues lie below `shift`: the negative pivots of the shifted matrix."""
    size, lanes = diagonal.shape
    count, pivot = np.zeros(lanes, np.int64), np.zeros(lanes)
    for s in range(lanes):
        pivot[s] = np.inf
    for i in range(size):
        for s in range(lanes):
            # The floor turns a zero pivot into −∞ next, which counts rightly, and never into NaN.
            pivot[s] = diagonal[i, s] - shift[s] - (squares[i, s] + NEGLIGIBLE) / pivot[s]
            count[s] += pivot[s] < 0
    return count
