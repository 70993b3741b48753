"""Claims that move one setting of a tuned arm and hold all the others.

An arm's own `sweep` asks what is best at each value, since it tunes afresh. These ask what the
setting itself does, and cost one fit per value. Width alone is different: what suits one width may
cripple a rival at another, so each arm is retuned for each.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field, ValidationError

from qreferee.claims.claim import Probe, listed, probes_by_dataset, slice_label
from qreferee.claims.exhibits import figure, gathered, table
from qreferee.claims.folds import Merge
from qreferee.claims.pairing import ArmClaim
from qreferee.claims.replay import predicted, tuned_model
from qreferee.claims.settings.curve import Curve
from qreferee.claims.validation import as_merits, on_log_scale
from qreferee.evaluation.arm import Axis
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.memory import MEMORY_KEYS
from qreferee.evaluation.parity import MAX_TRIALS, MAX_WIDTH, width_fault
from qreferee.evaluation.variant import SCALING, WIDTH, Variant, spell
from qreferee.findings import Exhibits, Slice
from qreferee.models.abilities import Sampled
from qreferee.models.contract import FeatureMap, Scalar
from qreferee.strict import explain

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_SECONDS_PER_FIT = 0.1
_SECONDS_PER_SQUARED_WIDTH = 4e-7
_LEAST_RETUNING_TRIALS = 16
_WIDE_RANGE = 15


def _resized(variant: Variant, changes: dict[str, Any]) -> Variant:
    return variant.model_copy(update={WIDTH: changes[WIDTH]}) if WIDTH in changes else variant


def _exactness(tuned: "Tuned", changes: dict[str, Any]) -> dict[str, Any]:
    """What else must change for `shots: null` to be exact, as when a device has its own shots."""
    model = tuned_model(tuned)
    if changes.get("shots", 0) is not None or not isinstance(model, Sampled):
        return {}
    given, exact = model.model_dump(), model.without_shots().model_dump()
    return {key: value for key, value in exact.items() if value != given[key]}


class VariedClaim(ArmClaim):
    """A claim whose probe refits the tuned arm at each of several values of one setting."""

    parameter: str = Field(description="A parameter of the model or the memory stage, or width.")
    values: Axis
    fixed: dict[str, Scalar] = Field({}, description="Other settings to change, at every value.")
    trials: int | None = Field(
        None, ge=_LEAST_RETUNING_TRIALS, le=MAX_TRIALS, description="Retuning trials at each width."
    )

    over_folds: ClassVar[dict[str, Merge]] = {"width": max}

    def moved(self, experiment: Experiment) -> list[tuple[str, Variant]]:
        """Each data set and variant that is measured at every value."""
        return self.subjects(experiment)

    @property
    def changes(self) -> list[dict[str, Scalar]]:
        return [self.fixed | {self.parameter: value} for value in self.values]

    @property
    def held(self) -> str:
        return f", at {spell(self.fixed)}" if self.fixed else ""

    def spelled(self, value: Scalar) -> str:
        if value is None:
            return "exact" if self.parameter in ("coincidences", "shots") else "none"
        return str(value)

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if self.parameter in self.fixed:
            raise ValueError(f"fixed: '{self.parameter}' is the parameter that varies")
        if self.trials and WIDTH not in self.changes[0]:
            raise ValueError("trials: arms are retuned only where the claim changes their width")
        if SCALING in self.changes[0]:
            key = "parameter" if self.parameter == SCALING else "fixed"
            raise ValueError(f"{key}: every arm tunes its scaling, so a claim cannot change it")
        for _, variant in self.moved(experiment):
            if variant.family is None or variant.pool:
                raise ValueError(
                    f"arm: '{variant.arm}' must be a feature map with no policy, a kernel or a "
                    "trained model"
                )
            for changes in self.changes:
                _check_changes(variant, changes)

    def retuning_trials(self, experiment: Experiment) -> int:
        budget = experiment.parity.trials
        return self.trials or max(budget // 4, min(budget, _LEAST_RETUNING_TRIALS))

    def probes(self, experiment: Experiment) -> list[Probe]:
        moved, seeds, changes = self.moved(experiment), experiment.seeds, self.changes
        if WIDTH not in changes[0]:
            return probes_by_dataset(moved, seeds, _SECONDS_PER_FIT * len(changes), changes=changes)
        trials = self.retuning_trials(experiment)
        squares = sum(float(each[WIDTH] or 0) ** 2 for each in changes)
        seconds = trials * (_SECONDS_PER_FIT * len(changes) + _SECONDS_PER_SQUARED_WIDTH * squares)
        # Retuning is slow, so each arm has a job of its own.
        return [
            probe
            for subject in moved
            for probe in probes_by_dataset(
                [subject], seeds, seconds, changes=changes, trials=trials
            )
        ]

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        from qreferee.evaluation.tuning import retuned

        for position, changes in enumerate(settings["changes"]):
            cell = replace(tuned.cell, variant=_resized(tuned.cell.variant, changes))
            setting = tuned.setting | changes | _exactness(tuned, changes)
            if WIDTH in changes:
                setting = retuned(cell, setting, {*changes, SCALING}, settings["trials"])
            with cell.naming_failures("a variation of its chosen trial", setting):
                measured = cls.measure_setting(replace(tuned, cell=cell, setting=setting))
            yield {"position": position} | measured

    @classmethod
    def measure_setting(cls, tuned: "Tuned") -> dict[str, Any]:
        """Choose the penalty again on validation rows, and predict the test rows."""
        cell, setting = tuned.cell, tuned.setting
        features = cell.features(setting) if cell.variant.family == "features" else None
        found = cell.validate(setting) if features is None else cell.validate_features(features)
        answers = predicted(replace(tuned, penalty=found.penalty or tuned.penalty), features)
        return {"width": found.width or np.nan, "validation": found.score, "predicted": answers}

    def measured(
        self, name: str, evidence: "Evidence", dataset: str, variant: Variant
    ) -> "list[pd.DataFrame]":
        """For each value, a row per seed in ascending order."""
        return [rows for _, rows in evidence.probed(name, dataset, variant).groupby("position")]

    def curve(self, name: str, evidence: "Evidence", dataset: str, variant: Variant) -> Curve:
        measured = self.measured(name, evidence, dataset, variant)
        return Curve(
            evidence,
            {"dataset": dataset, **variant.where},
            self.parameter,
            [self.spelled(value) for value in self.values],
            [variant],
            [np.stack(rows["outcomes"].to_list()) for rows in measured],
            [as_merits(evidence, dataset, r["validation"].to_numpy()).mean() for r in measured],
        )

    def remarks_by_value(self, slices: list[Slice]) -> list[str]:
        """For a slice per value: at which values the claim holds, if the verdicts differ."""
        groups: dict[str, dict[str, list[object]]] = {}
        for piece in slices:
            rest = {axis: value for axis, value in piece.where.items() if axis != self.parameter}
            by_verdict = groups.setdefault(slice_label(rest), {})
            by_verdict.setdefault(piece.verdict, []).append(piece.where[self.parameter])
        return [
            f"On {label}, by {self.parameter}: "
            + "; ".join(f"{verdict} at {listed(values)}" for verdict, values in found.items())
            + "."
            for label, found in groups.items()
            if len({piece.verdict for piece in slices}) > 1
        ]

    def _places(self) -> tuple[list[Any], bool]:
        """Where the values lie along x, and whether they need a log scale."""
        numbers = [value for value in self.values if isinstance(value, int | float)]
        sizes = [abs(number) for number in numbers if number] or [1]
        wide = max(sizes) > _WIDE_RANGE * min(sizes)
        if len(numbers) < len(self.values) or (wide and min(numbers) <= 0):
            return [self.spelled(value) for value in self.values], False
        return numbers, wide

    def score_exhibits(self, name: str, evidence: "Evidence") -> Exhibits:
        """The score at each value, as a table and as a figure with a panel for each data set."""
        (places, log_x), rows, drawn = self._places(), [], []
        for dataset, variant in self.moved(evidence.experiment):
            measured = self.measured(name, evidence, dataset, variant)
            for value, place, each in zip(self.values, places, measured, strict=True):
                rows.append(
                    {
                        "Data set": slice_label({"dataset": dataset, **variant.where}),
                        "Arm": variant.arm,
                        self.parameter.capitalize(): self.spelled(value),
                        "Features": each["width"].max(),
                        "Validation": each["validation"].median(),
                        "Test": each["score"].median(),
                    }
                )
                # A map of fixed size stands at the width that it has, not the one it was allowed.
                x = each["width"].max() if self.parameter == WIDTH else place
                scores = each["score"].to_numpy()
                drawn.append({"on": dataset, "arm": variant.name, "x": x, "scores": scores})
        label, shown = evidence.metric.label, [r[k] for r in rows for k in ("Validation", "Test")]
        trials = self.retuning_trials(evidence.experiment)
        caption = f"Median {label} over seeds as {self.parameter} varies{self.held}. " + (
            f"Each arm is retuned for each width, in {trials} trials."
            if WIDTH in self.changes[0]
            else "All else is as tuned, but for the readout's penalty."
        )
        return gathered(
            table(f"{name}_curve", caption, rows, {"Features": "integer"}, floats="error"),
            figure(
                f"{name}_curve",
                f"{caption} Scores are on test rows, with their quartiles.",
                drawn,
                "lines",
                "x",
                "scores",
                series="arm",
                panel="on",
                x_label=self.parameter,
                y_label=label,
                log_x=log_x,
                log_y=on_log_scale(evidence.metric) and max(shown) > 3 * min(shown),
            ),
        )


def is_shared(parameter: str, experiment: Experiment) -> bool:
    """Whether every matched arm has this setting."""
    return parameter == WIDTH or (experiment.on_series and parameter in MEMORY_KEYS)


def _check_changes(variant: Variant, changes: dict[str, Scalar]) -> None:
    width = changes.get(WIDTH, 1)
    if type(width) is not int or not 1 <= width <= MAX_WIDTH:
        raise ValueError(f"values: a width is a whole number from 1 to {MAX_WIDTH:,}, not {width}")
    if WIDTH in changes and variant.family == "kernel":
        raise ValueError(f"parameter: '{variant.arm}' is a kernel, which has no width")
    variant, setting = _resized(variant, changes), variant.typical_setting() | changes
    try:
        model, shape = variant.configured(setting), variant.shape(setting, 0, 1)
    except ValidationError as error:
        raise ValueError(f"values: for the arm '{variant.arm}', {explain(error)}") from None
    own = model.own_width(shape) if isinstance(model, FeatureMap) else None
    if own and (fault := width_fault(variant, own)):
        raise ValueError(f"values: the arm '{variant.arm}' would give {own} columns, but {fault}")
