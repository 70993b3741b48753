"""What a circuit tells its product rivals: its angles, and the products that it makes of them."""

from collections.abc import Iterator
from math import hypot, isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from qreferee.models.contract import Family
from qreferee.models.products.factors import spelling_of
from qreferee.models.products.paths import heaviest_products, rotations_of
from qreferee.simulators.gates.expressions import Node
from qreferee.simulators.gates.program import Amplitudes, Program, nodes_of

if TYPE_CHECKING:
    from qreferee.circuits.circuit import Circuit

_LEAST_CANDIDATES, _MOST_CANDIDATES = 32, 512
_MOST_FORMULAS = 1000
# A longer part of a formula is named, so that no text is repeated or deeply nested.
_LONGEST_PART = 60
_SYMBOLS = {"add": " + ", "subtract": " - ", "multiply": "*", "divide": "/"}


def structure_of(circuit: "Circuit", family: Family) -> dict[str, Any]:
    """The keys of a `SparseProducts` arm that follows this circuit. Defaults are left out.

    A circuit that is read row by row, or has no gate list, tells nothing of its angles.
    """
    program = circuit.program
    if program is None or not circuit.has_feature_map:
        return {}
    prepared = [part for part in program.parts if isinstance(part, Amplitudes)]
    if not circuit.traced:
        return {"amplitudes": True} if prepared else {}
    keys: dict[str, Any] = {}
    for part in prepared:
        if program.expressions.inputs_of(list(nodes_of(part))):
            constants = (program.expressions.constant_value(node) or 0 for node in nodes_of(part))
            keys = {"amplitudes": True, "padding": hypot(*constants)}

    angles = _Angles(program, circuit.flat_weights, family == "trained" or circuit.weights_drawn)
    if 0 < len(angles.numbers) + len(angles.subformulas) <= _MOST_FORMULAS:
        is_plain = list(angles.numbers) == [f"x{index}" for index in range(program.n_inputs)]
        keys["angles"] = [] if is_plain and not keys else list(angles.numbers)
        keys["subformulas"] = angles.subformulas
        if angles.are_whole:
            count = min(max(program.n_outputs, _LEAST_CANDIDATES), _MOST_CANDIDATES)
            products = heaviest_products(program, angles.angle_of, count)
            keys["candidates"] = [spelling_of(product) for product in products]
    return {key: value for key, value in keys.items() if value}


class _Angles:
    """A program's angles as formulas. `numbers` numbers those that read the row.

    If the weights will change, an angle that mixes them with the row gives way to its largest parts
    that hold no weight. The angles then no longer `are_whole`.
    """

    def __init__(self, program: Program, weights: np.ndarray, weights_change: bool) -> None:
        self._terms = program.expressions.terms
        self._texts: dict[Node, str] = {}
        self._values: dict[Node, float] = {}
        self._weighted: set[Node] = set()
        self._named: dict[Node, str] = {}
        self.subformulas: list[str] = []
        if weights_change:
            # Weights of 0 would hide the paths that training opens.
            weights = np.random.default_rng(0).uniform(0, 2 * np.pi, len(weights))
        used = [(node, abs(by)) for part in program.parts for _, node, by in rotations_of(part)]
        for node in program.expressions.reached([node for node, _ in used]):
            self._read(node, weights, weights_change)

        reading = [(node, share) for node, share in used if node not in self._values]
        self.are_whole = not any(node in self._weighted for node, _ in reading)
        seen: set[Node] = set()
        texts = [
            text
            for node, share in reading
            for text in (
                self._parts(node, seen) if node in self._weighted else [self._times(node, share)]
            )
        ]
        self.numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}

    def angle_of(self, node: Node, share: float) -> int | float:
        if node in self._values:
            return share * self._values[node]
        return self.numbers[self._times(node, share)]

    def _read(self, node: Node, weights: np.ndarray, weights_change: bool) -> None:
        """Note the node's value if it does not read the row, and else its formula."""
        operation, arguments, value = self._terms[node]
        if weights_change and (operation == "weight" or self._weighted.intersection(arguments)):
            self._weighted.add(node)
        if operation == "input":
            self._texts[node] = f"x{int(value)}"
        elif not arguments:
            self._values[node] = float(weights[int(value)] if operation == "weight" else value)
        elif all(argument in self._values for argument in arguments):
            with np.errstate(all="ignore"):
                found = getattr(np, operation)(*(self._values[each] for each in arguments))
            self._values[node] = float(found)
        elif node not in self._weighted:
            if operation in _SYMBOLS:
                self._texts[node] = _SYMBOLS[operation].join(map(self._operand, arguments))
            else:
                self._texts[node] = f"{operation}({', '.join(map(self._short, arguments))})"
        if node in self._values and not isfinite(self._values[node]):
            self._values[node] = 0.0

    def _short(self, node: Node) -> str:
        if node in self._values:
            return f"{self._values[node]:.8g}"
        if len(self._texts[node]) > _LONGEST_PART and node not in self._named:
            self._named[node] = f"s{len(self.subformulas)}"
            self.subformulas.append(self._texts[node])
        return self._named.get(node, self._texts[node])

    def _operand(self, node: Node) -> str:
        text = self._short(node)
        is_bare = node in self._values or node in self._named
        return text if is_bare or self._terms[node].operation not in _SYMBOLS else f"({text})"

    def _times(self, node: Node, share: float) -> str:
        return self._texts[node] if share == 1 else f"{share:.8g}*{self._operand(node)}"

    def _parts(self, node: Node, seen: set[Node]) -> Iterator[str]:
        """The largest parts of an expression that read the row and no weight, if not yet `seen`."""
        waiting = [node]
        while waiting:
            if (node := waiting.pop()) in seen or node in self._values:
                continue
            seen.add(node)
            if node in self._weighted:
                waiting += reversed(self._terms[node].arguments)
            else:
                yield self._texts[node]
