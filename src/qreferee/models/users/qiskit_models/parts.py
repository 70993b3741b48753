"""The quantum parts of a Qiskit model, each read once, and what one arm makes of them."""

from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from qiskit_machine_learning.algorithms import VQC

from qreferee.circuits import qiskit_kernels, qiskit_networks
from qreferee.circuits.circuit import Circuit
from qreferee.circuits.qiskit_primitives import Execution
from qreferee.errors import ModelError
from qreferee.findings import Departure
from qreferee.models.contract import FailedTrial, Request
from qreferee.models.products.structure import structure_of
from qreferee.models.users.circuit_reading import ReadCircuit
from qreferee.models.users.qiskit_models.keys import QiskitKeys


class WrongWidth(ModelError):
    """Rows of `given` values reached a circuit that takes another number."""

    def __init__(self, wanted: int, given: int) -> None:
        super().__init__(f"its circuit takes {wanted} values, but rows of {given} reach it.")
        self.wanted, self.given = wanted, given


class Unswappable(ModelError):
    """The model uses a kernel in a way that leaves a classical one nothing to be fitted on."""


class Part(ReadCircuit):
    """The circuit of a kernel or a network, and how its primitive would have run it."""

    def __init__(self, circuit: Circuit, execution: Execution, is_kernel: bool) -> None:
        super().__init__(circuit, is_kernel)
        self.execution = execution

    @cached_property
    def settings(self) -> int:
        """The circuits that a device runs for one row's outputs."""
        return self.circuit.cost().executions or 1

    @cached_property
    def structure(self) -> dict[str, Any]:
        """The keys of the products that follow its encoding."""
        return structure_of(self.circuit, "kernel" if self.is_kernel else "trained")


class Parts:
    """The readings of one model's kernels and networks."""

    def __init__(self) -> None:
        # Each object is kept beside its reading, so that its id stays its own.
        self._read: dict[Any, tuple[Any, Part]] = {}

    def of_kernel(self, kernel: Any) -> Part:
        if id(kernel) not in self._read:
            circuit = qiskit_kernels.read_kernel(kernel)
            self._read[id(kernel)] = (
                kernel,
                Part(circuit, qiskit_kernels.execution_of(kernel), True),
            )
        return self._read[id(kernel)][1]

    def of_network(self, model: Any, classes: int) -> Part:
        """That of a trainable model's network. A VQC gives it an output for each class."""
        key = id(model), classes if isinstance(model, VQC) else None
        if key not in self._read:
            network = copy(model.neural_network)
            if isinstance(model, VQC):
                network.set_interpret(model.interpret, classes)
            circuit = qiskit_networks.read_network(network)
            self._read[key] = model, Part(circuit, qiskit_networks.execution_of(network), False)
        return self._read[key][1]


@dataclass
class Use:
    """A part as it was last fitted: the rows that reached it, its weights, and its work."""

    part: Part
    rows: np.ndarray
    weights: np.ndarray | None = None
    n_parameters: int = 0
    passes: int = 0
    executions: int = 0


@dataclass
class Swap:
    """One arm's setting, which all parts of its model share, and what they did in its fit."""

    arm: QiskitKeys
    request: Request
    parts: Parts
    uses: dict[Part, Use] = field(default_factory=dict)
    departures: dict[str, Departure] = field(default_factory=dict)
    # A grid search hides the errors of its candidates, so the last one is kept here.
    failure: ModelError | None = None

    @property
    def classifies(self) -> bool:
        return self.request.task == "classification"

    def use(self, part: Part, rows: np.ndarray) -> Use:
        """Note that a part is being fitted on these rows."""
        if rows.shape[1] != part.circuit.n_inputs:
            raise self.failed(WrongWidth(part.circuit.n_inputs, rows.shape[1]))
        scaled = self.arm.row_scale * rows
        if not self.arm.stand_in:
            part.check_on(scaled)
        self.uses[part] = Use(part, scaled)
        return self.uses[part]

    def shots(self, part: Part) -> int | None:
        """A classical part draws none."""
        if self.arm.is_derived or self.arm.exact:
            return None
        return self.arm.shots or part.execution.shots

    def finite(self, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            raise self.failed(FailedTrial("its circuit gives NaN on some training rows"))
        return values

    def failed(self, error: ModelError) -> ModelError:
        self.failure = error
        return error

    def departs(self, sentence: str, **effects: bool) -> None:
        self.departures[sentence] = Departure(sentence=sentence, **effects)

    def __deepcopy__(self, memo: Any) -> Self:
        return self
