"""A back end whose circuit is made of qubits."""

from abc import abstractmethod

import numpy as np

from qreferee.simulators.backend import Backend


class QubitBackend(Backend):
    """A back end that also gives each qubit's own state."""

    # Whether it runs a twin, whose qubits may be mixed but are never entangled.
    is_product = False

    @abstractmethod
    def bloch_vectors(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        """(rows, qubits, 3): ⟨X⟩, ⟨Y⟩ and ⟨Z⟩ of each qubit."""

    def entanglement(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Each row's Meyer–Wallach measure: one minus its Bloch vectors' mean squared length."""
        return np.clip(1 - np.sum(self.bloch_vectors(x, w) ** 2, axis=2).mean(axis=1), 0, 1)

    def diagnostics(self, x: np.ndarray, w: np.ndarray) -> dict[str, float]:
        return {"entanglement": 0.0 if self.is_product else float(self.entanglement(x, w).mean())}


def counted_qubits(count: int) -> str:
    return f"{count} qubit{'s' * (count != 1)}"
