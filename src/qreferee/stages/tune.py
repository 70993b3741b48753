"""Tune each cell of a job, and store the ledger. No test row is among the inputs."""

import pyarrow as pa

from qreferee.evaluation import tuning
from qreferee.evaluation.variant import Variant, cell_name
from qreferee.stages.scoring import job_batch
from qreferee.store.context import Context


def tune(context: Context) -> None:
    parameters, batch = context.parameters, job_batch(context)
    variants = [Variant.model_validate(variant) for variant in parameters["variants"]]
    ledgers = []
    for index, number, seeds in parameters["searches"]:
        variant, tuning_seeds = variants[index], parameters["tuning_seeds"]
        name = cell_name(parameters["dataset"], (tuning_seeds or seeds)[0], variant.name)
        with context.timing(name):
            ledgers.append(tuning.tune(batch, variant, seeds, tuning_seeds, number))
    context.write("ledger", pa.concat_tables(ledgers))
