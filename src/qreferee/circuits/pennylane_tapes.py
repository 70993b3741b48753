"""Changes to a PennyLane tape: for measurements among its gates, for a twin, and for a check."""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any

import pennylane as qml

from qreferee.circuits.folding import FOLDED_QUBITS, LAST_TURNS, folded_places
from qreferee.circuits.symbols import Untraceable, plain


def flattened(returned: Any) -> list[Any]:
    if isinstance(returned, dict):
        return flattened(list(returned.values()))
    if isinstance(returned, list | tuple):
        return [value for part in returned for value in flattened(part)]
    return [returned]


def deferred(tape: Any) -> Any:
    """The tape without measurements among its gates. It may gain helper wires."""
    if any(isinstance(gate, qml.ops.MidMeasure) for gate in tape.operations):
        return qml.defer_measurements(tape)[0][0]
    return tape


def collapsed_wires(tape: Any) -> set[Any]:
    """The wires on which a measurement is the last of the gates."""
    if not any(isinstance(gate, qml.ops.MidMeasure) for gate in tape.operations):
        return set()
    last = {wire: gate for gate in tape.operations for wire in gate.wires}
    return {wire for wire, gate in last.items() if isinstance(gate, qml.ops.MidMeasure)}


def has_channels(tape: Any) -> bool:
    return any(isinstance(gate, qml.operation.Channel) for gate in tape.operations)


def one_tape(tapes: Sequence[Any]) -> Any:
    """One tape for several that differ only in last gates, and agree on the wires that they share.

    That is how a noise model adds readout error to each measurement.
    """
    if len(tapes) == 1:
        return tapes[0]
    columns = zip(*(tape.operations for tape in tapes), strict=False)
    gates = [column[0] for column in takewhile(_are_one_gate, columns)]
    endings = [tape.copy(operations=tape.operations[len(gates) :]) for tape in tapes]
    every_wire = {wire for tape in tapes for wire in tape.wires}
    on_wire: dict[Any, list[Any]] = {}
    for ending in endings:
        gates += [gate for gate in ending.operations if on_wire.keys().isdisjoint(gate.wires)]
        for wire in ending.wires if all(m.wires for m in ending.measurements) else every_wire:
            own = [gate for gate in ending.operations if wire in gate.wires]
            known = on_wire.setdefault(wire, own)
            if len(known) != len(own) or not all(map(_are_one_gate, zip(known, own, strict=True))):
                raise Untraceable("a transform turns it into several circuits")
    measurements = [part for tape in tapes for part in tape.measurements]
    return tapes[0].copy(operations=gates, measurements=measurements)


def _are_one_gate(gates: Sequence[Any]) -> bool:
    return all(gate is gates[0] or qml.equal(gate, gates[0]) for gate in gates)


class _Result:
    """Stands for a measurement's value, with which nothing can be computed."""

    def __init__(self, measurement: Any) -> None:
        self.measurement = measurement

    def __bool__(self) -> bool:
        raise TypeError


def measurements_returned(tapes: Sequence[Any], finish: Callable[[Any], Any]) -> list[Any]:
    """The measurements in the order of the outputs, if the transforms only pass them on."""
    results = [tuple(map(_Result, tape.measurements)) for tape in tapes]
    try:
        returned = finish(tuple(each[0] if len(each) == 1 else each for each in results))
        return [result.measurement for result in flattened(returned)]
    except Exception:
        raise Untraceable("a transform computes its outputs from what is measured") from None


def opened(operation: Any) -> list[Any]:
    """A template's gates, or else the operation itself."""
    inner = operation.base if isinstance(operation, qml.ops.Adjoint) else operation
    is_template = type(inner).__module__.startswith("pennylane.templates")
    is_state = isinstance(inner, qml.StatePrep | qml.BasisState)
    if is_template and operation.has_decomposition and not is_state:
        with qml.QueuingManager.stop_recording():
            return list(operation.decomposition())
    return [operation]


def _leaves(operation: Any) -> Iterator[Any]:
    """The gates within templates, however deep."""
    inner = opened(operation)
    if len(inner) == 1 and inner[0] is operation:
        yield operation
    else:
        for part in inner:
            yield from _leaves(part)


def without_joining_gates(tape: Any) -> Any:
    def is_kept(gate: Any) -> bool:
        return len(gate.wires) <= 1 or isinstance(gate, qml.SWAP | qml.BasisState)

    with qml.QueuingManager.stop_recording():
        # The identities keep a wire that only removed gates touched, which `probs()` may count.
        idle = [qml.Identity(wire) for wire in tape.wires]
    leaves = (gate for operation in tape.operations for gate in _leaves(operation))
    return tape.copy(operations=idle + list(filter(is_kept, leaves)))


def first_half(tape: Any, wires: Sequence[Any]) -> Any:
    """The first half of the gates, with each wire's Bloch vector as the outputs."""
    gates = [gate for gate in tape.operations if not isinstance(gate, qml.Barrier)]
    with qml.QueuingManager.stop_recording():
        measured = [qml.expval(axis(wire)) for wire in wires for axis in (qml.X, qml.Y, qml.Z)]
    return tape.copy(operations=gates[: len(gates) // 2], measurements=measured)


def folded(tape: Any, wires: Sequence[Any]) -> Any:
    """The tape's gates on the first few of its wires, and their probabilities.

    If its first output is the chance that all the wires are 0, so is that of the folded tape.
    """
    places, few = {wire: place for place, wire in enumerate(wires)}, wires[:FOLDED_QUBITS]
    gates, touched = [], set[Any]()
    with qml.QueuingManager.stop_recording():
        for gate in (part for operation in tape.operations for part in _narrow(operation)):
            onto = [few[place] for place in folded_places(places[wire] for wire in gate.wires)]
            if not (isinstance(gate, qml.StatePrep) and touched & {*onto}):
                gates.append(gate.map_wires(dict(zip(gate.wires, onto, strict=True))))
                touched |= {*onto}
        if not _is_chance_of_zeros(tape.measurements[0], wires):
            gates += [qml.Rot(*LAST_TURNS, 0.0, wire) for wire in few]
        return tape.copy(operations=gates, measurements=[qml.probs(few)])


def _narrow(operation: Any) -> Iterator[Any]:
    """Gates that fit the folded qubits. Noise would hide a fault, so it is left out."""
    for gate in _leaves(operation):
        if isinstance(gate, qml.BasisState):
            bits = plain(gate.data[0]).reshape(-1, 1)
            yield from map(qml.BasisState, bits, ([wire] for wire in gate.wires))
        elif isinstance(gate, qml.operation.Channel | qml.Barrier):
            continue
        elif len(gate.wires) <= FOLDED_QUBITS:
            yield gate
        # A wide state or matrix has an exponential number of gates, so it is left out.
        elif gate.has_decomposition and all(plain(v).size <= len(gate.wires) for v in gate.data):
            for part in gate.decomposition():
                yield from _narrow(part)


def _is_chance_of_zeros(measurement: Any, wires: Sequence[Any]) -> bool:
    observable = measurement.obs
    if isinstance(measurement, qml.measurements.ProbabilityMP):
        is_of_zeros = observable is None
    else:
        is_mean = isinstance(measurement, qml.measurements.ExpectationMP)
        is_projector = is_mean and isinstance(observable, qml.Projector)
        is_of_zeros = is_projector and not plain(observable.data[0]).any()
    return is_of_zeros and set(measurement.wires or wires) == set(wires)
