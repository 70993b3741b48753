"""Tune cells, and keep a ledger of every trial. No test row is read."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa

from qreferee.errors import ModelError
from qreferee.evaluation.batch import Batch
from qreferee.evaluation.cell import Cell
from qreferee.evaluation.search import Trial, best_trial, search
from qreferee.evaluation.validation import Validation
from qreferee.evaluation.variant import Setting, Variant

_MEASURED = ("score", "loss", "penalty", "width", "constant_features", "readout")
_LEDGER = pa.schema(
    {
        "dataset": pa.string(),
        "seed": pa.int64(),
        "fold": pa.int64(),
        "search": pa.int64(),
        "arm": pa.string(),
        "variant": pa.string(),
        "trial": pa.int64(),
        "chosen": pa.bool_(),
        "setting": pa.string(),
        "failure": pa.string(),
        "score": pa.float64(),
        "loss": pa.float64(),
        "penalty": pa.float64(),
        "width": pa.int64(),
        "constant_features": pa.int64(),
        "readout": pa.string(),
        "calibration": pa.list_(pa.float64()),
        "train_rows": pa.int64(),
        "inputs": pa.int64(),
        "rows_digest": pa.string(),
        "inputs_digest": pa.string(),
        "definition": pa.string(),
    }
)


def tune(
    batch: Batch, variant: Variant, seeds: Sequence[int], tuning_seeds: Sequence[int], number: int
) -> pa.Table:
    """The ledger of the tuning that serves `seeds`: see `Experiment.searches`."""
    if tuning_seeds:
        ledger = _on_tuning_seeds(batch, variant, tuning_seeds, number, seeds)
    else:
        ledger = [entry for seed in seeds for entry in _in_each_fold(batch, variant, seed)]
    return pa.Table.from_pylist(ledger, _LEDGER)


def _in_each_fold(batch: Batch, variant: Variant, seed: int) -> list[dict[str, Any]]:
    ledger = []
    for cell in batch.cells(seed, variant):
        trials, best = _search([cell], [batch.seed_for(seed, "search"), cell.fold])
        ledger += [_entry(cell, n, trial, chosen=n == best) for n, trial in enumerate(trials)]
    return ledger


def _on_tuning_seeds(
    batch: Batch, variant: Variant, tuning_seeds: Sequence[int], number: int, seeds: Sequence[int]
) -> list[dict[str, Any]]:
    """One of several searches on the tuning seeds, whose best setting serves `seeds`.

    The trials are listed under the first tuning seed. Then each of `seeds` has a row that is marked
    as chosen, and picks its own penalty.
    """
    cells = [batch.cell(seed, variant) for seed in tuning_seeds]
    trials, best = _search(cells, [batch.seed_for(tuning_seeds[0], "search"), number])
    ledger = [_entry(cells[0], n, trial, False, number) for n, trial in enumerate(trials)]
    setting = trials[best].setting
    for seed in seeds:
        cell = batch.cell(seed, variant)
        with cell.naming_failures("its chosen trial", setting):
            ledger.append(_entry(cell, best, Trial(setting, cell.validate(setting)), True, number))
    return ledger


def retuned(cell: Cell, start: Setting, held: Collection[str], trials: int) -> Setting:
    """The best setting that sweeps from `start` find, moving every parameter but those `held`."""
    variant = cell.variant
    free = {name: space for name, space in variant.search.items() if name not in held}
    searched = variant.model_copy(update={"search": free, "trials": trials})
    kept = {name: value for name, value in start.items() if name not in free}

    def run(setting: Setting) -> Trial:
        return _trial([cell], setting | kept, [])

    tried = search(searched, run, cell.metric.sign, cell.model_seed, start)
    return tried[best_trial(tried, cell.metric.sign)].setting


def _trial(cells: Sequence[Cell], setting: Setting, errors: list[ModelError]) -> Trial:
    """One setting's mean result. A failure is added to `errors`."""
    results = []
    try:
        for cell in cells:
            with cell.naming_failures("every trial, such as the first", setting):
                results.append(cell.validate(setting))
    except ModelError as error:
        errors.append(error)
        return Trial(setting, None, str(error.__cause__))
    return Trial(setting, _mean(results, cells[0].metric.classifies))


def _search(cells: Sequence[Cell], seed: list[int]) -> tuple[list[Trial], int]:
    """The trials and the position of the best. Only an arm whose trials all fail stops the run."""
    errors: list[ModelError] = []
    sign = cells[0].metric.sign
    trials = search(cells[0].variant, lambda setting: _trial(cells, setting, errors), sign, seed)
    best = best_trial(trials, sign)
    if trials[best].validation is None:
        raise errors[0]
    return trials, best


def _mean(results: list[Validation], classifies: bool) -> Validation:
    """The mean result over cells. Errors take the geometric mean, as their gaps are log ratios."""
    if len(results) == 1:
        return results[0]
    scores = np.array([result.score for result in results])
    score = scores.mean() if classifies else np.prod(scores ** (1 / len(scores)))
    return replace(results[0], score=float(score), loss=fmean(result.loss for result in results))


def _entry(cell: Cell, index: int, trial: Trial, chosen: bool, number: int = 0) -> dict[str, Any]:
    found = trial.validation
    return {
        "dataset": cell.dataset,
        "seed": cell.seed,
        "fold": cell.fold,
        "search": number,
        "arm": cell.variant.arm,
        "variant": cell.variant.name,
        "trial": index + 1,
        "chosen": chosen,
        "setting": json.dumps(trial.setting),
        "failure": trial.failure,
        **{name: getattr(found, name, None) for name in _MEASURED},
        "calibration": cell.calibration(found) if chosen and found else None,
        "train_rows": len(cell.rows.target[cell.rows.train]),
        "inputs": cell.rows.z.shape[1],
        "rows_digest": cell.rows.rows_digest,
        "inputs_digest": cell.rows.inputs_digest,
        "definition": cell.variant.model_dump_json() if chosen else None,
    }
