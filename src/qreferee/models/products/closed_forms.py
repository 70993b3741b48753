"""Circuits that a short formula computes, however many qubits they have."""

from math import pi
from typing import TYPE_CHECKING

from qreferee.models.contract import Family
from qreferee.models.products.paths import rotations_of
from qreferee.simulators.gates.heisenberg import can_follow, transfers_of
from qreferee.simulators.gates.program import (
    Amplitudes,
    Matrix,
    Part,
    PauliSum,
    Permutation,
    Program,
    nodes_of,
    wires_of,
)

if TYPE_CHECKING:
    from qreferee.circuits.circuit import Circuit

_ROUNDING = 1e-7


def closed_form(circuit: "Circuit", family: Family) -> str | None:
    """A sentence on the cheap classical formula that gives what the circuit does, if it has one.

    The family "kernel" means the fidelity. For a projected kernel, ask for "features".
    """
    program = circuit.program
    if program is None or not circuit.has_feature_map:
        return None
    if program.n_qubits == 1:
        return "The circuit has one qubit, so it only turns a vector of three numbers."
    # The gates of a circuit that is read row by row may be others for another row.
    if not circuit.traced or program.noisy:
        return None
    if not circuit.has_multi_qubit_gates:
        return "No gate joins the circuit's qubits, so each can be computed alone."
    encoding, later = _split(program)
    prepared = [part for part in later if isinstance(part, Amplitudes)]
    reading = _reading_the_row(program, later)
    if len(prepared) == 1 and reading == prepared:
        if _reading_the_row(program, encoding):
            return None
        if family == "kernel":
            return (
                "The circuit encodes a row as amplitudes, so the fidelity of two rows is the "
                "squared cosine of the angle between their vectors of amplitudes."
            )
        return (
            "The circuit encodes a row as amplitudes, so each expectation or probability is a "
            "quadratic form in them."
        )
    if family == "kernel" and not reading:
        return (
            "The gates that join the circuit's qubits come after its encoding, and cancel in the "
            "fidelity of two rows. That is a product of one overlap for each qubit."
        )
    measures_paulis = all(isinstance(output, PauliSum) for output in program.outputs)
    if measures_paulis and all(_is_clifford(program, part) for part in later):
        return (
            "The circuit applies Clifford gates to a product encoding, so each Pauli expectation "
            "is one product, with a factor for each qubit."
        )
    return None


def _split(program: Program) -> tuple[list[Part], list[Part]]:
    """The parts that act on a qubit before anything has joined it to another, and the rest."""
    joined: set[int] = set()
    encoding: list[Part] = []
    later: list[Part] = []
    for part in program.parts:
        wires = wires_of(part)
        if isinstance(part, Permutation):
            moved = zip(wires, part.sources, strict=True)
            joined = joined - {*wires} | {wire for wire, source in moved if source in joined}
        elif len(wires) > 1 or joined.intersection(wires):
            joined.update(wires)
            later.append(part)
        elif wires:
            encoding.append(part)
    return encoding, later


def _reading_the_row(program: Program, parts: list[Part]) -> list[Part]:
    nodes: set[int] = set()
    for node, term in enumerate(program.expressions.terms):
        if term.operation == "input" or nodes.intersection(term.arguments):
            nodes.add(node)
    return [part for part in parts if nodes.intersection(nodes_of(part))]


def _is_clifford(program: Program, part: Part) -> bool:
    """Whether it takes each Pauli string to a single one, whatever the row and the weights."""
    if not can_follow(part):
        return False
    if isinstance(part, Matrix):
        images = transfers_of(part).values()
        return all(max(abs(share) for share, _ in image) > 1 - _ROUNDING for image in images)
    for _, node, share in rotations_of(part):
        angle = program.expressions.constant_value(node)
        if angle is None or abs((turns := 2 * share * angle / pi) - round(turns)) > _ROUNDING:
            return False
    return True
