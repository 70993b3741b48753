"""Tune each cell of a batch and keep a ledger of every trial. No test row is among the inputs."""

import json
from dataclasses import asdict

import pyarrow as pa

from qreferee.evaluation.batch import Batch
from qreferee.evaluation.search import best_trial, search
from qreferee.evaluation.variant import Variant
from qreferee.store.context import Context
from qreferee.store.digests import digest_json

_LEDGER = pa.schema(
    {
        "dataset": pa.string(),
        "seed": pa.int64(),
        "arm": pa.string(),
        "variant": pa.string(),
        "trial": pa.int64(),
        "chosen": pa.bool_(),
        "setting": pa.string(),
        "score": pa.float64(),
        "loss": pa.float64(),
        "penalty": pa.float64(),
        "width": pa.int64(),
        "constant_features": pa.int64(),
        "train_rows": pa.int64(),
        "inputs": pa.int64(),
        "inputs_digest": pa.string(),
        "readout_digest": pa.string(),
        "definition": pa.string(),
    }
)


def tune(context: Context) -> None:
    parameters = context.parameters
    batch = Batch(
        parameters, context.read("development"), context.read("seeds"), context.user_folder
    )
    variants = [Variant.model_validate(variant) for variant in parameters["variants"]]
    ledger = []
    for seed, index in parameters["cells"]:
        cell = batch.cell(seed, variants[index])
        with context.timing(cell.name):
            trials = search(cell, batch.seed_for(seed, "search"))
        chosen = best_trial(trials, cell.metric.sign)
        shared = {
            "dataset": cell.dataset,
            "seed": seed,
            "arm": cell.variant.arm,
            "variant": cell.variant.name,
            "train_rows": len(cell.rows.target[cell.rows.train]),
            "inputs": cell.rows.z.shape[1],
            "inputs_digest": cell.rows.digest,
            "readout_digest": digest_json([cell.penalties, cell.refit])[:16]
            if cell.variant.has_shared_readout
            else None,
            "definition": cell.variant.model_dump_json(),
        }
        ledger += [
            shared
            | asdict(trial.validation)
            | {"trial": index + 1, "chosen": index == chosen, "setting": json.dumps(trial.setting)}
            for index, trial in enumerate(trials)
        ]
    context.write("ledger", pa.Table.from_pylist(ledger, _LEDGER))
