"""What a QNode's device does to a circuit beyond its gates, and where to run a changed tape."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pennylane as qml

from qreferee.circuits.pennylane_tapes import has_channels
from qreferee.errors import ModelError

_OWN_NAMES = ("default.", "lightning.", "reference.")
_OWN_MODULES = ("pennylane.devices", "pennylane_lightning")


class Device:
    """A QNode's device, with the noise model that was given beside it, if any."""

    def __init__(self, device: Any, noise_model: Any) -> None:
        if noise_model is not None and not isinstance(noise_model, qml.NoiseModel):
            raise ModelError(
                "For a PennyLane circuit, `noise` must be a strength or a qml.NoiseModel, but it "
                f"is a {type(noise_model).__name__} from {type(noise_model).__module__}."
            )
        self._device, self._noise_model = device, noise_model
        base = device
        while hasattr(base, "original_device"):
            base = base.original_device
        # Another maker's device, or a subclass, may add noise that no tape shows.
        self.is_foreign = not (
            base.name.startswith(_OWN_NAMES) and type(base).__module__.startswith(_OWN_MODULES)
        )
        self._has_transforms = base is not device and not self.is_foreign
        self._readout = None if self.is_foreign else getattr(base, "readout_err", None)
        self.bond = getattr(base, "_max_bond_dim", None)  # of default.tensor
        # default.mixed accepts `readout_prob`, but fails on it or ignores it as it measures.
        self.runs_as_given = noise_model is None and self._readout is None

    def noise_transforms(self, wires: Sequence[Any]) -> list[Any]:
        """Functions that put the noise of the device and the model among a batch's gates."""
        transforms = [self._device.preprocess_transforms()] if self._has_transforms else []
        if self._noise_model is not None:
            transforms.append(lambda tapes: qml.add_noise(tapes, self._noise_model))
        if self._readout:
            transforms.append(lambda tapes: _misread(tapes, self._readout, wires))
        return transforms

    def run(
        self, tapes: Sequence[Any], wires: Sequence[Any], rng: np.random.Generator | None = None
    ) -> Any:
        """The results of tapes that have been through `noise_transforms`."""
        device = self._device
        if not self.is_foreign:
            name = "default.mixed" if any(map(has_channels, tapes)) else "default.qubit"
            every_wire = dict.fromkeys([*wires, *(wire for tape in tapes for wire in tape.wires)])
            device = qml.device(name, wires=list(every_wire), seed=rng)
        return qml.execute(tapes, device)


@qml.transform
def _misread(tape: Any, chance: float, wires: Sequence[Any]) -> tuple[list[Any], Any]:
    """A flip of the outcome in any basis shrinks the Bloch vector, as depolarising noise does."""
    with qml.QueuingManager.stop_recording():
        errors = [qml.DepolarizingChannel(1.5 * chance, wire) for wire in wires]
    return [tape.copy(operations=[*tape.operations, *errors])], lambda results: results[0]
