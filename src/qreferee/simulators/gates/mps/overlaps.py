"""The fidelities of matrix product states: one state against a group of others at a time.

Each state of a group has one lane of a vector. Bonds are padded with zeros to the group's largest,
and to an even size, since products go two rows and two columns at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.lanes import inlined
from qreferee.simulators.threads import each_chunk
from qreferee.simulators.vectors import Vector, load_and_store

_GROUP = 8
_VECTOR = Vector(_GROUP)
_load, _store = load_and_store(_VECTOR, unit=_VECTOR.llvm)

Pair = tuple[Any, Any]  # a real and an imaginary part, as vectors or as numbers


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
    groups = np.arange(0, len(right.bonds), _GROUP)[:, None] + np.arange(_GROUP)
    groups = np.minimum(groups, len(right.bonds) - 1)
    bonds, own_bonds = _even(right.bonds[groups].max(axis=1)), _even(left.bonds)
    starts, own_sizes = np.append(0, np.cumsum(_entries(bonds))), _entries(own_bonds)
    kets = _zeros(starts[-1])
    for group, rows in enumerate(groups):
        _pack(*right, rows, bonds[group], 1.0, kets[starts[group] :])

    def work(rows: slice) -> None:
        for row in range(len(out))[rows]:
            own, bra = own_bonds[row], np.zeros((own_sizes[row], 2, 1))
            _pack(*left, np.array([row]), own, -1.0, bra)
            first = row // _GROUP if left is right else 0
            space, found = _zeros(3 * own.max() * bonds.max()), out[row, _GROUP * first :]
            _against_groups(bra[..., 0], own, kets, starts[first:-1], bonds[first:], space, found)

    each_chunk(work, len(out), _GROUP, None, 16 * int(own_sizes.max()))
    return np.triu(out) + np.triu(out, 1).T if left is right else out


def _even(bonds: np.ndarray) -> np.ndarray:
    return bonds + bonds % 2


def _entries(bonds: np.ndarray) -> np.ndarray:
    return 2 * np.sum(bonds[..., :-1] * bonds[..., 1:], axis=-1)


def _zeros(entries: int) -> np.ndarray:
    """So many complex numbers in each lane, with each vector in one cache line."""
    spare = np.zeros((2 * entries + 1) * _GROUP)
    start = -spare.ctypes.data // 8 % _GROUP
    return spare[start : start + 2 * entries * _GROUP].reshape(entries, 2, _GROUP)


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
def _entry(array: np.ndarray, place: int) -> Pair:
    """Of one state, or of a group."""
    if array.ndim == 2:
        return array[np.uint64(place), 0], array[np.uint64(place), 1]
    return _load(array, 2 * place), _load(array, 2 * place + 1)


@inlined
def _put(array: np.ndarray, place: int, value: Pair) -> None:
    _store(array, 2 * place, value[0])
    _store(array, 2 * place + 1, value[1])


@inlined
def _plus_product(total: Pair, a: Pair, b: Pair) -> Pair:
    return total[0] + a[0] * b[0] - a[1] * b[1], total[1] + a[0] * b[1] + a[1] * b[0]


@inlined
def _contract(
    out: np.ndarray, a: np.ndarray, b: np.ndarray, start: int, shared: int, rows: int, columns: int
) -> None:
    """out = aᵀ·b in each lane, where `b` begins at `start`."""
    zero = _load(a, 0) * 0.0
    for column in range(0, columns, 2):
        for row in range(0, rows, 2):
            c00 = c01 = c10 = c11 = zero, zero
            for k in range(shared):
                at_a, at_b = k * rows + row, start + k * columns + column
                a0, a1 = _entry(a, at_a), _entry(a, at_a + 1)
                b0, b1 = _entry(b, at_b), _entry(b, at_b + 1)
                c00, c01 = _plus_product(c00, a0, b0), _plus_product(c01, a0, b1)
                c10, c11 = _plus_product(c10, a1, b0), _plus_product(c11, a1, b1)
            place = row * columns + column
            _put(out, place, c00)
            _put(out, place + 1, c01)
            _put(out, place + columns, c10)
            _put(out, place + columns + 1, c11)


@kernel()
def _against_groups(
    bra: np.ndarray,
    own: np.ndarray,
    kets: np.ndarray,
    starts: np.ndarray,
    bonds: np.ndarray,
    space: np.ndarray,
    out: np.ndarray,
) -> None:
    carried, half = space, space[len(space) // 3 :]
    for group in range(len(starts)):
        theirs, in_bra, in_ket = bonds[group], 0, starts[group]
        for lane in range(_GROUP):
            for place in range(4):
                carried[place, 0, lane], carried[place, 1, lane] = place == 0, 0.0
        for site in range(len(own) - 1):
            own_next, their_next = own[site + 1], theirs[site + 1]
            _contract(half, carried, bra, in_bra, own[site], theirs[site], 2 * own_next)
            _contract(carried, half, kets, in_ket, 2 * theirs[site], own_next, their_next)
            in_bra += 2 * own[site] * own_next
            in_ket += 2 * theirs[site] * their_next
        for lane in range(min(_GROUP, len(out) - _GROUP * group)):
            out[_GROUP * group + lane] = carried[0, 0, lane] ** 2 + carried[0, 1, lane] ** 2
