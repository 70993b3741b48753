"""Angles that are written into a circuit as numbers, but look drawn or fitted, as weights do."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from fractions import Fraction
from math import isfinite, pi

import numpy as np

from qreferee.simulators.gates.expressions import Node
from qreferee.simulators.gates.program import Part, Phase, Program, Rotation

# An author may pick a few odd numbers by hand, and so few can hold little of the labels.
_FEWEST = 4


def written_angles(program: Program) -> dict[str, dict[Node, float]]:
    """Each such angle, under the name of the first gate that has it."""
    by_gate: dict[str, dict[Node, float]] = defaultdict(dict)
    seen: set[Node] = set()
    for gate in program.gates:
        for part in gate.parts:
            if isinstance(part, Rotation | Phase) and (node := part.angle) not in seen:
                seen.add(node)
                value = program.expressions.constant_value(node)
                if value is not None and isfinite(value) and not _is_round(value):
                    by_gate[gate.name][node] = value
    return by_gate if sum(map(len, by_gate.values())) >= _FEWEST else {}


def like(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As many random values, with the mean and the spread of these."""
    return rng.normal(values.mean(), values.std() or 1, len(values))


def with_angles_redrawn(program: Program, rng: np.random.Generator) -> Program:
    """The same gates. Each kind of gate keeps the mean and the spread of its written angles."""
    expressions, new = deepcopy(program.expressions), dict[Node, Node]()
    for angles in written_angles(program).values():
        drawn = like(np.array([*angles.values()]), rng)
        new.update(zip(angles, map(expressions.constant, drawn), strict=True))

    def redrawn(part: Part) -> Part:
        if isinstance(part, Rotation | Phase):
            return replace(part, angle=new.get(part.angle, part.angle))
        return part

    gates = (replace(gate, parts=tuple(map(redrawn, gate.parts))) for gate in program.gates)
    return replace(program, expressions=expressions, gates=tuple(gates))


def _is_round(angle: float) -> bool:
    """Whether it is a simple fraction such as 0.3, or one of π, as in a Fourier transform."""
    return any(
        abs(value - Fraction(value).limit_denominator(most)) < 1e-9
        for value, most in ((angle, 20), (angle / pi, 1024))
    )
