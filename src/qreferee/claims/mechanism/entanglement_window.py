"""The claim that some coupling inside a swept range beats no coupling at all."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast, Probe, probes_by_dataset, slice_label
from qreferee.claims.exhibit_parts import Row, decimals, gap_columns, texts
from qreferee.claims.pairing import ArmClaim
from qreferee.claims.slicing import Where, grouped, telling
from qreferee.claims.validation import best_on_validation
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Exhibits, Figure, Finding, Panel, Series, Table

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_GEOMETRY = {
    "silhouette": "Silhouette",
    "margin": "Margin",
    "calibration_error": "Calibration error",
    "halves": "Entropy",
}


class EntanglementWindow(ArmClaim):
    axis: str = Field("coupling", description="The swept parameter, at which 0 entangles nothing.")
    min_effect: float | None = Field(None, ge=0, description="The least gain that matters.")

    needs = "tables"

    def _level(self, variant: Variant) -> Any:
        return variant.where.get(self.axis)

    def _curves(self, experiment: Experiment) -> list[tuple[Where, list[Variant]]]:
        """Variants that differ along the axis alone, in ascending order from 0."""
        curves = grouped(self.subjects(experiment), [self.axis])
        return [(where, sorted(variants, key=self._level)) for where, variants in curves]

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        levels = {self._level(variant) for _, variant in self.subjects(experiment)}
        numeric = all(isinstance(level, int | float) for level in levels)
        if not numeric or len(levels) < 3 or min(levels) != 0:
            raise ValueError(
                f"axis: the arm '{self.arm}' must sweep '{self.axis}' over 0 and at least two "
                "larger values, so that the range has an interior"
            )

    def probes(self, experiment: Experiment) -> list[Probe]:
        subjects = [(d, v) for d, v in self.subjects(experiment) if v.has_shared_readout]
        return probes_by_dataset(subjects * experiment.scoring.classifies, experiment.seeds, 0.15)

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        from qreferee.claims.mechanism.geometry import measure_geometry

        measured = measure_geometry(tuned)
        yield {key: np.mean(measured[key]) for key in _GEOMETRY}

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        contrasts = []
        for where, variants in self._curves(evidence.experiment):
            dataset, (zero, *interior, _) = str(where["dataset"]), variants
            best = best_on_validation(evidence, dataset, interior)
            contrasts.append(
                Contrast(
                    where | {self.axis: self._level(best)},
                    evidence.gap(dataset, best, zero),
                    f"{self.axis} 0",
                    evidence.failed_audits(dataset, variants),
                )
            )
        return contrasts

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        least = evidence.min_effect(self.min_effect)
        quantity = evidence.metric.gap_label
        slices = [self.signed_slice(contrast, least) for contrast in contrasts]
        for piece, where in zip(slices, telling([piece.where for piece in slices]), strict=True):
            piece.label = slice_label(where | {self.axis: piece.where[self.axis]})
        return self.finding(
            name,
            f"the best interior {self.axis} of {self.arm} beats {self.axis} 0 by a {quantity} of "
            f"at least {least:g}",
            quantity,
            slices,
            self._exhibits(name, evidence),
        )

    def _exhibits(self, name: str, evidence: "Evidence") -> Exhibits:
        metric, curves = evidence.metric, self._curves(evidence.experiment)
        measured = {}
        if name in evidence.probes:
            probed = evidence.probes[name].dropna(axis=1)
            measured = {key: title for key, title in _GEOMETRY.items() if key in probed}
            means = probed.groupby(["dataset", "variant"])[[*measured]].mean()
        rows: list[Row] = []
        gains, shifts = [], {key: Panel(title=title, series=[]) for key, title in measured.items()}
        for where, (_, variants) in zip(telling([w for w, _ in curves]), curves, strict=True):
            dataset, label = str(where["dataset"]), slice_label(where)
            levels = [self._level(variant) for variant in variants]
            gaps = [evidence.gap(dataset, variant, variants[0]) for variant in variants[1:]]
            estimates, lows, highs = (
                [0.0, *(getattr(gap, part) for gap in gaps)]
                for part in ("estimate", "ci_low", "ci_high")
            )
            series = Series(x=levels, y=estimates, low=lows, high=highs)
            gains.append(Panel(title=label, series=[series], guides={"no gain": 0}))
            geometry = {
                key: [float(means.loc[(dataset, v.name), key]) for v in variants]
                for key in measured
            }
            for key, values in geometry.items():
                moved = [value - values[0] for value in values]
                shifts[key].series.append(Series(label=label, x=levels, y=[*moved]))
            for at, variant in enumerate(variants):
                gain: Row = [estimates[at], [lows[at], highs[at]]] if at else [None, None]
                scores: Row = [evidence.mean(dataset, variant), *gain]
                rows.append([label, levels[at], *scores, *(v[at] for v in geometry.values())])
        columns = [
            *texts("Data set", self.axis.capitalize()),
            *decimals("Score"),
            *gap_columns("Gain"),
            *decimals(*measured.values()),
        ]
        caption = (
            f"Test {metric.label} of {self.arm} at each {self.axis}, tuned afresh, and its gain "
            f"over {self.axis} 0. These intervals are not adjusted."
        )
        figures = [
            Figure(
                name=f"{name}_response",
                caption=f"The gain over {self.axis} 0 on test rows, with 95% intervals.",
                kind="lines",
                x_label=self.axis,
                y_label=metric.gap_label,
                panels=gains,
            ),
            Figure(
                name=f"{name}_geometry",
                caption="How class separation, calibration error (lower is better) and any "
                "entanglement entropy between the halves move on test rows.",
                kind="lines",
                x_label=self.axis,
                y_label=f"change from {self.axis} 0",
                panels=list(shifts.values()),
            ),
        ]
        table = Table(name=f"{name}_response", caption=caption, columns=columns, rows=rows)
        return Exhibits(tables=[table], figures=[figure for figure in figures if figure.panels])
