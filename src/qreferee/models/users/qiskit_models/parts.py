"""The quantum parts of a Qiskit model, each read once."""

import sys
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import SparsePauliOp
from qiskit_machine_learning.algorithms import VQC
from qiskit_machine_learning.kernels import BaseKernel
from qiskit_machine_learning.neural_networks import EstimatorQNN, SamplerQNN

from qreferee.circuits import qiskit_kernels, qiskit_networks
from qreferee.circuits.circuit import Circuit
from qreferee.circuits.qiskit_primitives import Execution
from qreferee.circuits.qiskit_states import steps
from qreferee.errors import ModelError
from qreferee.models.products.structure import structure_of
from qreferee.models.users.circuit_reading import ReadCircuit

_MOST_KEPT = 16


class Unswappable(ModelError):
    """The model uses its quantum part in a way that no other part could follow."""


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
    """The readings of one model's kernels and networks.

    A model that builds them anew in each fit gets the readings of the equal ones before.
    """

    def __init__(self, ideal: bool) -> None:
        """With `ideal`, they leave out the noise of any backend."""
        self._ideal = ideal
        self._of_objects: WeakKeyDictionary[Any, dict[int, Part]] = WeakKeyDictionary()
        self._of_contents: dict[str, Part] = {}

    def of(self, holder: Any, classes: int) -> Part:
        """That of a kernel, or of a model's network, to which a VQC gives an output a class."""
        known = self._of_objects.setdefault(holder, {})
        if classes not in known:
            is_kernel = isinstance(holder, BaseKernel)
            known[classes] = self._kernel(holder) if is_kernel else self._network(holder, classes)
        return known[classes]

    def _kernel(self, kernel: Any) -> Part:
        execution = qiskit_kernels.execution_of(kernel)
        if reason := qiskit_kernels.why_no_fidelity(kernel):
            raise Unswappable(f"{reason}.")
        roles = getattr(kernel, "training_parameters", ()), qiskit_kernels.assigned_weights(kernel)
        return self._read(
            _contents(kernel.feature_map, execution, *roles),
            lambda: Part(qiskit_kernels.read_kernel(kernel, self._ideal), execution, True),
        )

    def _network(self, model: Any, classes: int) -> Part:
        network = copy(model.neural_network)
        if not isinstance(network, EstimatorQNN | SamplerQNN):
            raise Unswappable(f"no circuit can be seen in a {type(network).__name__}.")
        if isinstance(model, VQC) and isinstance(network, SamplerQNN):
            network.set_interpret(model.interpret, classes)
        execution = qiskit_networks.execution_of(network)
        if isinstance(network, SamplerQNN):
            outputs = [network.output_shape, qiskit_networks.interpretation(network)[1]]
        else:
            outputs = [SparsePauliOp(each).to_list() for each in network.observables]
        roles = network.input_params, network.weight_params
        contents = _contents(network.circuit, execution, type(network), *roles, *outputs)
        return self._read(
            contents,
            lambda: Part(qiskit_networks.read_network(network, self._ideal), execution, False),
        )

    def _read(self, contents: str, read: Callable[[], Part]) -> Part:
        if contents not in self._of_contents:
            if len(self._of_contents) == _MOST_KEPT:
                del self._of_contents[next(iter(self._of_contents))]
            self._of_contents[contents] = read()
        return self._of_contents[contents]


def _contents(circuit: Any, execution: Execution, *more: Any) -> str:
    """A text that is the same for two parts that were built alike."""
    gates = [
        (gate.name, qubits, getattr(gate, "operator", None), *getattr(gate, "params", ()))
        for gate, qubits in steps(circuit, range(circuit.num_qubits))
    ]
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return _spelt([gates, execution, execution.noise and execution.noise.to_dict(), *more])


def _spelt(value: Any) -> str:
    """The `repr` of a parameter holds an id that is new each time, but its `str` does not."""
    is_list = isinstance(value, list | tuple | ParameterVector)
    return f"({', '.join(map(_spelt, value))})" if is_list else str(value)
