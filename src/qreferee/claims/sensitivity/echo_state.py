"""The claim that a reservoir forgets where it started, at each value of one setting."""

from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast, ruled_slice, slice_label
from qreferee.claims.counting import all_of
from qreferee.claims.exhibit_parts import Row, decimals, error_columns, integers, texts
from qreferee.claims.sensitivity.varied import VariedClaim
from qreferee.claims.slicing import Where
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Exhibits, Figure, Finding, Panel, Series, Slice, Table
from qreferee.statistics.verdicts import Ruling

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.cell import Cell, Setting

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

    needs = "time series"
    combination = "unsigned"

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if self.violating < self.contracting:
            raise ValueError("violating: must be at least `contracting`")
        if experiment.arms[self.arm].declaration.reads != "inputs":
            raise ValueError(f"arm: '{self.arm}' cannot be driven with other inputs")

    @classmethod
    def measure_setting(cls, cell: "Cell", setting: "Setting") -> dict[str, Any]:
        """Run the map on the series after each of two made-up pasts, and follow their distance."""
        inputs = cell.inputs(setting)[:_MOST_STEPS]
        pasts = np.random.default_rng(cell.model_seed).normal(
            size=(2, _PAST_STEPS, inputs.shape[1])
        )
        first, second = (
            np.asarray(cell.transformer(setting).transform(np.vstack([past, inputs])))
            for past in pasts
        )
        distance = np.linalg.norm((first - second)[_PAST_STEPS:], axis=1)
        return super().measure_setting(cell, setting) | {
            "distance": distance / (distance.max() or 1)
        }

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

    def _slice(self, where: Where, measured: "pd.DataFrame") -> tuple[Slice, Row]:
        distances = np.stack(measured["distance"].to_list())
        remaining = _remaining(distances)
        piece = ruled_slice(where, self._ruling(remaining))
        return piece, [
            piece.label,
            self._memory(distances),
            int(np.sum(remaining <= self.contracting)),
            int(np.sum(remaining > self.violating)),
            float(measured["score"].median()),
        ]

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        found, panels = [], []
        for dataset, variant in self.subjects(evidence.experiment):
            where: Where = {"dataset": dataset, **variant.where}
            panels.append(Panel(title=slice_label(where), series=[]))
            measured = self.measured(name, evidence, dataset, variant)
            for value, rows in zip(self.values, measured, strict=True):
                found.append(self._slice(where | {self.parameter: self.spelled(value)}, rows))
                panels[-1].series.append(_decay(f"{self.parameter} {self.spelled(value)}", rows))
        table = Table(
            name=f"{name}_memory",
            caption="Two runs on one series after different pasts. Memory is the median step from "
            f"which their distance stays under {self.contracting:g} of its peak; it is blank where "
            "most seeds never get there. Seeds are counted by the last quarter of the run.",
            columns=[
                *texts("Slice"),
                *decimals("Memory", digits=0),
                *integers("Contracting", "Violating"),
                *error_columns(f"Median {evidence.metric.label}"),
            ],
            rows=[row for _, row in found],
        )
        figure = Figure(
            name=f"{name}_decay",
            caption="The distance between the two runs, as the median over seeds, cut off at "
            f"{_LEAST_DRAWN:g}.",
            kind="lines",
            x_label="step",
            y_label="share of the peak distance",
            log_y=True,
            panels=panels,
        )
        return self.finding_by_value(
            name,
            f"{self.arm} forgets its starting state at each value of {self.parameter}",
            "share of the peak distance",
            [piece for piece, _ in found],
            Exhibits(tables=[table], figures=[figure]),
        )


def _remaining(distances: np.ndarray) -> np.ndarray:
    return distances[:, -(distances.shape[1] // 4) :].mean(axis=1)


def _decay(label: str, measured: "pd.DataFrame") -> Series:
    median = np.maximum(np.median(measured["distance"].to_list(), axis=0), _LEAST_DRAWN)
    steps = np.arange(0, len(median), max(1, len(median) // 100))
    return Series(label=label, x=steps.tolist(), y=median[steps].tolist())
