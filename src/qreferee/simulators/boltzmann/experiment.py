"""Every trajectory of one instance, and the replays of its traps."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from qreferee.simulators.boltzmann.columns import Columns, from_rows, stack, take
from qreferee.simulators.boltzmann.instances import Instance
from qreferee.simulators.boltzmann.machine import Machine
from qreferee.simulators.boltzmann.representations import initial_parameters, representation
from qreferee.simulators.boltzmann.settings import Training
from qreferee.simulators.boltzmann.trajectories import Replay, Trajectories, replay, train


@dataclass(frozen=True, eq=False)
class Outcome:
    """A row per trajectory and per recorded state; replays have the same columns."""

    summaries: Columns
    states: Columns
    replay_summaries: Columns
    replay_states: Columns


def run_instance(
    instance: Instance,
    training: Training,
    diagnostics: bool = True,
    machine_class: type[Machine] = Machine,
) -> Outcome:
    """Train every graph, arm and seed. Without `diagnostics`, only last states get them."""
    runs, replays = [], []
    for graph in training.graphs:
        edges = representation(instance, graph)
        machine = machine_class(instance.target, edges)
        for method in dict.fromkeys(arm.method for arm in training.arms):
            cells = [
                (arm.initialization, seed)
                for arm in training.arms
                for seed in training.parameter_seeds
                if arm.method == method
            ]
            shared = {"instance_id": instance.instance_id, "graph": graph, "method": method}
            labels = from_rows([shared | {"initialization": i, "seed": seed} for i, seed in cells])
            starts = [
                initial_parameters(instance.target, edges, *cell, training.noise_scale)
                for cell in cells
            ]
            run = train(machine, method, np.array(starts), training, diagnostics)
            runs.append((labels, run))

            eligible = (
                run.summaries["boundary_trap"]
                & (labels["graph"] == training.replay.graph)
                & (labels["initialization"] == training.replay.initialization)
            )
            if eligible.any():
                trapped = run.final_parameters[eligible]
                for escape in get_args(Replay):
                    renamed = take(labels, eligible) | {"method": np.full(len(trapped), escape)}
                    replays.append(
                        (renamed, replay(machine, escape, trapped, training, diagnostics))
                    )

    summaries, states = _tables(runs)
    if replays:
        return Outcome(summaries, states, *_tables(replays))
    nothing = np.arange(0)
    return Outcome(summaries, states, take(summaries, nothing), take(states, nothing))


def _tables(runs: list[tuple[Columns, Trajectories]]) -> tuple[Columns, Columns]:
    summaries = stack([_labelled(labels, run.summaries) for labels, run in runs])
    return summaries, stack([_labelled(labels, run.states) for labels, run in runs])


def _labelled(labels: Columns, table: Columns) -> Columns:
    values = {name: column for name, column in table.items() if name != "trajectory"}
    return take(labels, table["trajectory"]) | values
