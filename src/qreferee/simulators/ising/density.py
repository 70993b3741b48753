"""Exact simulation of the noisy circuit on density matrices.

A Hermitian ρ is held as the real matrix M = Re ρ + Im ρ, in the frame that `gates` describes.
There the rotations and channels are real, so they act on M as they do on ρ, and a diagonal gate
mixes each entry with its transpose alone. Row and column bits are interleaved: a qubit is one
base-4 digit of the index. The last step leaves each digit in the Pauli basis.
"""

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.ising.circuit import IsingDynamics
from qreferee.simulators.ising.encoding import encode
from qreferee.simulators.ising.gates import undo_s_gates
from qreferee.simulators.ising.observables import X, Y
from qreferee.simulators.ising.products import apply_product, encoding_factors
from qreferee.simulators.lanes import (
    LANES,
    as_pair,
    inlined,
    load,
    load_pair,
    store,
    store_pair,
    subroutine,
    times,
)

_DIGIT_OF_AXIS = np.array([2, 1, 3])
_BLOCK = 256


class DensityMatrices:
    """States are (groups, 4^q, lanes): the expectation of every Pauli string, up to its sign."""

    def __init__(self, circuit: IsingDynamics, paulis: np.ndarray) -> None:
        self.circuit = circuit
        n_qubits = circuit.n_qubits
        self.bytes_per_row = 8 * 4**n_qubits
        self._bits = np.arange(2**n_qubits)[:, None] >> np.arange(n_qubits) & 1
        self._spread = self._bits @ 4 ** np.arange(n_qubits)
        self._diagonal = circuit.coupling_diagonal()
        self._undo_s = undo_s_gates(n_qubits)

        cosine, sine = np.cos(2 * circuit.field_angles), np.sin(2 * circuit.field_angles)
        across, along, shift = circuit.damping
        terms = across * cosine, across * sine, along * sine, along * cosine, shift, across
        self._step_maps = np.repeat(np.column_stack(np.broadcast_arrays(*terms)), LANES, axis=1)

        i, axis_i, j, axis_j = paulis.T
        self._slots = _DIGIT_OF_AXIS[axis_i] << 2 * i | _DIGIT_OF_AXIS[axis_j] << 2 * j
        n_x, n_y = ((axis_i == axis) * 1 + ((axis_j == axis) & (i != j)) for axis in (X, Y))
        self._signs = _signs(n_x, n_y)

    def states(self, z: np.ndarray) -> np.ndarray:
        encoded, steps = encode(z, self.circuit), self.circuit.steps
        return _evolve(encoded, self._undo_s, self._diagonal, self._step_maps, self._spread, steps)

    def expectations(self, states: np.ndarray, out: np.ndarray) -> None:
        out[:] = _by_row(states, self._slots)[: len(out)] * self._signs

    def probabilities(self, states: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """The Walsh–Hadamard transform of the strings that the setting reads."""
        slots = self._bits @ (_DIGIT_OF_AXIS[axes] << 2 * np.arange(len(axes)))
        values = _by_row(states, slots) * _signs(self._bits @ (axes == X), self._bits @ (axes == Y))
        for _ in axes:
            even, odd = values[:, ::2], values[:, 1::2]
            values = np.concatenate([even + odd, even - odd], axis=1)
        return np.ascontiguousarray(values)


def _by_row(states: np.ndarray, slots: np.ndarray) -> np.ndarray:
    return states[:, slots].transpose(0, 2, 1).reshape(-1, len(slots))


def _signs(n_x: np.ndarray, n_y: np.ndarray) -> np.ndarray:
    """The frame turns Y into −X, and X into Y, whose factors of i the real matrix leaves out."""
    return (-1.0) ** ((n_x + 1) // 2 + n_y)


@subroutine
def _conjugate(
    matrix: np.ndarray, factors: np.ndarray, diagonal: np.ndarray, scale: float, spread: np.ndarray
) -> None:
    """ρ → scale·D·ρ·D†, where D is `diagonal` times each row's `factors`, which are reset to 1."""
    for index in range(len(diagonal)):
        store_pair(factors, index, times(load_pair(factors, index), as_pair(diagonal[index])))
    for row in range(len(diagonal) - 1, -1, -1):
        real, imaginary = load_pair(factors, row)
        left, row_bits = (real * scale, 0.0 - imaginary * scale), spread[row]
        for column in range(row + 1):
            upper, lower = 2 * spread[column] + row_bits, 2 * row_bits + spread[column]
            turn = times(left, load_pair(factors, column))
            a, b = times((load(matrix, lower), load(matrix, upper)), turn)
            store(matrix, lower, a)
            store(matrix, upper, b)
        store_pair(factors, row, as_pair(1 + 0j))


@inlined
def _map_qubit(
    matrix: np.ndarray, start: int, stop: int, qubit: int, maps: np.ndarray, to_paulis: bool
) -> None:
    stride, first = 1 << 2 * qubit, 6 * qubit
    xx, xz, zx = load(maps, first), load(maps, first + 1), load(maps, first + 2)
    zz, shift, yy = load(maps, first + 3), load(maps, first + 4), load(maps, first + 5)
    for index in range(start >> 2, stop >> 2):
        at = index + 3 * (index & -stride)
        a, b = load(matrix, at), load(matrix, at + stride)
        c, d = load(matrix, at + 2 * stride), load(matrix, at + 3 * stride)
        trace, x, y, z = a + d, b + c, b - c, a - d
        a, b, c, d = trace, xx * x + xz * z, yy * y, zz * z - zx * x + shift * trace
        if not to_paulis:
            a, b, c, d = a + d, b + c, b - c, a - d
        store(matrix, at, a)
        store(matrix, at + stride, b)
        store(matrix, at + 2 * stride, c)
        store(matrix, at + 3 * stride, d)


@subroutine
def _map_qubits(matrix: np.ndarray, maps: np.ndarray, to_paulis: bool) -> None:
    """Rotate and damp each qubit, a cached block at a time. Short of `to_paulis`, M gains 2^q."""
    block = min(len(matrix), _BLOCK)
    for stop in range(block, len(matrix) + 1, block):
        for qubit in range(len(maps)):
            span = max(block, 4 << 2 * qubit)
            if stop & (span - 1):
                break
            _map_qubit(matrix, stop - span, stop, qubit, maps, to_paulis)


@subroutine
def _rotation_maps(gates: np.ndarray, maps: np.ndarray) -> None:
    for qubit in range(len(maps)):
        half = load_pair(gates, qubit)
        cosine, sine = times(half, half)
        store_pair(maps, 3 * qubit, (cosine, sine))
        store_pair(maps, 3 * qubit + 1, (sine, cosine))
        store_pair(maps, 3 * qubit + 2, as_pair(1j))


@kernel()
def _evolve(
    encoded: np.ndarray,
    undo_s: np.ndarray,
    diagonal: np.ndarray,
    step_maps: np.ndarray,
    spread: np.ndarray,
    steps: int,
) -> np.ndarray:
    size, layers = len(diagonal), encoded.shape[1]
    # Conjugating a matrix of ones by a state's amplitudes gives that state's density matrix.
    states = np.ones((len(encoded), size * size, LANES))
    factors, tables = np.empty((size, 2, LANES)), np.empty((2 * size, 2, LANES))
    row_maps, by_qubit = np.empty(step_maps.shape), np.empty((len(step_maps), 3, LANES))
    unstretched = np.ones((len(step_maps), 1, LANES))
    for group in range(len(states)):
        matrix = states[group]
        for layer in range(layers):
            gates = encoded[group, layer]
            if layer:
                _conjugate(matrix, factors, undo_s, 1 / size, spread)
                _rotation_maps(gates, row_maps)
                _map_qubits(matrix, row_maps, np.bool_(False))
            encoding_factors(gates, layer == 0, unstretched, by_qubit)
            apply_product(factors, by_qubit, layer == 0, tables)
            for step in range(steps):
                _conjugate(matrix, factors, diagonal, 1 / size if layer or step else 1.0, spread)
                _map_qubits(matrix, step_maps, layer == layers - 1 and step == steps - 1)
    return states
