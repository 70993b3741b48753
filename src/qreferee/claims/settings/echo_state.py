"""The claim that a reservoir forgets where it started, at each value of one setting."""

from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast, ruled_slice, slice_label
from qreferee.claims.counting import all_of
from qreferee.claims.exhibits import figure, gathered, table
from qreferee.claims.settings.varied import VariedClaim
from qreferee.claims.slicing import Where
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Finding
from qreferee.statistics.verdicts import Ruling

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_PAST_STEPS = 100
_MOST_STEPS = 2000
_LEAST_DRAWN = 1e-12


class EchoState(VariedClaim):
    contracting: float = Field(
        0.01, gt=0, lt=1, description="A run has forgotten once under this share of the peak."
    )
    violating: float = Field(
        0.1, gt=0, lt=1, description="A run that keeps more than this share never forgets."
    )

    runs_on = "time series"
    combination = "unsigned"

    def statement(self, evidence: "Evidence") -> str:
        return f"{self.arm} forgets its starting state at each value of {self.parameter}"

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if self.violating < self.contracting:
            raise ValueError("violating: must be at least `contracting`")
        model = experiment.arms[self.arm].declaration
        if model.reads != "inputs" or model.arm_family != "features":
            raise ValueError(f"arm: '{self.arm}' cannot be driven with other inputs")

    @classmethod
    def measure_setting(cls, tuned: "Tuned") -> dict[str, Any]:
        """Run the map on the series after each of two made-up pasts, and follow their distance."""
        cell, setting = tuned.cell, tuned.setting
        inputs = cell.inputs(setting)[:_MOST_STEPS]
        pasts = np.random.default_rng(cell.model_seed).normal(
            size=(2, _PAST_STEPS, inputs.shape[1])
        )
        first, second = (
            np.asarray(cell.transformer(setting).transform(np.vstack([past, inputs])))
            for past in pasts
        )
        distance = np.linalg.norm((first - second)[_PAST_STEPS:], axis=1)
        return super().measure_setting(tuned) | {"distance": distance / (distance.max() or 1)}

    def _ruling(self, remaining: np.ndarray) -> Ruling:
        seeds = len(remaining)
        if violations := int(np.sum(remaining > self.violating)):
            kept = f"over {self.violating:g} of the peak distance remains"
            return Ruling("unsupported", f"{kept} for {violations} of {seeds} seeds")
        if slow := int(np.sum(remaining > self.contracting)):
            kept = f"over {self.contracting:g} of the peak distance remains"
            return Ruling("inconclusive", f"{kept} for {slow} of {seeds} seeds, which is marginal")
        fallen = f"under {self.contracting:g} of the peak distance remains"
        return Ruling("supported", f"{fallen} for {all_of(seeds, 'seed')}")

    def _memory(self, distances: np.ndarray) -> float | None:
        """The median step from which runs stay close, or None if most never do."""
        far = distances >= self.contracting
        steps = np.where(far.any(axis=1), far.shape[1] - far[:, ::-1].argmax(axis=1), 0)
        median = np.median(np.where(_remaining(distances) > self.contracting, np.inf, steps))
        return float(median) if np.isfinite(median) else None

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        slices, rows, decay = [], [], []
        for dataset, variant in self.subjects(evidence.experiment):
            where: Where = {"dataset": dataset, **variant.where}
            measured = self.measured(name, evidence, dataset, variant)
            for value, cells in zip(map(self.spelled, self.values), measured, strict=True):
                distances = np.stack(cells["distance"].to_list())
                remaining = _remaining(distances)
                slices.append(ruled_slice(where | {self.parameter: value}, self._ruling(remaining)))
                rows.append(
                    {
                        "Slice": slices[-1].label,
                        "Memory": self._memory(distances),
                        "Contracting": np.sum(remaining <= self.contracting),
                        "Violating": np.sum(remaining > self.violating),
                        f"Median {evidence.metric.label}": cells["score"].median(),
                    }
                )
                median = np.maximum(np.median(distances, axis=0), _LEAST_DRAWN)
                curve = {"on": slice_label(where), "at": f"{self.parameter} {value}"}
                steps = range(0, len(median), max(1, len(median) // 100))
                decay += [curve | {"step": step, "distance": median[step]} for step in steps]
        quantity = "share of the peak distance"
        exhibits = gathered(
            table(
                f"{name}_memory",
                "Two runs on one series after different pasts. Memory is the median step from "
                f"which their distance stays under {self.contracting:g} of its peak; it is blank "
                "where most seeds never get there. Seeds are counted by a run's last quarter.",
                rows,
                {"Memory": ".0f"},
                floats="error",
            ),
            figure(
                f"{name}_decay",
                "The distance between the two runs, as the median over seeds, cut off at "
                f"{_LEAST_DRAWN:g}.",
                decay,
                "lines",
                "step",
                "distance",
                series="at",
                panel="on",
                y_label=quantity,
                log_y=True,
            ),
        )
        finding = self.finding(name, self.statement(evidence), quantity, slices, exhibits)
        finding.remarks = self.remarks_by_value(slices)
        return finding


def _remaining(distances: np.ndarray) -> np.ndarray:
    return distances[:, -(distances.shape[1] // 4) :].mean(axis=1)
