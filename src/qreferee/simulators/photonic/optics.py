"""A user's interferometer: fixed blocks, and phases that are expressions of inputs and weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qreferee.simulators.gates.expressions import Expressions, Node


class Block(NamedTuple):
    """A fixed unitary on neighbouring modes, from `mode` on. Its rows are output modes."""

    mode: int
    matrix: np.ndarray


class Phase(NamedTuple):
    """A factor of exp(i·angle) on one mode."""

    mode: int
    angle: Node


@dataclass(frozen=True)
class Optics:
    """`parts` are in the order in which light meets them."""

    n_modes: int
    parts: tuple[Block | Phase, ...]
    expressions: Expressions
    n_inputs: int
    n_weights: int


def inverted(parts: Iterable[Block | Phase], expressions: Expressions) -> list[Block | Phase]:
    """The parts that undo these."""
    return [
        Block(part.mode, part.matrix.conj().T)
        if isinstance(part, Block)
        else Phase(part.mode, expressions.apply("negative", part.angle))
        for part in reversed(list(parts))
    ]
