"""What every way of running a circuit offers, whatever the circuit is made of."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from qreferee.errors import ModelError
from qreferee.simulators import differences

# What is wanted of a circuit: its outputs, or its state, as a kernel needs.
Wanted = Literal["outputs", "state"]


class TooLarge(ModelError):
    """What was asked of a circuit is past the limits of every method. Its twins may still run."""


@dataclass(frozen=True)
class RowCost:
    """What one row costs. A count is None if it is not known.

    `method` completes the phrase "computed with", as in "a state vector of 8 qubits".
    `multiply_adds` are ours, and `executions` are the circuits that a device would run. The cost
    of a state may also have the multiply-adds of its `overlap` with one other.
    """

    method: str
    multiply_adds: int | None
    executions: int | None
    overlap: int | None = None
    # Whether each measurement would draw shots of its own, and not share bit strings.
    draws_apart: bool = False


class Backend(ABC):
    """Runs one circuit on rows `x`, (rows, inputs), with one flat vector of weights `w`.

    A row's results, shots included, do not depend on the other rows, unless a library draws the
    shots. A row outside the circuit's domain gives NaN. What a back end cannot do, or cannot do
    at this size, it refuses with a `ModelError` or `TooLarge` when it is asked.
    """

    @abstractmethod
    def features(
        self, x: np.ndarray, w: np.ndarray, shots: int | None = None, seed: int = 0
    ) -> np.ndarray:
        """The outputs, (rows, outputs). They are exact unless `shots` is given."""

    @abstractmethod
    def kernel(
        self,
        x: np.ndarray,
        y: np.ndarray | None,
        w: np.ndarray,
        shots: int | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        """The overlap of each row's state with that of each row of `y`, which is `x` if None."""

    @abstractmethod
    def cost(self, of: Wanted = "outputs") -> RowCost:
        """How a row's outputs or its state are computed, and what that costs."""

    def cost_on(self, x: np.ndarray, w: np.ndarray, of: Wanted = "outputs") -> RowCost:
        """The cost of the hardest of these rows, for a method whose cost depends on the row."""
        return self.cost(of)

    def gradient(self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        """The derivatives of sum(cotangent × features) by the weights."""
        return differences.by_weights(self.features, x, w, cotangent)

    def gradients(
        self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same, and also the derivatives by the inputs, (rows, inputs)."""
        by_inputs = differences.by_inputs(self.features, x, w, cotangent)
        return self.gradient(x, w, cotangent), by_inputs

    def diagnostics(self, x: np.ndarray, w: np.ndarray) -> dict[str, float]:
        """Named figures that describe the circuit on these rows."""
        return {}
