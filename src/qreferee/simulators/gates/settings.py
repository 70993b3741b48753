"""Grouping a circuit's outputs into measurement settings, each of which a device runs once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt
from typing import NamedTuple

import numpy as np

from qreferee.simulators.gates.program import (
    Hermitian,
    Matrix,
    Output,
    PauliSum,
    Probabilities,
    Wires,
)

_ONTO_Z = {
    "X": np.array([[1, 1], [-1, 1]], complex) / sqrt(2),
    "Y": np.array([[1, -1j], [-1j, 1]]) / sqrt(2),
}


class PauliString(NamedTuple):
    """The mean of a Pauli string, whose wires are in order."""

    letters: str
    wires: Wires


# What a setting can give: a string's mean, or the probabilities of wires or of eigenvalues.
Reading = PauliString | Probabilities | Hermitian


@dataclass
class Setting:
    """The basis in which each measured wire is read, and the readings that this gives."""

    bases: dict[int, str | Matrix] = field(default_factory=dict)
    readings: list[Reading] = field(default_factory=list)
    eigenvalues: dict[Hermitian, np.ndarray] = field(default_factory=dict)

    @property
    def wires(self) -> Wires:
        return tuple(sorted(self.bases))

    def basis_changes(self) -> list[Matrix]:
        """The gates after which each wire is read along Z."""
        changes = [
            basis if isinstance(basis, Matrix) else Matrix(_ONTO_Z[basis], (wire,))
            for wire, basis in self.bases.items()
            if basis != "Z"
        ]
        return list(dict.fromkeys(changes))


def pauli_string(letters: str, wires: Wires) -> PauliString:
    pairs = sorted(pair for pair in zip(wires, letters, strict=True) if pair[1] != "I")
    return PauliString("".join(letter for _, letter in pairs), tuple(wire for wire, _ in pairs))


def readings_of(outputs: Sequence[Output]) -> list[Reading]:
    """What must be measured for these outputs, once each. A state is not measured."""
    readings: list[Reading] = []
    for output in outputs:
        if isinstance(output, PauliSum):
            readings += [pauli_string(letters, wires) for _, letters, wires in output.terms]
        elif isinstance(output, Probabilities | Hermitian):
            readings.append(output)
    return [reading for reading in dict.fromkeys(readings) if reading != PauliString("", ())]


def settings_for(readings: Sequence[Reading]) -> list[Setting]:
    """Give each reading, the widest first, to the first setting that agrees on every wire."""
    settings: list[Setting] = []
    for reading in sorted(readings, key=lambda reading: -len(reading.wires)):
        bases, eigenvalues = _bases(reading)
        agreeing = (s for s in settings if all(s.bases.get(w, b) == b for w, b in bases.items()))
        if (setting := next(agreeing, None)) is None:
            settings.append(setting := Setting())
        setting.bases |= bases
        setting.readings.append(reading)
        if isinstance(reading, Hermitian):
            setting.eigenvalues[reading] = eigenvalues
    return settings


def _bases(reading: Reading) -> tuple[dict[int, str | Matrix], np.ndarray]:
    basis: str | Matrix = "Z"
    eigenvalues = np.empty(0)
    if isinstance(reading, PauliString):
        return dict(zip(reading.wires, reading.letters, strict=True)), eigenvalues
    if isinstance(reading, Hermitian):
        eigenvalues = np.diagonal(reading.matrix).real
        if np.count_nonzero(reading.matrix) > np.count_nonzero(eigenvalues):
            eigenvalues, vectors = np.linalg.eigh(reading.matrix)
            basis = Matrix(vectors.conj().T, reading.wires)
    return dict.fromkeys(reading.wires, basis), eigenvalues
