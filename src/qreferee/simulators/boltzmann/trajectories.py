"""Run a batch of trajectories to success or failure, and summarise each."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qreferee.simulators.boltzmann.columns import Columns, stack, take
from qreferee.simulators.boltzmann.diagnostics import diagnose, ray_coordinate, trap_conditions
from qreferee.simulators.boltzmann.machine import Machine
from qreferee.simulators.boltzmann.optimisers import (
    BUDGET,
    STOP_REASONS,
    SUCCESS,
    Adam,
    Cooling,
    NaturalGradient,
    Optimiser,
)
from qreferee.simulators.boltzmann.settings import Method, Training

Replay = Literal["restarted_adam", "exact_natural", "ray_projection_cooling"]

# Fisher matrices wait to be diagnosed together until they take this many bytes.
PENDING_BYTES = 4_000_000


@dataclass(frozen=True, eq=False)
class Trajectories:
    """In both tables, `trajectory` is the row of the start."""

    summaries: Columns
    states: Columns
    final_parameters: np.ndarray


def train(
    machine: Machine,
    method: Method,
    starts: np.ndarray,
    training: Training,
    diagnostics: bool = True,
) -> Trajectories:
    """Optimise from each row of `starts`. Without `diagnostics`, only last states get them."""
    optimiser: Optimiser = (
        Adam(training.adam, starts.shape)
        if method == "adam"
        else NaturalGradient(training.natural, machine)
    )
    return _follow(machine, optimiser, starts, training, diagnostics)


def replay(
    machine: Machine,
    method: Replay,
    trapped: np.ndarray,
    training: Training,
    diagnostics: bool = True,
) -> Trajectories:
    """Try to escape from each row of `trapped`, within the replay budget."""
    training = training.model_copy(update={"max_states": training.replay.max_states})
    if method == "ray_projection_cooling":
        c = machine.coefficients
        on_ray = ray_coordinate(trapped, c)[:, None] * c
        cooling = Cooling(training.replay.cooling_step * c)
        return _follow(machine, cooling, on_ray, training, diagnostics)
    restarted: Method = "adam" if method == "restarted_adam" else method
    return train(machine, restarted, trapped, training, diagnostics)


def _follow(
    machine: Machine,
    optimiser: Optimiser,
    starts: np.ndarray,
    training: Training,
    diagnostics: bool,
) -> Trajectories:
    target = machine.target
    alive, thetas = np.arange(len(starts)), starts
    final_parameters, stops = np.zeros(starts.shape), np.zeros(len(starts), np.int64)
    progress: list[Columns] = []
    pending: list[Columns] = []
    diagnosed: list[Columns] = []
    pending_bytes = 0
    for step in range(training.max_states):
        moments = machine.moments(thetas)
        if step == 0:
            first_gradient = moments.gradient
        gap = (moments.energy - target.ground_energy) / target.spectral_gap
        success = gap <= training.success_gap
        moving = ~success & (step + 1 < training.max_states)
        move = optimiser.move(thetas, moments, moving)
        going = moving & (move.stop == BUDGET)
        some_ended = not going.all()

        progress.append(
            {
                "trajectory": alive,
                "step": np.full(len(alive), step),
                "normalized_gap": gap,
                "pstar": moments.pstar,
                "accepted_alpha": move.accepted_alpha,
            }
        )
        if diagnostics or some_ended:
            state = {"trajectory": alive, "theta": thetas, "first_gradient": first_gradient}
            state |= moments._asdict() | move._asdict()
            pending.append(state if diagnostics else take(state, ~going))
            pending_bytes += pending[-1]["fisher"].nbytes
        if some_ended:
            final_parameters[alive] = thetas
            stops[alive] = np.where(success, SUCCESS, move.stop)
        thetas = thetas + move.update
        if some_ended:
            alive, thetas, first_gradient = alive[going], thetas[going], first_gradient[going]
            optimiser.keep(going)
        if pending_bytes > PENDING_BYTES or not len(alive):
            batch = stack(pending)
            diagnosed.append(
                {"trajectory": batch["trajectory"]} | diagnose(machine, batch, training)
            )
            pending, pending_bytes = [], 0
        if not len(alive):
            break

    states, details = _by_trajectory(progress), _by_trajectory(diagnosed)
    last = _last_rows(states) | _last_rows(details)
    summaries = _summarise(states, last, stops) | _judge_traps(last, optimiser, training)
    return Trajectories(summaries, states | details if diagnostics else states, final_parameters)


def _by_trajectory(parts: list[Columns]) -> Columns:
    table = stack(parts)
    return take(table, np.argsort(table["trajectory"], kind="stable"))


def _last_rows(table: Columns) -> Columns:
    return take(table, np.cumsum(np.bincount(table["trajectory"])) - 1)


def _summarise(states: Columns, last: Columns, stops: np.ndarray) -> Columns:
    firsts = np.flatnonzero(states["step"] == 0)
    accepted = ~np.isnan(states["accepted_alpha"])
    alpha_sum = np.add.reduceat(np.where(accepted, states["accepted_alpha"], 0.0), firsts)
    alpha_count = np.add.reduceat(accepted, firsts, dtype=float)
    return {
        "trajectory": last["trajectory"],
        "success": stops == SUCCESS,
        "stop_reason": np.array(STOP_REASONS)[stops],
        "first_success_step": np.where(stops == SUCCESS, last["step"], np.nan),
        "minimum_normalized_gap": np.minimum.reduceat(states["normalized_gap"], firsts),
        "mean_accepted_alpha": alpha_sum / np.where(alpha_count > 0, alpha_count, np.nan),
        **{f"final_{name}": column for name, column in last.items() if name != "trajectory"},
    }


def _judge_traps(last: Columns, optimiser: Optimiser, training: Training) -> Columns:
    """Traps are defined for Adam only: a collapsed Fisher matrix of rank 1 has condition 1."""
    conditions = trap_conditions(last, training)
    applicable = np.full(len(last["step"]), isinstance(optimiser, Adam))
    trapped = applicable & np.all(list(conditions.values()), axis=0)
    return conditions | {"trap_applicable": applicable, "boundary_trap": trapped}
