"""Features from a Perceval circuit that is built for each row."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from perceval import ACircuit, BasicState
from perceval.backends import SLOSBackend
from perceval.utils import allstate_iterator

from qreferee.errors import ModelError

_ROWS_FOR_DIAGNOSTICS = 8


@dataclass
class CircuitFeatures:
    """The probabilities of a circuit's output states, in Perceval's order.

    With `unbunched`, they are conditional on no mode holding two photons.
    """

    circuit: Callable[[np.ndarray], Any]
    input_state: list[int]
    unbunched: bool
    distinguishable: bool = False

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        return self

    def transform(self, z: np.ndarray) -> np.ndarray:
        state = BasicState(self.input_state)
        outputs = [tuple(output) for output in allstate_iterator(state)]
        if self.distinguishable:
            unitaries = np.array([self._for_row(row).compute_unitary() for row in z])
            chances = _one_photon_at_a_time(np.abs(unitaries) ** 2, self.input_state)
            probabilities = np.column_stack([chances[output] for output in outputs])
        else:
            backend, probabilities = SLOSBackend(), np.empty((len(z), len(outputs)))
            for index, row in enumerate(z):
                backend.set_circuit(self._for_row(row))
                probabilities[index] = backend.all_prob(state)
        if not self.unbunched:
            return probabilities
        kept = probabilities[:, [max(output) <= 1 for output in outputs]]
        return kept / kept.sum(axis=1, keepdims=True)

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        rows = z[np.linspace(0, len(z) - 1, _ROWS_FOR_DIAGNOSTICS).astype(int)]
        features, read = self.transform(rows), 0
        for column in range(z.shape[1]):
            moved = rows.copy()
            moved[::2, column], moved[1::2, column] = z[:, column].min(), z[:, column].max()
            read += not np.allclose(self.transform(moved), features, rtol=0, atol=1e-9)
        return {"inputs_read": read, "executions": len(z)}

    def _for_row(self, row: np.ndarray) -> ACircuit:
        circuit, modes = self.circuit(row), len(self.input_state)
        if not isinstance(circuit, ACircuit) or circuit.m != modes:
            raise ModelError(f"it must return a Circuit on the {modes} modes of input_state")
        return circuit


def _one_photon_at_a_time(
    transitions: np.ndarray, input_state: list[int]
) -> dict[tuple[int, ...], Any]:
    """Each output state's chance on each row, given one photon's as (rows, to mode, from mode)."""
    modes = len(input_state)
    chances: dict[tuple[int, ...], Any] = {(0,) * modes: 1.0}
    for source in np.repeat(range(modes), input_state):
        earlier, chances = chances, defaultdict(float)
        for state, chance in earlier.items():
            for mode in range(modes):
                grown = (*state[:mode], state[mode] + 1, *state[mode + 1 :])
                chances[grown] += chance * transitions[:, mode, source]
    return chances
