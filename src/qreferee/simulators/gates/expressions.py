"""Angles as a graph of real expressions of a circuit's inputs and weights."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# Each operation means what the NumPy function of its name does. A truth value is 0 or 1.
UNARY = (
    "negative", "absolute", "sign", "floor", "ceil", "rint", "trunc", "sqrt", "cbrt", "exp",
    "expm1", "log", "log1p", "sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh",
    "tanh", "arcsinh", "arccosh", "arctanh", "log2", "log10",
)  # fmt: skip
BINARY = (
    "add", "subtract", "multiply", "divide", "power", "arctan2", "hypot", "minimum", "maximum",
    "mod", "less", "less_equal", "equal",
)  # fmt: skip
ARITY = dict.fromkeys(UNARY, 1) | dict.fromkeys(BINARY, 2) | {"where": 3}

Node = int


class Term(NamedTuple):
    """An operation on earlier nodes, or a leaf: an "input", a "weight" or a "constant"."""

    operation: str
    arguments: tuple[Node, ...] = ()
    value: float = 0.0  # a constant, or the number of an input or a weight


class Expressions:
    """A growing graph, whose nodes are numbered so that each comes after its arguments.

    Equal expressions share a node, and an operation on constants becomes a constant.
    """

    def __init__(self) -> None:
        self.terms: list[Term] = []
        self._nodes: dict[Term, Node] = {}

    def input(self, index: int) -> Node:
        return self._node(Term("input", value=int(index)))

    def weight(self, index: int) -> Node:
        return self._node(Term("weight", value=int(index)))

    def constant(self, value: float) -> Node:
        return self._node(Term("constant", value=float(value)))

    def apply(self, operation: str, *arguments: Node) -> Node:
        if ARITY.get(operation) != len(arguments):
            raise ValueError(f"No operation {operation!r} takes {len(arguments)} arguments.")
        values = [self.constant_value(argument) for argument in arguments]
        if None not in values:
            function: Callable[..., float] = getattr(np, operation)
            with np.errstate(all="ignore"):
                return self.constant(function(*values))
        return self._node(Term(operation, arguments))

    def constant_value(self, node: Node) -> float | None:
        """The node's value, or None if it depends on an input or a weight."""
        term = self.terms[node]
        return term.value if term.operation == "constant" else None

    def reached(self, nodes: list[Node]) -> list[Node]:
        """These nodes and all that they depend on, in order."""
        needed = set(nodes)
        for node in range(max(nodes, default=-1), -1, -1):
            if node in needed:
                needed.update(self.terms[node].arguments)
        return sorted(needed)

    def inputs_of(self, nodes: list[Node]) -> set[int]:
        """The numbers of the inputs that these nodes depend on."""
        terms = (self.terms[node] for node in self.reached(nodes))
        return {int(term.value) for term in terms if term.operation == "input"}

    def _node(self, term: Term) -> Node:
        node = self._nodes.setdefault(term, len(self.terms))
        if node == len(self.terms):
            self.terms.append(term)
        return node
