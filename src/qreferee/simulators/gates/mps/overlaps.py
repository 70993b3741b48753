"""The fidelities of matrix product states: one state against a group of others at a time."""

from typing import NamedTuple

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.lanes import (
    LANES,
    Lanes,
    broadcast,
    inlined,
    load_pair,
    store_pair,
)
from qreferee.simulators.threads import each_chunk

Pair = tuple[Lanes, Lanes]


class States(NamedTuple):
    """Some rows' tensors, end to end, where each row's start, and the bonds, (rows, links)."""

    tensors: np.ndarray
    starts: np.ndarray
    bonds: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.tensors.nbytes


def fidelities(left: States, right: States) -> np.ndarray:
    """|⟨a|b⟩|² for each pair. Symmetry halves the work if the two are one object."""
    out = np.zeros((len(left.bonds), len(right.bonds)))
    if not out.size:
        return out
    groups = np.arange(0, len(right.bonds), LANES)[:, None] + np.arange(LANES)
    groups = np.minimum(groups, len(right.bonds) - 1)
    bonds = _even(right.bonds[groups].max(axis=1))
    starts = np.append(0, np.cumsum(_entries(bonds)))
    packed = np.zeros((starts[-1], 2, LANES))
    for group, rows in enumerate(groups):
        _pack(*right, rows, bonds[group], 1.0, packed[starts[group] :])

    def work(rows: slice) -> None:
        for row in range(len(out))[rows]:
            own = _even(left.bonds[row])
            bra = np.zeros((_entries(own), 2, LANES))
            _pack(*left, np.full(LANES, row), own, -1.0, bra)
            first = row // LANES if left is right else 0
            _against_groups(
                bra, own, packed, starts[first:-1], bonds[first:], out[row, LANES * first :]
            )

    each_chunk(work, len(out), LANES, None, 64 * LANES * int(_entries(_even(left.bonds)).max()))
    return np.triu(out) + np.triu(out, 1).T if left is right else out


def _even(bonds: np.ndarray) -> np.ndarray:
    """Bonds are padded with zeros to an even size, since products go two by two."""
    return bonds + bonds % 2


def _entries(bonds: np.ndarray) -> np.ndarray:
    return 2 * np.sum(bonds[..., :-1] * bonds[..., 1:], axis=-1)


@kernel()
def _pack(
    tensors: np.ndarray,
    starts: np.ndarray,
    bonds: np.ndarray,
    rows: np.ndarray,
    padded: np.ndarray,
    sign: float,
    out: np.ndarray,
) -> None:
    """Put each of these rows' tensors in a lane, conjugated if `sign` is −1."""
    for lane, row in enumerate(rows):
        read, site_start = starts[row], 0
        for site in range(len(padded) - 1):
            for outer in range(2 * bonds[row, site]):
                for inner in range(bonds[row, site + 1]):
                    place = site_start + outer * padded[site + 1] + inner
                    out[place, 0, lane] = tensors[read].real
                    out[place, 1, lane] = sign * tensors[read].imag
                    read += 1
            site_start += 2 * padded[site] * padded[site + 1]


@inlined
def _plus_product(total: Pair, a: Pair, b: Pair) -> Pair:
    return total[0] + a[0] * b[0] - a[1] * b[1], total[1] + a[0] * b[1] + a[1] * b[0]


@inlined
def _contract(
    out: np.ndarray, a: np.ndarray, b: np.ndarray, start: int, shared: int, rows: int, columns: int
) -> None:
    """out = aᵀ·b in each lane, where `b` begins at `start`. Two rows and columns go at once."""
    for row in range(0, rows, 2):
        for column in range(0, columns, 2):
            c00 = c01 = c10 = c11 = broadcast(0.0), broadcast(0.0)
            for k in range(shared):
                at_a, at_b = k * rows + row, start + k * columns + column
                a0, a1 = load_pair(a, at_a), load_pair(a, at_a + 1)
                b0, b1 = load_pair(b, at_b), load_pair(b, at_b + 1)
                c00, c01 = _plus_product(c00, a0, b0), _plus_product(c01, a0, b1)
                c10, c11 = _plus_product(c10, a1, b0), _plus_product(c11, a1, b1)
            place = row * columns + column
            store_pair(out, place, c00)
            store_pair(out, place + 1, c01)
            store_pair(out, place + columns, c10)
            store_pair(out, place + columns + 1, c11)


@kernel()
def _against_groups(
    bra: np.ndarray,
    own: np.ndarray,
    packed: np.ndarray,
    starts: np.ndarray,
    bonds: np.ndarray,
    out: np.ndarray,
) -> None:
    largest = own.max() * bonds.max()
    carried, half = np.empty((largest, 2, LANES)), np.empty((2 * largest, 2, LANES))
    for group in range(len(starts)):
        theirs, in_bra, in_ket = bonds[group], 0, starts[group]
        carried[:4] = 0.0
        carried[0, 0] = 1.0
        for site in range(len(own) - 1):
            _contract(half, carried, bra, in_bra, own[site], theirs[site], 2 * own[site + 1])
            _contract(
                carried, half, packed, in_ket, 2 * theirs[site], own[site + 1], theirs[site + 1]
            )
            in_bra += 2 * own[site] * own[site + 1]
            in_ket += 2 * theirs[site] * theirs[site + 1]
        for lane in range(min(LANES, len(out) - LANES * group)):
            out[LANES * group + lane] = carried[0, 0, lane] ** 2 + carried[0, 1, lane] ** 2
