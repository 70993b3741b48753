"""The matrices of small groups of gates, for many rows at once, in plain NumPy."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce

import numpy as np

from qreferee.simulators.gates.expressions import Expressions, Node
from qreferee.simulators.gates.program import (
    Amplitudes,
    Controls,
    Flip,
    Matrix,
    Part,
    Permutation,
    Phase,
    Rotation,
    Wires,
)

PAULIS = {
    "I": np.eye(2, dtype=complex),
    "X": np.array([[0, 1], [1, 0]], complex),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.array([[1, 0], [0, -1]], complex),
}
_NORM_TOLERANCE = 2e-5  # PennyLane's

# Each node's value: one number, or one for each row.
Values = Mapping[Node, np.ndarray]


def values_of(expressions: Expressions, nodes: list[Node], x: np.ndarray, w: np.ndarray) -> Values:
    """The values of these nodes, and of all that they depend on."""
    values: dict[Node, np.ndarray] = {}
    with np.errstate(all="ignore"):
        for node in expressions.reached(nodes):
            operation, arguments, number = expressions.terms[node]
            if operation == "input":
                value = x[:, int(number)]
            elif operation == "weight":
                value = w[int(number)]
            elif operation == "constant":
                value = np.asarray(number)
            else:
                value = getattr(np, operation)(*(values[each] for each in arguments))
            values[node] = np.asarray(value, float)
    return values


def matrix_of(parts: Sequence[Part], wires: Wires, values: Values) -> np.ndarray:
    """The product of parts on these wires: one matrix, or one for each row.

    A state preparation must be on all of the wires.
    """
    with np.errstate(all="ignore"):
        matrices = [_matrix(part, wires, values) for part in parts]
        return reduce(lambda earlier, later: later @ earlier, matrices)


@lru_cache(maxsize=1024)
def pauli_matrix(letters: str) -> np.ndarray:
    return reduce(np.kron, map(PAULIS.__getitem__, letters), np.eye(1, dtype=complex))


def schmidt_rank(matrix: np.ndarray) -> int:
    """How many products of one-qubit matrices it takes to add up to this one on two qubits."""
    by_qubit = matrix.reshape(2, 2, 2, 2).transpose(0, 2, 1, 3).reshape(4, 4)
    return int(np.linalg.matrix_rank(by_qubit, tol=1e-9))


def _matrix(part: Part, wires: Wires, values: Values) -> np.ndarray:
    def placed(matrix: np.ndarray) -> np.ndarray:
        controls = tuple((wires.index(wire), bit) for wire, bit in getattr(part, "controls", ()))
        packed = np.asarray(matrix, complex).tobytes()
        return _placed(packed, tuple(map(wires.index, part.wires)), controls, len(wires))

    whole, own = pauli_matrix("I" * len(wires)), pauli_matrix("I" * len(part.wires))
    if isinstance(part, Rotation):
        half = values[part.angle][..., None, None] / 2
        turned = -1j * placed(pauli_matrix(part.paulis))
        return whole + (np.cos(half) - 1) * placed(own) + np.sin(half) * turned
    if isinstance(part, Phase):
        return whole + (np.exp(1j * values[part.angle][..., None, None]) - 1) * placed(own)
    if isinstance(part, Flip):
        bit = values[part.bit][..., None, None]
        return whole + np.where(bit * bit == bit, bit, np.nan) * placed(PAULIS["X"] - own)
    if isinstance(part, Permutation):
        order = [part.wires.index(source) for source in part.sources]
        return placed(own.reshape(*[2] * len(order), -1).transpose(*order, -1))
    if isinstance(part, Amplitudes):
        order = [part.wires.index(wire) for wire in wires]
        places = np.arange(len(whole)).reshape([2] * len(wires)).transpose(order).ravel()
        return _prepared(part, values)[..., places, None] * whole[0]
    assert isinstance(part, Matrix)
    return whole - placed(own) + placed(part.matrix)


def _prepared(part: Amplitudes, values: Values) -> np.ndarray:
    imaginary = [values[node] for node in part.imaginary] or [np.zeros(())] * len(part.real)
    entries = [values[node] + 1j * other for node, other in zip(part.real, imaginary, strict=True)]
    state = np.stack(np.broadcast_arrays(*entries), axis=-1)
    norm = np.linalg.norm(state, axis=-1, keepdims=True)
    return np.where(part.normalise | (abs(norm**2 - 1) < _NORM_TOLERANCE), state / norm, np.nan)


@lru_cache(maxsize=1024)
def _placed(packed: bytes, places: Wires, controls: Controls, count: int) -> np.ndarray:
    """A matrix on some of `count` wires where the controls hold, and zero elsewhere."""
    matrix = np.frombuffer(packed, complex).reshape(2 ** len(places), -1)
    listed = [*places, *dict(controls)]
    others = [place for place in range(count) if place not in listed]
    factors = [matrix, *(np.diag([1 - bit, bit]) for _, bit in controls), np.eye(2 ** len(others))]
    order = np.argsort([*listed, *others])
    tensor = reduce(np.kron, factors).reshape([2] * 2 * count)
    return tensor.transpose(*order, *order + count).reshape(2**count, -1)
