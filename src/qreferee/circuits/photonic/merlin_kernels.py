"""MerLin's FidelityKernel."""

from copy import copy
from typing import Any

import numpy as np
import perceval as pcvl
import torch
from scipy.sparse import csr_array

from qreferee.circuits.arguments import Given
from qreferee.circuits.photonic.merlin_source import MerlinSource
from qreferee.circuits.symbols import Trace
from qreferee.simulators.photonic.detection import places_among
from qreferee.simulators.photonic.optics import inverted
from qreferee.simulators.photonic.simulator import PhotonSimulator


class MerlinKernel(MerlinSource):
    """A FidelityKernel: the chance of seeing the input state again after U(y)† and then U(x)."""

    row_arguments, takes_two_rows, is_declared_kernel, n_outputs = ("x1", "x2"), True, True, 1

    def __init__(self, kernel: Any, given: Given) -> None:
        super().__init__(kernel, given)
        self.shots, self._layer.force_psd = kernel.shots or None, False
        model = self._layer.noise or pcvl.NoiseModel()
        is_blurred = model.brightness * model.transmittance < 1 or self._layer.has_custom_detectors
        self._is_fidelity = not (kernel.no_bunching or is_blurred)
        if not self._is_fidelity or (self.shots and kernel.force_psd):
            self.departures = (
                "Its kernel matrix is used as it is computed, while MerLin sets the diagonal to 1 "
                "and may remove negative eigenvalues.",
            )

    def feature_map(self) -> "MerlinKernel | None":
        """The states U(x)†|input⟩, if the kernel is their overlap."""
        if not self._is_fidelity:
            return None
        half = copy(self)
        half.takes_two_rows, half._simulators = False, {}
        half.n_outputs = len(self._outcomes)
        return half

    def outputs(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return super().outputs(row if self.takes_two_rows else np.append(row, _near(row)), weights)

    def simulated(self, backend: PhotonSimulator, row: np.ndarray, w: np.ndarray) -> np.ndarray:
        if self.takes_two_rows:
            return super().simulated(backend, row, w)
        return backend.kernel(row[None], _near(row)[None], w)[0]

    def _called(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([self._layer(*row.reshape(2, 1, -1)) for row in x])

    def _encoding(self) -> np.ndarray:
        rows = torch.eye(self.n_inputs, dtype=torch.float64)
        return torch.stack([self._layer._encode_single(row) for row in rows]).numpy().T

    def _traced(self) -> PhotonSimulator:
        self._check_can_be_simulated()
        trace = Trace()
        rows, weights = trace.inputs(self.row_length), trace.weights(len(self.layout.flat))
        parts = inverted(self._parts(trace, rows[-self.n_inputs :], weights), trace.expressions)
        if not self.takes_two_rows:
            return self._simulator(trace, parts, self._detection(None))
        parts += self._parts(trace, rows[: self.n_inputs], weights)
        # Each outcome counts by the chance that the input state itself would give it.
        detection = self._detection(None)
        place = places_among(detection.states, np.array([list(self._layer.input_state)]))
        alone = csr_array(([1.0], ([0], place)), (1, len(detection.states)))
        summary = alone if detection.response is None else alone @ detection.response
        return self._simulator(trace, parts, self._detection(csr_array(summary.T)))


def _near(row: np.ndarray) -> np.ndarray:
    """A row to compare one with. Distant rows have a fidelity near 0 in any large circuit."""
    return row + np.random.default_rng(0).uniform(-0.5, 0.5, len(row))
