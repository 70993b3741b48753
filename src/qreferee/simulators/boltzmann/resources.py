"""The cost of preparing Σ√p|x⟩ with one multiplexed rotation per spin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qreferee.simulators.boltzmann.columns import Columns, from_rows
from qreferee.simulators.boltzmann.elimination import Edges, eliminate
from qreferee.simulators.boltzmann.instances import Instance
from qreferee.simulators.boltzmann.representations import representation
from qreferee.simulators.boltzmann.settings import Graph
from qreferee.simulators.compiled import kernel

# The search visits every subset of the spins.
MAX_SEARCHED_SPINS = 20


@dataclass(frozen=True)
class Resources:
    """What it takes to prepare a machine's state on a device.

    `controls` counts each spin's neighbours when it goes, in elimination `order`.
    """

    order: tuple[int, ...]
    controls: tuple[int, ...]
    upper_bound: bool

    @property
    def width(self) -> int:
        return max(self.controls)

    @property
    def table_entries(self) -> int:
        return sum(2**k for k in self.controls)

    @property
    def cnots(self) -> int:
        """A Gray-code rotation with k controls takes 2ᵏ CNOTs, and none without controls."""
        return sum(2**k for k in self.controls if k)


def preparation_resources(spins: int, edges: Edges) -> Resources:
    """Resources at the least width. Past the search's reach, a greedy order's: an upper bound."""
    scopes = eliminate(spins, edges)
    is_forest = max(map(len, scopes.values())) <= 1
    searchable = spins <= MAX_SEARCHED_SPINS
    if searchable and not is_forest:
        scopes = eliminate(spins, edges, _searched_order(spins, edges))
    controls = tuple(len(scope) for scope in scopes.values())
    return Resources(tuple(scopes), controls, upper_bound=not (is_forest or searchable))


def resource_table(instance: Instance, graphs: Sequence[Graph]) -> Columns:
    """A row per representation."""
    rows = []
    for graph in graphs:
        edges = representation(instance, graph)
        resources = preparation_resources(instance.target.spins, edges)
        rows.append(
            {
                "instance_id": instance.instance_id,
                "graph": graph,
                "edge_count": len(edges),
                "parameter_count": instance.target.spins + len(edges),
                "edges": " ".join(f"{i}-{j}" for i, j in edges),
                "target_edges": len(set(edges) & set(instance.target.edges)),
                "target_norm": np.linalg.norm(instance.target.coefficients(edges)),
                "width": resources.width,
                "table_entries": resources.table_entries,
                "cnots": resources.cnots,
                "upper_bound": resources.upper_bound,
                "order": " ".join(map(str, resources.order)),
                "elimination_degrees": " ".join(map(str, resources.controls)),
            }
        )
    return from_rows(rows)


def _searched_order(spins: int, edges: Edges) -> list[int]:
    neighbours = np.zeros(1, np.int64)
    for spin in range(spins):
        own = sum(1 << (i + j - spin) for i, j in edges if spin in (i, j))
        neighbours = np.concatenate([neighbours, neighbours | own])
    last = _last_eliminated(spins, neighbours, np.bitwise_count(np.arange(2**spins)))
    order, gone = [], 2**spins - 1
    while gone:
        order.append(int(last[gone]))
        gone ^= 1 << order[-1]
    return order[::-1]


@kernel()
def _last_eliminated(spins: int, neighbours: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each subset, the last spin of the order that keeps the least (width, entries)."""
    widths, entries = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64)
    last = np.zeros(len(sizes), np.int64)
    for gone in range(len(sizes)):
        for spin in range(spins):
            after = gone | 1 << spin
            if after == gone:
                continue
            reached, grown = 0, 1 << spin
            while grown != reached:
                reached, grown = grown, grown | neighbours[grown] & gone
            controls = np.int64(sizes[neighbours[reached] & ~after])
            width, total = max(widths[gone], controls), entries[gone] + (1 << controls)
            if entries[after] == 0 or (width, total) < (widths[after], entries[after]):
                widths[after], entries[after], last[after] = width, total, spin
    return last
