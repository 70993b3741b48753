"""Elimination orders, and the index tables that the compiled passes walk.

A term is a spin or a product of two. Spin i of n is bit n − 1 − i of a state's index, and a set
bit means −1.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from qreferee.simulators.boltzmann.settings import MAX_SPINS

Edges = tuple[tuple[int, int], ...]

MAX_TABLE_ENTRIES = 2**18
# Shifting any index this far leaves 0, so it stands for the second spin that a field lacks.
NO_BIT = 63


class Plan(NamedTuple):
    """A tree of buckets, one per spin in elimination order; the last is the root.

    A bucket's scope is its spin's neighbours when it goes. It has one entry per setting of its
    scope and two cells per entry: cell 2e + x, where x is the bit of its own spin. Arrays named
    `*_start` give each bucket's slice of the array that follows.
    """

    spin_bit: np.ndarray
    scope_bits: np.ndarray  # (buckets, width), padded with NO_BIT
    entry_start: np.ndarray
    child_start: np.ndarray
    child_links: np.ndarray  # where each child's part of `links` begins
    links: np.ndarray  # the child's entry that each cell of its parent agrees with
    feature_start: np.ndarray
    features: np.ndarray  # each model term, under the bucket of its first spin to go
    partner_shift: np.ndarray  # where its other spin sits in a cell's number
    term_bits: np.ndarray  # (terms, 2)
    touches: np.ndarray  # (buckets, terms): 1.0 where the term holds the bucket's spin


def eliminate(spins: int, edges: Edges, order: Sequence[int] | None = None) -> dict[int, list[int]]:
    """Each spin's scope, in elimination order. Without an order, least fill-in goes first."""
    neighbours: dict[int, set[int]] = {spin: set() for spin in range(spins)}
    for i, j in edges:
        neighbours[i].add(j)
        neighbours[j].add(i)

    def fill_in(spin: int) -> tuple[int, int]:
        around = neighbours[spin]
        return sum(j not in neighbours[i] for i, j in combinations(around, 2)), len(around)

    scopes = {}
    for position in range(spins):
        spin = min(neighbours, key=fill_in) if order is None else order[position]
        scope = neighbours.pop(spin)
        for other in scope:
            neighbours[other] = (neighbours[other] | scope) - {spin, other}
        scopes[spin] = sorted(scope)
    return scopes


def plan_inference(spins: int, edges: Edges, observed: Edges = ()) -> Plan:
    """Plan for a model on `edges`. The terms are its spins, its edges, then `observed` pairs.

    Observed pairs carry no parameter, so they do not widen the tree.
    """
    scopes = eliminate(spins, edges)
    sizes = [2 ** len(scope) for scope in scopes.values()]
    if spins > MAX_SPINS or sum(sizes) > MAX_TABLE_ENTRIES:
        raise ValueError(
            f"exact inference is limited to {MAX_SPINS} spins and {MAX_TABLE_ENTRIES:,} table "
            f"entries; this graph needs {spins} and {sum(sizes):,}"
        )
    order = list(scopes)
    cliques = [[spin, *scope] for spin, scope in scopes.items()]
    entry_start = _starts(sizes)

    links: list[list[np.ndarray]] = [[] for _ in order]
    for child, scope in enumerate(list(scopes.values())[:-1]):
        # A finished component hangs from the root, so that one tree covers any graph.
        parent = min(map(order.index, scope), default=spins - 1)
        cells = np.arange(2 * sizes[parent])
        entries = np.full_like(cells, entry_start[child])
        for place, spin in enumerate(scope):
            entries += (cells >> cliques[parent].index(spin) & 1) << place
        links[parent].append(entries)
    flat_links = [link for bucket in links for link in bucket]

    owned = [[(spin, NO_BIT)] for spin in order]
    for feature, edge in enumerate(edges, start=spins):
        first, second = sorted(edge, key=order.index)
        bucket = order.index(first)
        owned[bucket].append((feature, cliques[bucket].index(second)))
    features, partner_shift = np.array([pair for bucket in owned for pair in bucket]).T.copy()

    scope_bits = np.full((spins, max(map(len, scopes.values()))), NO_BIT)
    for bits, scope in zip(scope_bits, scopes.values(), strict=True):
        bits[: len(scope)] = [spins - 1 - spin for spin in scope]
    spin_bit = spins - 1 - np.array(order)
    bits = term_bits(spins, edges + observed)
    return Plan(
        spin_bit=spin_bit,
        scope_bits=scope_bits,
        entry_start=entry_start,
        child_start=_starts([len(bucket) for bucket in links]),
        child_links=_starts([len(link) for link in flat_links]),
        links=np.concatenate(flat_links),
        feature_start=_starts([len(bucket) for bucket in owned]),
        features=features,
        partner_shift=partner_shift,
        term_bits=bits,
        touches=(bits == spin_bit[:, None, None]).any(axis=2).astype(float),
    )


def term_bits(spins: int, edges: Edges) -> np.ndarray:
    """The two index bits of each spin and then each edge, shape (terms, 2)."""
    top = spins - 1
    fields = [(top - spin, NO_BIT) for spin in range(spins)]
    return np.array(fields + [(top - i, top - j) for i, j in edges])


def term_values(bits: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The ±1 value of each term in each indexed state, shape (states, terms)."""
    index = states[:, None]
    return 1.0 - 2.0 * (((index >> bits[:, 0]) ^ (index >> bits[:, 1])) & 1)


def _starts(sizes: Sequence[int]) -> np.ndarray:
    return np.cumsum([0, *sizes])
