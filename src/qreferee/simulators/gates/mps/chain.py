"""Laying a circuit's qubits out along a chain, and bounding the entanglement across each link."""

from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from qreferee.simulators.gates.blocks import fused, runs_on_pairs
from qreferee.simulators.gates.dense import matrix_of, schmidt_rank
from qreferee.simulators.gates.mps.evolution import SPLIT_RATE
from qreferee.simulators.gates.program import Amplitudes, Flip, Gate, Program, nodes_of


class Chain:
    """A rewritten circuit as blocks of gates, with each wire at one of the chain's `sites`.

    `bonds` bounds the bond dimension of each link, ends included, whatever the angles are, but
    never passes `most_bond`. `multiply_adds` are those of a row that reaches these bounds.
    """

    def __init__(self, program: Program, most_bond: int) -> None:
        self.blocks = [fused(run) for run in runs_on_pairs(program.gates)]
        self._count, self._most_bond = program.n_qubits, most_bond
        self._joins = [(block.wires, _bits_added(block)) for block in self.blocks]
        # The wires' own order is kept unless another is better, as it is for a shuffled line.
        layouts = [
            (*self._bounds(sites), sites) for sites in (np.arange(self._count), self._near())
        ]
        self.multiply_adds, self.bonds, self.sites = min(layouts, key=lambda layout: layout[0])

    @cached_property
    def needs_swaps(self) -> bool:
        return any(np.ptp(self.sites[list(wires)]) >= len(wires) for wires, _ in self._joins)

    def _near(self) -> np.ndarray:
        """Sites at which wires that share a gate are near each other."""
        pairs = np.array([(on[0], wire) for on, _ in self._joins for wire in on], int).reshape(
            -1, 2
        )
        graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(self._count, self._count))
        return np.argsort(reverse_cuthill_mckee(graph.tocsr()))

    def _bounds(self, sites: np.ndarray) -> tuple[int, np.ndarray]:
        links = np.arange(self._count + 1)
        most = np.minimum(np.minimum(links, links[::-1]), np.log2(self._most_bond))
        bits, total = np.zeros(self._count + 1), 0.0
        for wires, added in self._joins:
            if len(wires) > 1:
                own = sites[list(wires)]
                crossed = slice(own.min() + 1, own.max() + 1)
                before = bits[crossed].copy()
                bits[crossed] = np.minimum(before + added, most[crossed])
                # A distant qubit is swapped up to its partner, and back again.
                trips = 1 if len(before) < len(wires) else 2
                total += trips * SPLIT_RATE * np.sum(8 ** np.maximum(before + 1, bits[crossed]))
        return round(total) + 16 * len(self._joins), np.rint(2**bits).astype(int)


def _bits_added(block: Gate) -> float:
    """The logarithm of the most by which a block can multiply a bond dimension."""
    wires = block.wires
    if len(wires) != 2 or any(isinstance(part, Amplitudes | Flip) for part in block.parts):
        return 2 * (len(wires) // 2)
    # Angles with nothing special about them show the largest rank.
    angles = {node: np.array(1 + np.sin(node)) for p in block.parts for node in nodes_of(p)}
    return float(np.log2(schmidt_rank(matrix_of(block.parts, wires, angles))))
