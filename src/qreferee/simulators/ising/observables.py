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
    # Strings along one axis go first, so that they never take more than three settings.
    order = np.lexsort((paulis[:, 3], paulis[:, 1], paulis[:, 1] != paulis[:, 3]))
    settings: list[dict[int, int]] = []
    setting_of = np.empty(len(paulis), np.int64)
    for column, (i, a, j, b) in zip(order, paulis[order].tolist(), strict=True):
        fitting = [
            (len({i, j} - axes.keys()), number)
            for number, axes in enumerate(settings)
            if axes.get(i, a) == a and axes.get(j, b) == b
        ]
        number = min(fitting)[1] if fitting else len(settings)
        if not fitting:
            settings.append({})
        settings[number].update({i: a, j: b})
        setting_of[column] = number
    qubits = range(n_qubits)
    return np.array([[axes.get(qubit, Z) for qubit in qubits] for axes in settings]), setting_of
