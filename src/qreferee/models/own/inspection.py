"""Try a user's circuit, to learn how many inputs it reads and how many values it returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pennylane as qml

from qreferee.errors import ModelError
from qreferee.models.contract import Request, Shape
from qreferee.models.own.circuits import PennyLane
from qreferee.models.own.qnodes import Bound, in_cnots

_MOST_INPUTS = 1024
# A circuit that takes a qubit for each input, however many, is kept to this size.
_MOST_GROWING_QUBITS = 8


@dataclass(frozen=True)
class CircuitProfile:
    """`features` are its values for a few made-up rows, (rows, width).

    `entangles` is whether it has CNOTs that a control can fairly go without.
    """

    row: str
    from_file: list[str]
    inputs: int
    entangles: bool
    features: np.ndarray


def inspect_circuit(model: PennyLane, project: Path, most_inputs: int, task: Any) -> CircuitProfile:
    most_inputs = min(most_inputs, _MOST_INPUTS)
    built = model.build(Request(Shape(2, most_inputs, 1), 0, task, project))
    circuit = built.model.circuit
    try:
        with built.copy.entered():
            inputs = _inputs_read(circuit, most_inputs)
            entangles = _has_fair_control(_recorded(circuit, _row(inputs)))
    except ModelError as error:
        raise ModelError(
            f"no row of 1 to {most_inputs} values, the most that the table gives, works as "
            f"'{circuit.row}': {error}"
        ) from error
    features = built.transform(np.array([_row(inputs), _row(inputs)[::-1] / 2]))
    return CircuitProfile(circuit.row, list(circuit.from_file), inputs, entangles, features)


def _row(length: int) -> np.ndarray:
    return np.linspace(0.9, 0.2, length)


def _recorded(circuit: Bound, row: np.ndarray, queue: Any = None) -> Any:
    """The gates for a row. Unlike results, they cost no simulation and have no shot noise."""
    with qml.queuing.AnnotatedQueue() if queue is None else queue as recording:
        circuit.qnode.func(**circuit.arguments(row))
    return qml.tape.QuantumScript.from_queue(recording)


def _inputs_read(circuit: Bound, most: int) -> int:
    """The longest row that fits the device, and whose last value changes a gate."""
    wires = circuit.qnode.device.wires
    qubits: dict[int, int] = {}
    failures: list[tuple[int, Exception]] = []
    for length in range(most, 0, -1):
        row, queue = _row(length), qml.queuing.AnnotatedQueue()
        try:
            tape = _recorded(circuit, row.copy(), queue)
            moved = _recorded(circuit, np.append(row[:-1], -0.7))
        except Exception as error:
            failures.append((len(queue), error))
            continue
        if wires is not None and (absent := set(tape.wires) - set(wires)):
            failures.append((len(queue), ModelError(f"its device has no wire {absent.pop()!r}.")))
        elif not qml.equal(tape, moved):
            qubits[length] = len(tape.wires)
            if wires is not None or qubits[length] <= _MOST_GROWING_QUBITS:
                return length
    if qubits:
        return min(qubits, key=qubits.__getitem__)
    if len(failures) < most:
        raise ModelError("no gate depends on it.")
    # The attempt that came furthest had the right length, if any did.
    raise max(failures, key=lambda failure: failure[0])[1]


def _has_fair_control(tape: Any) -> bool:
    """Without CNOTs, a wire that is not measured loses its inputs, and the control must lose."""
    measured = {wire for part in tape.measurements for wire in part.wires or tape.wires}
    if measured != set(tape.wires):
        return False
    try:
        return qml.CNOT in {type(gate) for gate in in_cnots(tape.operations)}
    except ModelError:
        return False
