"""A PennyLane QNode or TorchLayer, as a function of one row and the flat weights."""

import sys
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
import pennylane as qml

from qreferee.circuits import parts
from qreferee.circuits.arguments import Given, bind
from qreferee.circuits.pennylane_gates import TapeReader
from qreferee.circuits.pennylane_tracing import admitting_symbols
from qreferee.circuits.row_length import Recording, find_row_length
from qreferee.circuits.source import Source, real_columns
from qreferee.circuits.symbols import Trace, Untraceable, plain
from qreferee.circuits.variances import ProgramWithVariances
from qreferee.circuits.weights import WeightLayout
from qreferee.errors import ModelError
from qreferee.simulators.gates.program import Program

# The shapes in which a function may want its row: a vector, a batch of one, or a lone number.
_SHAPES = ((-1,), (1, -1), ())
_OWN_SIMULATORS = ("default.", "lightning.", "reference.")
_STEPS_DRAWN = 3


class QNodeSource(Source):
    """A QNode whose arguments are bound, and whose row has a known length and shape."""

    library = "PennyLane"
    may_be_random = True

    def __init__(self, qnode: Any, given: Given) -> None:
        if not isinstance(qnode, qml.QNode):
            weights = dict(qnode.qnode_weights) if given.weights is None else given.weights
            given, qnode = replace(given, weights=weights, inputs=[qnode.input_arg]), qnode.qnode
        self._qnode, self._binding = qnode, bind(qnode.func, given)
        self.layout = WeightLayout(self._binding.weights)
        self.weights_drawn = self._binding.weights_drawn
        self.row_arguments, self.from_variables = self._binding.rows, self._binding.from_variables
        self.takes_two_rows = len(self.row_arguments) == 2
        self.shots = qnode.shots.total_shots
        # Another maker's device may add noise or be hardware, so only it knows its outputs.
        self.samples_outputs = bool(self.shots) and not qnode.device.name.startswith(
            _OWN_SIMULATORS
        )
        self._edit: Callable[[Any], Any] | None = None
        self._halved = False
        self._find_row(given)
        self._find_wires()

    def program(self, trace: Trace, row: np.ndarray, weights: np.ndarray) -> Program:
        if self.samples_outputs:
            raise Untraceable(f"its device, {self._qnode.device.name}, may add noise of its own")
        has_symbols = any(values.dtype == object and len(values) for values in (row, weights))
        with admitting_symbols(self._qnode.func) if has_symbols else nullcontext():
            tape = _without_mid_measurements(self._tape(row, weights))
            if extra := set(tape.wires) - set(self._wires):
                raise Untraceable(f"only some rows use its wire {extra.pop()!r}")
            reader = TapeReader(trace, {wire: place for place, wire in enumerate(self._wires)})
            gates = reader.gates(tape.operations)
        outputs, variances = reader.outputs(tape.measurements, self._wires)
        fields = (self.n_qubits, len(row), len(weights), trace.expressions, gates, outputs)
        return ProgramWithVariances(*fields, variances) if variances else Program(*fields)

    def outputs(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self._halved or self._edit:
            returned = self._execute(self._tape(row, weights), self._qnode.device)
        else:
            returned = self._runnable(**self._keywords(row, weights))
        return real_columns([plain(value) for value in _flattened(returned)])

    def sampled_outputs(
        self, row: np.ndarray, weights: np.ndarray, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        tape = _without_mid_measurements(self._tape(row, weights)).copy(shots=shots)
        device = self._qnode.device if self.samples_outputs else self._simulator_for(tape, rng)
        return real_columns([plain(value) for value in _flattened(qml.execute([tape], device))])

    def density_matrix(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        tape = _without_mid_measurements(self._tape(row, weights))
        tape = tape.copy(measurements=[qml.density_matrix(self._wires)])
        return plain(self._execute(tape, self._simulator_for(tape))).reshape(2**self.n_qubits, -1)

    def draw(self) -> str:
        tape = self._tape(self.made_up_rows(1)[0], self.layout.flat)
        operations = tape.operations
        for _ in range(_STEPS_DRAWN):
            operations = [part for operation in operations for part in _opened(operation)]
        order = [wire for wire in self._wires if wire in tape.wires]
        return qml.drawer.tape_text(
            tape.copy(operations=operations), wire_order=order, show_matrices=False
        )

    def accepts(self, row: np.ndarray) -> bool:
        try:
            tape = self._tape(row, self.layout.flat, transformed=False)
        except Exception:
            return False
        return _is_finite(tape)

    def feature_map(self) -> "QNodeSource":
        half = copy(self)
        half._halved, half.takes_two_rows = True, False
        return half

    def without_joining_gates(self) -> "QNodeSource":
        twin = copy(self)
        twin._edit = _without_joining_gates
        return twin

    @cached_property
    def _runnable(self) -> Any:
        qnode = self._qnode if self.samples_outputs else qml.set_shots(self._qnode, shots=None)
        return qnode.update(diff_method=None)

    def _simulator_for(self, tape: Any, rng: np.random.Generator | None = None) -> Any:
        is_mixed = any(isinstance(gate, qml.operation.Channel) for gate in tape.operations)
        name = "default.mixed" if is_mixed else "default.qubit"
        return qml.device(name, wires=self._wires, seed=rng)

    def _execute(self, tape: Any, device: Any) -> Any:
        on_own_device = self.samples_outputs and device is self._qnode.device
        return qml.execute([tape if on_own_device else tape.copy(shots=None)], device)[0]

    def _keywords(self, row: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        count = len(self.row_arguments)
        rows = [row] * count if self._halved else np.split(row, count) if count else []
        rows = [self._argument(part.reshape(self._shape)) for part in rows]
        return self._binding.keywords(rows, self.layout.split(weights, self._argument))

    def _argument(self, values: np.ndarray) -> Any:
        """A copy, since the function may change it, of the type that the function expects."""
        if self._as_tensors and values.dtype != object:
            torch = sys.modules["torch"]
            return torch.tensor(values, dtype=getattr(torch, self._as_tensors))
        return values.copy()[()]

    def _tape(self, row: np.ndarray, weights: np.ndarray, transformed: bool = True) -> Any:
        keywords = self._keywords(row, weights)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            if transformed:
                tapes, _ = qml.workflow.construct_batch(self._qnode, level="user")(**keywords)
            else:
                tapes = [qml.tape.make_qscript(self._qnode.func)(**keywords)]
        if len(tapes) != 1:
            raise Untraceable("a transform turns it into several circuits")
        tape = tapes[0]
        if self._halved:
            gates = [gate for gate in tape.operations if not isinstance(gate, qml.Barrier)]
            with qml.QueuingManager.stop_recording():
                axes = [axis(wire) for wire in self._wires for axis in (qml.X, qml.Y, qml.Z)]
                measured = list(map(qml.expval, axes))
            tape = tape.copy(operations=gates[: len(gates) // 2], measurements=measured)
        return self._edit(tape) if self._edit else tape

    def _find_row(self, given: Given) -> None:
        """Find the row's length, its shape, and whether it must be a tensor."""
        types: list[str | None] = [None]
        if "torch" in sys.modules:
            # A function with layers of its own in single precision accepts only that.
            wants_tensors = self.layout.has_tensors or self._qnode.interface == "torch"
            types = ["float64", "float32", None] if wants_tensors else [None, "float64", "float32"]
        forms = [(as_tensors, shape) for as_tensors in types for shape in _SHAPES]
        if self.row_arguments:
            self.n_inputs, form = find_row_length(
                self._record, forms, given, self.row_arguments[0], self._qnode.device.wires is None
            )
        else:
            self.n_inputs, form = 0, forms[0]
        self._as_tensors, self._shape = form

    def _record(self, form: tuple[Any, ...], row: np.ndarray) -> Recording:
        self._as_tensors, self._shape = form
        if self._shape == () and len(row) != 1:
            return Recording(-1, error=ValueError("a lone number has no length"))
        queue = qml.queuing.AnnotatedQueue()
        try:
            keywords = self._keywords(np.tile(row, len(self.row_arguments)), self.layout.flat)
            with queue, np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                self._qnode.func(**keywords)
            tape = qml.tape.QuantumScript.from_queue(queue)
            _check_tape(tape, self._qnode.device.wires)
        except Exception as error:
            return Recording(len(queue), error=error)
        return Recording(len(queue), len(tape.wires), _fingerprint(tape))

    def _find_wires(self) -> None:
        """The wires in use, in the order in which the device would list them."""
        rows = self.made_up_rows(6)
        tapes = [self._tape(row, self.layout.flat, transformed=False) for row in rows]
        measurements = tapes[0].measurements if tapes else []
        if not measurements:
            raise ModelError("The circuit measures nothing. Return qml.expval or qml.probs.")
        for part in measurements:
            if isinstance(part, qml.measurements.CountsMP | qml.measurements.SampleMP):
                kind = "counts" if isinstance(part, qml.measurements.CountsMP) else "samples"
                raise ModelError(f"The circuit returned {kind}. Return qml.probs or qml.expval.")
        tapes = list(map(_without_mid_measurements, tapes))
        used = list(dict.fromkeys(wire for tape in tapes for wire in tape.wires))
        declared = self._qnode.device.wires
        if declared is None:
            self._wires = sorted(used) if set(used) == set(range(len(used))) else used
        else:
            gates = {tuple((gate.name, gate.wires) for gate in tape.operations) for tape in tapes}
            needs_all = len(gates) > 1 or not all(part.wires for part in measurements)
            self._wires = [wire for wire in declared if needs_all or wire in used]
            self._wires += [wire for wire in used if wire not in declared]
        self.n_qubits = len(self._wires)
        parts.check_qubits(self.n_qubits)


def _check_tape(tape: Any, wires: Any) -> None:
    if wires is not None and (absent := set(tape.wires) - set(wires)):
        raise ModelError(f"its device has no wire {absent.pop()!r}")
    if tape.batch_size not in (None, 1):
        raise ModelError(f"it takes the row for a batch of {tape.batch_size} runs")
    if not _is_finite(tape):
        raise ModelError("an angle is not a finite number")


def _is_finite(tape: Any) -> bool:
    values = (plain(value) for gate in tape.operations for value in gate.data)
    return all(value.dtype == object or np.isfinite(value).all() for value in values)


def _fingerprint(tape: Any) -> list[Any]:
    """What tells one tape from another."""
    observables = [part.obs for part in tape.measurements if part.obs is not None]
    return [
        (
            operator.name,
            operator.wires.labels,
            [array.tobytes() for array in map(plain, operator.data) if array.dtype != object],
            [value for value in operator.hyperparameters.values() if isinstance(value, Number)],
            operator.hyperparameters.get("pauli_word"),
        )
        for operator in (*tape.operations, *observables)
    ]


def _flattened(returned: Any) -> list[Any]:
    if isinstance(returned, dict):
        return _flattened(list(returned.values()))
    if isinstance(returned, list | tuple):
        return [value for part in returned for value in _flattened(part)]
    return [returned]


def _without_mid_measurements(tape: Any) -> Any:
    if any(gate.name.startswith("MidMeasure") for gate in tape.operations):
        return qml.defer_measurements(tape)[0][0]
    return tape


def _opened(operation: Any) -> list[Any]:
    """A template's gates, or else the operation itself."""
    inner = operation.base if isinstance(operation, qml.ops.Adjoint) else operation
    is_template = type(inner).__module__.startswith("pennylane.templates")
    if is_template and operation.has_decomposition and not isinstance(inner, qml.StatePrep):
        with qml.QueuingManager.stop_recording():
            return list(operation.decomposition())
    return [operation]


def _without_joining_gates(tape: Any) -> Any:
    def kept(operation: Any) -> list[Any]:
        if len(operation.wires) <= 1 or isinstance(operation, qml.SWAP | qml.BasisState):
            return [operation]
        inner = _opened(operation)
        is_whole = len(inner) == 1 and inner[0] is operation
        return [] if is_whole else [gate for part in inner for gate in kept(part)]

    tape = _without_mid_measurements(tape)
    with qml.QueuingManager.stop_recording():
        # The identities keep a wire that only removed gates touched, which `probs()` may count.
        idle = [qml.Identity(wire) for wire in tape.wires]
    return tape.copy(operations=idle + [gate for part in tape.operations for gate in kept(part)])
