"""From the histograms of many jobs to one trajectory's coincidences, and then to its states."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from qreferee.hardware.request import Histogram, Trajectory
from qreferee.hardware.service import DeviceError


@dataclass(frozen=True)
class Piece:
    """Consecutive steps from `start`, of the trajectory with that digest."""

    trajectory: str
    start: int
    histograms: list[Histogram]


def stitch(trajectory: Trajectory, pieces: list[Piece]) -> list[Histogram]:
    """One histogram for each step, or an error unless the pieces tile the trajectory exactly."""
    whole: list[Histogram] = []
    end = Piece(trajectory.digest, trajectory.steps, [])
    for piece in [*sorted(pieces, key=lambda piece: piece.start), end]:
        if piece.trajectory != trajectory.digest:
            fault = f"those from step {piece.start} are of another, {piece.trajectory[:12]}"
        elif piece.start > len(whole):
            fault = f"there is a gap from step {len(whole)} to {piece.start - 1}"
        elif piece.start < len(whole):
            fault = f"they overlap from step {piece.start}"
        else:
            whole += piece.histograms
            continue
        raise DeviceError(
            f"The counts of the trajectory {trajectory.digest[:12]} cannot be stitched: {fault}. "
            "Restore the study's counts folder from one copy."
        )
    return whole


def post_select(trajectory: Trajectory, histograms: list[Histogram]) -> np.ndarray:
    """(steps, patterns) counts of the events in which as many modes click as photons entered."""
    from qreferee.simulators.photonic.member import click_patterns

    patterns = click_patterns(trajectory.n_modes, trajectory.n_photons)
    columns = {modes: column for column, modes in enumerate(patterns)}

    @cache
    def column_of(photons: str) -> int | None:
        return columns.get(tuple(m for m, found in enumerate(photons.split(",")) if found != "0"))

    kept = np.zeros((len(histograms), len(patterns)), dtype=np.int64)
    for step, histogram in enumerate(histograms):
        for photons, count in histogram.items():
            if (column := column_of(photons)) is not None:
                kept[step, column] += count
    return kept


def leaky_states(weights: np.ndarray, leak: float) -> np.ndarray:
    """s_t from the uniform state, given counts or probabilities. An empty step holds it."""
    totals = weights.sum(axis=1)
    states = np.empty(weights.shape)
    state = np.full(weights.shape[1], 1 / weights.shape[1])
    for step, total in enumerate(totals):
        if total:
            state = (1 - leak) * state + leak / total * weights[step]
        states[step] = state
    return states
