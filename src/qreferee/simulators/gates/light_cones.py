"""A wide circuit's local outputs, each from a small circuit that holds only its light cone."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from qreferee.simulators.gates import counts
from qreferee.simulators.gates.cones import ConeFinder, merged
from qreferee.simulators.gates.expressions import Expressions, Node
from qreferee.simulators.gates.output_map import OutputMap, as_output
from qreferee.simulators.gates.program import (
    Amplitudes,
    Flip,
    Gate,
    Part,
    Phase,
    Program,
    Rotation,
    Wires,
)
from qreferee.simulators.gates.qubit_backend import counted_qubits
from qreferee.simulators.gates.remembered import Remembered
from qreferee.simulators.gates.reuse import PlacedCone, side_by_side, with_reuse
from qreferee.simulators.gates.rewriting import moved
from qreferee.simulators.gates.settings import Reading, readings_of
from qreferee.simulators.gates.simulator import Simulator

_NARROW = 4  # qubits, from which reuse would save too little
_WORTH_REMEMBERING = 10**6  # multiply-adds for a row, beside which looking it up costs little


def cones_of(program: Program, widest: int, reusing: bool = False) -> list[PlacedCone] | None:
    """The cones of a rewritten circuit's outputs, or None if one is wider than `widest`.

    With `reusing`, a wider one will do if it has no more than that many qubits in use at once.
    """
    sharing: dict[Wires, list[Reading]] = defaultdict(list)
    for reading in readings_of(program.outputs):
        sharing[reading.wires].append(reading)
    parts = program.parts
    finder, narrow, long = ConeFinder(parts), [], []
    for readings in sharing.values():
        if cone := finder.cone(readings, min(widest, _NARROW) if reusing else widest):
            narrow.append(cone)
        elif reusing and (placed := with_reuse(parts, readings, widest)):
            long.append(placed)
        elif reusing and (cone := finder.cone(readings, widest)):
            narrow.append(cone)
        else:
            return None
    return [side_by_side(parts, cone) for cone in merged(narrow)] + long


class LightCones:
    """The exact outputs of a rewritten circuit, and their gradients."""

    def __init__(self, program: Program, cones: Sequence[PlacedCone]) -> None:
        self._map, self.n_cones = OutputMap(program.outputs), len(cones)
        self._pieces = [_Piece(program, cone, self._map) for cone in cones]
        widest = max((cone.width for cone in cones), default=0)
        self.method = f"light cones of at most {counted_qubits(widest)}"
        if any(cone.reuses for cone in cones):
            self.method += " at a time"

    def multiply_adds(self) -> int:
        return sum(counts.multiply_adds(piece.program) for piece in self._pieces)

    def features(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        # Columns are what the cones read and write, so they are kept together.
        table, x = np.empty((len(x), self._map.width), order="F"), np.asfortranarray(x)
        for piece in self._pieces:
            table[:, piece.columns] = piece.features(x[:, piece.inputs], w[piece.weights])
        return self._map.outputs(table)

    def gradient(self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        by_weights, pulls = np.zeros(len(w)), self._map.pulled_back(cotangent)
        for piece in self._pieces:
            own = x[:, piece.inputs], w[piece.weights], pulls[:, piece.columns]
            by_weights[piece.weights] += piece.simulator.gradient(*own)
        return by_weights

    def gradients(
        self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        by_weights, by_inputs = np.zeros(len(w)), np.zeros(x.shape)
        pulls = self._map.pulled_back(cotangent)
        for piece in self._pieces:
            own = x[:, piece.inputs], w[piece.weights], pulls[:, piece.columns]
            of_weights, of_inputs = piece.simulator.gradients(*own)
            by_weights[piece.weights] += of_weights
            by_inputs[:, piece.inputs] += of_inputs
        return by_weights, by_inputs


class _Piece:
    """One cone as a circuit of its own, which reads only some of the inputs and weights."""

    def __init__(self, whole: Program, cone: PlacedCone, output_map: OutputMap) -> None:
        self._whole, self._expressions = whole.expressions, Expressions()
        self._nodes: dict[Node, Node] = {}
        self._read: dict[str, list[int]] = {"input": [], "weight": []}
        gates = tuple(Gate(type(part).__name__, (self._part(part),)) for part in cone.parts)
        outputs = tuple(moved(as_output(reading), cone.places) for reading in cone.readings)
        self.inputs, self.weights = (np.array(read, int) for read in self._read.values())
        self.columns = np.concatenate([output_map.columns[reading] for reading in cone.readings])
        sizes = cone.width, len(self.inputs), len(self.weights)
        self.program = Program(*sizes, self._expressions, gates, outputs)

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.program)

    @cached_property
    def features(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        is_slow = self.simulator.multiply_adds() > _WORTH_REMEMBERING
        return Remembered(self.simulator.features) if is_slow else self.simulator.features

    def _part(self, part: Part) -> Part:
        if isinstance(part, Rotation | Phase):
            return replace(part, angle=self._node(part.angle))
        if isinstance(part, Amplitudes):
            real, imaginary = (tuple(map(self._node, each)) for each in (part.real, part.imaginary))
            return replace(part, real=real, imaginary=imaginary)
        return replace(part, bit=self._node(part.bit)) if isinstance(part, Flip) else part

    def _node(self, wanted: Node) -> Node:
        """Copy an expression. A sum over a long row is too deep to copy by recursion."""
        missing, waiting = set(), [wanted]
        while waiting:
            if (node := waiting.pop()) not in self._nodes and node not in missing:
                missing.add(node)
                waiting += self._whole.terms[node].arguments
        for node in sorted(missing):
            operation, arguments, value = self._whole.terms[node]
            if operation in self._read:
                self._nodes[node] = getattr(self._expressions, operation)(
                    len(self._read[operation])
                )
                self._read[operation].append(int(value))
            elif operation == "constant":
                self._nodes[node] = self._expressions.constant(value)
            else:
                copies = (self._nodes[each] for each in arguments)
                self._nodes[node] = self._expressions.apply(operation, *copies)
        return self._nodes[wanted]
