"""Update rules. Each moves a batch of independent trajectories in step, one per row."""

from collections import deque
from typing import NamedTuple, Protocol

import numpy as np

from qreferee.simulators.boltzmann.machine import Machine, Moments
from qreferee.simulators.boltzmann.settings import AdamSettings, NaturalSettings

# Why a trajectory ended, by code. One that its optimiser does not stop runs out of budget.
STOP_REASONS = ("budget", "success", "no_descent", "line_search", "stalled")
BUDGET, SUCCESS, NO_DESCENT, LINE_SEARCH, STALLED = range(len(STOP_REASONS))


class Move(NamedTuple):
    update: np.ndarray
    stop: np.ndarray
    direction: np.ndarray
    natural_rank: np.ndarray
    accepted_alpha: np.ndarray


class Optimiser(Protocol):
    def move(self, thetas: np.ndarray, moments: Moments, moving: np.ndarray) -> Move:
        """The update from each row; zero where `moving` is false."""

    def keep(self, rows: np.ndarray) -> None:
        """Forget the trajectories that have ended."""


def _plain_move(update: np.ndarray, moving: np.ndarray) -> Move:
    rows = len(moving)
    absent = np.full(rows, np.nan)
    update = update * moving[:, None]
    return Move(update, np.zeros(rows, np.int64), np.zeros(update.shape), absent, absent)


class Adam:
    def __init__(self, settings: AdamSettings, shape: tuple[int, ...]) -> None:
        self.settings = settings
        self.mean, self.square = np.zeros(shape), np.zeros(shape)
        self.updates = 0

    def move(self, thetas: np.ndarray, moments: Moments, moving: np.ndarray) -> Move:
        adam, gradient = self.settings, moments.gradient
        self.updates += 1
        self.mean = adam.beta1 * self.mean + (1 - adam.beta1) * gradient
        self.square = adam.beta2 * self.square + (1 - adam.beta2) * gradient**2
        mean = self.mean / (1 - adam.beta1**self.updates)
        spread = np.sqrt(self.square / (1 - adam.beta2**self.updates))
        return _plain_move(-adam.learning_rate * mean / (spread + adam.epsilon), moving)

    def keep(self, rows: np.ndarray) -> None:
        self.mean, self.square = self.mean[rows], self.square[rows]


class Cooling:
    """Add the same vector at every step."""

    def __init__(self, step: np.ndarray) -> None:
        self.step = step

    def move(self, thetas: np.ndarray, moments: Moments, moving: np.ndarray) -> Move:
        return _plain_move(self.step, moving)

    def keep(self, rows: np.ndarray) -> None:
        """Cooling remembers nothing."""


class NaturalGradient:
    """Follow −F⁺g, with a truncated inverse, a cap on its length and Armijo backtracking."""

    def __init__(self, settings: NaturalSettings, machine: Machine) -> None:
        self.settings, self.machine = settings, machine
        self.max_length = settings.max_step * np.linalg.norm(machine.coefficients)
        self.energies: deque[np.ndarray] = deque(maxlen=settings.stall_states)

    def move(self, thetas: np.ndarray, moments: Moments, moving: np.ndarray) -> Move:
        direction, rank = self._direction(moments)
        slope = (moments.gradient * direction).sum(axis=1)
        descends = np.isfinite(slope) & (slope < -self.settings.min_slope)
        alpha = self._search(thetas, direction, moments.energy, slope, moving & descends)
        accepted = ~np.isnan(alpha)

        stop = np.zeros(len(thetas), np.int64)
        stop[moving & ~accepted] = LINE_SEARCH
        stop[moving & ~descends] = NO_DESCENT
        self.energies.append(moments.energy)
        if len(self.energies) == self.settings.stall_states:
            span = np.ptp(np.array(self.energies), axis=0) / self.machine.target.spectral_gap
            stop[accepted & (span < self.settings.stall_span)] = STALLED
        update = np.where(accepted[:, None], alpha[:, None] * direction, 0.0)
        return Move(update, stop, direction, rank, alpha)

    def keep(self, rows: np.ndarray) -> None:
        self.energies = deque((past[rows] for past in self.energies), self.settings.stall_states)

    def _direction(self, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        values, vectors = np.linalg.eigh(moments.fisher)
        kept = values > self.settings.cutoff * np.maximum(values[:, -1:], 0.0)
        weights = (moments.gradient[:, None, :] @ vectors)[:, 0] / np.where(kept, values, np.inf)
        direction = -(vectors @ weights[:, :, None])[:, :, 0]
        length = np.linalg.norm(direction, axis=1, keepdims=True)
        direction *= self.max_length / np.maximum(length, self.max_length)
        return direction, kept.sum(axis=1, dtype=float)

    def _search(
        self,
        thetas: np.ndarray,
        direction: np.ndarray,
        energy: np.ndarray,
        slope: np.ndarray,
        searching: np.ndarray,
    ) -> np.ndarray:
        """Each row's first step length that lowers the energy enough, or NaN."""
        accepted = np.full(len(thetas), np.nan)
        rows = np.flatnonzero(searching)
        for trial in range(self.settings.trials):
            if not len(rows):
                break
            alpha = self.settings.shrink**trial
            reached = self.machine.energies(thetas[rows] + alpha * direction[rows])
            enough = reached <= energy[rows] + self.settings.armijo * alpha * slope[rows]
            accepted[rows[enough]] = alpha
            rows = rows[~enough]
        return accepted
