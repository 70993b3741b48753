"""Features from a Perceval circuit that is built for each row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from perceval import ACircuit, BasicState
from perceval.backends import SLOSBackend
from perceval.utils import allstate_iterator

from qreferee.errors import ModelError


@dataclass
class CircuitFeatures:
    """With `unbunched`, probabilities are conditional on no mode holding two photons."""

    circuit: Callable[[np.ndarray], Any]
    input_state: list[int]
    unbunched: bool

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        return self

    def transform(self, z: np.ndarray) -> np.ndarray:
        backend, state = SLOSBackend(), BasicState(self.input_state)
        probabilities = []
        for row in z:
            circuit = self.circuit(row)
            if not isinstance(circuit, ACircuit) or circuit.m != state.m:
                raise ModelError(f"it must return a Circuit on the {state.m} modes of input_state")
            backend.set_circuit(circuit)
            probabilities.append(backend.all_prob(state))
        if not self.unbunched:
            return np.array(probabilities)
        kept = np.array(probabilities)[:, [max(out) <= 1 for out in allstate_iterator(state)]]
        return kept / kept.sum(axis=1, keepdims=True)
