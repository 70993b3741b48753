"""Shots for a circuit that is too wide to draw whole bit strings from.

Each reading gets draws of its own, from its exact distribution. A device reads several in one shot,
and their errors are then correlated as far as their qubits are. Here they are not.
"""

from collections.abc import Sequence

import numpy as np

from qreferee.simulators.gates.output_map import OutputMap, as_output
from qreferee.simulators.gates.program import Hermitian, Output
from qreferee.simulators.gates.settings import PauliString
from qreferee.simulators.sampling import draw_frequencies, draw_pair_frequencies, row_keys


class SeparateShots:
    """Turns the exact values of `needed` into estimates of the outputs."""

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._map = OutputMap(outputs)
        strings = [reading for reading in self._map.columns if isinstance(reading, PauliString)]
        self._string_columns = [self._map.columns[reading][0] for reading in strings]
        needed = list(map(as_output, strings))
        # For each other reading, its columns and what each of its outcomes adds to them.
        self._tables: list[tuple[range, np.ndarray | None]] = []
        sizes = [0]
        for reading, columns in self._map.columns.items():
            if isinstance(reading, Hermitian):
                eigenvalues, projectors = _outcomes(reading)
                needed += projectors
                self._tables.append((columns, eigenvalues[:, None]))
                sizes.append(len(projectors))
            elif not isinstance(reading, PauliString):
                needed.append(reading)
                self._tables.append((columns, None))
                sizes.append(len(columns))
        self.needed, self._starts = tuple(needed), np.cumsum(sizes)

    def estimates(self, exact: np.ndarray, x: np.ndarray, shots: int, seed: int) -> np.ndarray:
        table, keys = np.empty((len(x), self._map.width)), row_keys(x, seed)
        count = len(self._string_columns)
        chances, outcomes = (1 + exact[:, :count]) / 2, exact[:, count:].copy()
        draw_pair_frequencies(chances, keys, row_keys(np.arange(count)[:, None], 0), shots)
        table[:, self._string_columns] = 2 * chances - 1
        draw_frequencies(outcomes, self._starts, keys, shots)
        for (columns, values), start, stop in zip(
            self._tables, self._starts, self._starts[1:], strict=False
        ):
            frequencies = outcomes[:, start:stop]
            table[:, columns] = frequencies if values is None else frequencies @ values
        return self._map.outputs(table)


def _outcomes(reading: Hermitian) -> tuple[np.ndarray, list[Hermitian]]:
    """Each eigenvalue, and the projector whose mean is its probability."""
    eigenvalues, vectors = np.linalg.eigh(reading.matrix)
    return eigenvalues, [Hermitian(np.outer(v, v.conj()), reading.wires) for v in vectors.T]
