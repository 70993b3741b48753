"""What one predicted row costs, counted rather than timed, so that no verdict needs a clock."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from qreferee.evaluation.variant import Variant
from qreferee.models.contract import Model, Shape
from qreferee.strict import Strict

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


@dataclass(frozen=True)
class Cost:
    """`multiply_adds` include simulation and the shared readout; `shots` span all settings."""

    multiply_adds: float
    shots: float


class Prices(Strict):
    """What a predicted row's costs are worth, in units of the quantity that they adjust."""

    multiply_add: float = Field(1e-7, ge=0, le=1e6, description="The price of one multiply-add.")
    shot: float = Field(1e-5, ge=0, le=1e6, description="The price of one shot.")

    def of(self, cost: Cost) -> float:
        return self.multiply_add * cost.multiply_adds + self.shot * cost.shots

    @property
    def spelled(self) -> str:
        return f"{self.multiply_add:g} a multiply-add and {self.shot:g} a shot"


def row_cost(model: Model, shape: Shape, kept: int, outputs: int) -> Cost:
    """The cost of a model that gives `kept` of its columns to the shared readout, if it has one."""
    computed = replace(shape, width=kept) if model.separate_columns else shape
    return Cost((model.multiply_adds(computed) or 0) + kept * outputs, model.shots_per_row(shape))


def counted_cost(evidence: "Evidence", dataset: str, variant: Variant) -> Cost:
    """The mean over seeds, each at the setting that tuning chose."""
    outputs = evidence.test_rows(dataset)["target"].nunique() if evidence.metric.classifies else 1
    costs = []
    for cell in evidence.cells_of(dataset, variant).to_dict("records"):
        setting = json.loads(cell["setting"])
        shape = variant.shape(setting, cell["train_rows"], cell["inputs"])
        kept = int(cell["width"]) if variant.has_shared_readout else 0
        cost = row_cost(variant.configured(setting), shape, kept, outputs)
        costs.append((cost.multiply_adds, cost.shots))
    return Cost(*np.mean(costs, axis=0).tolist())


def check_counted(key: str, variants: Iterable[Variant]) -> None:
    for variant in variants:
        if variant.typical_model.multiply_adds(variant.shape({}, 1, 1)) is None:
            raise ValueError(
                f"{key}: the multiply-adds of '{variant.arm}' cannot be counted, since its model "
                f"is '{variant.model}'. Use built-in models, or a superiority claim."
            )
