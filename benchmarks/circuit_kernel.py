"""A Gram matrix of 500 rows through `Circuit`, against Qiskit and against batched states.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/circuit_kernel.py [QUBITS...]
"""

import os
import sys
import time

os.environ["NUMBA_NUM_THREADS"] = "1"

import numpy as np
from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from scipy.linalg import hadamard
from scipy.linalg.blas import zherk
from timing import best_seconds, print_table

from qreferee.circuits.circuit import Circuit

ROWS = 500


def with_batched_states(x):
    """Two repeats of the ZZ map in closed form, all rows at once, and BLAS's Hermitian product."""
    n_qubits = x.shape[1]
    bits = np.arange(2**n_qubits) >> np.arange(n_qubits)[:, None] & 1
    i, j = np.triu_indices(n_qubits, 1)
    angles = np.hstack([x, (np.pi - x[:, i]) * (np.pi - x[:, j])])
    phases = np.exp(2j * (angles @ np.vstack([bits, bits[i] ^ bits[j]]).astype(float)))
    low, high = (hadamard(2**k, float) for k in (n_qubits // 2, n_qubits - n_qubits // 2))
    states = (high @ phases.reshape(len(x), len(high), len(low)) @ low).reshape(phases.shape)
    states *= phases / 2**n_qubits
    upper = abs(zherk(1.0, states.T, trans=2)) ** 2
    return upper + np.triu(upper, 1).T


def compare(n_qubits):
    feature_map = zz_feature_map(n_qubits, reps=2)
    x = np.random.default_rng(n_qubits).uniform(0, 0.3, (ROWS, n_qubits))
    circuit, repeats = Circuit(feature_map, n_qubits), 5 if n_qubits <= 12 else 1
    start = time.process_time()
    expected = FidelityStatevectorKernel(feature_map=feature_map, enforce_psd=False).evaluate(x)
    qiskit = time.process_time() - start
    for kernel in circuit.kernel, with_batched_states:
        np.testing.assert_allclose(kernel(x), expected, rtol=0, atol=1e-10)
    ours = best_seconds(lambda: circuit.kernel(x), repeats)
    peers = qiskit, best_seconds(lambda: with_batched_states(x), repeats)
    return [n_qubits, f"{1e3 * ours:,.1f}", *(f"{1e3 * t:,.1f} ({t / ours:.1f}×)" for t in peers)]


if __name__ == "__main__":
    print_table(
        ["qubits", "qreferee, ms", "FidelityStatevectorKernel", "batched states and BLAS"],
        (compare(int(n)) for n in sys.argv[1:] or (4, 8, 12, 16)),
    )
