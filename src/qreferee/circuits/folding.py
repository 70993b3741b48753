"""Fold a wide circuit's gates onto a few qubits, so that its library can check how they are read.

The folded circuit has the same gates with the same angles, in the same order, so one gate that is
misread changes its state. It costs time in proportion to their number.
"""

from collections.abc import Iterable

FOLDED_QUBITS = 6
# Each qubit is turned by these angles about Z and then Y at the end, so that phases show too.
LAST_TURNS = 0.4, 0.9


def folded_places(places: Iterable[int]) -> list[int]:
    """Distinct qubits for a gate on at most `FOLDED_QUBITS`, the same ones each time."""
    taken: list[int] = []
    for place in places:
        ring = (step % FOLDED_QUBITS for step in range(place, place + FOLDED_QUBITS))
        taken.append(next(qubit for qubit in ring if qubit not in taken))
    return taken
