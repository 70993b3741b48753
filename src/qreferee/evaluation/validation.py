"""How a fit is judged on validation rows, and which of its penalties is kept."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qreferee.evaluation.calibration import calibrated
from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.rows import Rows
from qreferee.models.contract import FailedTrial


@dataclass(frozen=True)
class Fit:
    """A fitted model's answers for the rows that it was asked about, and a record of the fit.

    `scores` is (rows, penalties, outputs) and `predictions` is (rows, penalties). A model with
    its own readout has one penalty, None. `readout` describes what was fitted, for the audits.
    """

    scores: np.ndarray
    predictions: np.ndarray
    penalties: list[float] | list[None]
    fitted_rows: int
    readout: str | None = None
    width: int | None = None
    constant_features: int = 0
    model: Any = None


@dataclass(frozen=True)
class Validation:
    """A setting's result on validation rows, at its best penalty.

    `loss` is the mean squared error of its scores, which breaks ties.
    """

    score: float
    loss: float
    penalty: float | None = None
    width: int | None = None
    constant_features: int = 0
    readout: str | None = None
    scores: np.ndarray | None = field(default=None, repr=False, compare=False)


def validated(fit: Fit, rows: Rows, metric: Metric) -> Validation:
    target = rows.target[rows.validation]
    with np.errstate(over="ignore", invalid="ignore"):
        errors = fit.scores - rows.targets[rows.validation][:, None]
        losses = np.einsum("ipk,ipk->p", errors, errors) / len(errors)
        by_class = fit.scores.transpose(1, 0, 2)
        if metric.needs_probabilities and not metric.ranks:
            by_class = calibrated(by_class, target)
        results = metric.score_of(fit.predictions.T, target, by_class)
    best = np.lexsort((losses, -metric.sign * results))[0]
    if not np.isfinite(losses[best]):
        raise FailedTrial("its predictions for the validation rows are too large to be scored")
    return Validation(
        score=float(results[best]),
        loss=float(losses[best]),
        penalty=fit.penalties[best],
        width=fit.width,
        constant_features=fit.constant_features,
        readout=fit.readout,
        scores=fit.scores[:, best].copy() if rows.classifies else None,
    )
