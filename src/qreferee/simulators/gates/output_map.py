"""A circuit's outputs as a linear function of its readings, each of which is found alone."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from qreferee.simulators.gates.program import Output, PauliSum, width_of
from qreferee.simulators.gates.settings import PauliString, Reading, pauli_string, readings_of


def as_output(reading: Reading) -> Output:
    return PauliSum(((1.0, *reading),)) if isinstance(reading, PauliString) else reading


class OutputMap:
    """Makes outputs, none of which is a state, from a table with `columns` for each reading."""

    def __init__(self, outputs: Sequence[Output]) -> None:
        self.columns: dict[Reading, range] = {}
        self.width = 0
        for reading in readings_of(outputs):
            start, self.width = self.width, self.width + width_of(as_output(reading))
            self.columns[reading] = range(start, self.width)
        self._constants = np.zeros(sum(map(width_of, outputs)))
        entries, place = [], 0
        for output in outputs:
            if isinstance(output, PauliSum):
                for factor, letters, wires in output.terms:
                    if (reading := pauli_string(letters, wires)).wires:
                        entries.append((factor, place, self.columns[reading][0]))
                    else:
                        self._constants[place] += factor
            else:
                entries += [(1.0, *pair) for pair in enumerate(self.columns[output], place)]  # type: ignore[index]
            place += width_of(output)
        factors, *places = np.reshape(entries, (-1, 3)).T
        self._matrix = csr_array((factors, np.array(places, int)), shape=(place, self.width))

    def outputs(self, table: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((self._matrix @ table.T).T) + self._constants

    def pulled_back(self, cotangent: np.ndarray) -> np.ndarray:
        """The cotangent of the table, given that of the outputs."""
        return (self._matrix.T @ cotangent.T).T
