"""What `referee` returns."""

import pickle
from dataclasses import dataclass
from typing import Any

import pandas as pd

from qreferee.api.fitted_arm import ArmClassifier, ArmRegressor, FittedArm, TunedArm
from qreferee.api.packing import packed
from qreferee.api.result import Result
from qreferee.claims.summary.overview import Overview
from qreferee.datasets.source import Inspection
from qreferee.errors import ProtocolError
from qreferee.evaluation.deployment import typical_fit
from qreferee.evaluation.variant import TRAIN_SIZE, seed_name
from qreferee.findings import Analysis
from qreferee.protocol.supervised import Supervised
from qreferee.strict import unknown


@dataclass(frozen=True)
class Trial:
    """What a finished call keeps, so that any of its arms can be fitted again."""

    study: Supervised
    fits: pd.DataFrame
    tables: dict[str, Inspection]
    targets: dict[str, Any]
    objects: dict[str, Any]
    reading: dict[str, Any]


class Refereed(Result):
    """A result, with the `protocol` that ran and `notes` on how the data and model were read."""

    def __init__(
        self,
        analysis: Analysis,
        overview: Overview,
        protocol: dict[str, Any],
        notes: list[str],
        trial: Trial,
    ) -> None:
        super().__init__(analysis, overview.scores, overview.predictions)
        self.protocol, self.notes, self._trial = protocol, notes, trial

    def __getstate__(self) -> dict[str, Any]:
        """A notebook's own objects, which `fit` needs, take more than `pickle` to copy."""
        return vars(self) | {"_trial": packed(self._trial)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _trial=state["_trial"] and pickle.loads(state["_trial"]))

    def fit(self, arm: str, dataset: str | None = None) -> FittedArm:
        """An arm as a scikit-learn estimator, fitted on all the rows of a table.

        >>> import numpy as np
        >>> from qreferee import referee
        >>> X = np.random.default_rng(0).normal(size=(80, 2))
        >>> quick = {"seeds": 2, "folds": 2, "rivals": ["logistic"], "cores": 1, "progress": False}
        >>> result = referee(X, np.where(X[:, 0] > 0, "up", "down"), **quick)
        >>> result.fit("logistic").predict([[2, 0], [-2, 0]]).tolist()
        ['up', 'down']

        Each fold tuned its own setting, and this has the most typical of them. Its score on the
        same rows is no test. `dataset` names the table, if there were several.
        """
        if self._trial is None:
            raise ProtocolError("The model could not be pickled with this result. Run it again.")
        trial, study = self._trial, self._trial.study
        if arm not in study.arms:
            raise ProtocolError(f"`fit` has an {unknown('arm', arm, study.arms)}")
        dataset = dataset or (next(iter(trial.tables)) if len(trial.tables) == 1 else None)
        if dataset not in trial.tables:
            raise ProtocolError(f"`fit` needs one of the tables: {', '.join(trial.tables)}.")
        if study.arms[arm].declaration.reads != "inputs":
            raise ProtocolError(f"'{arm}' was measured elsewhere, so it cannot predict new rows.")
        fits = trial.fits[trial.fits["dataset"] == dataset]
        merits = study.scoring.sign * fits.groupby("variant")["validation"].mean()
        variant = max(
            study.variants(dataset, arm), key=lambda v: (v.train_size or 0, merits[v.name])
        )
        chosen = typical_fit(fits[fits["variant"] == variant.name], variant)
        whole = {axis: value for axis, value in variant.where.items() if axis != TRAIN_SIZE}
        table = trial.tables[dataset]
        tuned = TunedArm(
            variant.model_copy(update={"where": whole}),
            chosen[["setting", "penalty", "calibration"]].to_dict(),
            study.shared(dataset, table.profile),
            study.commitment()[seed_name(dataset, chosen["seed"], "model")],
            trial.objects,
            trial.reading | {"task": table.profile.task, "rows": "independent"},
        )
        kind = ArmClassifier if study.scoring.classifies else ArmRegressor
        return kind(tuned).fit_table(table, trial.targets[dataset])
