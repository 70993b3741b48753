"""The state of a circuit's own qubits, when its gate list has more or leaves some unmeasured.

A measurement among the gates is run as a copy onto a helper qubit, or is put off. Routing on a
device may pass through helpers too. Outputs are right either way, but the whole state is not.
"""

from collections.abc import Callable
from functools import cached_property
from typing import cast

import numpy as np

from qreferee.circuits.source import Source
from qreferee.circuits.translation import RunOptions
from qreferee.simulators.backend import Backend, RowCost, Wanted
from qreferee.simulators.gates.program import READOUT, Channel, Gate
from qreferee.simulators.gates.qubit_backend import QubitBackend


class WithoutHelpers(QubitBackend):
    """A back end whose Bloch vectors and kernel are those of the circuit's own, measured qubits."""

    def __init__(
        self, make: Callable[[RunOptions], Backend], source: Source, options: RunOptions
    ) -> None:
        self._make, self._source, self._options = make, source, options
        self._whole = self._settled if options.measures else cast(QubitBackend, make(options))
        self.is_product = self._whole.is_product

    @cached_property
    def _settled(self) -> QubitBackend:
        """The circuit with its measured qubits dephased and its helpers put back in |0⟩."""
        own, helpers = self._source.n_qubits, self._source.n_helpers
        parts = [Channel("dephasing", 0.5, (wire,)) for wire in self._source.collapsed]
        parts += [Channel("amplitude_damping", 1.0, (own + k,)) for k in range(helpers)]
        closing = tuple(Gate(READOUT, (part,)) for part in parts)
        return cast(QubitBackend, self._make(self._options._replace(closing=closing)))

    def features(
        self, x: np.ndarray, w: np.ndarray, shots: int | None = None, seed: int = 0
    ) -> np.ndarray:
        values = self._whole.features(x, w, shots, seed)
        return values[:, : 3 * self._source.n_qubits] if self._options.measures else values

    def gradient(self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        return self._whole.gradient(x, w, cotangent)

    def gradients(
        self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._whole.gradients(x, w, cotangent)

    def bloch_vectors(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        vectors = self._whole.bloch_vectors(x, w)[:, : self._source.n_qubits].copy()
        vectors[:, list(self._source.collapsed), :2] *= 0
        return vectors

    def kernel(
        self,
        x: np.ndarray,
        y: np.ndarray | None,
        w: np.ndarray,
        shots: int | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        return self._settled.kernel(x, y, w, shots, seed)

    def cost(self, of: Wanted = "outputs") -> RowCost:
        return (self._settled if of == "state" else self._whole).cost(of)
