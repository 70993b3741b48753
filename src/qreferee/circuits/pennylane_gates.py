"""Turn a PennyLane tape into the gate list."""

from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any

import pennylane as qml

from qreferee.circuits import parts
from qreferee.circuits.symbols import Trace, Untraceable, is_symbolic, plain
from qreferee.simulators.channels import superoperator_of
from qreferee.simulators.gates.program import (
    MOST_PROCESS_WIRES,
    Channel,
    Flip,
    Gate,
    Hermitian,
    Matrix,
    Output,
    Part,
    PauliSum,
    Permutation,
    Phase,
    Probabilities,
    Process,
    State,
    Wires,
    width_of,
)

_IDLE = (qml.Identity, qml.Barrier, qml.WireCut, qml.Snapshot)
# The Pauli word that each parameter turns about.
_ROTATIONS = {
    qml.RX: ("X",), qml.RY: ("Y",), qml.RZ: ("Z",), qml.Rot: ("Z", "Y", "Z"),
    qml.IsingXX: ("XX",), qml.IsingYY: ("YY",), qml.IsingZZ: ("ZZ",),
}  # fmt: skip
_CONSTANT = {
    kind: kind.compute_matrix().astype(complex)
    for kind in (qml.H, qml.X, qml.Y, qml.Z, qml.S, qml.T, qml.SX, qml.CNOT, qml.CY, qml.CZ, qml.CH)
}
_CHANNELS: dict[Any, Callable[[float, Wires], tuple[Part, ...]]] = {
    qml.DepolarizingChannel: lambda p, wires: (Channel("depolarising", p, wires),),
    qml.AmplitudeDamping: lambda p, wires: (Channel("amplitude_damping", p, wires),),
    qml.PhaseFlip: lambda p, wires: (Channel("dephasing", p, wires),),
    qml.PhaseDamping: lambda p, wires: (Channel("dephasing", (1 - (1 - p) ** 0.5) / 2, wires),),
    qml.BitFlip: lambda p, wires: (
        hadamard := Matrix(_CONSTANT[qml.H], wires),
        Channel("dephasing", p, wires),
        hadamard,
    ),
}
_MOST_DENSE_QUBITS = 10


