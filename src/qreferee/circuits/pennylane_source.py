"""A PennyLane QNode or TorchLayer, as a function of one row and the flat weights."""

import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from copy import copy
from dataclasses import replace
from functools import cached_property, reduce
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pennylane as qml

from qreferee.circuits import parts
from qreferee.circuits import pennylane_tapes as taping
from qreferee.circuits.arguments import Given, bind
from qreferee.circuits.folding import FOLDED_QUBITS
from qreferee.circuits.pennylane_devices import Device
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
_STEPS_DRAWN = 3


class _Batch(NamedTuple):
    """The tapes of one row, what makes the outputs of their results, and the measured wires."""

    tapes: Sequence[Any]
    finish: Callable[[Any], Any]
    collapsed: set[Any]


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
        self._device = Device(qnode.device, self._take_strength(given.noise))
        self.noisy |= not self._device.runs_as_given
        self.samples_outputs = bool(self.shots) and self._device.is_foreign
        self._halved = self._folded = self._unjoined = False
        self._find_row(given)
        self._find_wires()
        if self._device.bond and self.for_checking().n_qubits < self.n_qubits:
            self.departures = (
                f"Its device cuts states to bond dimension {self._device.bond}, and that cut was "
                "left out.",
            )

    def program(self, trace: Trace, row: np.ndarray, weights: np.ndarray) -> Program:
        if self.samples_outputs:
            raise Untraceable(f"its device, {self._qnode.device.name}, may add noise of its own")
        trace.as_tensors = self._as_tensors is not None
        has_symbols = any(values.dtype == object and len(values) for values in (row, weights))
        wires = self._wires[:FOLDED_QUBITS] if self._folded else self._wires
        with admitting_symbols(self._qnode.func) if has_symbols else nullcontext():
            batch = self._batch(row, weights)
            tape = taping.one_tape(batch.tapes)
            if extra := set(tape.wires) - set(wires):
                raise Untraceable(f"only some rows use its wire {extra.pop()!r}")
            if batch.collapsed != self._collapsed_wires:
                raise Untraceable("only some rows measure a wire among its gates")
            reader = TapeReader(trace, {wire: place for place, wire in enumerate(wires)})
            gates = reader.gates(tape.operations)
        measurements = taping.measurements_returned(batch.tapes, batch.finish)
        outputs, variances = reader.outputs(measurements, self._listed_wires)
        fields = (len(wires), len(row), len(weights), trace.expressions, gates, outputs)
        program = ProgramWithVariances(*fields, variances) if variances else Program(*fields)
        return self._depolarised(program)

    def outputs(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self._halved or self._folded or self._unjoined or not self._device.runs_as_given:
            return self._run(row, weights, self.shots if self.samples_outputs else None)
        return _columns(self._runnable(**self._keywords(row, weights)))

    def sampled_outputs(
        self, row: np.ndarray, weights: np.ndarray, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        return self._run(row, weights, shots, rng)

    def density_matrix(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        batch, own = self._batch(row, weights), self._wires[: self.n_qubits]
        tape = taping.one_tape(batch.tapes).copy(measurements=[qml.density_matrix(own)], shots=None)
        state = plain(self._device.run([tape], self._listed_wires)[0]).reshape(2 ** len(own), -1)
        measured = sum(1 << bit for bit, wire in enumerate(own[::-1]) if wire in batch.collapsed)
        outcomes = np.arange(len(state)) & measured
        return state * (outcomes[:, None] == outcomes)

    def draw(self) -> str:
        tape = self._own_tape(self.made_up_rows(1)[0], self.layout.flat)
        operations = tape.operations
        for _ in range(_STEPS_DRAWN):
            operations = [part for operation in operations for part in taping.opened(operation)]
        order = [wire for wire in self._wires if wire in tape.wires]
        return qml.drawer.tape_text(
            tape.copy(operations=operations), wire_order=order, show_matrices=False
        )

    def accepts(self, row: np.ndarray) -> bool:
        try:
            tape = self._own_tape(row, self.layout.flat)
        except Exception:
            return False
        return _is_finite(tape)

    def feature_map(self) -> "QNodeSource | None":
        # Channels, unlike gates, are not undone by the second half.
        if self.noisy and not self.depolarising:
            return None
        half = copy(self)
        half._halved, half.takes_two_rows = True, False
        return half

    def without_joining_gates(self) -> "QNodeSource":
        twin = copy(self)
        twin._unjoined = True
        return twin

    def folded(self) -> "QNodeSource":
        small = copy(self)
        small._folded, small._listed_wires = True, self._wires[:FOLDED_QUBITS]
        return small

    @cached_property
    def _runnable(self) -> Any:
        qnode = self._qnode if self.samples_outputs else qml.set_shots(self._qnode, shots=None)
        return qnode.update(diff_method=None)

    def _run(
        self,
        row: np.ndarray,
        weights: np.ndarray,
        shots: int | None,
        rng: np.random.Generator | None = None,
    ) -> np.ndarray:
        batch = self._batch(row, weights)
        tapes = [tape.copy(shots=shots) for tape in batch.tapes]
        return _columns(batch.finish(self._device.run(tapes, self._listed_wires, rng)))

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

    def _own_tape(self, row: np.ndarray, weights: np.ndarray) -> Any:
        """The gates as they are written, before any transform."""
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return qml.tape.make_qscript(self._qnode.func)(**self._keywords(row, weights))

    def _batch(self, row: np.ndarray, weights: np.ndarray) -> _Batch:
        """The tapes after the QNode's transforms, with all noise among their gates."""
        construct = qml.workflow.construct_batch(self._runnable, level="user")
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            tapes, last_step = construct(**self._keywords(row, weights))
            collapsed = set().union(*map(taping.collapsed_wires, tapes))
            tapes, steps = list(map(taping.deferred, tapes)), [last_step]
            for transform in self._device.noise_transforms(self._wires[: self.n_qubits]):
                tapes, step = transform(tapes)
                steps.append(step)

            def finish(results: Any) -> Any:
                return reduce(lambda values, step: step(values), reversed(steps), results)

            if self._halved or self._folded:
                measurements = taping.measurements_returned(tapes, finish)
                tape = taping.one_tape(tapes).copy(measurements=measurements)
                tape = taping.first_half(tape, self._wires) if self._halved else tape
                tapes, steps = [taping.folded(tape, self._wires) if self._folded else tape], []
            if self._unjoined:
                tapes = list(map(taping.without_joining_gates, tapes))
        return _Batch(tapes, finish, collapsed)

    def _find_row(self, given: Given) -> None:
        """Find the row's length, its shape, and whether it must be a tensor."""
        types: list[str | None] = [None]
        if "torch" in sys.modules:
            # A function with layers of its own in single precision accepts only that.
            wants_tensors = self.layout.has_tensors or self._qnode.interface == "torch"
            types = ["float64", "float32", None] if wants_tensors else [None, "float64", "float32"]
        forms = [(as_tensors, shape) for as_tensors in types for shape in _SHAPES]
        if self.row_arguments:
            wires = self._qnode.device.wires
            self.n_inputs, form = find_row_length(
                self._record, forms, given, self.row_arguments[0], wires is None, len(wires or ())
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
        tapes = [self._own_tape(row, self.layout.flat) for row in rows]
        measurements = tapes[0].measurements if tapes else []
        if not measurements:
            raise ModelError("The circuit measures nothing. Return qml.expval or qml.probs.")
        for part in measurements:
            if isinstance(part, qml.measurements.CountsMP | qml.measurements.SampleMP):
                kind = "counts" if isinstance(part, qml.measurements.CountsMP) else "samples"
                raise ModelError(f"The circuit returned {kind}. Return qml.probs or qml.expval.")
        own = {wire for tape in tapes for wire in tape.wires}
        self._collapsed_wires = taping.collapsed_wires(tapes[0])
        self.prepares_state = any(isinstance(gate, qml.StatePrep) for gate in tapes[0].operations)
        tapes = list(map(taping.deferred, tapes))
        used = dict.fromkeys(wire for tape in tapes for wire in tape.wires)
        declared = self._qnode.device.wires
        if declared is None:
            listed = sorted(used) if set(used) == set(range(len(used))) else list(used)
        else:
            gates = {tuple((gate.name, gate.wires) for gate in tape.operations) for tape in tapes}
            needs_all = len(gates) > 1 or not all(part.wires for part in measurements)
            listed = [wire for wire in declared if needs_all or wire in used]
            listed += [wire for wire in used if wire not in declared]
        helpers = [wire for wire in listed if wire in used and wire not in own]
        self._listed_wires = listed
        self._wires = [wire for wire in listed if wire not in helpers] + helpers
        self.n_qubits, self.n_helpers = len(listed) - len(helpers), len(helpers)
        self.collapsed = tuple(sorted(map(self._wires.index, self._collapsed_wires)))
        parts.check_qubits(len(listed))
        # A transform that fails is reported when the circuit is first run.
        with suppress(Exception):
            self.noisy |= any(
                map(taping.has_channels, self._batch(rows[0], self.layout.flat).tapes)
            )


def _columns(returned: Any) -> np.ndarray:
    return real_columns([plain(value) for value in taping.flattened(returned)])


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
