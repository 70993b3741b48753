"""A gate list in a plainer form with the same expectations and fidelities, for wide circuits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from qreferee.simulators.gates.dense import matrix_of
from qreferee.simulators.gates.program import (
    Gate,
    Matrix,
    Output,
    Part,
    PauliSum,
    Permutation,
    Phase,
    Program,
    Rotation,
    Wires,
    wires_of,
)

_CNOT = np.eye(4)[[0, 1, 3, 2]]
Piece = TypeVar("Piece", bound=Part | Output)


def rewritten(program: Program) -> Program:
    """The circuit with one part in each gate, and with its outputs on the wires where they end.

    Permutations of wires and global phases go, and a rotation between two CNOTs becomes one
    rotation on both qubits, which commutes with more.
    """
    places = list(range(program.n_qubits))
    parts: list[Part] = []
    for part in program.parts:
        if isinstance(part, Permutation):
            for wire, place in zip(part.wires, [places[s] for s in part.sources], strict=True):
                places[wire] = place
        elif wires_of(part):
            parts.append(moved(_as_rotation(part), places))
    gates = tuple(Gate(type(part).__name__, (part,)) for part in _without_cnot_pairs(parts))
    outputs = tuple(moved(output, places) for output in program.outputs)
    return replace(program, gates=gates, outputs=outputs)


def moved(piece: Piece, places: Sequence[int] | Mapping[int, int]) -> Piece:
    """A part or an output on other wires. It may not be a permutation."""
    changes: dict[str, Any] = {}
    if isinstance(piece, PauliSum):
        changes["terms"] = tuple(
            (*term[:2], tuple(places[w] for w in term[2])) for term in piece.terms
        )
    else:
        changes["wires"] = tuple(places[wire] for wire in piece.wires)
    if controls := getattr(piece, "controls", ()):
        changes["controls"] = tuple((places[wire], bit) for wire, bit in controls)
    return replace(piece, **changes)


def _as_rotation(part: Part) -> Part:
    if isinstance(part, Phase) and [bit for _, bit in part.controls] == [1]:
        return Rotation("Z", wires_of(part), part.angle)
    return part


def _without_cnot_pairs(parts: Sequence[Part]) -> list[Part]:
    kept: dict[int, Part] = {}
    cnots: dict[int, Wires | None] = {}
    on_wire: dict[int, list[int]] = defaultdict(list)  # the places of the parts that are kept
    for place, part in enumerate(parts):
        cnots[place] = pair = _control_and_target(part)
        if pair and on_wire[pair[0]] and cnots[first := on_wire[pair[0]][-1]] == pair:
            control, target = pair
            between = on_wire[target][on_wire[target].index(first) + 1 :]
            turns = [kept[each] for each in between]
            if all(isinstance(turn, Rotation) and not turn.controls for turn in turns):
                del kept[first]
                on_wire[control].pop()
                on_wire[target].remove(first)
                for each, turn in zip(between, turns, strict=True):
                    assert isinstance(turn, Rotation)
                    if turn.paulis[turn.wires.index(target)] != "X":
                        kept[each] = Rotation("Z" + turn.paulis, (control, *turn.wires), turn.angle)
                        on_wire[control].append(each)
                continue
        kept[place] = part
        for wire in wires_of(part):
            on_wire[wire].append(place)
    return list(kept.values())


def _control_and_target(part: Part) -> Wires | None:
    """The wires of a CNOT, however it is written, or None for any other part."""
    if isinstance(part, Matrix) and len(wires := wires_of(part)) == 2:
        for order in wires, wires[::-1]:
            if np.array_equal(matrix_of([part], order, {}), _CNOT):
                return order
    return None
