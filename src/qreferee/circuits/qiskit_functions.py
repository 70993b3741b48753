"""A Python function that builds a Qiskit circuit from a row, and perhaps from weights."""

import warnings
from collections.abc import Callable, Iterator
from numbers import Number
from typing import Any

import numpy as np
from qiskit.circuit import ParameterExpression, ParameterVector, QuantumCircuit
from qiskit.circuit.library import GlobalPhaseGate

from qreferee.circuits.arguments import Given, bind
from qreferee.circuits.qiskit_source import QiskitSource, gates_and_measured
from qreferee.circuits.qiskit_states import steps
from qreferee.circuits.row_length import Recording, find_row_length
from qreferee.circuits.symbols import Untraceable
from qreferee.circuits.weights import WeightLayout
from qreferee.errors import ModelError

# Values that a function may single out with ==, beside those that are written in it.
_NOTABLE = (0, 1, -1, 2, 3)
_MOST_NOTABLE = 16


class QiskitFunction(QiskitSource):
    """It is called on parameters to be traced, and on numbers for Qiskit's own outputs."""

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
        self._rows = self.made_up_rows(6)
        self._take(self._built(self._rows[0], self.layout.flat), given)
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
        gates, measured = gates_and_measured(self._built(row, weights))
        if (gates.num_qubits, measured) != (self.n_qubits, self._measured):
            raise ModelError("The function must use and measure the same qubits for every row.")
        return gates

    def _free(self, row: np.ndarray, weights: np.ndarray) -> tuple[Any, dict[Any, Any]]:
        inputs, trained = _parameters("x", row), _parameters("θ", weights)
        try:
            circuit = self._bound(inputs, trained)
        except Exception as error:
            raise Untraceable("it needs numbers, and fails on Qiskit's parameters") from error
        # A parameter answers == and `if` without complaint, and so may take a wrong branch.
        held = self.layout.flat
        for numbers in self._telling_rows() if row.dtype == object else [row]:
            bound = circuit.assign_parameters(
                _paired([*inputs, *trained], [*numbers, *held]), strict=False
            )
            if not _same_gates(bound, self._bound(numbers, held)):
                raise Untraceable("it builds other gates from numbers than from parameters")
        return circuit, _paired([*inputs, *trained], [*row, *weights])

    def _telling_rows(self) -> Iterator[np.ndarray]:
        written = [
            value for value in self._function.__code__.co_consts if type(value) in (int, float)
        ]
        values = list(dict.fromkeys([*_NOTABLE, *written]))[:_MOST_NOTABLE]
        yield from self._rows
        yield from filter(self.accepts, np.outer(values, np.ones(self.n_inputs)))


def _parameters(name: str, values: np.ndarray) -> np.ndarray:
    """Qiskit's parameters in place of symbols. Numbers stay as they are."""
    if values.dtype != object:
        return values
    return np.fromiter(ParameterVector(name, len(values)), dtype=object, count=len(values))


def _paired(keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    pairs = zip(keys, values, strict=True)
    return {key: value for key, value in pairs if isinstance(key, ParameterExpression)}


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


def _same_gates(first: Any, second: Any) -> bool:
    (names, numbers), (other_names, others) = _listed(first), _listed(second)
    alike = names == other_names and numbers.shape == others.shape
    return alike and np.allclose(numbers, others, rtol=1e-9, atol=1e-12)
