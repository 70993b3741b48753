"""Generate Ising targets and train Boltzmann machines on them, from the committed seeds."""

from collections.abc import Iterator

import pyarrow as pa

from qreferee.simulators.boltzmann.columns import Columns, stack
from qreferee.simulators.boltzmann.experiment import run_instance
from qreferee.simulators.boltzmann.instances import (
    Instance,
    from_tables,
    generate,
    instance_table,
    term_table,
)
from qreferee.simulators.boltzmann.resources import resource_table
from qreferee.simulators.boltzmann.settings import Ensemble, Training
from qreferee.store.context import Context


def _stored_instances(context: Context) -> list[Instance]:
    described, terms = (context.read(name).to_pylist() for name in ("instances", "terms"))
    wanted = context.parameters["instances"]
    return from_tables([row for row in described if row["instance_id"] in wanted], terms)


def _training(context: Context) -> Training:
    seeds, parameters = context.seeds(), context.parameters
    chosen = tuple(seeds[name] for name in parameters["seed_names"])
    return Training(**parameters["training"], parameter_seeds=chosen)


def instances(context: Context) -> None:
    seeds, parameters = context.seeds(), context.parameters
    ensemble = Ensemble(**parameters["ensemble"], master_seed=seeds["master_seed"])
    drawn = [generate(ensemble, name, seeds[name]) for name in parameters["instances"]]
    resources = [resource_table(instance, parameters["graphs"]) for instance in drawn]
    context.write("instances", pa.table(instance_table(drawn)))
    context.write("terms", pa.table(term_table(drawn)))
    context.write("representations", pa.table(stack(resources)))


def trajectories(context: Context) -> None:
    training = _training(context)
    kept: dict[str, list[Columns]] = {"trajectories": [], "replays": [], "replay_states": []}

    def states() -> Iterator[pa.Table]:
        """The largest table is written as it comes, one instance at a time."""
        for instance in _stored_instances(context):
            outcome = run_instance(instance, training)
            kept["trajectories"].append(outcome.summaries)
            kept["replays"].append(outcome.replay_summaries)
            kept["replay_states"].append(outcome.replay_states)
            yield pa.table(outcome.states)

    context.write("states", states())
    for name, tables in kept.items():
        context.write(name, pa.table(stack(tables)))


def longer_trajectories(context: Context) -> None:
    """Run some arms again for longer. Each of `parts` replaces the graphs and arms."""
    shared = _training(context).model_dump()
    parts = [Training(**shared | part) for part in context.parameters["parts"]]
    summaries = [
        run_instance(instance, training, diagnostics=False).summaries
        for instance in _stored_instances(context)
        for training in parts
    ]
    context.write("longer_trajectories", pa.table(stack(summaries)))
