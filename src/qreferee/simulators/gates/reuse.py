"""Long light cones on few qubits: one that has had its last gate is reset and used again.

Along a ladder of CNOTs an output feels every earlier qubit, but only a few are ever in use at once.
The order of the gates is chosen greedily, after DeCross et al., arXiv:2210.08039.
"""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from qreferee.simulators.gates.affine import bits_of
from qreferee.simulators.gates.cones import Cone
from qreferee.simulators.gates.program import Amplitudes, Channel, Part, wires_of
from qreferee.simulators.gates.rewriting import moved
from qreferee.simulators.gates.settings import Reading


class PlacedCone(NamedTuple):
    """A cone's parts on `width` qubits of its own, and the qubit on which each wire ends."""

    parts: list[Part]
    places: dict[int, int]
    width: int
    readings: tuple[Reading, ...]
    reuses: bool = False


def side_by_side(parts: Sequence[Part], cone: Cone) -> PlacedCone:
    """The cone with a qubit for each of its wires."""
    places = {wire: place for place, wire in enumerate(sorted(cone.wires))}
    own = [moved(parts[place], places) for place in sorted(cone.places)]
    return PlacedCone(own, places, len(places), cone.readings)


def with_reuse(
    parts: Sequence[Part], readings: Sequence[Reading], widest: int
) -> PlacedCone | None:
    """All that comes before readings that share their wires, or None if it needs more qubits."""
    measured = readings[0].wires
    past = _past(parts, measured)
    if any(isinstance(part, Amplitudes) for part in past):
        return None
    wires = list(map(wires_of, past))
    last = {wire: step for step, own in enumerate(wires) for wire in own}
    placed: list[Part] = []
    places: dict[int, int] = {}
    free: list[int] = []

    def take(wire: int) -> None:
        if wire not in places and free:
            places[wire] = free.pop()
            placed.append(Channel("amplitude_damping", 1.0, (places[wire],)))
        places.setdefault(wire, len(places))  # none is free, so this qubit is new

    for step in _order(wires):
        for wire in wires[step]:
            take(wire)
        if len(places) > widest:
            return None
        placed.append(moved(past[step], places))
        free += [places.pop(w) for w in wires[step] if last[w] == step and w not in measured]
    for wire in measured:
        take(wire)
    width = len(places) + len(free)
    return PlacedCone(placed, places, width, tuple(readings), True) if width <= widest else None


def _past(parts: Sequence[Part], measured: Sequence[int]) -> list[Part]:
    reached, kept = set(measured), []
    for part in reversed(parts):
        if not reached.isdisjoint(own := wires_of(part)):
            reached.update(own)
            kept.append(part)
    return kept[::-1]


def _order(wires: Sequence[Sequence[int]]) -> list[int]:
    """The steps, such that the wire which needs the fewest new wires is always finished first."""
    # For each wire, the wires and the steps that come before its last step, as bits.
    needed_wires: dict[int, int] = {}
    needed_steps: dict[int, int] = {}
    for step, own in enumerate(wires):
        joined = reduce(or_, (needed_wires.get(wire, 1 << wire) for wire in own))
        steps = reduce(or_, (needed_steps.get(wire, 0) for wire in own), 1 << step)
        for wire in own:
            needed_wires[wire], needed_steps[wire] = joined, steps
    order: list[int] = []
    begun = done = 0
    while needed_wires:
        wire = min(needed_wires, key=lambda each: (needed_wires[each] & ~begun).bit_count())
        begun |= needed_wires.pop(wire)
        order += bits_of(needed_steps[wire] & ~done)
        done |= needed_steps[wire]
    return order
