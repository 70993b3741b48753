"""Tune each cell of a batch and keep a ledger of every trial. No test row is among the inputs."""

import json
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from qreferee.evaluation.batch import Batch
from qreferee.evaluation.cell import Cell
from qreferee.evaluation.search import Trial, best_trial, search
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
        if seed in parameters["tuning_seeds"]:
            ledger += _tuned_once(context, batch, cell)
            continue
        with context.timing(cell.name):
            trials = search(cell, batch.seed_for(seed, "search"))
        ledger += _rows(cell, dict(enumerate(trials)), best_trial(trials, cell.metric.sign))
    context.write("ledger", pa.Table.from_pylist(ledger, _LEDGER))


def _tuned_once(context: Context, batch: Batch, first: Cell) -> list[dict[str, Any]]:
    """The trials, under the first tuning seed; then the best one on each evaluation seed.

    Only those later rows are marked as chosen. Each picks its own penalty.
    """
    others = [batch.cell(seed, first.variant) for seed in context.parameters["tuning_seeds"][1:]]
    with context.timing(first.name):
        trials = search(first, batch.seed_for(first.seed, "search"), others)
    chosen = best_trial(trials, first.metric.sign)
    setting, ledger = trials[chosen].setting, _rows(first, dict(enumerate(trials)), None)
    for seed in context.parameters["evaluation_seeds"]:
        cell = batch.cell(seed, first.variant)
        with context.timing(cell.name), cell.blamed("its chosen trial", setting):
            ledger += _rows(cell, {chosen: Trial(setting, cell.validate(setting))}, chosen)
    return ledger


def _rows(cell: Cell, trials: dict[int, Trial], chosen: int | None) -> list[dict[str, Any]]:
    shared = {
        "dataset": cell.dataset,
        "seed": cell.seed,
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
    return [
        shared
        | asdict(trial.validation)
        | {"trial": index + 1, "chosen": index == chosen, "setting": json.dumps(trial.setting)}
        for index, trial in trials.items()
    ]
