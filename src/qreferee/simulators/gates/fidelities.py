"""Gram matrices of states, a block at a time."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import psutil

from qreferee.simulators.sampling import draw_pair_frequencies, row_keys

# A block's size is fixed, since the rounding of a matrix product depends on its shape.
_BLOCK_BYTES = 2**28
_FEWEST_BLOCK_ROWS, _BLOCK_ROWS = 16, 1024
_SHARE_OF_MEMORY = 0.25  # of what is free, which other jobs may want as well
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")

# The states of some rows, in any form that has `nbytes`.
States = TypeVar("States", bound=Any)


def gram(
    states_of: Callable[[np.ndarray], States],
    width: int,
    overlaps: Callable[[States, States], np.ndarray],
    x: np.ndarray,
    y: np.ndarray | None,
) -> np.ndarray:
    """The overlaps of the rows of `x` and `y`, whose states have at most `width` doubles each.

    As many blocks of `x` are held as memory allows. Only if they do not all fit is any state
    simulated more than once.
    """
    size = min(_BLOCK_ROWS, max(_FEWEST_BLOCK_ROWS, _BLOCK_BYTES // (8 * width)))
    if y is None and len(x) <= size:
        return overlaps(*[states_of(x)] * 2)
    others = x if y is None else y
    out = np.empty((len(x), len(others)))
    room = _SHARE_OF_MEMORY * _free_bytes() if len(x) > size else 0

    def fill(second: int, right: States) -> None:
        for first, left in held.items():
            if y is not None or first <= second:
                out[first : first + size, second : second + size] = block = overlaps(left, right)
                if y is None and first < second:
                    out[second : second + size, first : first + size] = block.T

    held: dict[int, States] = {}
    for start in range(0, len(x), size):
        held[start] = states_of(x[start : start + size])
        if start + size >= len(x) or sum(states.nbytes for states in held.values()) >= room:
            for second in range(min(held) if y is None else 0, len(others), size):
                is_held = y is None and second in held
                fill(second, held[second] if is_held else states_of(others[second : second + size]))
            held.clear()
    return out


def _free_bytes() -> int:
    """Free memory, within the limit of a container or of a Slurm job."""
    limits = [psutil.virtual_memory().available]
    if (megabytes := os.environ.get("SLURM_MEM_PER_NODE", "0")).isdigit() and int(megabytes):
        limits.append(int(megabytes) * 2**20)
    if _CONTAINER_LIMIT.is_file() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(limit))
    return min(limits)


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
