"""A Qiskit circuit, as a function of one row and the flat weights."""

from copy import copy
from os import PathLike
from typing import Any

import numpy as np
from qiskit.circuit import ControlFlowOp, Gate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import (
    DensityMatrix,
    Operator,
    PauliList,
    SparseObservable,
    SparsePauliOp,
    partial_trace,
)

from qreferee.circuits import parts
from qreferee.circuits.arguments import Given
from qreferee.circuits.folding import FOLDED_QUBITS
from qreferee.circuits.openqasm import HOW_TO_DECLARE, read_openqasm
from qreferee.circuits.qiskit_gates import PREPARATIONS, CircuitReader, pauli_sum
from qreferee.circuits.qiskit_noise import AerNoise, is_noise
from qreferee.circuits.qiskit_parameters import assign_roles, family_of
from qreferee.circuits.qiskit_states import final_state, folded, steps
from qreferee.circuits.source import NOISE_MISSES, Source, real_columns, sampled_means
from qreferee.circuits.symbols import Trace, Untraceable
from qreferee.circuits.weights import WeightLayout
from qreferee.errors import ModelError
from qreferee.simulators.gates.program import Output, Probabilities, Program, State

_RESETS = ("reset", "initialize", "ParameterizedInitialize")
_PAUSES = ("barrier", "delay")


