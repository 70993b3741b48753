"""Split a data set for each seed and preprocess it. Scored rows go to artifacts of their own."""

from qreferee.evaluation import preparation
from qreferee.evaluation.series_splits import Stretches
from qreferee.evaluation.splits import make_splitter
from qreferee.evaluation.variant import seed_name
from qreferee.store.context import Context


def prepare(context: Context) -> None:
    parameters, name, seeds = context.parameters, context.parameters["dataset"], context.seeds()
    prepared = preparation.prepare_table(
        name,
        context.read("dataset").to_pandas(),
        make_splitter(parameters["folds"], parameters["caps"], context.job.draft),
        {seed: seeds[seed_name(name, seed, "split")] for seed in parameters["seeds"]},
        parameters["rank"],
        parameters["scaling"],
    )
    for artifact, table in prepared._asdict().items():
        context.write(artifact, table)


def prepare_series(context: Context) -> None:
    parameters = context.parameters
    development, scored = preparation.prepare_series(
        parameters["dataset"],
        context.read("dataset").to_pandas(),
        Stretches(*parameters["stretches"]),
        parameters["seeds"],
        parameters["rank"],
        parameters["scaling"],
    )
    context.write("development", development)
    context.write("scored", scored)
