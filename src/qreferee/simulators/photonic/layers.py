"""Any interferometer in the reservoir's form, U = A_d D(φ_{d−1}) … A_1 D(φ_0) A_0.

The phases that depend on the row go into the D. All else is multiplied out into the A once for
each set of weights, so a trainable mesh costs a row no more than a fixed matrix does.
"""

from collections.abc import Sequence

import numpy as np

from qreferee.errors import ModelError
from qreferee.simulators.compiled import kernel
from qreferee.simulators.gates.expressions import Node
from qreferee.simulators.photonic.angles import Angles
from qreferee.simulators.photonic.batches import propagated
from qreferee.simulators.photonic.circuit import lay_out_circuit
from qreferee.simulators.photonic.optics import Block, Optics

MAX_LAYER_ENTRIES = 2**25  # of all the A together: 512 MB


class Layers:
    """The columns of an interferometer that photons enter, from the modes in `sources`."""

    def __init__(self, optics: Optics, sources: Sequence[int]) -> None:
        self._modes, self._sources = optics.n_modes, list(sources)
        self._steps, self._entries, shared, by_row = _scheduled(optics)
        self._depth = len(by_row) // self._modes
        if (self._depth + 1) * self._modes**2 > MAX_LAYER_ENTRIES:
            raise ModelError(
                f"The row enters {self._depth:,} layers of phases, and the limit for "
                f"{self._modes} modes is {MAX_LAYER_ENTRIES // self._modes**2 - 1:,}."
            )
        self._shared, self._by_row = Angles(optics, [*shared]), Angles(optics, by_row)
        self._any_row = np.zeros((1, optics.n_inputs))
        self._last: tuple[bytes, np.ndarray, np.ndarray] | None = None
        self.multiply_adds = 4 * self._depth * len(sources) * self._modes * (self._modes + 1)

    def columns(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        """(rows, photons, modes)."""
        _, matrices = self._multiplied_out(w)
        return propagated(lay_out_circuit(matrices, self._sources), self._by_row.values(x, w))

    def gradients(
        self, x: np.ndarray, w: np.ndarray, columns: np.ndarray, pull: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turn derivatives by the columns into those by the weights, and by the inputs."""
        factors, matrices = self._multiplied_out(w)
        m, shape = self._modes, columns.shape
        undo = np.exp(-1j * self._by_row.values(x, w)).reshape(len(x), self._depth, 1, m)
        by_matrices, by_phases = np.zeros_like(matrices), np.empty((len(x), self._depth, m))
        # Each layer is unitary, so the way back recovers the columns that went into it.
        for layer in range(self._depth, 0, -1):
            inverse, pull = matrices[layer].conj(), pull.reshape(-1, m)
            columns = columns.reshape(-1, m) @ inverse
            by_matrices[layer] = pull.T @ columns.conj()
            columns, pull = columns.reshape(shape), (pull @ inverse).reshape(shape)
            by_phases[:, layer - 1] = (columns.conj() * pull).imag.sum(axis=1)
            columns, pull = columns * undo[:, layer - 1], pull * undo[:, layer - 1]
        np.add.at(by_matrices[0].T, self._sources, pull.sum(axis=0))
        by_shared = np.empty((1, len(factors)))
        _undo_steps(self._steps, self._entries, factors, matrices.copy(), by_matrices, by_shared[0])
        by_weights, by_inputs = self._by_row.gradients(x, w, by_phases.reshape(len(x), -1))
        return by_weights + self._shared.gradients(self._any_row, w, by_shared)[0], by_inputs

    def _multiplied_out(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The factors of the phases that all rows share, and the A. A gradient asks again."""
        last = self._last
        if last is None or last[0] != w.tobytes():
            factors = np.exp(1j * self._shared.values(self._any_row, w)[0])
            matrices = np.tile(np.eye(self._modes, dtype=complex), (self._depth + 1, 1, 1))
            _apply_steps(self._steps, self._entries, factors, matrices)
            self._last = last = w.tobytes(), factors, matrices
        return last[1:]


def _scheduled(optics: Optics) -> tuple[np.ndarray, np.ndarray, list[Node], list[Node | None]]:
    """Put each part in the earliest layer that it can have.

    Returns the steps that make the A, their blocks' entries, their angles, and the angles of the D.
    A step is (layer, mode, size, start of its entries), or (layer, mode, 0, number of its angle).
    """
    m, expressions = optics.n_modes, optics.expressions
    reads_row: list[bool] = []
    for term in expressions.terms:
        reads_row.append(term.operation == "input" or any(reads_row[n] for n in term.arguments))
    steps, entries, used = [], [np.empty(0, complex)], 0
    shared: list[Node] = []
    by_row: dict[tuple[int, int], Node] = {}
    layers = [0] * m
    unmixed: set[int] = set()  # modes that no block has touched since a phase of the row
    for part in optics.parts:
        mode = part.mode
        if isinstance(part, Block):
            size = len(part.matrix)
            layer = max(layers[mode : mode + size])
            layers[mode : mode + size] = [layer] * size
            unmixed.difference_update(range(mode, mode + size))
            steps.append((layer, mode, size, used))
            entries.append(part.matrix.ravel())
            used += size * size
        elif not reads_row[part.angle]:
            steps.append((layers[mode], mode, 0, len(shared)))
            shared.append(part.angle)
        elif mode in unmixed:
            place = layers[mode] - 1, mode
            by_row[place] = expressions.apply("add", by_row[place], part.angle)
        else:
            by_row[layers[mode], mode] = part.angle
            layers[mode] += 1
            unmixed.add(mode)
    table = [by_row.get((layer, mode)) for layer in range(max(1, *layers)) for mode in range(m)]
    return np.array(steps, np.int64).reshape(-1, 4), np.concatenate(entries), shared, table


@kernel(error_model="numpy")
def _mix(
    matrices: np.ndarray, step: np.ndarray, entries: np.ndarray, inverse: bool, spare: np.ndarray
) -> None:
    """Multiply a layer's rows by a block, or by its inverse."""
    layer, first, size, start = step[0], step[1], step[2], step[3]
    rows, m = matrices[layer, first : first + size], matrices.shape[2]
    for i in range(size):
        for column in range(m):
            spare[i, column], rows[i, column] = rows[i, column], 0
    for i in range(size):
        for j in range(size):
            at = start + (j * size + i if inverse else i * size + j)
            entry = entries[at].conjugate() if inverse else entries[at]
            for column in range(m):
                rows[i, column] += entry * spare[j, column]


@kernel(error_model="numpy")
def _apply_steps(
    steps: np.ndarray, entries: np.ndarray, factors: np.ndarray, matrices: np.ndarray
) -> None:
    spare = np.empty_like(matrices[0])
    for step in steps:
        if step[2]:
            _mix(matrices, step, entries, np.bool_(False), spare)
            continue
        row, factor = matrices[step[0], step[1]], factors[step[3]]
        for column in range(len(row)):
            row[column] *= factor


@kernel(error_model="numpy")
def _undo_steps(
    steps: np.ndarray,
    entries: np.ndarray,
    factors: np.ndarray,
    matrices: np.ndarray,
    pulls: np.ndarray,
    by_angles: np.ndarray,
) -> None:
    """Turn derivatives by the A into those by the shared angles. This spoils both arrays of A."""
    spare = np.empty_like(matrices[0])
    for place in range(len(steps) - 1, -1, -1):
        step = steps[place]
        if step[2]:
            _mix(matrices, step, entries, np.bool_(True), spare)
            _mix(pulls, step, entries, np.bool_(True), spare)
            continue
        row, pull = matrices[step[0], step[1]], pulls[step[0], step[1]]
        slope, inverse = 0.0, factors[step[3]].conjugate()
        for column in range(len(row)):
            slope += (row[column].conjugate() * pull[column]).imag
            row[column] *= inverse
            pull[column] *= inverse
        by_angles[step[3]] = slope
