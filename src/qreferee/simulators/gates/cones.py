"""Finding the gates that an observable can feel: its light cone.

The observable is followed back through the circuit, as the group of Pauli strings of which it may
be a sum. A gate that commutes with them all is left out. A string is an integer, in which the bits
2k and 2k + 1 say whether it has an X and a Z on the k-th wire to have joined the cone.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, reduce
from heapq import heappop, heappush
from operator import or_, xor
from typing import NamedTuple

import numpy as np

from qreferee.simulators.gates.affine import bits_of
from qreferee.simulators.gates.dense import matrix_of, pauli_matrix
from qreferee.simulators.gates.program import (
    Channel,
    Flip,
    Matrix,
    Part,
    Phase,
    Probabilities,
    Process,
    Rotation,
    Wires,
    wires_of,
)
from qreferee.simulators.gates.settings import PauliString, Reading

_LETTERS = "IXZY"
_MOST_EXAMINED_WIRES = 3
_ROUNDING = 1e-14


class Cone(NamedTuple):
    """The wires and the places of the parts that decide some readings.

    Any more of the circuit's parts may be run too, and the readings stay the same.
    """

    wires: frozenset[int]
    places: frozenset[int]
    readings: tuple[Reading, ...]


class _Action(NamedTuple):
    """What a part does to strings on its own wires.

    It may multiply a string by its `factors`. If it is `unitary`, it leaves alone what commutes
    with those. A Clifford gate also has the `images` of each X and Z, which say more.
    """

    factors: tuple[int, ...] = ()
    images: tuple[int, ...] = ()
    unitary: bool = True


class ConeFinder:
    """Finds cones in parts that hold no permutation of wires."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._wires, self._actions = list(map(wires_of, parts)), list(map(_action, parts))
        self._on_wire: dict[int, list[int]] = defaultdict(list)
        for place, wires in enumerate(self._wires):
            for wire in wires:
                self._on_wire[wire].append(place)

    def cone(self, readings: Sequence[Reading], widest: int) -> Cone | None:
        """The cone of readings that share their wires, or None if it is wider than `widest`."""
        numbers: dict[int, int] = {}
        waiting: list[int] = []

        def join(wires: Wires, before: int) -> None:
            for wire in wires:
                if wire not in numbers:
                    numbers[wire] = len(numbers)
                    for earlier in self._on_wire[wire]:
                        if earlier < before:
                            heappush(waiting, -earlier)

        join(readings[0].wires, last := len(self._wires))
        strings = _independent([string for each in readings for string in _strings_of(each)])
        kept = []
        while waiting and len(numbers) <= widest:
            if (place := -heappop(waiting)) == last:
                continue
            last, wires = place, self._wires[place]
            shifts = {k: 2 * numbers[wire] for k, wire in enumerate(wires) if wire in numbers}
            local = [sum((s >> at & 3) << 2 * k for k, at in shifts.items()) for s in strings]
            if _changes(action := self._actions[place], local):
                kept.append(place)
                join(wires, place)
                strings = _before(action, strings, local, [2 * numbers[wire] for wire in wires])
        if len(numbers) > widest:
            return None
        return Cone(frozenset(numbers), frozenset(kept), tuple(readings))


def merged(cones: Sequence[Cone]) -> list[Cone]:
    """The cones, with each that lies within the wires of another made part of that one."""
    hosts: list[Cone] = []
    by_wire: dict[int, list[int]] = defaultdict(list)
    for cone in sorted(cones, key=lambda cone: -len(cone.wires)):
        for number in by_wire[min(cone.wires)]:
            if cone.wires <= (host := hosts[number]).wires:
                places, readings = host.places | cone.places, host.readings + cone.readings
                hosts[number] = Cone(host.wires, places, readings)
                break
        else:
            for wire in cone.wires:
                by_wire[wire].append(len(hosts))
            hosts.append(cone)
    return hosts


def _changes(action: _Action, strings: Sequence[int]) -> bool:
    if action.unitary:
        return any(_anticommute(string, factor) for string in strings for factor in action.factors)
    return any(strings)


