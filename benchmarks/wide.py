"""Circuits of 30 to 150 qubits through `Circuit`, against Aer, quimb and batched NumPy.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/wide.py [features] [gram]
"""

import os
import sys
import time

os.environ["NUMBA_NUM_THREADS"] = "1"

import numpy as np
import quimb.tensor as qtn
from qiskit.quantum_info import Operator, Pauli
from qiskit_aer import AerSimulator
from timing import best_seconds, peak_megabytes, print_table
from wide_shapes import brickwork, evolution, grid, line, ring, rows

from qreferee import Circuit

FEATURES = [
    (line, 30, 2), (line, 60, 2), (line, 150, 2), (line, 60, 4), (ring, 60, 2), (grid, 60, 1),
    (brickwork, 100, 3), (brickwork, 100, 5), (evolution, 30, 8), (evolution, 60, 8),
    (evolution, 40, 20),
]  # fmt: skip
GRAMS = [
    (line, 30, 2), (line, 60, 2), (line, 150, 2), (line, 60, 4), (ring, 60, 2), (grid, 60, 1),
    (brickwork, 100, 4),
]  # fmt: skip
GRAM_ROWS = 250


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def routed(source):
    """The circuit with swaps to and fro. Aer leaves qubits where it moves them, and then cannot
    finish a grid of 30."""
    result = source.copy_empty_like()
    for gate in source.data:
        low, *_, high = sorted([source.find_bit(qubit).index for qubit in gate.qubits] * 2)
        for qubit in (path := range(high, low + 1, -1)):
            result.swap(qubit, qubit - 1)
        result.append(gate.operation, [min(source.find_bit(q).index, low + 1) for q in gate.qubits])
        for qubit in reversed(path):
            result.swap(qubit, qubit - 1)
    return result


def with_aer(source, x):
    """X, Y and Z of each qubit for all rows in one job, at Aer's default truncation."""
    measured = source.copy()
    labels = [f"{axis}{qubit}" for qubit in range(source.num_qubits) for axis in "XYZ"]
    for label in labels:
        measured.save_expectation_value(Pauli(label[0]), [int(label[1:])], label=label)
    # Aer estimates its memory from the gates alone, which would rule out every deep circuit.
    options = {"max_parallel_threads": 1, "max_memory_mb": -1}
    simulator = AerSimulator(method="matrix_product_state", **options)
    binds = [dict(zip(source.parameters, x.T.tolist(), strict=True))]
    result, seconds = timed(
        lambda: simulator.run(measured, parameter_binds=binds, shots=1).result()
    )
    return [[result.data(row)[label] for label in labels] for row in range(len(x))], seconds / len(
        x
    )


def features(shape, n_qubits, depth):
    source, deep = shape(n_qubits, depth), shape is evolution
    circuit, x = Circuit(source), rows(4 if deep else 256, n_qubits)
    expected, aer = with_aer(routed(source) if shape is grid else source, x[: 2 if deep else 16])
    np.testing.assert_allclose(circuit.features(x[: len(expected)]), expected, rtol=0, atol=1e-6)
    # Slow rows are remembered, so each call gets new ones.
    shifts = iter(range(1, 9))
    ours = best_seconds(lambda: circuit.features(x + next(shifts) / 1e3), 1 if deep else 3) / len(x)
    method = circuit.cost(rows=x[:2]).method
    return [
        f"{shape.__name__}, {depth}",
        n_qubits,
        method,
        f"{1e6 * ours:,.0f}",
        f"{aer / ours:.1f}×",
    ]


def quimb_state(source, row):
    state = qtn.CircuitMPS(source.num_qubits, cutoff=1e-20)
    for gate in source.assign_parameters(row).data:
        wires = [source.find_bit(qubit).index for qubit in gate.qubits[::-1]]
        state.apply_gate_raw(Operator(gate.operation).data, wires)
    return state.psi


def batched_line(x, repeats):
    """The ZZ map's Gram matrix in NumPy: gates are split with no SVD, and sums are done by BLAS."""
    count, hadamard, signs = len(x), np.array([[1, 1], [1, -1]]) / 2**0.5, np.array([1, -1])
    sites = [np.tile([1.0 + 0j, 0], (count, 1)).reshape(count, 1, 2, 1) for _ in x.T]
    for _ in range(repeats):
        for q, own in enumerate(x.T):
            sites[q] = hadamard @ sites[q] * np.exp(2j * np.outer(own, [0, 1]))[:, None, :, None]
        for q in range(len(sites) - 1):
            angle = (np.pi - x[:, q]) * (np.pi - x[:, q + 1])
            split = np.stack(
                [np.outer(np.cos(angle), [1, 1]), np.outer(-1j * np.sin(angle), signs)], 2
            )
            left = sites[q][..., None] * split[:, None, :, None]
            right = sites[q + 1][:, :, None] * np.array([[1, 1], signs])[:, :, None]
            sites[q] = left.reshape(*left.shape[:3], -1)
            sites[q + 1] = right.reshape(count, -1, *right.shape[3:])
    gram = np.zeros((count, count))
    for row in range(count):
        carried = np.ones((count - row, 1, 1), complex)
        for site in sites:
            left, _, right = site.shape[1:]
            half = carried.reshape(-1, left) @ site[row].conj().reshape(left, -1)
            kets = site[row:].reshape(-1, 2 * left, right).transpose(0, 2, 1)
            carried = kets @ half.reshape(-1, 2 * left, right)
        gram[row, row:] = gram[row:, row] = abs(carried.ravel()) ** 2
    return gram


def gram(shape, n_qubits, depth):
    """Our time and NumPy's include the states. quimb's is for an overlap alone."""
    source, x, pairs = shape(n_qubits, depth), rows(GRAM_ROWS, n_qubits), GRAM_ROWS**2 / 2
    circuit = Circuit(source)
    megabytes = peak_megabytes(lambda: circuit.kernel(x[:8])) / 8
    found, ours = timed(lambda: circuit.kernel(x))
    a, b = (quimb_state(source, row) for row in x[:2])
    np.testing.assert_allclose(found[0, 1], abs(a.overlap(b)) ** 2, rtol=0, atol=1e-8)
    quimb, batched = pairs * best_seconds(lambda: a.overlap(b)), "-"
    if shape is line:
        expected, seconds = timed(lambda: batched_line(x, depth))
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)
        batched = f"{seconds / ours:.1f}×"
    bond = circuit.cost("state", x[:2]).method.split()[-1]
    name = f"{shape.__name__}, {depth}"
    return [name, n_qubits, bond, 1e6 * ours / pairs, f"{quimb / ours:.0f}×", batched, megabytes]


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["features", "gram"]
    Circuit(line(30, 1)).kernel(rows(4, 30))  # compiles
    if "features" in wanted:
        headings = ["circuit, depth", "qubits", "method", "µs a row", "Aer takes"]
        print_table(headings, (features(*case) for case in FEATURES))
    if "gram" in wanted:
        headings = ["circuit, depth", "qubits", "bond", "µs a pair", "quimb takes", "NumPy takes"]
        print_table([*headings, "MB a row"], (gram(*case) for case in GRAMS))
