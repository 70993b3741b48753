"""The three noise channels on one qubit."""

from math import sqrt
from typing import NamedTuple


class Damping(NamedTuple):
    """A channel's action on a Bloch vector: (x, y, z) → (t·x, t·y, l·z + shift)."""

    transverse: float = 1.0
    longitudinal: float = 1.0
    shift: float = 0.0


# The strengths are those of PennyLane's DepolarizingChannel, PhaseFlip and AmplitudeDamping.
CHANNELS = {
    "depolarising": lambda p: Damping(1 - 4 * p / 3, 1 - 4 * p / 3),
    "dephasing": lambda p: Damping(1 - 2 * p),
    "amplitude_damping": lambda p: Damping(sqrt(1 - p), 1 - p, p),
}
