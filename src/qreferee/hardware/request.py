"""What a platform is asked to measure. A request's key depends on nothing but the request."""

from dataclasses import dataclass
from functools import cached_property
from math import tau
from typing import Any

import numpy as np

from qreferee.store.digests import digest_json

# Far finer than a phase shifter, and coarse enough that another processor's last bits do not show.
_DECIMALS = 6
# Counts by the photons detected in each mode, as in "1,0,1,0".
Histogram = dict[str, int]


def _rounded(values: np.ndarray) -> list[Any]:
    return np.rint(values * 10**_DECIMALS).astype(np.int64).tolist()


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One circuit and its phases at every step. Photons enter modes 0 to `n_photons` − 1.

    interferometers  (depth + 1, modes, modes)
    phases           (steps, depth·modes)
    """

    interferometers: np.ndarray
    n_photons: int
    phases: np.ndarray

    @classmethod
    def as_sent(
        cls, interferometers: np.ndarray, n_photons: int, phases: np.ndarray
    ) -> "Trajectory":
        return cls(interferometers, n_photons, np.round(phases % tau, _DECIMALS))

    @property
    def n_modes(self) -> int:
        return self.interferometers.shape[1]

    @property
    def steps(self) -> int:
        return len(self.phases)

    @cached_property
    def digest(self) -> str:
        parts = (self.interferometers.real, self.interferometers.imag, self.phases)
        return digest_json([self.n_photons, *map(_rounded, parts)])


@dataclass(frozen=True, eq=False)
class Request:
    """A trajectory to be measured on one platform.

    Each step ends at `samples` events that pass the photon filter, or at `shots` detections.
    """

    platform: str
    trajectory: Trajectory
    samples: int
    shots: int

    @cached_property
    def key(self) -> str:
        return digest_json([self.platform, self.trajectory.digest, self.samples, self.shots])
