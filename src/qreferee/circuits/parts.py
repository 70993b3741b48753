"""Build the gate list's parts, and take their inverses and controlled forms."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from qreferee.circuits.symbols import Trace, Untraceable, plain
from qreferee.errors import ModelError
from qreferee.simulators.gates.program import (
    Amplitudes,
    Controls,
    Gate,
    Matrix,
    Part,
    Permutation,
    Phase,
    Rotation,
    Wires,
    wires_of,
)

# A fixed gate on more qubits is read from its decomposition, if it has one.
MOST_MATRIX_QUBITS = 4
# What can be read. Each back end has a limit of its own.
MOST_QUBITS = 1000


def check_qubits(count: int) -> None:
    if count > MOST_QUBITS:
        raise ModelError(f"The circuit has {count:,} qubits, and the limit is {MOST_QUBITS:,}.")


def pauli_rotation(trace: Trace, letters: Iterable[str], wires: Wires, angle: Any) -> Part:
    """exp(−i·angle·P/2) for a word that may hold identities."""
    kept = {wire: letter for letter, wire in zip(letters, wires, strict=True) if letter != "I"}
    if not kept:
        return Phase(trace.node(-0.5 * angle))
    return Rotation("".join(kept.values()), tuple(kept), trace.node(angle))


def amplitudes(trace: Trace, values: Any, wires: Wires, normalise: bool) -> Amplitudes:
    items = plain(values).ravel().tolist()
    is_real = all(isinstance(item.imag, int | float) and item.imag == 0 for item in items)
    real = tuple(trace.node(item.real) for item in items)
    imaginary = () if is_real else tuple(trace.node(item.imag) for item in items)
    return Amplitudes(real, imaginary, wires, normalise)


def as_one_gate(name: str, gates: Iterable[Gate]) -> Gate:
    return Gate(name, tuple(part for gate in gates for part in gate.parts))


def inverse(trace: Trace, gates: list[Gate]) -> list[Gate]:
    def inverted(part: Part) -> Part:
        if isinstance(part, Rotation | Phase):
            return replace(part, angle=trace.expressions.apply("negative", part.angle))
        if isinstance(part, Matrix):
            return replace(part, matrix=part.matrix.conj().T)
        if isinstance(part, Permutation):
            return Permutation(part.sources, part.wires)
        raise Untraceable("it inverts a state preparation or a noise channel")

    return [Gate(gate.name, tuple(map(inverted, gate.parts[::-1]))) for gate in gates[::-1]]


def controlled(gates: list[Gate], controls: Controls) -> list[Gate]:
    def under_controls(part: Part) -> Part:
        if isinstance(part, Permutation):
            return Matrix(_permutation_matrix(part), part.wires, controls)
        if isinstance(part, Rotation | Phase | Matrix):
            return replace(part, controls=controls + part.controls)
        raise Untraceable("it controls a state preparation or a noise channel")

    return [Gate(f"C({gate.name})", tuple(map(under_controls, gate.parts))) for gate in gates]


def touched_by(gates: Iterable[Gate]) -> set[int]:
    return {wire for gate in gates for part in gate.parts for wire in wires_of(part)}


def _permutation_matrix(part: Permutation) -> np.ndarray:
    count = len(part.wires)
    identity = np.eye(2**count, dtype=complex).reshape((2,) * count + (-1,))
    axes = [part.wires.index(source) for source in part.sources]
    return identity.transpose(*axes, count).reshape(2**count, -1)
