"""MerLin's QuantumLayer."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from qreferee.circuits.arguments import Given
from qreferee.circuits.photonic.merlin_source import MerlinSource
from qreferee.circuits.symbols import Trace
from qreferee.errors import ModelError
from qreferee.simulators.photonic.simulator import PhotonSimulator


class MerlinLayer(MerlinSource):
    """A QuantumLayer, or what `QuantumLayer.simple` makes: one with a grouping of its outputs."""

    row_arguments = ("x",)

    def __init__(self, module: Any, given: Given) -> None:
        super().__init__(module, given)
        layer, strategy = self._layer, self._layer.measurement_strategy
        if strategy.type.name not in ("PROBABILITIES", "MODE_EXPECTATIONS"):
            raise ModelError(
                "The layer returns a state's amplitudes, which no detector can measure. Let it "
                "return probabilities or mode expectations."
            )
        layer.return_object = False
        groupings = strategy.grouping, getattr(self._module, "post_processing", None)
        self._groupings: list[Any] = [each for each in groupings if hasattr(each, "output_size")]
        self.n_outputs = (layer, *self._groupings)[-1].output_size

    def _called(self, x: torch.Tensor) -> torch.Tensor:
        return self._module(x) if self.n_inputs else self._module().expand(len(x), -1)

    def _traced(self) -> PhotonSimulator:
        self._check_can_be_simulated()
        summary = None
        if self._layer.measurement_strategy.type.name == "MODE_EXPECTATIONS":
            summary = csr_array(self._outcomes.astype(float))
        for grouping in self._groupings:
            summary = _as_matrix(grouping) if summary is None else summary @ _as_matrix(grouping)
        trace = Trace()
        parts = self._parts(
            trace, trace.inputs(self.n_inputs), trace.weights(len(self.layout.flat))
        )
        return self._simulator(trace, parts, self._detection(summary))


def _as_matrix(grouping: Any) -> csr_array:
    """Each value goes to one group. The gradient of the numbered groups' sum says which."""
    values = torch.zeros(1, grouping.input_size, dtype=torch.float64)
    with torch.enable_grad():
        numbered = grouping(values.requires_grad_()) * torch.arange(grouping.output_size)
        groups = torch.autograd.grad(numbered.sum(), values)[0][0].long().numpy()
    places = np.arange(len(groups)), groups
    return csr_array((np.ones(len(groups)), places), (len(groups), grouping.output_size))
