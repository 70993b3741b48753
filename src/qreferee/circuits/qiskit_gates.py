"""Turn a Qiskit circuit into the gate list.

Qubit k is wire k. Qiskit's first qubit is the least significant bit of a matrix or a state, so
those list their wires in reverse.
"""

import ast
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from qiskit.circuit import AnnotatedOperation, ControlledGate, Parameter, ParameterExpression
from qiskit.circuit import library as standard
from qiskit.quantum_info import Operator, SparsePauliOp

from qreferee.circuits import parts
from qreferee.circuits.qiskit_noise import DeviceError, channel_of, is_noise, row_by_row
from qreferee.circuits.symbols import Symbol, Trace, Untraceable
from qreferee.simulators.gates.program import (
    READOUT,
    Gate,
    Matrix,
    Part,
    PauliSum,
    Permutation,
    Phase,
    Process,
    Wires,
    with_errors,
)

_STANDARD_NAMES = frozenset(standard.get_standard_gate_name_mapping())
_ROTATIONS = {
    standard.RXGate: "X", standard.RYGate: "Y", standard.RZGate: "Z", standard.RXXGate: "XX",
    standard.RYYGate: "YY", standard.RZZGate: "ZZ", standard.RZXGate: "ZX",
}  # fmt: skip
_IDLE = (standard.IGate, standard.Barrier, standard.Reset)
_ARITHMETIC: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.Pow: operator.pow, ast.USub: operator.neg,
}  # fmt: skip
_FUNCTIONS = ("sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "abs", "sign", "conj")
PREPARATIONS = ("initialize", "state_preparation", "ParameterizedInitialize")


class CircuitReader:
    """Reads instructions. `values` gives each free parameter's number or symbol."""

    def __init__(self, trace: Trace, values: Any) -> None:
        self._trace, self._values = trace, values
        self._known: dict[str, Any] = {}
        self._touched: set[int] = set()

    def gates(self, circuit: Any, wires: Wires) -> list[Gate]:
        gates: list[Gate] = []
        found: list[Gate] = []
        if isinstance(circuit.global_phase, ParameterExpression) or circuit.global_phase:
            gates.append(Gate("global_phase", (self._phase(circuit.global_phase),)))
        places = dict(zip(circuit.qubits, wires, strict=True))
        for instruction in circuit.data:
            own = tuple(places[qubit] for qubit in instruction.qubits)
            operation = instruction.operation
            if isinstance(operation, DeviceError) and operation.name != READOUT and found:
                gates[-1:] = with_errors(gates[-1], [_process(operation, own)])
                continue
            gates += (found := self._gates(operation, own))
            self._touched |= parts.touched_by(found)
        return gates

    def _gates(self, operation: Any, wires: Wires) -> list[Gate]:
        """A block gives its gates. A standard gate stays one gate, for the twins' sake."""
        name = operation.name
        if isinstance(operation, _IDLE) or name == "delay":
            return []
        if is_noise(operation):
            return [Gate(name, (_process(operation, wires),))]
        if direct := self._parts(operation, wires):
            return [Gate(name, direct)]
        if has_commuting_terms(operation):
            return self._rotations(operation, wires)
        # A cu gate has a phase that its base gate lacks.
        if isinstance(operation, ControlledGate) and not isinstance(operation, standard.CUGate):
            count = operation.num_ctrl_qubits
            if count + operation.base_gate.num_qubits == len(wires):
                controls = tuple((wires[k], operation.ctrl_state >> k & 1) for k in range(count))
                self._touched |= set(wires)
                return parts.controlled(self._gates(operation.base_gate, wires[count:]), controls)
        definition = getattr(operation, "definition", None)
        if definition is None:
            if _is_free(operation):
                raise Untraceable(f"{name} has no definition until its parameters have values")
            return [Gate(name, (Matrix(Operator(operation).data, wires[::-1]),))]
        gates = self.gates(definition, wires)
        return [parts.as_one_gate(name, gates)] if name in _STANDARD_NAMES else gates

    def _parts(self, operation: Any, wires: Wires) -> tuple[Part, ...]:
        """The parts of a gate that the gate list has a form for, or none."""
        kind, trace = getattr(operation, "base_class", None), self._trace
        values = (
            [] if isinstance(operation, AnnotatedOperation) else getattr(operation, "params", [])
        )
        if kind in _ROTATIONS:
            return (parts.pauli_rotation(trace, _ROTATIONS[kind], wires, self._value(values[0])),)
        if kind in (standard.PhaseGate, standard.U1Gate):
            return (self._phase(values[0], ((wires[0], 1),)),)
        if kind is standard.GlobalPhaseGate:
            return (self._phase(values[0]),)
        if kind in (standard.UGate, standard.U3Gate):
            theta, phi, lam = values
            turn = parts.pauli_rotation(trace, "Y", wires, self._value(theta))
            return (self._phase(lam, ((wires[0], 1),)), turn, self._phase(phi, ((wires[0], 1),)))
        if kind is standard.SwapGate:
            return (Permutation(wires, wires[::-1]),)
        if kind is standard.PermutationGate:
            return (Permutation(wires, tuple(wires[source] for source in operation.pattern)),)
        is_state = operation.name in PREPARATIONS and len(values) == 2 ** len(wires)
        if is_state and not self._touched & set(wires):
            state = np.array([self._value(value) for value in values], dtype=object)
            return (parts.amplitudes(trace, state, wires[::-1], normalise=True),)
        is_small = len(wires) <= parts.MOST_MATRIX_QUBITS and hasattr(operation, "__array__")
        # Qiskit's states take an evolution's exact matrix, which its definition only approximates.
        if isinstance(operation, standard.PauliEvolutionGate):
            is_small = len(wires) <= parts.MOST_MATRIX_QUBITS and not has_commuting_terms(operation)
        if kind is standard.UnitaryGate or (is_small and not _is_free(operation)):
            return (Matrix(np.asarray(operation.to_matrix(), dtype=complex), wires[::-1]),)
        return ()

    def _phase(self, angle: Any, controls: Any = ()) -> Phase:
        return Phase(self._trace.node(self._value(angle)), controls)

    def _rotations(self, evolution: Any, wires: Wires) -> list[Gate]:
        """exp(−i·t·H) as a rotation for each term."""
        gates = []
        for label, factor in evolution.operator.to_list():
            angle = 2 * self._value(evolution.time) * self._value(factor).real
            part = parts.pauli_rotation(self._trace, label[::-1], wires, angle)
            gates.append(Gate(evolution.name, (part,)))
        return gates

    def _value(self, value: Any) -> Any:
        if isinstance(value, Symbol) or not isinstance(value, ParameterExpression):
            return value
        if isinstance(value, Parameter):
            return self._values[value]
        if not value.parameters:
            return value.numeric()
        # Qiskit shows an expression's structure only as text, or through SymPy, which calls eval.
        text = str(value)
        if text not in self._known:
            free = list(value.parameters)
            renamed = {old: Parameter(f"renamed{place}") for place, old in enumerate(free)}
            values = {renamed[old].name: self._values[old] for old in free}
            tree = ast.parse(str(value.subs(renamed)), mode="eval")
            self._known[text] = _evaluated(tree.body, values)
        return self._known[text]


def _process(operation: Any, wires: Wires) -> Process:
    may_entangle = not isinstance(operation, DeviceError)
    return Process(row_by_row(channel_of(operation)), wires[::-1], may_entangle)


def has_commuting_terms(operation: Any) -> bool:
    """Whether this is an evolution under Pauli words that commute, so that their product is it."""
    if not isinstance(operation, standard.PauliEvolutionGate):
        return False
    terms = operation.operator
    return isinstance(terms, SparsePauliOp) and all(
        terms.paulis.commutes(word).all() for word in terms.paulis
    )


def _is_free(operation: Any) -> bool:
    values = getattr(operation, "params", [])
    return any(isinstance(value, ParameterExpression) and value.parameters for value in values)


def _evaluated(node: ast.expr, values: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(value=number):
            return number
        case ast.Name(id=name):
            return values[name]
        case ast.UnaryOp(op=sign, operand=operand):
            return _ARITHMETIC[type(sign)](_evaluated(operand, values))
        case ast.BinOp(left=left, op=sign, right=right):
            return _ARITHMETIC[type(sign)](_evaluated(left, values), _evaluated(right, values))
        case ast.Call(func=ast.Name(id=name), args=[argument]) if name in _FUNCTIONS:
            return getattr(np, name)(_evaluated(argument, values))
    raise Untraceable(f"an angle holds {ast.unparse(node)}, which the simulator does not have")


def pauli_sum(observable: SparsePauliOp) -> PauliSum:
    terms = observable.to_sparse_list()
    return PauliSum(
        tuple((float(factor.real), word, tuple(wires)) for word, wires, factor in terms)
    )