class TapeReader:
    """Reads operations and measurements. `places` gives the number of each wire's label."""

    def __init__(self, trace: Trace, places: Mapping[Any, int]) -> None:
        self._trace, self._places = trace, places

    def gates(self, operations: list[Any]) -> tuple[Gate, ...]:
        gates: list[Gate] = []
        with qml.QueuingManager.stop_recording():
            for operation in operations:
                is_preparation = isinstance(operation, qml.StatePrep)
                if is_preparation and not parts.touched_by(gates) & set(self._wires(operation)):
                    gates.append(self._preparation(operation))
                else:
                    gates += self._gates(operation)
        return tuple(gates)

    def outputs(
        self, measurements: list[Any], every_wire: list[Any]
    ) -> tuple[tuple[Output, ...], tuple[int, ...]]:
        """The outputs, and the columns of variances. The ⟨O²⟩ of those come last."""
        outputs: list[Output] = []
        squares = {}
        for measurement in measurements:
            if isinstance(measurement, qml.measurements.VarianceMP) and measurement.obs is not None:
                with qml.QueuingManager.stop_recording():
                    square = self._expectation(qml.prod(measurement.obs, measurement.obs))
                squares[sum(map(width_of, outputs))] = square
                outputs.append(self._expectation(measurement.obs))
            else:
                outputs.append(self._output(measurement, every_wire))
        return (*outputs, *squares.values()), tuple(squares)

    def _output(self, measurement: Any, every_wire: list[Any]) -> Output:
        kinds, observable = qml.measurements, measurement.obs
        if type(measurement) is kinds.StateMP:
            return State(tuple(self._places[wire] for wire in every_wire))
        if isinstance(measurement, kinds.ProbabilityMP) and observable is None:
            wires = measurement.wires or every_wire
            return Probabilities(tuple(self._places[wire] for wire in wires))
        if not isinstance(measurement, kinds.ExpectationMP) or observable is None:
            raise Untraceable(f"it measures {type(measurement).__name__.removesuffix('MP')}")
        return self._expectation(observable)

    def _expectation(self, observable: Any) -> Output:
        if any(map(is_symbolic, observable.data)):
            raise Untraceable("an observable depends on an input or a weight")
        if (sentence := observable.pauli_rep) is None:
            if len(observable.wires) > _MOST_DENSE_QUBITS:
                raise Untraceable(f"it measures a matrix on {len(observable.wires)} qubits")
            return Hermitian(plain(qml.matrix(observable)).astype(complex), self._wires(observable))
        terms = (
            (complex(plain(factor)).real, "".join(word.values()), self._numbers(word))
            for word, factor in sentence.items()
        )
        return PauliSum(tuple(terms))

    def _numbers(self, labels: Any) -> Wires:
        return tuple(self._places[label] for label in labels)

    def _wires(self, operation: Any) -> Wires:
        return self._numbers(operation.wires.labels)

    def _preparation(self, operation: Any) -> Gate:
        options, state = operation.hyperparameters, operation.data[0]
        state = state.toarray() if hasattr(state, "toarray") else state
        normalise = options["normalize"] or options["pad_with"] is not None
        part = parts.amplitudes(self._trace, state, self._wires(operation), normalise)
        return Gate(operation.name, (part,))

    def _gates(self, operation: Any) -> list[Gate]:
        """A template gives its gates. Anything else stays one gate, for the twins' sake."""
        if isinstance(operation, _IDLE):
            return []
        if isinstance(operation, qml.Projector):
            raise Untraceable("it postselects")
        if direct := self._parts(operation):
            return [Gate(operation.name, direct)]
        if isinstance(operation, qml.BasisState):
            bits = zip(plain(operation.data[0]).ravel(), self._wires(operation), strict=True)
            return [Gate("X", (Flip(self._trace.node(bit), (wire,)),)) for bit, wire in bits]
        if isinstance(operation, qml.ops.Adjoint):
            return parts.inverse(self._trace, self._gates(operation.base))
        if isinstance(operation, qml.ops.op_math.Controlled):
            values = map(int, operation.control_values)
            controls = tuple(zip(self._numbers(operation.control_wires), values, strict=True))
            return parts.controlled(self._gates(operation.base), controls)
        if isinstance(operation, qml.ops.Exp) and (
            rotations := self._exponential(operation.base.pauli_rep or {}, operation.coeff)
        ):
            return rotations
        if isinstance(operation, qml.ops.Exp) or _is_fractional_power(operation):
            return [self._as_matrix(operation)]
        return self._decomposed(operation)

    def _as_matrix(self, operation: Any) -> Gate:
        """A gate whose decomposition is only close to its matrix, or takes another root."""
        if is_symbolic([*operation.data, getattr(operation, "z", None)]):
            raise Untraceable(f"the matrix of {operation.name} depends on an input or a weight")
        if len(operation.wires) > _MOST_DENSE_QUBITS:
            raise Untraceable(f"it has a matrix on {len(operation.wires)} qubits")
        matrix = plain(qml.matrix(operation)).astype(complex)
        return Gate(operation.name, (Matrix(matrix, self._wires(operation)),))

    def _parts(self, operation: Any) -> tuple[Part, ...]:
        """The parts of a gate that the gate list has a form for, or none."""
        kind, trace, values = type(operation), self._trace, operation.data
        if kind is qml.GlobalPhase:
            return (Phase(trace.node(-values[0])),)
        wires = self._wires(operation)
        if kind in _CONSTANT:
            return (Matrix(_CONSTANT[kind], wires),)
        if kind in (qml.PhaseShift, qml.U1):
            return (Phase(trace.node(values[0]), ((wires[0], 1),)),)
        if kind is qml.SWAP:
            return (Permutation(wires, wires[::-1]),)
        if isinstance(operation, qml.operation.Channel):
            return _noise(operation, wires)
        words = _ROTATIONS.get(kind, ())
        if kind in (qml.MultiRZ, qml.PauliRot):
            words = (operation.hyperparameters.get("pauli_word", "Z" * len(wires)),)
        pairs = zip(words, values, strict=False)
        return tuple(parts.pauli_rotation(trace, word, wires, angle) for word, angle in pairs)

    def _exponential(self, sentence: Any, scale: Any) -> list[Gate]:
        """exp(scale·H) as a rotation for each Pauli word of H, if they all commute."""
        if not all(first.commutes_with(second) for first, second in combinations(sentence, 2)):
            return []
        gates = []
        for word, factor in sentence.items():
            angle = 2j * plain(scale).item() * plain(factor).item()
            part = parts.pauli_rotation(self._trace, word.values(), self._numbers(word), angle)
            gates.append(Gate("PauliRot", (part,)))
        return gates

    def _decomposed(self, operation: Any) -> list[Gate]:
        is_matrix = operation.has_matrix and not any(map(is_symbolic, operation.data))
        is_template = (
            type(operation).__module__.startswith("pennylane.templates")
            or isinstance(operation, qml.ops.Prod)
            or not operation.has_matrix
        )
        holds_matrix = any(plain(value).size > 1 for value in operation.data) and not is_template
        is_small = len(operation.wires) <= parts.MOST_MATRIX_QUBITS and not is_template
        is_constant = is_small and not operation.data
        if is_small and not operation.has_decomposition and operation.has_generator:
            generator = qml.matrix(operation.generator(), wire_order=operation.wires)
            sentence = qml.pauli_decompose(generator, wire_order=operation.wires, pauli=True)
            if rotations := self._exponential(sentence, 1j * operation.data[0]):
                return [parts.as_one_gate(operation.name, rotations)]
        if is_matrix and (holds_matrix or is_constant or not operation.has_decomposition):
            matrix = (
                plain(operation.matrix()).astype(complex).reshape(2 ** len(operation.wires), -1)
            )
            return [Gate(operation.name, (Matrix(matrix, self._wires(operation)),))]
        if holds_matrix:
            raise Untraceable(f"the matrix of {operation.name} depends on an input or a weight")
        if not operation.has_decomposition:
            raise Untraceable(f"the simulator has no {operation.name}")
        gates = [gate for part in operation.decomposition() for gate in self._gates(part)]
        return gates if is_template else [parts.as_one_gate(operation.name, gates)]


def _is_fractional_power(operation: Any) -> bool:
    if not isinstance(operation, qml.ops.Pow):
        return False
    return is_symbolic(operation.z) or not float(operation.z).is_integer()


def _noise(channel: Any, wires: Wires) -> tuple[Part, ...]:
    if is_symbolic(channel.data):
        raise Untraceable(f"the strength of {channel.name} depends on an input or a weight")
    if type(channel) in _CHANNELS:
        return _CHANNELS[type(channel)](float(channel.data[0]), wires)
    if len(wires) > MOST_PROCESS_WIRES:
        raise Untraceable(f"it has a channel on {len(wires)} qubits")
    superoperator = superoperator_of(map(plain, channel.kraus_matrices()))
    return (Process(superoperator, wires, may_entangle=not isinstance(channel, qml.PauliError)),)
