"""What defines an Ising circuit, and what a simulator of it offers."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qreferee.simulators.channels import Damping


@dataclass(frozen=True)
class IsingDynamics:
    """Each step is exp(−i Σ_{i<j} pair_angles_ij Z_i Z_j), exp(−i Σ field_angles_j X_j), damping.

    A `unitary`, if given, takes the place of a layer's steps. Qubit j is bit j of an index.
    """

    gain: float
    steps: int
    pair_angles: np.ndarray
    field_angles: np.ndarray
    damping: Damping
    unitary: np.ndarray | None = None

    @property
    def n_qubits(self) -> int:
        return len(self.field_angles)

    def coupling_diagonal(self) -> np.ndarray:
        """The diagonal of one coupling step, built a qubit at a time."""
        energies = np.zeros(1)
        fields = np.zeros((self.n_qubits, 1))  # on each later qubit, from those placed so far
        for qubit, angles in enumerate(self.pair_angles):
            energies = np.concatenate([energies + fields[0], energies - fields[0]])
            later = angles[qubit + 1 :, None]
            fields = np.concatenate([fields[1:] + later, fields[1:] - later], axis=1)
        half = np.exp(-1j * energies[: len(energies) // 2])
        return np.concatenate([half, half[::-1]])  # flipping every spin changes nothing


class Simulator(Protocol):
    """Takes a chunk of rows to states, in a form of its own, and reads them."""

    circuit: IsingDynamics
    bytes_per_row: int

    def states(self, z: np.ndarray) -> np.ndarray:
        """The final states, padded to whole groups of lanes."""

    def expectations(self, states: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, (rows, observables). This may overwrite the states."""

    def probabilities(self, states: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """(padded rows, 2^q), up to a factor, when qubit j is measured along axes[j]."""
