"""The products of sines and cosines that a circuit's outputs are sums of.

Each measured Pauli string is followed back through the gates. A rotation that it does not commute
with splits it into a cosine's share and a sine's. Only the heaviest paths are kept.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from itertools import combinations, islice
from math import cos, pi, sin

from qreferee.models.products.factors import Product
from qreferee.simulators.gates.expressions import Node
from qreferee.simulators.gates.heisenberg import can_follow, pauli_rotations, transfers_of, turned
from qreferee.simulators.gates.program import (
    Flip,
    Matrix,
    Output,
    Part,
    PauliSum,
    Permutation,
    Phase,
    Probabilities,
    Program,
    Rotation,
    Wires,
    wires_of,
)

_MOST_PATHS = 64
# A limit on work, in steps of one path through one gate. It comes to about a second.
_MOST_STEPS = 200_000
_MOST_STRINGS = 512
_NEGLIGIBLE = 1e-9

PauliString = frozenset[tuple[int, str]]  # the wires that have a letter other than I
# What the letters on some wires amount to before a gate: a multiple, more factors, and letters.
Step = tuple[Wires, Callable[[str], list[tuple[float, Product, str]]]]
# A multiple of an expression: its number among the angles if it reads the row, and else its value.
AngleOf = Callable[[Node, float], int | float]


def rotations_of(part: Part) -> Iterator[tuple[str, Node, float]]:
    """The part as rotations about Pauli strings, each by a multiple of an expression."""
    if isinstance(part, Flip):
        yield "X", part.bit, pi
    elif isinstance(part, Rotation | Phase) and can_follow(part):
        for axis, share in pauli_rotations(part):
            if axis.strip("I"):
                yield axis, part.angle, share


def heaviest_products(program: Program, angle_of: AngleOf, count: int) -> list[Product]:
    """Up to `count` products, by their weight in the outputs. A deep circuit may give none."""
    steps = [step for part in program.parts for step in _steps(part, angle_of)]
    first_steps = {wire: index for index in reversed(range(len(steps))) for wire in steps[index][0]}
    weights: dict[Product, float] = defaultdict(float)
    work = 0
    strings = dict.fromkeys(each for output in program.outputs for each in _strings(output))
    for string in islice(strings, _MOST_STRINGS):
        paths: dict[tuple[PauliString, Product], float] = {(string, ()): 1.0}
        reached = {wire for wire, _ in string}
        for index in reversed(range(len(steps))):
            if work > _MOST_STEPS:
                return nlargest(count, weights, key=weights.__getitem__)
            if not reached.isdisjoint(steps[index][0]):
                work += len(paths)
                fresh = {wire for wire in steps[index][0] if first_steps[wire] == index}
                paths = _before(steps[index], paths, fresh)
                reached = {wire for each, _ in paths for wire, _ in each}
        for (letters, product), share in paths.items():
            if product and all(letter == "Z" for _, letter in letters):
                weights[product] += _weight(product, share)
    return nlargest(count, weights, key=weights.__getitem__)


def _weight(product: Product, share: float) -> float:
    """Its mean square over random angles."""
    return share**2 / 2 ** len(product)


def _before(
    step: Step, paths: dict[tuple[PauliString, Product], float], fresh: set[int]
) -> dict[tuple[PauliString, Product], float]:
    """The paths before a step. The `fresh` wires are in |0⟩ there, where Z is 1, and X and Y 0."""
    wires, earlier = step
    found: dict[tuple[PauliString, Product], float] = defaultdict(float)
    for (string, product), share in paths.items():
        letters = dict(string)
        local = "".join(letters.pop(wire, "I") for wire in wires)
        for multiple, factors, were in earlier(local):
            new = {wire: letter for wire, letter in zip(wires, were, strict=True) if letter != "I"}
            if all(new.pop(wire, "Z") == "Z" for wire in fresh):
                key = frozenset((letters | new).items()), tuple(sorted(product + factors))
                found[key] += multiple * share
    kept = [(key, share) for key, share in found.items() if abs(share) > _NEGLIGIBLE]
    return dict(nlargest(_MOST_PATHS, kept, key=lambda path: _weight(path[0][1], path[1])))


def _steps(part: Part, angle_of: AngleOf) -> Iterator[Step]:
    wires = wires_of(part)
    if not can_follow(part):
        yield wires, lambda letters: [] if letters.strip("I") else [(1, (), letters)]
    elif isinstance(part, Matrix):
        table = transfers_of(part)
        yield wires, lambda letters: [(share, (), were) for share, were in table[letters]]
    elif isinstance(part, Permutation):
        order = [part.sources.index(wire) for wire in wires]
        yield wires, lambda letters: [(1, (), "".join(letters[at] for at in order))]
    for axis, node, share in rotations_of(part):
        yield wires, _turning(axis, angle_of(node, abs(share)), 1 if share > 0 else -1)


def _turning(
    axis: str, angle: int | float, direction: int
) -> Callable[[str], list[tuple[float, Product, str]]]:
    def earlier(letters: str) -> list[tuple[float, Product, str]]:
        sign, other = turned(axis, letters)
        if not sign:
            return [(1, (), letters)]
        if isinstance(angle, int):
            return [(1, (2 * angle,), letters), (direction * sign, (2 * angle + 1,), other)]
        return [(cos(angle), (), letters), (direction * sign * sin(angle), (), other)]

    return earlier


def _strings(output: Output) -> Iterator[PauliString]:
    """The strings whose means make up an output, or the simplest of them."""
    spelt: Iterator[tuple[Sequence[int], str]]
    if isinstance(output, PauliSum):
        spelt = ((wires, letters) for _, letters, wires in output.terms)
    elif isinstance(output, Probabilities):
        sizes = range(1, len(output.wires) + 1)
        spelt = (
            (wires, "Z" * size) for size in sizes for wires in combinations(output.wires, size)
        )
    else:
        spelt = (((wire,), letter) for wire in output.wires for letter in "XYZ")
    for wires, letters in islice(spelt, _MOST_STRINGS):
        yield frozenset(pair for pair in zip(wires, letters, strict=True) if pair[1] != "I")
