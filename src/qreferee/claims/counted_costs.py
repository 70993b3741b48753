"""What one predicted row costs, counted rather than timed, so that no verdict needs a clock."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from qreferee.evaluation.variant import Variant
from qreferee.models.abilities import Cost, CountedOnRows
from qreferee.models.contract import Model, Shape
from qreferee.strict import Strict

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned


class Prices(Strict):
    """What a predicted row's costs are worth, in units of the quantity that they adjust."""

    multiply_add: float = Field(1e-7, ge=0, le=1e6, description="The price of one multiply-add.")
    shot: float = Field(1e-5, ge=0, le=1e6, description="The price of one shot.")

    def of(self, cost: Cost) -> float:
        return self.multiply_add * cost.multiply_adds + self.shot * cost.shots

    @property
    def spelled(self) -> str:
        return f"{self.multiply_add:g} a multiply-add and {self.shot:g} a shot"


def is_counted_on_rows(variant: Variant) -> bool:
    """Whether a claim that reads its cost has to plan a probe that calls `probed_cost`."""
    return isinstance(variant.typical_model, CountedOnRows)


def _declared_cost(model: Model, shape: Shape, kept: int) -> Cost:
    computed = replace(shape, width=kept) if model.separate_columns else shape
    return Cost(model.multiply_adds(computed) or 0, model.shots_per_row(shape))


def model_cost(tuned: "Tuned", model: Model) -> Cost:
    """What one row costs a model that stands in the tuned cell, before any shared readout."""
    cell, request = tuned.cell, tuned.cell.request(tuned.setting)
    if not isinstance(model, CountedOnRows):
        return _declared_cost(model, request.shape, request.shape.width)
    with cell.naming_failures("a count of its cost", tuned.setting):
        return model.count(request, cell.inputs(tuned.setting)[cell.rows.train])


def probed_cost(tuned: "Tuned") -> dict[str, float]:
    return asdict(model_cost(tuned, tuned.cell.variant.configured(tuned.setting)))


def counted_cost(evidence: "Evidence", claim: str, dataset: str, variant: Variant) -> Cost:
    """The mean over seeds and folds at their tuned settings, with the shared readout."""
    outputs = evidence.test_rows(dataset)["target"].nunique() if evidence.metric.classifies else 1
    costs, weights = [], []
    for cell in evidence.fits_of(dataset, variant).to_dict("records"):
        setting = json.loads(cell["setting"])
        shape = variant.shape(setting, cell["train_rows"], cell["inputs"])
        kept = int(cell["width"]) if variant.family == "features" else 0
        costs.append(asdict(_declared_cost(variant.configured(setting), shape, kept)))
        weights.append(cell["train_rows"] if variant.family == "kernel" else kept)
    if is_counted_on_rows(variant):
        costs = evidence.probed(claim, dataset, variant).to_dict("records")
    multiply_adds, shots = (np.mean([c[key] for c in costs]) for key in ("multiply_adds", "shots"))
    return Cost(float(multiply_adds + np.mean(weights) * outputs), float(shots))


def check_counted(key: str, variants: Iterable[Variant]) -> None:
    for variant in (variant for variant in variants if not is_counted_on_rows(variant)):
        if variant.typical_model.multiply_adds(variant.shape({}, 1, 1)) is None:
            raise ValueError(
                f"{key}: the multiply-adds of '{variant.arm}' cannot be counted, since its model "
                f"is '{variant.model}'. Use built-in models or gate circuits, or a superiority "
                "claim."
            )
