"""What MerLin's layers and kernels share. Their flat weights follow `parameters()`."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
import perceval as pcvl
import torch
from scipy.sparse import csr_array
from torch.overrides import TorchFunctionMode

from qreferee.circuits.arguments import Given
from qreferee.circuits.photonic.components import (
    Translator,
    check_phases_repeat,
    detector_response,
    drawing,
    is_noisy,
)
from qreferee.circuits.photonic.source import PhotonicSource, ThroughLibrary
from qreferee.circuits.symbols import Trace, Untraceable
from qreferee.circuits.weights import WeightLayout
from qreferee.errors import ModelError
from qreferee.simulators.backend import Backend
from qreferee.simulators.photonic.counts import Noise
from qreferee.simulators.photonic.detection import Detection, loss_response
from qreferee.simulators.photonic.layers import Layers
from qreferee.simulators.photonic.optics import Block, Optics, Phase
from qreferee.simulators.photonic.simulator import PhotonSimulator, check_photons, sources_of


class MerlinSource(PhotonicSource):
    """It works on a copy of the module, in double precision."""

    library = "MerLin"
    weights_drawn = False
    # A module that was made in single precision keeps its fixed matrices rounded.
    tolerance = 1e-4
    _layer: Any

    def __init__(self, module: Any, given: Given) -> None:
        super().__init__(given)
        name = type(module).__name__
        for key in ("input_state", "outputs", "detectors", "noise", "inputs"):
            if getattr(given, key) is not None:
                raise ModelError(f"MerLin's {name} has its own settings, so it takes no `{key}`.")
        for part in module.modules():
            owner = next((kind for kind in type(part).__mro__ if "forward" in vars(kind)), object)
            homes = owner.__module__, type(vars(part).get("forward", self)).__module__
            if not all(home.startswith(("merlin.", "torch.", "qreferee.")) for home in homes):
                raise ModelError(
                    f"{owner.__name__} has a `forward` of its own, which cannot be read. Move what "
                    "it adds into a module that holds a plain QuantumLayer."
                )
            if getattr(part, "memristive_state", None):
                raise ModelError(
                    "The layer has memristors, so its outputs depend on the rows that came before."
                )
        self._module = _plain_copy(module).cpu().double().requires_grad_().eval()
        self._layer = layer = next(m for m in self._module.modules() if hasattr(m, "thetas"))
        self.n_inputs = getattr(module, "input_size", layer.input_size)
        self.n_photons, self.n_modes = layer.n_photons, layer.circuit.m
        if given.n_inputs not in (None, self.n_inputs):
            raise ModelError(f"n_inputs is {given.n_inputs}, but the {name} takes {self.n_inputs}.")
        check_photons([self.n_photons] + [0] * (self.n_modes - 1))
        check_phases_repeat(layer.circuit, layer.noise)
        self.noisy = is_noisy(layer.noise)
        own = WeightLayout({key: value.detach() for key, value in module.named_parameters()})
        flat = own.flatten(given.weights)
        self.layout = WeightLayout(own.split(flat, torch.tensor))

    def readings(self) -> list[Callable[[], PhotonSimulator]]:
        return [self._traced]

    def through_library(self, reason: str, twin: bool) -> Backend:
        return _ThroughMerlin(self, reason, twin)

    def draw(self) -> str:
        return drawing(pcvl.Experiment(self._layer.circuit))

    def forward(self, x: torch.Tensor, w: np.ndarray) -> torch.Tensor:
        """The module's outputs at these weights."""
        with torch.no_grad():
            for parameter, values in zip(self.parameters, self._pieces(w), strict=True):
                parameter.copy_(torch.tensor(values))
        return self._called(x)

    @property
    def parameters(self) -> list[torch.Tensor]:
        return list(self._module.parameters())

    def library_features(
        self,
        x: np.ndarray,
        w: np.ndarray,
        twin: bool,
        draw: Callable[[np.ndarray], np.ndarray] | None,
    ) -> np.ndarray:
        with torch.no_grad():
            values = self.forward(torch.tensor(x), w).numpy()
        if draw is None:
            return values
        if self._layer.measurement_strategy.type.name != "PROBABILITIES":
            raise ModelError("Only MerLin can run this layer, so its expectations take no shots.")
        rest = np.maximum(1 - values.sum(axis=1, keepdims=True), 0)
        return draw(np.hstack([values, rest]))[:, :-1]

    @abstractmethod
    def _called(self, x: torch.Tensor) -> torch.Tensor:
        """The module's outputs, (rows, outputs)."""

    @abstractmethod
    def _traced(self) -> PhotonSimulator:
        """The module on the simulator."""

    def _pieces(self, flat: np.ndarray) -> list[np.ndarray]:
        return list(self.layout.split(flat, lambda piece: piece).values())

    def _parts(self, trace: Trace, row: np.ndarray, weights: np.ndarray) -> Iterator[Block | Phase]:
        layer, values = self._layer, dict[str, Any]()
        names = layer.computation_process.converter.spec_mappings
        for (key, _), piece in zip(layer.named_parameters(), self._pieces(weights), strict=True):
            values |= dict(zip(names[key], piece, strict=True))
        inputs = [name for prefix in layer.input_parameters for name in names[prefix]]
        for name, scales in zip(inputs, self._encoding(), strict=True):
            values[name] = sum(scale * row[i] for i, scale in enumerate(scales.tolist()) if scale)
        return Translator(trace, values, wraps=False).parts(layer.circuit)

    def _encoding(self) -> np.ndarray:
        """The layer's encoding, which is linear, as a matrix of (angles, inputs)."""
        layer = self._layer
        if not self.n_inputs:
            return np.empty((0, 0))
        angles = layer.prepare_parameters([torch.eye(self.n_inputs, dtype=torch.float64)])
        return torch.cat(angles[len(layer.thetas) :], dim=1).numpy().T

    def _simulator(self, trace: Trace, parts: Any, detection: Detection) -> PhotonSimulator:
        state, model = tuple(self._layer.input_state), self._layer.noise or pcvl.NoiseModel()
        optics = Optics(
            self.n_modes, tuple(parts), trace.expressions, self.row_length, len(self.layout.flat)
        )
        noise = Noise(indistinguishability=model.indistinguishability)
        return PhotonSimulator(Layers(optics, sources_of(state)), state, detection, noise)

    def _check_can_be_simulated(self) -> None:
        layer = self._layer
        if not isinstance(layer.input_state, pcvl.BasicState | list):
            raise Untraceable("its input is not a plain Fock state")
        if layer.noise and (layer.noise.g2 or layer.noise.phase_imprecision):
            raise Untraceable("its noise model has g2 or rounded phases")

    @cached_property
    def _outcomes(self) -> np.ndarray:
        return np.array(self._layer.output_keys, np.uint8)

    @cached_property
    def _responses(self) -> list[np.ndarray]:
        layer, n = self._layer, self.n_photons
        model = layer.noise or pcvl.NoiseModel()
        loss = loss_response(n, model.brightness * model.transmittance)
        responses = [loss @ detector_response(each, n) for each in layer.detectors]
        if layer.measurement_strategy.occupancy_readout:
            return [each @ detector_response(pcvl.Detector.threshold(), n) for each in responses]
        return responses

    def _detection(self, summary: csr_array | None) -> Detection:
        # Outside its Fock space, MerLin drops the bunched states before any photon is lost.
        bunched = None if self._layer.computation_space.name == "FOCK" else False
        return Detection.of(self.n_photons, self._outcomes, self._responses, summary, bunched)


class _DetachingCopies(TorchFunctionMode):
    """MerLin keeps the tensors of its last call, and those within a graph refuse to be copied."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


def _plain_copy(module: Any) -> Any:
    """A copy without the `forward` that `accelerate` gives a module, which would lead back here."""
    left_out = {
        id(vars(part)["forward"]): None for part in module.modules() if "forward" in vars(part)
    }
    with _DetachingCopies():
        copied = deepcopy(module, left_out)
    for part in copied.modules():
        vars(part).pop("forward", None)
    return copied


class _ThroughMerlin(ThroughLibrary):
    """Its gradients are Torch's."""

    source: MerlinSource

    def gradient(self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        return self.gradients(x, w, cotangent)[0]

    def gradients(
        self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = torch.tensor(x, requires_grad=True)
        with torch.enable_grad():
            total = (self.source.forward(rows, w) * torch.tensor(cotangent)).sum()
        leaves = [rows, *self.source.parameters]
        by_rows, *by_weights = torch.autograd.grad(total, leaves, materialize_grads=True)
        return np.concatenate([np.empty(0), *by_weights]), by_rows.numpy()
