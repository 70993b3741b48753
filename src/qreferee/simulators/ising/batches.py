"""Running a simulator over many rows: a chunk at a time, on threads, in bounded memory."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qreferee.simulators.ising.circuit import Simulator
from qreferee.simulators.ising.observables import measurement_settings
from qreferee.simulators.ising.shots import average_outcomes
from qreferee.simulators.ising.statevector import StateVectors
from qreferee.simulators.lanes import LANES
from qreferee.simulators.sampling import draw_outcomes, row_keys
from qreferee.simulators.threads import each_chunk

_CHUNK_BYTES = 2**18  # a chunk's states are read while still in the second-level cache


@dataclass(frozen=True)
class Batch:
    """Rows `z`, (rows, inputs), to be simulated on up to `threads` threads."""

    z: np.ndarray
    threads: int

    def expectations(self, simulator: Simulator, n_observables: int) -> np.ndarray:
        out = np.empty((len(self.z), n_observables))
        self._each_chunk(simulator, lambda rows, states: simulator.expectations(states, out[rows]))
        return out

    def shot_means(
        self, simulator: Simulator, paulis: np.ndarray, shots: int, seed: int
    ) -> np.ndarray:
        n_qubits = simulator.circuit.n_qubits
        settings, setting_of = measurement_settings(paulis, n_qubits)
        columns = [np.flatnonzero(setting_of == number) for number in range(len(settings))]
        out = np.empty((len(self.z), len(paulis)))

        def measure(rows: slice, states: np.ndarray) -> None:
            keys = row_keys(self.z[rows], seed)
            for number, axes in enumerate(settings):
                weights = simulator.probabilities(states, axes)
                average_outcomes(
                    weights, keys, number, shots, n_qubits, paulis, columns[number], out[rows]
                )

        self._each_chunk(simulator, measure, 8 * 2**n_qubits)
        return out

    def shot_record(
        self, simulator: Simulator, axes: np.ndarray, setting: int, shots: int, seed: int
    ) -> np.ndarray:
        out = np.empty((len(self.z), shots, len(axes)), np.int8)

        def measure(rows: slice, states: np.ndarray) -> None:
            weights, keys = simulator.probabilities(states, axes), row_keys(self.z[rows], seed)
            outcomes = draw_outcomes(weights, keys, setting, shots)
            for qubit in range(len(axes)):
                out[rows, :, qubit] = np.where(outcomes >> qubit & 1, -1, 1)

        self._each_chunk(simulator, measure, 8 * 2 ** len(axes))
        return out

    def entropies(self, simulator: StateVectors, part: np.ndarray) -> np.ndarray:
        out = np.empty(len(self.z))

        def measure(rows: slice, states: np.ndarray) -> None:
            out[rows] = simulator.entropies(states, part)[: len(out[rows])]

        self._each_chunk(simulator, measure)
        return out

    def _each_chunk(
        self,
        simulator: Simulator,
        read: Callable[[slice, np.ndarray], None],
        reading_bytes: int = 0,
    ) -> None:
        group_bytes = LANES * max(simulator.bytes_per_row, reading_bytes, 8 * self.z.shape[1])
        size = LANES * max(1, _CHUNK_BYTES // group_bytes)

        def work(rows: slice) -> None:
            read(rows, simulator.states(self.z[rows]))

        each_chunk(work, len(self.z), size, self.threads, 2 * group_bytes)
