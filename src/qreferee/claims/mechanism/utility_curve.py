"""One slice of a utility surface: silhouette + margin − error along one swept parameter."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from qreferee.claims.mechanism.curve import CurveShape, curve_shape
from qreferee.claims.slicing import Where
from qreferee.evaluation.variant import Variant
from qreferee.statistics.gap import Gap
from qreferee.statistics.rows import class_weights
from qreferee.strict import Strict

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.claims.evidence import Evidence


class Weights(Strict):
    silhouette: float = Field(1, ge=0, description="Rewards classes that lie apart.")
    margin: float = Field(1, ge=0, description="Rewards the true class's lead over the next.")
    error: float = Field(1, ge=0, description="Penalises wrong predictions.")

    def utility(self, silhouette: Any, margin: Any, error: Any) -> Any:
        return self.silhouette * silhouette + self.margin * margin - self.error * error


@dataclass(frozen=True)
class UtilityCurve:
    """`variants` ascend along `grid`. `measured` holds each one's probe rows, in order of seed."""

    evidence: "Evidence"
    where: Where
    grid: list[float]
    variants: list[Variant]
    measured: "list[pd.DataFrame]"
    weights: Weights

    @property
    def dataset(self) -> str:
        return str(self.where["dataset"])

    @cached_property
    def terms(self) -> np.ndarray:
        """Silhouette, margin and error, of shape (3, grid points, seeds, test rows)."""
        probed = [
            [np.stack(cells[term].to_list()) for cells in self.measured]
            for term in ("silhouette", "margin")
        ]
        errors = [1 - self.evidence.outcomes(self.dataset, v) for v in self.variants]
        return np.array([*probed, errors])

    @cached_property
    def _utilities(self) -> np.ndarray:
        return self.weights.utility(*self.terms)

    def mean_terms(self) -> np.ndarray:
        """(3, grid points), with the rows weighted as the metric weighs them."""
        sampling = self.evidence.sampling(self.dataset)
        _, row_weights = class_weights(
            sampling["strata"], sampling["balanced"], self.terms.shape[-1]
        )
        return (self.terms @ row_weights).mean(axis=-1)

    @cached_property
    def peak(self) -> int:
        """The position of the best interior point on validation rows."""
        utilities = [
            self.weights.utility(
                cells["validation_silhouette"].mean(),
                cells["validation_margin"].mean(),
                1 - self.evidence.mean(self.dataset, variant, "validation"),
            )
            for cells, variant in zip(self.measured, self.variants, strict=True)
        ]
        return 1 + int(np.argmax(utilities[1:-1]))

    def combine(self, weights: dict[int, float]) -> Gap:
        utilities = [self._utilities[position] for position in weights]
        return self.evidence.contrast(self.dataset, [*weights.values()], utilities, most=np.inf)

    @cached_property
    def shape(self) -> CurveShape:
        return curve_shape(self.grid, self.combine)
