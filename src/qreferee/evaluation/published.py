"""Scoring a fixed configuration on a series as papers customarily do, outside our own splits.

There is no gap between parts, and the ridge penalty α is not scaled by the number of rows.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from qreferee.datasets.source import INPUT_PREFIX
from qreferee.evaluation.memory import MEMORY_KEYS, Memory
from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.ridge import RidgePath
from qreferee.evaluation.series_cell import remembered
from qreferee.models.contract import FeatureMap, Request, Shape
from qreferee.models.registry import model_class
from qreferee.models.series_maps import windows
from qreferee.strict import Seed, Strict

if TYPE_CHECKING:
    import pandas as pd

_NO_MEMORY = {"window": 1, "averages": 0, "block": 0}


class Configuration(Strict):
    """Any other key sets a parameter of the model or of the memory stage, which starts empty."""

    model_config = ConfigDict(extra="allow")

    model: str
    width: int | None = Field(None, ge=1, le=500_000, description="For a map of free width.")
    seeds: list[Seed] | None = Field(
        None, min_length=1, max_length=100, description="In place of the claim's."
    )
    data_seed: Seed | None = Field(None, description="One series for every seed of the model.")
    summary: Literal["median", "mean"] = "median"

    @property
    def memory(self) -> Memory:
        given = {key: v for key, v in (self.model_extra or {}).items() if key in MEMORY_KEYS}
        return Memory.model_validate(_NO_MEMORY | given)

    @property
    def feature_map(self) -> FeatureMap:
        given = {key: v for key, v in (self.model_extra or {}).items() if key not in MEMORY_KEYS}
        model = model_class(self.model, on_series=True).model_validate(given)
        if not isinstance(model, FeatureMap) or model.files():
            raise ValueError(f"'model' must be a built-in feature map, not {self.model}")
        return model

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        if self.feature_map.takes_width(Shape(0, self.memory.window, 1)) and not self.width:
            raise ValueError(f"{self.model} needs a 'width'")
        return self


class Procedure(Strict):
    """The last fifth of a series is scored, and the rows before it scale the input."""

    seeds: list[Seed] = Field(
        min_length=1, max_length=100, description="Each draws both the series and the model."
    )
    washout: int = Field(200, ge=0)
    validation_share: float = Field(0.15, gt=0, lt=1, description="Of the rows before the test.")
    alphas: list[Annotated[float, Field(gt=0)]] = Field(
        [10 ** (power / 2) for power in range(-18, 11)], min_length=1, max_length=200
    )

    def score(
        self, frame: "pd.DataFrame", stated: Configuration, seed: int, metric: Metric
    ) -> dict[str, Any]:
        """The test score and the width of one seed's model on one series."""
        inputs = frame.filter(regex=f"^{INPUT_PREFIX}").to_numpy(float)
        target = frame["target"].to_numpy()
        open_rows = int((~frame["held_back"]).sum())
        spread = inputs[:open_rows].std(axis=0)
        z = (inputs - inputs[:open_rows].mean(axis=0)) / np.where(spread > 0, spread, 1)
        cut = open_rows - round(self.validation_share * open_rows)
        known = np.flatnonzero(np.isfinite(target))
        _, fit, validation, test = np.split(
            known, np.searchsorted(known, [self.washout, cut, open_rows])
        )
        if min(len(fit), len(validation), len(test)) < 2:
            raise ValueError("the washout and the validation share leave too few rows")

        read = windows(z, stated.memory.window)
        request = Request(
            Shape(len(fit), read.shape[1], stated.width or 1), seed, "regression", Path()
        )
        transformer = stated.feature_map.build(request).fit(read[fit], target[fit])
        features = remembered(transformer.transform(read), z, stated.memory)

        def errors(fitted: np.ndarray, scored: np.ndarray, alphas: list[float]) -> np.ndarray:
            penalties = [alpha / len(fitted) for alpha in alphas]
            path = RidgePath(features[fitted], target[fitted, None], penalties)
            predicted = path.predict(features[scored])[..., 0].T
            return metric.score(metric.outcomes(predicted, target[scored]), target[scored])

        best = self.alphas[int(errors(fit, validation, self.alphas).argmin())]
        (score,) = errors(np.concatenate([fit, validation]), test, [best])
        return {"score": float(score), "width": features.shape[1]}
