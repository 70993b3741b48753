"""An arm of a finished study as a scikit-learn estimator."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from threadpoolctl import threadpool_limits

from qreferee.datasets.source import Inspection
from qreferee.datasets.tables.memory import table_in_memory
from qreferee.datasets.tables.new_rows import inputs_like
from qreferee.evaluation.deployment import Deployment
from qreferee.evaluation.variant import Variant
from qreferee.spelling import addressing


@dataclass(frozen=True)
class TunedArm:
    """What a study found for one arm on one table: `chosen` is the ledger's row of its setting."""

    variant: Variant
    chosen: dict[str, Any]
    shared: dict[str, Any]
    seed: int
    objects: dict[str, Any]
    reading: dict[str, Any]

    def __deepcopy__(self, memo: Any) -> Self:
        """It never changes, and some of a user's objects cannot be copied."""
        return self

    def __repr__(self) -> str:
        return repr(self.variant.arm)


class FittedArm(BaseEstimator):
    """The arm at its chosen setting, which is `setting_`. `fit` learns again and tunes nothing."""

    def __init__(self, arm: TunedArm) -> None:
        self.arm = arm

    def fit(self, X: Any, y: Any) -> Self:
        with addressing("python"):
            return self.fit_table(table_in_memory(X, y, **self.arm.reading), y)

    def fit_table(self, table: Inspection, y: Any) -> Self:
        arm, self._table = self.arm, table
        self.setting_ = json.loads(arm.chosen["setting"])
        calibration = arm.chosen["calibration"]
        self._deployment = Deployment(
            arm.variant,
            self.setting_,
            arm.chosen["penalty"],
            None if calibration is None else list(calibration),
            arm.shared,
            arm.seed,
            arm.objects,
            table.frame,
            self._coded(table.frame, y),
        )
        with threadpool_limits(1):
            self._deployment.answers(table.frame.iloc[:1])
        return self

    def _coded(self, frame: pd.DataFrame, y: Any) -> np.ndarray:
        return frame["target"].to_numpy(float)

    def _answers(self, X: Any) -> tuple[np.ndarray, Any]:
        with addressing("python"), threadpool_limits(1):
            return self._deployment.answers(inputs_like(self._table, X))


class ArmRegressor(RegressorMixin, FittedArm):
    def predict(self, X: Any) -> np.ndarray:
        return self._answers(X)[0]


class ArmClassifier(ClassifierMixin, FittedArm):
    """Its `classes_` are values of `y`, as they were given."""

    def _coded(self, frame: pd.DataFrame, y: Any) -> np.ndarray:
        _, first, codes = np.unique(frame["target"], return_index=True, return_inverse=True)
        labels = frame["target"].to_numpy()[first]
        if not isinstance(y, str) and "id" not in self._table.entry:
            labels = np.ravel(y)[frame["row_id"].to_numpy()[first].astype(int) - 1]
        # The study orders classes as text, where 10 comes before 2.
        self._labels, self.classes_ = labels, np.sort(labels)
        return codes.astype(float)

    def predict(self, X: Any) -> np.ndarray:
        return self._labels[self._answers(X)[0].astype(int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._answers(X)[1][:, np.argsort(self._labels)]
