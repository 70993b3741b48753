"""One row's matrix product state, gate by gate, and the means of Pauli strings in it.

Each site has a right-canonical tensor, (left bond, 2, right bond), and each link its Schmidt
values. A gate then needs one decomposition and no division, as in Hastings, arXiv:0903.3253.
"""

from typing import Any

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.lanes import subroutine

# Decomposing a complex m × n matrix takes about this many real multiply-adds, times m·n·min(m, n).
SPLIT_RATE = 40
# The weight that a split may discard and still count as exact. Amplitudes move by its square root.
NEGLIGIBLE_WEIGHT = 1e-20
# In place of a bond to cut to: discard only rounding error. It is quicker, but gives no means.
BY_RANK, _ROUNDING = 0, 1e-13
# The places in a row's tally.
LARGEST_BOND, DISCARDED, MULTIPLY_ADDS = range(3)

# What stays with the earlier sites, the last site's tensor, and the Schmidt values between them.
Split = tuple[np.ndarray, np.ndarray, np.ndarray]


@subroutine
def _split(matrix: np.ndarray, before: np.ndarray, cut: int, tally: np.ndarray) -> Split:
    """Split by singular values, given the Schmidt values `before` the first of the sites."""
    rows, columns = matrix.shape
    weighted = np.empty_like(matrix)
    for row in range(rows):
        for column in range(columns):
            weighted[row, column] = matrix[row, column] * before[row * len(before) // rows]
    _, values, vectors = np.linalg.svd(weighted, full_matrices=False)
    kept, dropped, total = len(values), 0.0, 0.0
    for value in values:
        total += value**2
    while kept > cut or (kept > 1 and dropped + values[kept - 1] ** 2 < NEGLIGIBLE_WEIGHT * total):
        kept -= 1
        dropped += values[kept] ** 2
    tally[DISCARDED] += dropped / total
    scale, schmidt = 1 / np.sqrt(total - dropped), np.empty(kept)
    basis, adjoint = (
        np.empty(kept * columns, np.complex128),
        np.empty((columns, kept), np.complex128),
    )
    for row in range(kept):
        schmidt[row] = values[row] * scale
        for column in range(columns):
            basis[row * columns + column] = vectors[row, column]
            adjoint[column, row] = np.conj(vectors[row, column]) * scale
    return np.dot(matrix, adjoint).ravel(), basis, schmidt


@subroutine
def _split_by_rank(matrix: np.ndarray) -> Split:
    """Split by Gram–Schmidt, the longest row first. It spoils the matrix, and finds no values."""
    rows, columns = matrix.shape
    most, kept = min(rows, columns), 0
    shares, basis = np.empty((most, rows), np.complex128), np.empty(most * columns, np.complex128)
    while kept < most:
        longest, length = 0, 0.0
        for row in range(rows):
            squares = 0.0
            for column in range(columns):
                squares += matrix[row, column].real ** 2 + matrix[row, column].imag ** 2
            if squares > length:
                longest, length = row, squares
        if length < _ROUNDING**2:
            break
        start, scale = kept * columns, 1 / np.sqrt(length)
        for column in range(columns):
            basis[start + column] = matrix[longest, column] * scale
        for row in range(rows):
            share = 0j
            for column in range(columns):
                share += matrix[row, column] * np.conj(basis[start + column])
            for column in range(columns):
                matrix[row, column] -= share * basis[start + column]
            shares[kept, row] = share
        kept += 1
    return shares[:kept].T.copy().ravel(), basis[: kept * columns], np.empty(kept)


@subroutine
def _apply(
    tensors: Any, schmidt: Any, first: int, gate: np.ndarray, cut: int, tally: np.ndarray
) -> None:
    """Apply a gate to neighbouring sites from `first`, keeping at most `cut` values a link."""
    size, left, last = len(gate), len(schmidt[first]), first
    joined = tensors[first]
    while 2 << (last - first) < size:
        last += 1
        bond = len(schmidt[last])
        joined = np.dot(joined.reshape(-1, bond), tensors[last].reshape(bond, -1)).ravel()
    right = len(schmidt[last + 1])
    turned = np.zeros(len(joined), np.complex128)
    for outer in range(left):
        for row in range(size):
            for column in range(size):
                entry = gate[row, column]
                if entry != 0:
                    to, start = (outer * size + row) * right, (outer * size + column) * right
                    for inner in range(right):
                        turned[to + inner] += entry * joined[start + inner]
    for site in range(last, first, -1):
        matrix = turned.reshape(-1, 2 * len(schmidt[site + 1]))
        if cut == BY_RANK:
            turned, tensors[site], schmidt[site] = _split_by_rank(matrix)
        else:
            turned, tensors[site], schmidt[site] = _split(matrix, schmidt[first], cut, tally)
        tally[LARGEST_BOND] = max(tally[LARGEST_BOND], len(schmidt[site]))
        tally[MULTIPLY_ADDS] += SPLIT_RATE * matrix.size * min(matrix.shape)
    tensors[first] = turned
    tally[MULTIPLY_ADDS] += 4 * size * len(joined)


@subroutine
def _mean(tensors: Any, schmidt: Any, first: int, letters: np.ndarray) -> float:
    """The mean of a string from the site `first`. Its letters are 0 to 3, for I, X, Y and Z."""
    left = len(schmidt[first])
    carried = np.zeros((left, left), np.complex128)
    for place in range(left):
        carried[place, place] = schmidt[first][place] ** 2
    for offset, letter in enumerate(letters):
        tensor, right = tensors[first + offset], len(schmidt[first + offset + 1])
        bra = np.empty((right, 2 * left), np.complex128)
        for row in range(2 * left):
            source, factor = row ^ 1 if letter in (1, 2) else row, 1.0 + 0j
            if letter >= 2:
                factor = (1 - 2 * (row % 2)) * (1j if letter == 2 else 1.0 + 0j)
            for column in range(right):
                bra[column, row] = factor * np.conj(tensor[source * right + column])
        carried = np.dot(bra, np.dot(carried, tensor.reshape(left, -1)).reshape(-1, right))
        left = right
    total = 0.0
    for place in range(left):
        total += carried[place, place].real
    return total


@kernel(error_model="numpy")
def evolve(
    entries: np.ndarray,
    sites: np.ndarray,
    starts: np.ndarray,
    limits: tuple[int, int, float],
    letters: np.ndarray,
    strings: np.ndarray,
    bonds: np.ndarray,
    means: np.ndarray,
    tally: np.ndarray,
) -> np.ndarray:
    """A row's tensors, end to end. It also fills `bonds`, `means` and `tally`.

    Gate g is on the ascending sites from `starts[g]` to `starts[g + 1]`, and `entries` holds each
    matrix in turn. A row of `strings` is a first site and a range of `letters`. `limits` are the
    bond dimension to cut to, and the bond dimension and multiply-adds past which it gives up.
    """
    cut, most_bond, most_work = limits
    count = len(bonds) - 1
    tensors = [np.array([1.0 + 0j, 0j]) for _ in range(count)]
    schmidt = [np.ones(1) for _ in range(count + 1)]
    idle, swap = np.zeros((4, 4), np.complex128), np.zeros((4, 4), np.complex128)
    for place, swapped in enumerate((0, 2, 1, 3)):
        idle[place, place] = swap[place, swapped] = 1
    read = 0
    for number in range(len(starts) - 1):
        own = sites[starts[number] : starts[number + 1]]
        size = 1 << len(own)
        gate = entries[read : read + size * size].reshape(size, size)
        read += size * size
        # The gate's qubits are swapped up to its first, and then back.
        path = [s for k in range(len(own)) for s in range(own[k] - 1, own[0] + k - 1, -1)]
        for step in range(2 * len(path) + 1):
            if step == len(path):
                _apply(tensors, schmidt, own[0], gate, cut, tally)
            else:
                _apply(tensors, schmidt, path[min(step, 2 * len(path) - step)], swap, cut, tally)
            if tally[LARGEST_BOND] > most_bond or tally[MULTIPLY_ADDS] > most_work:
                return np.empty(0, np.complex128)
    if cut != BY_RANK and tally[LARGEST_BOND] >= cut:
        # Cuts spoil the canonical form. A sweep each way restores it, and the norm with it.
        for step in range(2 * (count - 1)):
            _apply(tensors, schmidt, max(count - 2 - step, step - count + 1), idle, cut, tally)
    for number in range(len(strings)):
        first, start, stop = strings[number, 0], strings[number, 1], strings[number, 2]
        means[number] = _mean(tensors, schmidt, first, letters[start:stop])
    length = 0
    for site in range(count + 1):
        bonds[site] = len(schmidt[site])
        length += len(tensors[site]) if site < count else 0
    flat, length = np.empty(length, np.complex128), 0
    for tensor in tensors:
        for entry in tensor:
            flat[length] = entry
            length += 1
    return flat
