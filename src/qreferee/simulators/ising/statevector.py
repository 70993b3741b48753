"""Exact simulation of the noiseless circuit on state vectors."""

import numpy as np
from scipy.special import entr

from qreferee.simulators.compiled import kernel
from qreferee.simulators.ising.circuit import IsingDynamics
from qreferee.simulators.ising.encoding import LEAST_COSINE, encode
from qreferee.simulators.ising.gates import apply_matrix, phase_and_rotate, undo_s_gates
from qreferee.simulators.ising.moments import one_bit_sums, two_bit_sums, write_group
from qreferee.simulators.ising.observables import Z
from qreferee.simulators.ising.products import apply_product, encode_layer
from qreferee.simulators.lanes import (
    LANES,
    Lanes,
    broadcast,
    inlined,
    load_pair,
    store,
    store_pair,
    subroutine,
)


class StateVectors:
    """States are (groups, 2^q, 2, lanes), in the frame that `gates` describes, and unstretched."""

    def __init__(self, circuit: IsingDynamics, paulis: np.ndarray) -> None:
        self.circuit = circuit
        n_qubits = circuit.n_qubits
        self.bytes_per_row = 16 * 2**n_qubits
        self._undo_s = undo_s_gates(n_qubits)
        self._mixed_axes = bool((paulis[:, 1] != paulis[:, 3]).any())
        self._slots, self._scales = _table_entries(paulis, n_qubits)
        # A stretch must not be 0, nor leave the range of a double when all qubits have it.
        self._least_sine = 0.1 ** min(20, 280 / n_qubits)
        self._ones = np.ones((n_qubits, LANES))
        if circuit.unitary is None:
            cosines, sines = np.cos(circuit.field_angles), np.sin(circuit.field_angles)
            cosines[np.abs(cosines) < LEAST_COSINE] = LEAST_COSINE
            sines[np.abs(sines) < self._least_sine] = self._least_sine
            self._diagonal = circuit.coupling_diagonal() * cosines.prod()
            tangents = _across_lanes(sines / cosines)
            self._field = tangents, tangents**2, _stretching(cosines / sines)
        else:
            framed = self._undo_s.conj()[:, None] * circuit.unitary * self._undo_s
            self._panels = framed.reshape(-1, 4, 2**n_qubits).transpose(0, 2, 1).copy()

    def states(self, z: np.ndarray) -> np.ndarray:
        encoded = encode(z, self.circuit, self._least_sine)
        if self.circuit.unitary is None:
            steps = self.circuit.steps
            return _evolve(encoded, self._undo_s, self._diagonal, *self._field, steps)
        return _evolve_densely(encoded, self._undo_s, self._ones, self._panels)

    def expectations(self, states: np.ndarray, out: np.ndarray) -> None:
        _measure(states, self._undo_s, self._ones, self._mixed_axes, self._slots, self._scales, out)

    def probabilities(self, states: np.ndarray, axes: np.ndarray) -> np.ndarray:
        tangents = np.array([-1.0, 1.0, self._least_sine])[axes]
        # All the S gates come off, so that of a qubit measured along Y is first put on again.
        before = _stretching(tangents * np.array([1, 1j, 1])[axes])
        after, squares = _stretching(1 / tangents), _across_lanes(tangents**2)
        return _probabilities(states, before, self._undo_s, squares, after)

    def entropies(self, states: np.ndarray, part: np.ndarray) -> np.ndarray:
        """The von Neumann entropy of the qubits in `part`, in bits, for each padded row."""
        n_qubits = self.circuit.n_qubits
        amplitudes = (states[:, :, 0] + 1j * states[:, :, 1]).transpose(0, 2, 1)
        tensor = amplitudes.reshape(-1, *[2] * n_qubits)
        leading = np.moveaxis(tensor, (n_qubits - part).tolist(), range(1, len(part) + 1))
        matrices = leading.reshape(len(tensor), 2 ** len(part), -1)
        weights = np.linalg.eigvalsh(matrices @ matrices.conj().transpose(0, 2, 1))
        return entr(weights.clip(0, 1)).sum(axis=1) / np.log(2)


def _across_lanes(values: np.ndarray) -> np.ndarray:
    return values[..., None].repeat(LANES, axis=-1)


def _stretching(by: np.ndarray) -> np.ndarray:
    """The factors of a product that multiplies by `by[j]` wherever qubit j is set."""
    return _across_lanes(np.array([np.ones(len(by)), by.real, by.imag]).T)


def _table_entries(paulis: np.ndarray, n_qubits: int) -> tuple[np.ndarray, np.ndarray]:
    """Where `_measure` leaves each string, and the factor that it lacks."""
    i, axis_i, j, axis_j = paulis.T
    mixed = axis_i != axis_j
    flips_i = (axis_i + 1) % 3 == axis_j
    turn = (axis_i + flips_i + 1) % 3
    # A flipped qubit's own bit is missing from its row of the table.
    entry = np.where(flips_i, i * n_qubits + j - 1, j * n_qubits + i)
    slots = (2 * turn + mixed) * n_qubits**2 + entry
    signs = np.where((i == j) & (axis_i != Z), -1, 1)
    factors = np.where(mixed, np.array([-2, -2, 2])[turn], signs)
    return slots.astype(np.uint64), factors * 0.5 ** (n_qubits * turn)


