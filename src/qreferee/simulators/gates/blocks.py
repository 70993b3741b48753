"""Grouping gates into runs on one pair of qubits, and into the blocks of the mean-field twin."""

from collections.abc import Iterator, Sequence

import numpy as np

from qreferee.simulators.gates.dense import matrix_of, schmidt_rank
from qreferee.simulators.gates.expressions import Expressions, Node
from qreferee.simulators.gates.program import (
    Gate,
    Matrix,
    Permutation,
    Phase,
    Program,
    Rotation,
    Wires,
    nodes_of,
)

_SWAPPED = [0, 2, 1, 3]


def runs_on_pairs(gates: Sequence[Gate]) -> Iterator[list[Gate]]:
    """Each run on one pair, and each other gate alone, in an order that keeps their effect.

    A run begins with a gate on the pair, and ends when one of its qubits meets another.
    """
    runs: dict[int, list[Gate]] = {}  # the open run on each wire

    def close(wires: Wires) -> Iterator[list[Gate]]:
        for wire in wires:
            if run := runs.get(wire):
                for each in run[0].wires:
                    del runs[each]
                yield run

    for gate in gates:
        if not (wires := gate.wires):
            continue
        if (run := runs.get(wires[0])) and set(wires) <= set(run[0].wires):
            run.append(gate)
            continue
        yield from close(wires)
        if len(wires) == 2:
            runs |= dict.fromkeys(wires, [gate])  # noqa: RUF024 (both wires share the one run)
        else:
            yield [gate]
    yield from close(tuple(runs))


def fused(run: Sequence[Gate]) -> Gate:
    return Gate(run[0].name, tuple(part for gate in run for part in gate.parts))


def blocks_of(program: Program) -> Iterator[Gate]:
    """The gates, with each that is written as several, such as a SWAP of CNOTs, fused into one.

    Between its first and last gate on two qubits, a block reads at most one angle. Without that
    limit, a whole circuit of two qubits would be one block, and so its own twin.
    """
    for run in runs_on_pairs(program.gates):
        while run:
            length = _block_length(run, program.expressions)
            yield fused(run[:length])
            run = run[length:]


def _block_length(run: list[Gate], expressions: Expressions) -> int:
    if len(run[0].wires) != 2:
        return 1
    angles: set[Node | None] = set()
    ends: list[int] = []
    for end, gate in enumerate(run, 1):
        angles |= {_angle(node, expressions) for part in gate.parts for node in nodes_of(part)}
        if len(gate.wires) == 2:
            if ends and len(angles - {None}) > 1:
                # The first CNOT of the next disguised gate must not be taken for part of this one.
                whole = (each for each in ends[::-1] if _is_undone(run[:each], expressions))
                return next(whole, ends[-1])
            ends.append(end)
    return len(run)


def _angle(node: Node, expressions: Expressions) -> Node | None:
    """The node without constant factors and shifts, as θ for −θ/2. A constant gives None."""
    operation, arguments, _ = expressions.terms[node]
    varying = [each for each in arguments if expressions.constant_value(each) is None]
    if operation in ("negative", "add", "subtract", "multiply", "divide") and len(varying) == 1:
        return _angle(varying[0], expressions)
    return None if operation == "constant" else node


def _is_undone(gates: list[Gate], expressions: Expressions) -> bool:
    """Whether these gates on a pair, with their angle at zero, entangle nothing."""
    parts = [
        p for p in fused(gates).parts if isinstance(p, Rotation | Phase | Matrix | Permutation)
    ]
    nodes = (node for part in parts for node in nodes_of(part))
    values = {node: np.nan_to_num(expressions.constant_value(node) or 0.0) for node in nodes}
    matrix = matrix_of(parts, gates[0].wires, values) if parts else np.eye(4)
    return 1 in (schmidt_rank(matrix), schmidt_rank(matrix[_SWAPPED]))
