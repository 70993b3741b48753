"""Sizes and counted costs of the Ising circuit, without importing any array library."""

from math import ceil, comb

MIN_QUBITS = 2
MAX_QUBITS = 22
MAX_NOISY_QUBITS = 10
MAX_HAAR_QUBITS = 12
MAX_SHOTS = 10_000_000


def fixed_count(n_qubits: int) -> int:
    """X, Y and Z on each qubit, and XX, YY and ZZ on each pair."""
    return 3 * n_qubits + 3 * comb(n_qubits, 2)


def pool_count(n_qubits: int) -> int:
    """Every Pauli string of weight 1 or 2."""
    return 3 * n_qubits + 9 * comb(n_qubits, 2)


def layer_count(n_inputs: int, n_qubits: int) -> int:
    """A layer encodes two inputs on each qubit."""
    return ceil(n_inputs / (2 * n_qubits))


def multiply_adds(
    n_qubits: int, n_inputs: int, steps: int, n_observables: int, product_state: bool
) -> int:
    """Real multiply-adds for one row, counted gate by gate and so the same on any machine.

    A rotation costs 4 on a Bloch vector. On a state vector a rotation or a diagonal gate costs 4
    for each amplitude, and an observable 2.
    """
    layers = layer_count(n_inputs, n_qubits)
    rotations = layers * n_qubits * (2 + steps)
    if product_state:
        return 4 * rotations + n_observables
    return 2**n_qubits * (4 * (rotations + layers * steps) + 2 * n_observables)
