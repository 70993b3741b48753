"""Pauli strings of weight 1 or 2, and the measurement settings that read them.

A string is a row (i, axis of i, j, axis of j) with i ≤ j. At weight 1 the two halves are equal.
"""

from functools import cache, lru_cache
from itertools import combinations, permutations

import numpy as np

X, Y, Z = range(3)


@cache
def pauli_pool(n_qubits: int) -> np.ndarray:
    """All the strings. The fixed ones come first: single qubits, then XX, YY and ZZ."""
    pairs = list(combinations(range(n_qubits), 2))
    axes = [(X, X), (Y, Y), (Z, Z), *permutations((X, Y, Z), 2)]
    singles = [(i, axis, i, axis) for axis in (X, Y, Z) for i in range(n_qubits)]
    pool = np.array(singles + [(i, a, j, b) for a, b in axes for i, j in pairs])
    pool.flags.writeable = False
    return pool


def pauli_names(paulis: np.ndarray) -> list[str]:
    return [
        f"{'XYZ'[a]}{i}" + (f"{'XYZ'[b]}{j}" if i != j else "") for i, a, j, b in paulis.tolist()
    ]


def measurement_settings(paulis: np.ndarray, n_qubits: int) -> tuple[np.ndarray, np.ndarray]:
    """The axes measured, (settings, qubits), and the setting that reads each string."""
    return _group(paulis.astype(np.int64).tobytes(), n_qubits)


@lru_cache(maxsize=32)
def _group(packed: bytes, n_qubits: int) -> tuple[np.ndarray, np.ndarray]:
    paulis = np.frombuffer(packed, np.int64).reshape(-1, 4)
    i, axis_i, j, axis_j = paulis.T
    if (axis_i == axis_j).all():
        used, setting_of = np.unique(axis_i, return_inverse=True)
        return np.repeat(used[:, None], n_qubits, axis=1), setting_of
    settings: list[np.ndarray] = []
    setting_of = np.full(len(paulis), -1)
    while (unread := setting_of < 0).any():
        axes = _fullest_setting(paulis[unread], n_qubits)
        setting_of[unread & (axes[i] == axis_i) & (axes[j] == axis_j)] = len(settings)
        settings.append(axes)
    return np.array(settings), setting_of


def _fullest_setting(paulis: np.ndarray, n_qubits: int) -> np.ndarray:
    """Give each qubit in turn the axis that reads most strings, undecided qubits being random.

    This reads no fewer than a random setting does on average, and so always at least one.
    """
    i, axis_i, j, axis_j = paulis.T
    wanted = np.zeros((n_qubits, 3, 3 * n_qubits + 1), np.int64)
    wanted[i, axis_i, np.where(i == j, -1, 3 * j + axis_j)] = 1
    wanted[j, axis_j, np.where(i == j, -1, 3 * i + axis_i)] = 1
    # Each axis's chance, in thirds. Last comes a single qubit's partner, which is certain.
    thirds = np.append(np.ones(3 * n_qubits, np.int64), 3)
    axes = np.empty(n_qubits, np.int64)
    for qubit in [*range(n_qubits)] * 2:
        axes[qubit] = (wanted[qubit] @ thirds).argmax()
        thirds[3 * qubit : 3 * qubit + 3] = 0
        thirds[3 * qubit + axes[qubit]] = 3
    return axes
