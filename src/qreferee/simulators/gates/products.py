"""Code for tensor products of small states, as a balanced tree of outer products."""

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

from qreferee.simulators.gates.assembler import Assembler, Register
from qreferee.simulators.gates.machine import opcodes as codes


class Factor(NamedTuple):
    """The state of some neighbouring bits: where it is, its size, and its adjoint's view."""

    start: Register
    size: int
    view: str = ""


def product(code: Assembler, factors: Sequence[Factor]) -> Factor:
    """The product, with the first factor on the lowest bits."""
    if len(factors) == 1:
        return factors[0]
    size, sources = prod(f.size for f in factors), code.sources_of(f.start for f in factors)
    out = code.allocate(2 * size, sources)
    write_product(code, out, sources, factors, lambda: code.adjoint(out, 2 * size))
    return Factor(out, size)


def write_product(
    code: Assembler,
    out: Register,
    sources: int,
    factors: Sequence[Factor],
    adjoint: Callable[[], Register],
) -> None:
    """Put the product in `out`. On the way back, `adjoint` says where its adjoint is."""
    middle = (len(factors) + 1) // 2
    if len(factors) == 1:
        low, high = Factor(code.one, 1, "unit"), factors[0]
    else:
        low, high = product(code, factors[:middle]), product(code, factors[middle:])
    words = low.start, low.size, high.start, high.size
    code.emit(sources, codes.OUTER, out, *words)

    def back() -> None:
        sums = [code.adjoint(factor.start, 2 * factor.size, factor.view) for factor in (low, high)]
        code.emit_back(sources, codes.OUTER_BACK, adjoint(), *words, *sums)

    code.on_way_back(sources, back)
