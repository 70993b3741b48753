"""The claim that some coupling inside a swept range beats no coupling at all."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast, Probe, probes_by_dataset, slice_label
from qreferee.claims.exhibits import Row, figure, gathered, split, table
from qreferee.claims.gaps import Gain
from qreferee.claims.pairing import ArmClaim
from qreferee.claims.settings.curve import swept_curves
from qreferee.claims.slicing import brief_labels, distinguishing
from qreferee.evaluation.experiment import Experiment
from qreferee.findings import Finding

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_GEOMETRY = {
    "silhouette": "Silhouette",
    "margin": "Margin",
    "calibration_error": "Calibration error",
    "halves": "Entropy",
}


class EntanglementWindow(Gain, ArmClaim):
    axis: str = Field("coupling", description="The swept parameter, at which 0 entangles nothing.")

    runs_on = "tables"

    def statement(self, evidence: "Evidence") -> str:
        best = f"the best interior {self.axis} of {self.arm}"
        return f"{best} beats {self.axis} 0 {self.by_enough(evidence)}"

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        levels: set[Any] = {v.where.get(self.axis) for _, v in self.subjects(experiment)}
        numeric = all(isinstance(level, int | float) for level in levels)
        if not numeric or len(levels) < 3 or min(levels) != 0:
            raise ValueError(
                f"axis: the arm '{self.arm}' must sweep '{self.axis}' over 0 and at least two "
                "larger values, so that the range has an interior"
            )

    def probes(self, experiment: Experiment) -> list[Probe]:
        subjects = [(d, v) for d, v in self.subjects(experiment) if v.family == "features"]
        return probes_by_dataset(subjects * experiment.scoring.classifies, experiment.seeds, 0.15)

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        from qreferee.claims.settings.geometry import measure_geometry

        measured = measure_geometry(tuned)
        yield {key: np.mean(measured[key]) for key in _GEOMETRY}

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        return [
            replace(curve.contrast(curve.best(curve.interior), 0), against=f"{self.axis} 0")
            for curve in swept_curves(evidence, self.subjects(evidence.experiment), self.axis)
        ]

    def _rows(self, name: str, evidence: "Evidence") -> list[Row]:
        curves = swept_curves(evidence, self.subjects(evidence.experiment), self.axis)
        rows = []
        for label, curve in zip(brief_labels([c.where for c in curves]), curves, strict=True):
            for at, variant in enumerate(curve.variants):
                row: Row = {"Data set": label, self.axis.capitalize(): curve.values[at]}
                row["Score"] = evidence.mean(curve.dataset, variant)
                row["Gain"] = curve.gain(at, 0) if at else None
                if name in evidence.probes:
                    means = evidence.probed(name, curve.dataset, variant)[[*_GEOMETRY]].mean()
                    row |= {_GEOMETRY[str(key)]: mean for key, mean in means.dropna().items()}
                rows.append(row)
        return rows

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        name, level, slices = finding.claim, self.axis.capitalize(), finding.slices
        for piece, where in zip(slices, distinguishing([s.where for s in slices]), strict=True):
            piece.label = slice_label(where | {self.axis: piece.where[self.axis]})
        rows = self._rows(name, evidence)
        shifts = [
            row | {"Measure": measure, "Change": row[measure] - curve[0][measure]}
            for measure in _GEOMETRY.values()
            if all(measure in row for row in rows)
            for curve in split(rows, "Data set").values()
            for row in curve
        ]
        finding.exhibits = gathered(
            table(
                f"{name}_response",
                f"Test {evidence.metric.label} of {self.arm} at each {self.axis}, tuned afresh, "
                f"and its gain over {self.axis} 0. These intervals are not adjusted.",
                rows,
                {level: "text"},
            ),
            figure(
                f"{name}_response",
                f"The gain over {self.axis} 0 on test rows, with 95% intervals.",
                [row | {"Gain": row["Gain"] or np.zeros(1)} for row in rows],
                "lines",
                level,
                "Gain",
                panel="Data set",
                guides={"no gain": 0},
                y_label=finding.quantity,
            ),
            figure(
                f"{name}_geometry",
                "How class separation, calibration error (lower is better) and any entanglement "
                "entropy between the halves move on test rows.",
                shifts,
                "lines",
                level,
                "Change",
                series="Data set",
                panel="Measure",
                y_label=f"change from {self.axis} 0",
            ),
        )