def _before(action: _Action, strings: list[int], local: list[int], shifts: list[int]) -> list[int]:
    """Strings that generate all that the observable may hold before this part."""

    def spread(string: int) -> int:
        return reduce(or_, ((string >> 2 * k & 3) << shift for k, shift in enumerate(shifts)))

    if action.images:
        pairs = zip(strings, local, strict=True)
        return [string ^ spread(own ^ _image(action, own)) for string, own in pairs]
    return _independent([*strings, *map(spread, action.factors)])


def _image(action: _Action, string: int) -> int:
    return reduce(xor, (action.images[bit] for bit in bits_of(string)), 0)


def _anticommute(left: int, right: int) -> bool:
    x_bits = 4 ** left.bit_length() // 3
    return bool(((left & right >> 1 ^ left >> 1 & right) & x_bits).bit_count() % 2)


def _independent(strings: Sequence[int]) -> list[int]:
    """As few strings as generate the same group."""
    by_highest: dict[int, int] = {}
    for string in strings:
        while (highest := string.bit_length()) in by_highest:
            string ^= by_highest[highest]
        if string:
            by_highest[highest] = string
    return list(by_highest.values())


def _string(letters: str) -> int:
    return sum(_LETTERS.index(letter) << 2 * place for place, letter in enumerate(letters))


def _each_alone(letters: str, count: int) -> tuple[int, ...]:
    return tuple(_string(letter) << 2 * place for place in range(count) for letter in letters)


def _strings_of(reading: Reading) -> tuple[int, ...]:
    if isinstance(reading, PauliString):
        return (_string(reading.letters),)
    return _each_alone("Z" if isinstance(reading, Probabilities) else "XZ", len(reading.wires))


def _action(part: Part) -> _Action:
    wires = wires_of(part)
    if isinstance(part, Rotation | Phase):
        axis = _string("I" * len(part.controls) + getattr(part, "paulis", ""))
        return _Action((*_each_alone("Z", len(part.controls)), axis))
    if isinstance(part, Flip):
        return _Action((_string("X"),))
    if isinstance(part, Channel):
        return _Action((_string("Z"),) * (part.kind == "amplitude_damping"), unitary=False)
    if isinstance(part, Process) and len(wires) <= _MOST_EXAMINED_WIRES:
        return _process_action(np.asarray(part.superoperator, complex).tobytes(), len(wires))
    if isinstance(part, Matrix) and len(wires) <= _MOST_EXAMINED_WIRES:
        return _matrix_action(matrix_of([part], wires, {}).tobytes(), len(wires))
    return _Action(_each_alone("XZ", len(wires)), unitary=False)


@lru_cache
def _every_string(count: int) -> np.ndarray:
    """The matrix of each string on so many wires."""
    words = ("".join(_LETTERS[s >> 2 * k & 3] for k in range(count)) for s in range(4**count))
    return np.array([pauli_matrix(word) for word in words])


@lru_cache(maxsize=1024)
def _matrix_action(packed: bytes, count: int) -> _Action:
    matrix, paulis = np.frombuffer(packed, complex).reshape(2**count, -1), _every_string(count)

    def strings_in(operator: np.ndarray) -> list[int]:
        shares = np.einsum("sij,ji->s", paulis, operator) / 2**count
        return np.flatnonzero(abs(shares) > _ROUNDING).tolist()

    factors = tuple(_independent(strings_in(matrix)))
    images = [strings_in(matrix.conj().T @ paulis[s] @ matrix) for s in _each_alone("XZ", count)]
    if all(len(image) == 1 for image in images):
        return _Action(factors, tuple(image[0] for image in images))
    return _Action(factors)


@lru_cache(maxsize=1024)
def _process_action(packed: bytes, count: int) -> _Action:
    paulis = _every_string(count).reshape(4**count, -1)
    transfers = paulis.conj() @ np.frombuffer(packed, complex).reshape(4**count, -1) @ paulis.T
    after, before = np.nonzero(abs(transfers) / 2**count > _ROUNDING)
    return _Action(tuple(_independent((after ^ before).tolist())), unitary=False)
