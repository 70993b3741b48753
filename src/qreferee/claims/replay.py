"""Run a tuned cell again with another model in its place: an emulator, or itself under noise."""

from typing import TYPE_CHECKING

import numpy as np

from qreferee.evaluation.experiment import Experiment
from qreferee.models.contract import Model

if TYPE_CHECKING:
    from qreferee.evaluation.batch import Tuned


def tuned_model(tuned: "Tuned") -> Model:
    return tuned.cell.variant.configured(tuned.setting)


def replay(tuned: "Tuned", model: Model, *, validation: bool = False) -> np.ndarray:
    """The features of `model` for every row, in the tuned arm's columns.

    Unless the final readout is refitted on them, or `validation` asks for them, validation rows
    are left at zero, to save simulating them.
    """
    cell, setting, rows = tuned.cell, tuned.setting, tuned.cell.rows
    read = rows.where("train", "test", *["validation"] * (cell.refit or validation))
    with cell.blamed("a replay of its chosen trial", setting):
        inputs, transformer = cell.inputs(setting), model.build(cell.request(setting))
        transformer.fit(inputs[rows.train].copy(), rows.y[rows.train].copy())
        simulated = np.asarray(transformer.transform(inputs[read]))
    candidates = np.zeros((len(inputs), simulated.shape[1]))
    candidates[read] = simulated
    selection = cell.selection(cell.candidates(setting)) if cell.variant.pool else None
    return selection.apply(candidates) if selection else candidates


def rough_rows(experiment: Experiment, dataset: str) -> int:
    """About how many rows a replay simulates, which only sizes its job."""
    source = experiment.datasets[dataset]
    return (source.train or 2000) + (source.test or 1000)
