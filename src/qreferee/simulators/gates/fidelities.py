"""Gram matrices of states, a block at a time."""

from collections.abc import Callable

import numpy as np

from qreferee.simulators.sampling import draw_pair_frequencies, row_keys

_BLOCK_BYTES = 2**28  # of states; those of the columns are simulated again for each block of rows
_BLOCK_ROWS = 1024

Overlaps = Callable[[np.ndarray, np.ndarray], np.ndarray]


def gram(
    states_of: Callable[[np.ndarray], np.ndarray],
    width: int,
    overlaps: Overlaps,
    x: np.ndarray,
    y: np.ndarray | None,
) -> np.ndarray:
    """The overlaps of the rows of `x` and `y`, whose states have `width` doubles each."""
    size = max(4, min(_BLOCK_ROWS, _BLOCK_BYTES // (8 * width)))
    if y is None and len(x) <= size:
        return overlaps(*[states_of(x)] * 2)
    others = x if y is None else y
    out = np.empty((len(x), len(others)))
    for first in range(0, len(x), size):
        rows = slice(first, first + size)
        left = states_of(x[rows])
        for second in range(first if y is None else 0, len(others), size):
            columns = slice(second, second + size)
            on_diagonal = y is None and first == second
            out[rows, columns] = overlaps(left, left if on_diagonal else states_of(others[columns]))
            if y is None and not on_diagonal:
                out[columns, rows] = out[rows, columns].T
    return out


def pure_overlaps(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """|⟨a|b⟩|², for rows of real parts and then imaginary parts. Symmetry halves the work."""
    half = left.shape[1] // 2
    real, imaginary = left @ right.T, left[:, :half] @ right[:, half:].T
    imaginary = imaginary - (imaginary.T if left is right else left[:, half:] @ right[:, :half].T)
    real *= real
    imaginary *= imaginary
    real += imaginary
    return real


def mixed_overlaps(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Tr ρσ, for rows that hold density matrices in the same way."""
    return left @ right.T


def product_coordinates(bloch_vectors: np.ndarray, noisy: bool) -> np.ndarray:
    """Each qubit's state in an orthonormal Pauli basis. Without noise, it is scaled to length 1."""
    out = np.insert(bloch_vectors, 0, 1, axis=2)
    return out / (2**0.5 if noisy else np.linalg.norm(out, axis=2, keepdims=True))


def product_overlaps(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Tr ρσ of product states, given their coordinates, (rows, qubits, 4)."""
    out = left[:, 0] @ right[:, 0].T
    for qubit in range(1, left.shape[1]):
        out *= left[:, qubit] @ right[:, qubit].T
    return out


def draw_shots(
    chances: np.ndarray, x: np.ndarray, y: np.ndarray | None, shots: int, seed: int
) -> None:
    """Replace each entry with the share of its shots in which the two states tested as equal."""
    keys = row_keys(x, seed)
    draw_pair_frequencies(chances, keys, keys if y is None else row_keys(y, seed), shots)
