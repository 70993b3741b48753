"""Finding the structure in a fixed matrix, so that it can be fused with its neighbours."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard

from qreferee.simulators.gates.affine import Affine
from qreferee.simulators.gates.machine.opcodes import ABOUT_X, ABOUT_Y, ABOUT_Z

MAX_EXAMINED_BITS = 4
_ROUNDING = 4e-15


class Spins(NamedTuple):
    """A matrix on one qubit, as (axis, angle) in order of time, times exp(i·phase)."""

    turns: tuple[tuple[int, float], ...]
    phase: float


class Monomial(NamedTuple):
    """Rotations about strings of Z, as (mask, angle), and then a move of the amplitudes."""

    rotations: tuple[tuple[int, float], ...]
    move: Affine


def structure_of(matrix: np.ndarray, controls: tuple[int, ...]) -> Spins | Monomial | None:
    """The form of a matrix under controls with these values, which are the higher bits."""
    return _structure(matrix.tobytes(), len(matrix), controls)


@lru_cache(maxsize=1024)
def _structure(packed: bytes, size: int, controls: tuple[int, ...]) -> Spins | Monomial | None:
    matrix = np.eye(size << len(controls), dtype=complex)
    at = size * sum(value << place for place, value in enumerate(controls))
    matrix[at : at + size, at : at + size] = np.frombuffer(packed, complex).reshape(size, size)
    if not np.abs(matrix @ matrix.conj().T - np.eye(len(matrix))).max() < _ROUNDING:
        return None
    return _spins(matrix) if len(matrix) == 2 else _monomial(matrix)


def _spins(matrix: np.ndarray) -> Spins:
    phase = np.angle(np.linalg.det(matrix)) / 2
    a, b = matrix[:, 0] * np.exp(-1j * phase)
    if abs(a.imag) + abs(b.real) < _ROUNDING:
        turns = [(ABOUT_X, 2 * np.arctan2(-b.imag, a.real))]
    elif abs(a.imag) + abs(b.imag) < _ROUNDING:
        turns = [(ABOUT_Y, 2 * np.arctan2(b.real, a.real))]
    else:
        of_a = np.angle(a if abs(a) > _ROUNDING else b)
        of_b = np.angle(b if abs(b) > _ROUNDING else a)
        tilt = 2 * np.arctan2(abs(b), abs(a))
        turns = [(ABOUT_Z, -of_a - of_b), (ABOUT_Y, tilt), (ABOUT_Z, of_b - of_a)]
    # A whole turn is a factor of −1.
    whole = [angle for _, angle in turns if abs(np.sin(angle / 2)) < _ROUNDING]
    kept = tuple((axis, float(angle)) for axis, angle in turns if angle not in whole)
    return Spins(kept, float(phase + sum(whole) / 2))


def _monomial(matrix: np.ndarray) -> Monomial | None:
    size, images = len(matrix), np.abs(matrix).argmax(axis=0)
    columns = images[1 << np.arange(size.bit_length() - 1)] ^ images[0]
    move = Affine(tuple(columns.tolist()), int(images[0]))
    if (np.abs(matrix) > _ROUNDING).sum() > size or (move.images() != images).any():
        return None
    angles = -2 / size * hadamard(size) @ np.angle(matrix[images, np.arange(size)])
    rotations = [(mask, float(angle)) for mask, angle in enumerate(angles)]
    return Monomial(tuple(each for each in rotations if abs(each[1]) > _ROUNDING), move)
