"""Run a tuned cell again with another model in its place: an emulator, or itself under noise."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from qreferee.claims.folds import Predicted
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Setting, Variant
from qreferee.models.contract import Model

if TYPE_CHECKING:
    from qreferee.evaluation.batch import Tuned


class _Replaced(Variant):
    """A variant whose model is `stand_in` at every setting."""

    stand_in: Model

    def configured(self, setting: Setting) -> Model:
        return self.stand_in


def tuned_model(tuned: "Tuned") -> Model:
    return tuned.cell.variant.configured(tuned.setting)


def replay(tuned: "Tuned", model: Model, *, validation: bool = False) -> np.ndarray:
    """The features of `model` for every row, in the tuned arm's columns.

    Validation rows are left at zero, to save simulating them, unless the final readout or the
    metric reads them, or `validation` asks for them.
    """
    cell, setting, rows = tuned.cell, tuned.setting, tuned.cell.rows
    validation = validation or cell.refit or cell.metric.needs_probabilities
    read = rows.where("train", "test", *["validation"] * validation)
    with cell.naming_failures("a replay of its chosen trial", setting):
        inputs, transformer = cell.inputs(setting), model.build(cell.request(setting))
        transformer.fit(inputs[rows.train].copy(), rows.y[rows.train].copy())
        simulated = np.asarray(transformer.transform(inputs[read]))
    candidates = np.zeros((len(inputs), simulated.shape[1]))
    candidates[read] = simulated
    # As when the arm was scored, a test row without an answer gets the mean features.
    candidates[~np.isfinite(candidates).all(axis=1)] = candidates[rows.train].mean(axis=0)
    selection = cell.selection(cell.candidates(setting)) if cell.variant.pool else None
    return selection.apply(candidates) if selection else candidates


def predicted(tuned: "Tuned", features: np.ndarray | None = None) -> Predicted:
    """The final model's answers on test rows, from these features or else fitted afresh."""
    from qreferee.evaluation.calibration import calibrate, probabilities

    cell, rows, chances = tuned.cell, tuned.cell.rows, None
    fit = (
        partial(cell.fit, tuned.setting)
        if features is None
        else partial(cell.fit_features, features)
    )
    final = fit(cell.fitted_rows, rows.test, [tuned.penalty])
    if cell.metric.needs_probabilities:
        scores = fit(rows.train, rows.validation, [tuned.penalty]).scores[:, 0]
        chances = probabilities(final.scores[:, 0], calibrate(scores, rows.y[rows.validation]))
    return Predicted(final.predictions[:, 0], chances)


def predicted_by(tuned: "Tuned", model: Model) -> Predicted:
    """The answers on test rows with `model` in the tuned one's place, at the tuned penalty."""
    cell = tuned.cell
    if cell.variant.family == "features":
        return predicted(tuned, replay(tuned, model))
    variant = _Replaced.model_construct(**dict(cell.variant), stand_in=model)
    with cell.naming_failures("a replay of its chosen trial", tuned.setting):
        return predicted(replace(tuned, cell=replace(cell, variant=variant)))


def rough_rows(experiment: Experiment, dataset: str) -> int:
    """About how many rows a replay simulates, which only sizes its job."""
    source = experiment.datasets[dataset]
    return (source.train or 2000) + (source.test or 1000)
