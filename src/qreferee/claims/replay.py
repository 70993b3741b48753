"""Run a tuned Ising reservoir again, with the same draws, on another simulator or under noise."""

from typing import TYPE_CHECKING, Any

import numpy as np

from qreferee.evaluation.experiment import Experiment

if TYPE_CHECKING:
    from qreferee.evaluation.batch import Tuned


def replay(tuned: "Tuned", **changes: Any) -> np.ndarray:
    """Every row's features after `changes` to the `IsingReservoir`, in the tuned arm's columns.

    Rows that the final readout neither fits nor scores are left at zero, to save simulating them.
    """
    cell, setting = tuned.cell, tuned.setting
    read = cell.rows.where("train", "test", *["validation"] * cell.refit)
    with cell.blamed("a replay of its chosen trial", setting | changes):
        reservoir = cell.variant.configured(setting).build(cell.request(setting))
        simulated = reservoir.set_params(**changes).fit_transform(cell.rows.z[read])
    candidates = np.zeros((len(cell.rows.z), simulated.shape[1]))
    candidates[read] = simulated
    selection = cell.selection(cell.candidates(setting)) if cell.variant.pool else None
    return selection.apply(candidates) if selection else candidates


def rough_rows(experiment: Experiment, dataset: str) -> int:
    """About how many rows a replay simulates, which only sizes its job."""
    source = experiment.datasets[dataset]
    return (source.train or 2000) + (source.test or 1000)
