"""What a model can do besides being fitted. Claims ask for these, never for a model by name.

A model has an ability by inheriting its class. An ability that changes the model returns another
one, which makes the same random draws from the same request.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from qreferee.models.contract import Model, Request, Shape

if TYPE_CHECKING:
    import numpy as np

Channel = Literal["depolarising", "dephasing", "amplitude_damping"]
Emulator = Literal["mean_field", "gates_removed"]


@dataclass(frozen=True)
class Cost:
    """The counted cost of one predicted row. `shots` span all executions and settings."""

    multiply_adds: float
    shots: float


class Sampled(ABC):
    """A model whose outputs can be means over shots. Its field `shots` is None if they are not."""

    @abstractmethod
    def without_shots(self) -> Model:
        """The same model with exact expectations."""

    @abstractmethod
    def largest_outcome(self, fitted: Any, z: "np.ndarray") -> float:
        """The most that one shot can give any feature, in size: 1 for Paulis and probabilities."""

    def shot_records(self, fitted: Any, z: "np.ndarray") -> "list[np.ndarray]":
        """Each setting's ±1 outcomes as (rows, shots, qubits), or none if only counts are drawn."""
        return []


class Noisy(ABC):
    """A model whose qubits can be put through a noise channel."""

    @property
    def suffers_noise(self) -> bool:
        """False for a setting that makes the model classical, such as a mean-field twin."""
        return True

    @abstractmethod
    def under_noise(self, channel: Channel, strength: float) -> Model:
        """The same model, with the channel on its qubits after each step or gate."""

    @abstractmethod
    def noise_fault(self) -> str | None:
        """Why no channel can be added, as words to follow the arm's name. None if one can."""

    def noisy_seconds(self, shape: Shape) -> float:
        """A rough time for all rows under noise, which only sizes jobs."""
        return shape.rows * 1e-3


class Emulated(ABC):
    """A model with classical stand-ins, whose columns answer to its own one by one."""

    @abstractmethod
    def emulators(self) -> dict[Emulator, Model]:
        """The stand-ins, all without shots. "mean_field" is always among them."""

    @property
    def is_product(self) -> bool | None:
        """Whether the parameters keep the qubits unentangled, or None if only a run can tell."""
        return None

    @abstractmethod
    def on_whole_state(self) -> Model:
        """The same model, simulated without any shortcut that an emulator also takes."""


class CountedOnRows(ABC):
    """A model whose cost shows only when it is given rows, so that a probe has to count it."""

    @abstractmethod
    def count(self, request: Request, z: "np.ndarray") -> Cost:
        """The cost before any shared readout, given the training rows `z`."""


class Coupled(ABC):
    """A model whose qubits or spins interact as strongly as its field `coupling` says."""

    @abstractmethod
    def interaction_time(self, inputs: int) -> float:
        """The two-qubit interaction time of one row with that many inputs."""


class Entangling(ABC):
    """A model that can measure the entanglement of its own state."""

    @abstractmethod
    def entropy(self, fitted: Any, z: "np.ndarray", cut: str) -> float | None:
        """Mean entropy over its maximum, across "halves" or "checkerboard". None if mixed."""
