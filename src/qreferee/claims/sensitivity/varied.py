"""Claims that move one setting of a tuned arm and hold all the others.

An arm's own `sweep` asks what is best at each value, since it tunes afresh. These ask what the
setting itself does, and cost one fit per value.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import Field, ValidationError

from qreferee.claims.claim import Probe, listed, probes_by_dataset, slice_label
from qreferee.claims.pairing import ArmClaim
from qreferee.evaluation.arm import Axis
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.memory import MEMORY_KEYS
from qreferee.evaluation.parity import MAX_WIDTH, width_fault
from qreferee.evaluation.variant import WIDTH, Variant
from qreferee.findings import Exhibits, Finding, Slice
from qreferee.models.contract import FeatureMap, Scalar
from qreferee.strict import explain

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned
    from qreferee.evaluation.cell import Cell, Setting

_SECONDS_PER_FIT = 0.1


def _resized(variant: Variant, changes: dict[str, Any]) -> Variant:
    return variant.model_copy(update={WIDTH: changes[WIDTH]}) if WIDTH in changes else variant


class VariedClaim(ArmClaim):
    parameter: str = Field(description="A parameter of the model or the memory stage, or width.")
    values: Axis
    fixed: dict[str, Scalar] = Field({}, description="Other settings to change, at every value.")

    def moved(self, experiment: Experiment) -> list[tuple[str, Variant]]:
        """Each data set and variant that is measured at every value."""
        return self.subjects(experiment)

    @property
    def changes(self) -> list[dict[str, Scalar]]:
        return [self.fixed | {self.parameter: value} for value in self.values]

    def spelled(self, value: Scalar) -> str:
        if value is None:
            return "exact" if self.parameter in ("coincidences", "shots") else "none"
        return str(value)

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if self.parameter in self.fixed:
            raise ValueError(f"fixed: '{self.parameter}' is the parameter that varies")
        for _, variant in self.moved(experiment):
            if not variant.has_shared_readout or variant.pool:
                raise ValueError(f"arm: '{variant.arm}' must be a feature map with no policy")
            for changes in self.changes:
                _check_changes(variant, changes)

    def probes(self, experiment: Experiment) -> list[Probe]:
        moved, seconds = self.moved(experiment), _SECONDS_PER_FIT * len(self.values)
        return probes_by_dataset(moved, experiment.seeds, seconds, changes=self.changes)

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        for position, changes in enumerate(settings["changes"]):
            cell = replace(tuned.cell, variant=_resized(tuned.cell.variant, changes))
            setting = tuned.setting | changes
            with cell.blamed("a variation of its chosen trial", setting):
                measured = cls.measure_setting(cell, setting)
            yield {"position": position} | measured

    @classmethod
    def measure_setting(cls, cell: "Cell", setting: "Setting") -> dict[str, Any]:
        """Choose the penalty again on validation rows, and score the test rows."""
        features = cell.features(setting)
        validation = cell.validate_features(features)
        assert validation.penalty is not None
        outcomes = cell.test_outcomes(features, validation.penalty)
        return {
            "width": features.shape[1],
            "validation": validation.score,
            "score": float(cell.metric.score(outcomes, cell.rows.target[cell.rows.test])),
            "outcomes": outcomes,
        }

    def measured(
        self, name: str, evidence: "Evidence", dataset: str, variant: Variant
    ) -> "list[pd.DataFrame]":
        """For each value, a row per seed in ascending order."""
        return [rows for _, rows in evidence.probed(name, dataset, variant).groupby("position")]

    def finding_by_value(
        self, name: str, statement: str, quantity: str, slices: list[Slice], exhibits: Exhibits
    ) -> Finding:
        """For a slice per value: the finding, with remarks that say at which values it holds."""
        finding = self.finding(name, statement, quantity, slices, exhibits)
        groups: dict[str, dict[str, list[object]]] = {}
        for piece in slices:
            rest = {axis: value for axis, value in piece.where.items() if axis != self.parameter}
            by_verdict = groups.setdefault(slice_label(rest), {})
            by_verdict.setdefault(piece.verdict, []).append(piece.where[self.parameter])
        finding.remarks = [
            f"On {label}, by {self.parameter}: "
            + "; ".join(f"{verdict} at {listed(values)}" for verdict, values in found.items())
            + "."
            for label, found in groups.items()
            if len({piece.verdict for piece in slices}) > 1
        ]
        return finding


def is_shared(parameter: str, experiment: Experiment) -> bool:
    """Whether every matched arm has this setting."""
    return parameter == WIDTH or (experiment.on_series and parameter in MEMORY_KEYS)


def _check_changes(variant: Variant, changes: dict[str, Scalar]) -> None:
    width = changes.get(WIDTH, 1)
    if type(width) is not int or not 1 <= width <= MAX_WIDTH:
        raise ValueError(f"values: a width is a whole number from 1 to {MAX_WIDTH:,}, not {width}")
    variant, setting = _resized(variant, changes), variant.typical_setting() | changes
    try:
        model, shape = variant.configured(setting), variant.shape(setting, 0, 1)
    except ValidationError as error:
        raise ValueError(f"values: for the arm '{variant.arm}', {explain(error)}") from None
    assert isinstance(model, FeatureMap)
    own = model.own_width(shape)
    if own and (fault := width_fault(variant, own)):
        raise ValueError(f"values: the arm '{variant.arm}' would give {own} columns, but {fault}")
