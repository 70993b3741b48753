"""Code for real numbers and SU(2) matrices, each computed once however often it is used."""

from collections.abc import Hashable, Sequence
from functools import reduce
from itertools import groupby
from typing import NamedTuple

from qreferee.simulators.gates.assembler import ROW, Assembler, Register
from qreferee.simulators.gates.derivatives import PARTIALS, Formula
from qreferee.simulators.gates.expressions import Expressions, Node
from qreferee.simulators.gates.machine import opcodes as codes
from qreferee.simulators.gates.machine.opcodes import ABOUT_X, ABOUT_Y, ABOUT_Z

_ON_ALL_LANES = {
    "add": codes.ADD,
    "subtract": codes.SUBTRACT,
    "multiply": codes.MULTIPLY,
    "divide": codes.DIVIDE,
    "sqrt": codes.ROOT,
}
# Where a rotation's sine goes among a matrix's four registers, and its sign there.
_SINE = {ABOUT_X: (3, -1), ABOUT_Y: (2, 1), ABOUT_Z: (1, -1)}


class Spin(NamedTuple):
    """A rotation of one qubit about an axis, by `scale` times the angle in a register."""

    axis: int
    angle: Register
    scale: float


class Arithmetic(Assembler):
    """An assembler that also does sums."""

    def __init__(self, n_inputs: int, n_weights: int, wanted: int = 0) -> None:
        super().__init__(n_inputs, n_weights, wanted)
        self._known: dict[Hashable, Register] = {}

    def evaluate(self, expressions: Expressions, nodes: list[Node]) -> dict[Node, Register]:
        registers: dict[Node, Register] = {}
        for node in expressions.reached(nodes):
            operation, arguments, value = expressions.terms[node]
            if operation == "input":
                registers[node] = int(value)
            elif operation == "weight":
                registers[node] = self.n_inputs + int(value)
            elif operation == "constant":
                registers[node] = self.constant(value)
            elif operation == "power" and expressions.constant_value(arguments[1]) == 2:
                registers[node] = self.apply("multiply", *[registers[arguments[0]]] * 2)
            else:
                registers[node] = self.apply(operation, *(registers[each] for each in arguments))
        return registers

    def apply(self, operation: str, *arguments: Register) -> Register:
        if operation == "negative":
            return self.apply("multiply", self.constant(-1), *arguments)
        if operation == "multiply" and self.one in arguments:
            return arguments[arguments[0] == self.one]
        if (key := (operation, arguments)) in self._known:
            return self._known[key]
        sources = self.sources_of(arguments)
        if operation in ("sin", "cos"):
            out = self._rotation(Spin(ABOUT_Y, arguments[0], 2.0)) + 2 * (operation == "sin")
            self.sources[out] = sources
        elif operation in _ON_ALL_LANES:
            out = self.allocate(1, sources)
            self.emit(sources, _ON_ALL_LANES[operation], out, *arguments)
        else:
            out, which = self.allocate(1, sources), codes.FUNCTIONS.index(operation)
            self.emit(sources, codes.FUNCTION, out, *(arguments * 3)[:3], which)
        self._known[key] = out

        def back() -> None:
            names = dict(zip("ab", arguments, strict=False), y=out)
            for argument, partial in zip(arguments, PARTIALS.get(operation, ()), strict=False):
                if self.has_adjoint(out) and self.wants(argument) and partial:
                    slope = self.formula(partial, **names)
                    words = self.adjoint(argument), slope, self.adjoint(out), 1
                    self.emit_back(sources, codes.ADD_SCALED, *words)

        self.on_way_back(sources, back)
        return out

    def formula(self, formula: Formula, **names: Register) -> Register:
        if isinstance(formula, tuple):
            return self.apply(formula[0], *(self.formula(each, **names) for each in formula[1:]))
        return names[formula] if isinstance(formula, str) else self.constant(formula)

    def weighted_sum(self, terms: Sequence[tuple[Register, float]]) -> Register:
        """Σ register × scale. Terms that all rows share are added first, and so only once."""
        ordered = sorted(terms, key=lambda term: self.sources[term[0]] & ROW)
        scaled = [self.apply("multiply", value, self.constant(scale)) for value, scale in ordered]
        return reduce(lambda a, b: self.apply("add", a, b), scaled) if scaled else self.zero

    def two_products(
        self, a: Register, b: Register, sign: int, c: Register, d: Register
    ) -> Register:
        """a·b + sign·c·d in one instruction, where `sign` is 1 or −1."""
        out = self.allocate(1, sources := self.sources_of([a, b, c, d]))
        opcode = codes.SUM_OF_PRODUCTS if sign == 1 else codes.DIFFERENCE_OF_PRODUCTS
        self.emit(sources, opcode, out, a, b, c, d)

        def back() -> None:
            for factor, other, scale in (a, b, 1), (b, a, 1), (c, d, sign), (d, c, sign):
                if self.has_adjoint(out) and self.wants(factor):
                    total = self.adjoint(factor)
                    step = opcode if scale == -1 else codes.SUM_OF_PRODUCTS
                    self.emit_back(sources, step, total, total, self.one, other, self.adjoint(out))

        self.on_way_back(sources, back)
        return out

    def inner_product(self, left: Register, right: Register, size: int) -> Register:
        """Of two runs of an even size."""
        sources = self.sources_of([left, right])
        out = self.zeros(1, sources)
        self.emit(sources, codes.ADD_DOT, out, left, right, size)

        def back() -> None:
            for run, other in (left, right), (right, left):
                if self.wants(run):
                    words = self.adjoint(run, size), other, self.adjoint(out), size
                    self.emit_back(sources, codes.ADD_SCALED, *words)

        self.on_way_back(sources, back)
        return out

    def _scaled(self, run: Register, size: int, scale: Register) -> Register:
        """A multiple of a run of an even size."""
        sources = self.sources_of([run, scale])
        out = self.zeros(size, sources)
        self.emit(sources, codes.ADD_SCALED, out, run, scale, size)

        def back() -> None:
            pull = self.adjoint(out, size)
            self.emit_back(sources, codes.ADD_SCALED, self.adjoint(run, size), pull, scale, size)
            self.emit_back(sources, codes.ADD_DOT, self.adjoint(scale), pull, run, size)

        self.on_way_back(sources, back)
        return out

    def collected(self, registers: Sequence[Register], scale: Register | None = None) -> Register:
        """A new run that holds these registers' values, times `scale`."""
        factor = self.one if scale is None else scale
        sources, size = self.sources_of([*registers, factor]), len(registers)
        if scale is not None and sources & self.wanted:
            return self._scaled(self.collected(registers), size, scale)
        out = self.allocate(size, sources)
        self.emit(sources, codes.COLLECT, out, size, self.table(registers), factor)

        def back() -> None:
            sums = [self.adjoint(each) if self.wants(each) else self.discard for each in registers]
            words = self.adjoint(out, size), size, self.table(sums)
            self.emit_back(sources, codes.ADD_COLLECTED, *words)

        self.on_way_back(sources, back)
        return out

    def matrix(self, spins: Sequence[Spin]) -> Register:
        """The SU(2) matrix of spins in order of time. Those that all rows share are fused once."""
        runs = groupby(spins, key=lambda spin: self.sources[spin.angle] & ROW)
        fused = [reduce(self._then, map(self._rotation, run)) for _, run in runs]
        return reduce(self._then, fused) if fused else self.one

    def tangent(self, matrix: Register) -> Register:
        return self.adjoint(matrix, 3, "tangent") if self.wants(matrix) else self.discard

    def first_column(self, matrix: Register) -> Register:
        """Ready a matrix for use as the state that it makes from |0⟩, with the view "state"."""
        if (key := ("state", matrix)) not in self._known:
            self._known[key], sources = matrix, self.sources[matrix]

            def back() -> None:
                words = self.tangent(matrix), matrix, self.adjoint(matrix, 4, "state")
                self.emit_back(sources, codes.ADD_TANGENT, *words)

            self.on_way_back(sources, back)
        return matrix

    def _rotation(self, spin: Spin) -> Register:
        if spin not in self._known:
            sources, (place, sign) = self.sources[spin.angle], _SINE[spin.axis]
            out = self._known[spin] = self.allocate(4, sources)
            scale = self.constant(sign * spin.scale / 2)
            self.emit(sources, codes.AXIS, out, spin.angle, scale, place)

            def back() -> None:
                if self.has_adjoint(out, "tangent"):
                    half, pull = self.constant(spin.scale / 2), self.tangent(out) + spin.axis
                    words = self.adjoint(spin.angle), half, pull, 1
                    self.emit_back(sources, codes.ADD_SCALED, *words)

            self.on_way_back(sources, back)
        return self._known[spin]

    def _then(self, earlier: Register, later: Register) -> Register:
        if (key := ("then", earlier, later)) not in self._known:
            sources = self.sources_of([earlier, later])
            out = self._known[key] = self.allocate(4, sources)
            self.emit(sources, codes.COMPOSE, out, later, earlier)

            def back() -> None:
                words = self.tangent(earlier), later, self.tangent(out), self.tangent(later)
                self.emit_back(sources, codes.ADD_TURNED_BACK, *words)

            self.on_way_back(sources, back)
        return self._known[key]
