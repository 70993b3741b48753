"""Refusing a malformed gate list, since the interpreter checks no bounds."""

import numpy as np

from qreferee.simulators.gates.program import (
    Amplitudes,
    Hermitian,
    Matrix,
    Output,
    Part,
    PauliSum,
    Process,
    Program,
    State,
    Wires,
    wires_of,
)


def check_program(program: Program) -> None:
    counts = {"input": program.n_inputs, "weight": program.n_weights}
    for operation, _, number in program.expressions.terms:
        if operation in counts and not 0 <= number < counts[operation]:
            raise ValueError(f"The circuit reads {operation} {number} of {counts[operation]}.")
    for gate in program.gates:
        for part in gate.parts:
            _check_wires(gate.name, wires_of(part), program.n_qubits)
            _check_size(gate.name, part, program.n_qubits)
    for output in program.outputs:
        listed = (
            [term[2] for term in output.terms] if isinstance(output, PauliSum) else [output.wires]
        )
        for wires in listed:
            _check_wires("An output", wires, program.n_qubits)
        _check_size("An output", output, program.n_qubits)


def _check_wires(name: str, wires: Wires, n_qubits: int) -> None:
    if len(set(wires)) < len(wires) or not all(0 <= wire < n_qubits for wire in wires):
        raise ValueError(f"{name} is on wires {wires}, not distinct ones of {n_qubits}.")


def _check_size(name: str, piece: Part | Output, n_qubits: int) -> None:
    if isinstance(piece, Matrix | Hermitian):
        fits = np.shape(piece.matrix) == (2 ** len(piece.wires),) * 2
    elif isinstance(piece, Process):
        fits = np.shape(piece.superoperator) == (4 ** len(piece.wires),) * 2
    elif isinstance(piece, Amplitudes):
        fits = len(piece.real) == len(piece.imaginary or piece.real) == 2 ** len(piece.wires) > 1
    else:
        fits = not isinstance(piece, State) or len(piece.wires) == n_qubits
    if not fits:
        raise ValueError(f"{name} has a size that does not fit its wires.")