class QiskitSource(Source):
    """A QuantumCircuit without its final measurements, and with a role for each parameter."""

    # The circuit as it runs, if that can be had before its parameters have values.
    _as_run: Any = None

    def __init__(self, source: Any, given: Given) -> None:
        is_text = isinstance(source, str | PathLike)
        self.library = "OpenQASM" if is_text else "Qiskit"
        circuit, declared = read_openqasm(source) if is_text else (source, [])
        self._take(circuit, given)
        if not circuit.parameters and (given.n_inputs or given.most_inputs):
            advice = HOW_TO_DECLARE if is_text else "Put the row in a ParameterVector named x."
            raise ModelError(
                f"The circuit's output does not depend on the row: it has no parameters. {advice}"
            )
        self._roles = assign_roles(list(self._circuit.parameters), declared, given)
        self.n_inputs, self.weights_drawn = len(self._roles.inputs), self._roles.weights_drawn
        self.row_arguments = tuple(dict.fromkeys(map(family_of, self._roles.inputs)))
        if given.most_inputs is not None and self.n_inputs > given.most_inputs:
            raise ModelError(
                f"The circuit has {self.n_inputs} inputs, but the table gives at most "
                f"{given.most_inputs} values."
            )
        self.layout = WeightLayout(self._roles.weights)
        inner = steps(self._circuit, range(self.n_qubits))
        # Amplitudes can be turned into a device's gates only when they are numbers.
        if self._noise is None or all(step[0].name != "ParameterizedInitialize" for step in inner):
            self._as_run = self._edited(self._circuit)
            self._survey(self._as_run)
        else:
            self._survey(self._bound(self.made_up_rows(1)[0], self.layout.flat))

    def _take(self, circuit: Any, given: Given) -> None:
        model = self._take_strength(given.noise)
        noise = None if model is None else AerNoise(model)
        self._noise = None if noise is None or noise.is_ideal else noise
        self._is_folded, self.n_qubits = False, circuit.num_qubits
        self._circuit, self._measured = gates_and_measured(circuit, self._noise is not None)
        self._observables = _observables(given.observables, self.n_qubits)

    def _survey(self, as_run: Any) -> None:
        self.n_helpers = as_run.num_qubits - self.n_qubits
        operations = [step[0] for step in steps(as_run, range(as_run.num_qubits))]
        self.prepares_state = any(operation.name in PREPARATIONS for operation in operations)
        self._is_mixed = any(map(is_noise, operations))
        self.noisy |= self._is_mixed
        if self._noise is not None and not self._is_mixed:
            self.departures = (NOISE_MISSES,)

    def program(self, trace: Trace, row: np.ndarray, weights: np.ndarray) -> Program:
        # Some gates have a definition only when their parameters are numbers.
        has_numbers = row.dtype != object and (weights.dtype != object or not len(weights))
        circuit, values = (
            (self._bound(row, weights), {}) if has_numbers else self._free(trace, row, weights)
        )
        count = circuit.num_qubits
        if count != self.n_qubits + self.n_helpers:
            raise Untraceable("its rows are routed through different qubits")
        gates = tuple(CircuitReader(trace, values).gates(circuit, tuple(range(count))))
        outputs = tuple(map(self._output, self._observables))
        program = Program(count, len(row), len(weights), trace.expressions, gates, outputs)
        return self._depolarised(program)

    def outputs(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        state = self._state(row, weights)

        def value(observable: Any) -> np.ndarray:
            if not isinstance(observable, str):
                return np.array(state.expectation_value(observable).real)
            return state.data if observable == "state" else state.probabilities(self._measured)

        return real_columns(list(map(value, self._observables)))

    def sampled_outputs(
        self, row: np.ndarray, weights: np.ndarray, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        state = self._state(row, weights)

        def estimate(observable: Any) -> np.ndarray:
            if isinstance(observable, str):
                chances = np.maximum(state.probabilities(self._measured), 0)
                return rng.multinomial(shots, chances / chances.sum()) / shots
            means = np.array([state.expectation_value(word).real for word in observable.paulis])
            return np.array(observable.coeffs.real @ sampled_means(means, shots, rng))

        if any(isinstance(each, str) and each == "state" for each in self._observables):
            raise ModelError("A state cannot be estimated from shots.")
        return real_columns(list(map(estimate, self._observables)))

    def density_matrix(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return DensityMatrix(self._state(row, weights)).reverse_qargs().data

    def folded(self) -> "QiskitSource":
        small = copy(self)
        small._is_folded, small._is_mixed = True, False
        small._measured, small._observables = list(range(FOLDED_QUBITS)), ["probs"]
        small._as_run = None if self._as_run is None else folded(self._as_run)
        return small

    def draw(self) -> str:
        blocks = {item.name for item in self._circuit.data if not item.is_standard_gate()}
        opened = list(blocks - {*PREPARATIONS, "unitary"})
        circuit = self._circuit.decompose(opened) if opened else self._circuit
        return circuit.draw("text", fold=100).single_string()

    def accepts(self, row: np.ndarray) -> bool:
        try:
            self._circuit.assign_parameters(self._values(row, self.layout.flat))
        except (QiskitError, ArithmeticError, TypeError, ValueError, RuntimeError):
            return False
        return True

    def _edited(self, gates: Any) -> Any:
        """The gates as they run: those of the device, with its errors, if it has any."""
        gates = gates if self._noise is None else self._noise.added_to(gates)
        return folded(gates) if self._is_folded else gates

    def _values(self, row: np.ndarray, weights: np.ndarray) -> dict[Any, Any]:
        roles = self._roles
        return roles.fixed | dict(
            zip([*roles.inputs, *roles.trained], [*row, *weights], strict=True)
        )

    def _free(self, trace: Trace, row: np.ndarray, weights: np.ndarray) -> tuple[Any, Any]:
        """The circuit with free parameters, and the number or symbol that each stands for."""
        if self._as_run is None:
            raise Untraceable("the device's gates for its amplitudes differ from row to row")
        return self._as_run, self._values(row, weights)

    def _bound(self, row: np.ndarray, weights: np.ndarray) -> Any:
        values = self._values(row, weights)
        if self._as_run is None:
            return self._edited(self._circuit.assign_parameters(values))
        return self._as_run.assign_parameters(values, strict=False)

    def _state(self, row: np.ndarray, weights: np.ndarray) -> Any:
        state = final_state(self._bound(row, weights), self._is_mixed)
        helpers = list(range(self.n_qubits, state.num_qubits))
        return partial_trace(state, helpers) if helpers else state

    def _output(self, observable: Any) -> Output:
        if not isinstance(observable, str):
            return pauli_sum(observable)
        if observable == "state":
            return State(tuple(reversed(range(self.n_qubits))))
        return Probabilities(tuple(reversed(self._measured)))


def _observables(given: Any, n_qubits: int) -> list[Any]:
    """Each is "probs", "state" or a SparsePauliOp."""
    if given is None:
        return [
            SparsePauliOp.from_sparse_list([(axis, [qubit], 1.0)], n_qubits)
            for qubit in range(n_qubits)
            for axis in "XYZ"
        ]
    items = list(given) if isinstance(given, list | tuple | PauliList) else [given]
    if not items:
        raise ModelError("`observables` is empty.")
    return [_observable(item, n_qubits) for item in items]


def _observable(item: Any, n_qubits: int) -> Any:
    if isinstance(item, str) and item in ("probs", "state"):
        return item
    try:
        if isinstance(item, SparseObservable):
            paulis = SparsePauliOp.from_sparse_observable(item)
        elif isinstance(item, Operator | np.ndarray):
            paulis = SparsePauliOp.from_operator(item, atol=0, rtol=0)
        else:
            paulis = SparsePauliOp(item)
        paulis = paulis.simplify(atol=0, rtol=0)
        is_hermitian = np.allclose(paulis.coeffs.astype(complex).imag, 0)
    except (QiskitError, TypeError, ValueError):
        raise ModelError(
            f"The observable {item!r:.60} is not a Pauli label such as "
            f"{'Z'.rjust(n_qubits, 'I')!r}, a Qiskit operator, 'probs' or 'state'."
        ) from None
    if paulis.num_qubits != n_qubits or not is_hermitian:
        raise ModelError(
            f"The observable {item!r:.60} must be Hermitian and act on {n_qubits} qubits."
        )
    return paulis


def gates_and_measured(circuit: Any, keeps_delays: bool) -> tuple[Any, list[int]]:
    """A circuit's gates alone, and the qubits that "probs" covers. It must make one state."""
    parts.check_qubits(circuit.num_qubits)
    if not circuit.num_qubits:
        raise ModelError("The circuit has no qubits.")
    gates, measured = _without_final_measurements(_unrolled(circuit), keeps_delays)
    _check_unitary(gates, set(), list(range(circuit.num_qubits)))
    return gates, measured


def _unrolled(circuit: Any) -> Any:
    if "for_loop" not in circuit.count_ops():
        return circuit
    from qiskit.transpiler.passes import UnrollForLoops

    return UnrollForLoops()(circuit)


def _without_final_measurements(circuit: Any, keeps_delays: bool) -> tuple[Any, list[int]]:
    """The circuit, and the measured qubits in the order of their bits, or else all the qubits."""
    kept: list[Any] = []
    busy: set[Any] = set()
    measured: dict[int, int] = {}
    for instruction in reversed(circuit.data):
        if instruction.name == "measure" and not busy & {*instruction.qubits, *instruction.clbits}:
            bit, qubit = instruction.clbits[0], instruction.qubits[0]
            measured.setdefault(circuit.find_bit(bit).index, circuit.find_bit(qubit).index)
            kept = [later for later in kept if qubit not in later.qubits]
        elif instruction.name == "delay" and keeps_delays:
            kept.append(instruction)
        elif instruction.name not in _PAUSES:
            kept.append(instruction)
            busy |= {*instruction.qubits, *instruction.clbits}
    gates = circuit.copy_empty_like()
    for instruction in reversed(kept):
        gates._append(instruction)
    qubits = list(dict.fromkeys(measured[bit] for bit in sorted(measured)))
    return gates, qubits or list(range(circuit.num_qubits))


def _check_unitary(circuit: Any, touched: set[int], qubits: list[int]) -> None:
    """Refuse what makes the state random. Qiskit's Statevector would draw one outcome."""
    places = dict(zip(circuit.qubits, qubits, strict=True))
    for instruction in circuit.data:
        operation, own = instruction.operation, [places[qubit] for qubit in instruction.qubits]
        resets = operation.name in _RESETS
        if (
            instruction.clbits
            or isinstance(operation, ControlFlowOp)
            or (resets and touched & {*own})
        ):
            raise ModelError(
                f"The circuit has a '{operation.name}' among its gates. qreferee reads only final "
                "measurements and initial resets: use controlled gates and fresh qubits instead."
            )
        # A block that is an instruction, and not a gate, may hold resets of its own.
        is_block = not resets and not isinstance(operation, Gate)
        if is_block and getattr(operation, "definition", None) is not None:
            _check_unitary(operation.definition, touched, own)
        elif operation.name not in ("reset", *_PAUSES):
            touched.update(own)
