"""The random parts of a reservoir: its couplings and fields, or a Haar-random unitary."""

from functools import lru_cache

import numpy as np

# The weight of a pair, from the distance between its qubits and the number of qubits.
FAMILIES = {
    "all_to_all": lambda distance, n_qubits: n_qubits**-0.5,
    "chain": lambda distance, n_qubits: distance == 1,
    "long_range": lambda distance, n_qubits: distance**-1.5,
}


def draw_hamiltonian(
    n_qubits: int, family: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Symmetric couplings J and fields h. Every family weights the same uniform draws."""
    fields = rng.uniform(0.5, 1.5, n_qubits)
    i, j = np.triu_indices(n_qubits, 1)
    couplings = np.zeros((n_qubits, n_qubits))
    couplings[i, j] = rng.uniform(-1, 1, len(i)) * FAMILIES[family](j - i, n_qubits)
    return couplings + couplings.T, fields


@lru_cache(maxsize=2)
def haar_unitary(n_qubits: int, seed: int) -> np.ndarray:
    """Remembered, since a search refits one seed many times and the draw costs a QR."""
    from scipy.stats import unitary_group

    unitary = unitary_group.rvs(2**n_qubits, random_state=np.random.default_rng(seed))
    unitary.flags.writeable = False
    return unitary
