"""Noise channels: three named ones on one qubit, and any other as a superoperator."""

from collections.abc import Iterable
from math import sqrt
from typing import NamedTuple

import numpy as np

# Takes a qubit's density matrix, read row by row, to its trace and its Bloch vector.
_ONTO_BLOCH = np.array([[1, 0, 0, 1], [0, 1, 1, 0], [0, 1j, -1j, 0], [1, 0, 0, -1]])
_FROM_BLOCH = np.linalg.inv(_ONTO_BLOCH)
_ROUNDING = 1e-12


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


def superoperator_of(kraus_operators: Iterable[np.ndarray]) -> np.ndarray:
    return np.sum([np.kron(each, np.conj(each)) for each in kraus_operators], 0, dtype=complex)


def readout_error(zero_as_one: float, one_as_zero: float) -> np.ndarray:
    """The superoperator after which X, Y and Z each give what a faulty measurement of them gives.

    The chances are those of reading a 0 as 1 and a 1 as 0. If they differ, no physical channel
    does this, since the bias follows the basis of the measurement.
    """
    transfer = np.diag([1.0, *[1 - zero_as_one - one_as_zero] * 3])
    transfer[1:, 0] = one_as_zero - zero_as_one
    return _FROM_BLOCH @ transfer @ _ONTO_BLOCH


def as_damping(superoperator: np.ndarray) -> Damping | None:
    """The channel in its quickest form, if it has that, as thermal relaxation does."""
    if len(superoperator) != len(_ONTO_BLOCH):
        return None
    transfer = (_ONTO_BLOCH @ superoperator @ _FROM_BLOCH).real
    across, along, shift = transfer[1, 1], transfer[3, 3], transfer[3, 0]
    form = np.diag([1, across, across, along])
    form[3, 0] = shift
    return Damping(across, along, shift) if np.abs(transfer - form).max() < _ROUNDING else None
