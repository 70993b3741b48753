"""A Python function that builds a Qiskit circuit from a row, and perhaps from weights."""

import warnings
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression, QuantumCircuit
from qiskit.circuit.library import GlobalPhaseGate

from qreferee.circuits.arguments import Given, bind
from qreferee.circuits.qiskit_source import QiskitSource, gates_and_measured
from qreferee.circuits.qiskit_states import steps
from qreferee.circuits.row_length import Recording, find_row_length
from qreferee.circuits.stand_ins import standing_in
from qreferee.circuits.symbols import Kind, Symbol, Trace, symbols
from qreferee.circuits.weights import WeightLayout
from qreferee.errors import ModelError
from qreferee.simulators.gates.expressions import Node


class _Parameter(Symbol, Parameter):
    """A symbol that Qiskit's gates accept.

    Qiskit's own parameters answer == and `if` without complaint, and simplify as NumPy does not.
    """

    def __new__(cls, trace: Trace, node: Node, kind: Kind) -> "_Parameter":
        return Parameter.__new__(cls, f"{kind}{node}")


class _Parameters:
    """Makes the symbols of one trace, and knows them again when Qiskit hands back plain ones."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._by_name: dict[str, _Parameter] = {}

    def symbol(self, node: Node, kind: Kind) -> Symbol:
        made = _Parameter(self._trace, node, kind)
        return self._by_name.setdefault(made.name, made)

    def of(self, values: np.ndarray) -> np.ndarray:
        """Symbols as parameters. Numbers stay as they are."""
        if values.dtype != object:
            return values
        return symbols([self.symbol(value.node, value.kind) for value in values])

    def __getitem__(self, parameter: Parameter) -> Symbol:
        return self._by_name[parameter.name]


class QiskitFunction(QiskitSource):
    """It is called on symbols to be traced, and on numbers for Qiskit's own outputs."""

    library = "Qiskit"
    may_be_random = True

    def __init__(self, function: Callable[..., Any], given: Given) -> None:
        self._function, self._binding = function, bind(function, given)
        self.row_arguments, self.from_variables = self._binding.rows, self._binding.from_variables
        if len(self.row_arguments) != 1:
            raise ModelError("A function that builds a Qiskit circuit must take one row.")
        self.layout = WeightLayout(self._binding.weights)
        self.weights_drawn = self._binding.weights_drawn
        self.n_inputs, _ = find_row_length(self._record, [None], given, self.row_arguments[0], True)
        self._take(self._built(self.made_up_rows(1)[0], self.layout.flat), given)
        self._survey(self._edited(self._circuit))
        self._form = self.n_qubits, self._measured
        if free := self._circuit.parameters:
            raise ModelError(
                f"The function leaves the parameter '{free[0].name}' without a value. Assign it, "
                "or take the weights as an argument."
            )

    def accepts(self, row: np.ndarray) -> bool:
        return self._record(None, row).error is None

    def _built(self, row: np.ndarray, weights: np.ndarray) -> Any:
        keywords = self._binding.keywords(
            [row.copy()], self.layout.split(weights, lambda piece: piece.copy()[()])
        )
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            circuit = self._function(**keywords)
        if not isinstance(circuit, QuantumCircuit):
            raise ModelError(
                "A function of a row must be a QNode or return a Qiskit QuantumCircuit, but this "
                f"one returns a {type(circuit).__name__}."
            )
        return circuit

    def _record(self, form: None, row: np.ndarray) -> Recording:
        try:
            circuit = self._built(row, self.layout.flat)
            names, numbers = _listed(circuit)
            if not np.isfinite(numbers).all():
                raise ValueError("an angle is not a finite number")
        except ModelError:
            raise
        except Exception as error:
            return Recording(0, error=error)
        return Recording(len(names), circuit.num_qubits, (names, numbers.tobytes()))

    def _bound(self, row: np.ndarray, weights: np.ndarray) -> Any:
        gates, measured = gates_and_measured(self._built(row, weights), self._noise is not None)
        if (gates.num_qubits, measured) != self._form:
            raise ModelError("The function must use and measure the same qubits for every row.")
        return self._edited(gates)

    def _free(self, trace: Trace, row: np.ndarray, weights: np.ndarray) -> tuple[Any, Any]:
        parameters = _Parameters(trace)
        trace.symbol = parameters.symbol
        try:
            with standing_in(self._function):
                return self._bound(parameters.of(row), parameters.of(weights)), parameters
        except Exception:
            trace.refuse("it needs numbers, and fails on Qiskit's parameters")


def _listed(circuit: Any) -> tuple[list[Any], np.ndarray]:
    """A circuit's operations with their qubits, and all their numbers, but for global phases."""
    names, numbers = [], [np.empty(0, dtype=complex)]
    for operation, qubits in steps(circuit, range(circuit.num_qubits)):
        if isinstance(operation, GlobalPhaseGate):
            continue
        names.append((operation.name, qubits))
        for value in getattr(operation, "params", ()):
            if isinstance(value, ParameterExpression) and not value.parameters:
                value = value.numeric()
            if isinstance(value, Number | np.ndarray):
                numbers.append(np.ravel(np.asarray(value)))
            elif isinstance(value, str):
                names.append((value, qubits))
    return names, np.concatenate(numbers)