@subroutine
def _tables(n_qubits: int) -> np.ndarray:
    return np.empty((3 << (n_qubits // 2), 2, LANES))


@subroutine
def _workspace(encoded: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    n_qubits = encoded.shape[2] // 2
    states = np.empty((len(encoded), 1 << n_qubits, 2, LANES))
    return states, np.empty((n_qubits, 3, LANES)), np.empty((n_qubits, LANES)), _tables(n_qubits)


@kernel()
def _evolve(
    encoded: np.ndarray,
    undo_s: np.ndarray,
    diagonal: np.ndarray,
    tangents: np.ndarray,
    squares: np.ndarray,
    unstretch: np.ndarray,
    steps: int,
) -> np.ndarray:
    states, factors, spare, tables = _workspace(encoded)
    for group in range(len(states)):
        state = states[group]
        for layer in range(encoded.shape[1]):
            gates = encoded[group, layer]
            encode_layer(state, gates, layer == 0, undo_s, tangents, factors, spare, tables)
            for _ in range(steps):
                phase_and_rotate(state, diagonal, squares)
        apply_product(state, unstretch, np.bool_(False), tables)
    return states


@kernel()
def _evolve_densely(
    encoded: np.ndarray, undo_s: np.ndarray, ones: np.ndarray, panels: np.ndarray
) -> np.ndarray:
    states, factors, spare, tables = _workspace(encoded)
    copy = np.empty((len(undo_s), 2, LANES))
    for group in range(len(states)):
        state = states[group]
        for layer in range(encoded.shape[1]):
            gates = encoded[group, layer]
            encode_layer(state, gates, layer == 0, undo_s, ones, factors, spare, tables)
            apply_matrix(state, panels, copy)
    return states


@inlined
def _overlap(state: np.ndarray, index: int, flip: int) -> Lanes:
    a, b = load_pair(state, index), load_pair(state, index + flip)
    return a[0] * b[0] + a[1] * b[1]


@subroutine
def _overlap_sums(
    state: np.ndarray, qubit: int, n_qubits: int, values: np.ndarray, table: np.ndarray, at: int
) -> None:
    """Sums of Re(conj(a)·b) over amplitudes that differ in `qubit`, signed by each other bit."""
    flip, quarter = 1 << qubit, len(state) // 4
    top = quarter + (quarter & -flip)  # the highest other bit, folded on the way
    signed = broadcast(0.0)
    for index in range(quarter):
        low = index + (index & -flip)
        a, b = _overlap(state, low, flip), _overlap(state, low + top, flip)
        signed += a - b
        store(values, index, a + b)
    store(table, at + n_qubits - 2, signed)
    one_bit_sums(values, 0, n_qubits - 2, table, at)


@subroutine
def _squared_moduli(state: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(state)):
        store(values, index, _overlap(state, index, 0))


@kernel()
def _measure(
    states: np.ndarray,
    undo_s: np.ndarray,
    ones: np.ndarray,
    mixed_axes: bool,
    slots: np.ndarray,
    scales: np.ndarray,
    out: np.ndarray,
) -> None:
    """Turn the states so that Z, −X and then −Y lies along the computational axis.

    At each turn the probabilities give the strings along that axis. Overlaps across one flipped
    qubit give those that pair it with the axis before: −Y·Z, −Z·X and X·Y.
    """
    n_qubits = len(ones)
    values = np.empty((len(undo_s), LANES))
    table = np.empty((6 * n_qubits**2, LANES))
    for group in range(len(states)):
        state = states[group]
        for turn in range(3):
            if turn:
                phase_and_rotate(state, undo_s, ones)
            _squared_moduli(state, values)
            two_bit_sums(values, n_qubits, table, 2 * turn * n_qubits**2)
            for qubit in range(n_qubits if mixed_axes else 0):
                at = ((2 * turn + 1) * n_qubits + qubit) * n_qubits
                _overlap_sums(state, qubit, n_qubits, values, table, at)
        write_group(table, slots, scales, out, group)


@kernel()
def _probabilities(
    states: np.ndarray,
    before: np.ndarray,
    undo_s: np.ndarray,
    squares: np.ndarray,
    after: np.ndarray,
) -> np.ndarray:
    size, tables = len(undo_s), _tables(len(squares))
    state, values = np.empty((size, 2, LANES)), np.empty((size, LANES))
    probabilities = np.empty((len(states) * LANES, size))
    for group in range(len(states)):
        for index in range(size):
            store_pair(state, index, load_pair(states, group * size + index))
        apply_product(state, before, np.bool_(False), tables)
        phase_and_rotate(state, undo_s, squares)
        apply_product(state, after, np.bool_(False), tables)
        _squared_moduli(state, values)
        for index in range(size):
            for lane in range(LANES):
                probabilities[group * LANES + lane, index] = values[index, lane]
    return probabilities
