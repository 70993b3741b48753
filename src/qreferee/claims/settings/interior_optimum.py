"""The claim that utility peaks between the ends of a swept parameter, such as the coupling."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast, Probe, probes_by_dataset
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.gaps import Gain
from qreferee.claims.pairing import ArmClaim, check_swept
from qreferee.claims.settings.curve import Curve, swept_curves
from qreferee.claims.settings.shape import conditions, differences
from qreferee.claims.slicing import distinguishing, grouped
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import spell
from qreferee.findings import Finding
from qreferee.statistics.rows import class_weights
from qreferee.strict import Strict

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_SECONDS_PER_CELL = 0.1
_CUTS = ("halves", "checkerboard")
_ENTROPY = (
    "over its maximum, across the two halves of the register and across its even and odd qubits "
    "(checkerboard)."
)


class Weights(Strict):
    silhouette: float = Field(1, ge=0, description="Rewards classes that lie apart.")
    margin: float = Field(1, ge=0, description="Rewards the true class's lead over the next.")
    error: float = Field(1, ge=0, description="Penalises wrong predictions.")

    def utility(self, silhouette: Any, margin: Any, error: Any) -> Any:
        return self.silhouette * silhouette + self.margin * margin - self.error * error


class InteriorOptimum(Gain, ArmClaim):
    axis: str = Field("coupling", description="The swept number along which utility should peak.")
    weights: Weights = Field(Weights(), description="Utility is silhouette + margin − error.")
    min_effect: float = Field(
        0.015, ge=0, description="The least lead over both ends that matters."
    )

    runs_on = "tables"
    has_brief_labels = True
    per_row = ("silhouette", "margin")

    def quantity(self, evidence: "Evidence") -> str:
        return "lead in utility over the better end"

    def statement(self, evidence: "Evidence") -> str:
        return (
            f"the utility of {self.arm} peaks at an interior {self.axis}, at least "
            f"{self.min_effect:g} above both ends"
        )

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if experiment.metric not in ("accuracy", "balanced_accuracy"):
            raise ValueError(
                f"kind: {self.kind} needs classes, and counts wrong predictions. Use the metric "
                f"accuracy or balanced_accuracy, not {experiment.metric}."
            )
        if not any(self.weights.model_dump().values()):
            raise ValueError("weights: at least one must be above 0")
        _, first = self.subjects(experiment)[0]
        if first.family != "features":
            raise ValueError(f"arm: '{self.arm}' has no features to measure; name a feature map")
        check_swept("axis", self.axis, first)
        for _, variants in grouped(self.subjects(experiment), [self.axis]):
            values = [variant.where[self.axis] for variant in variants]
            if len(values) < 3 or any(type(value) not in (int, float) for value in values):
                raise ValueError(f"axis: '{self.axis}' must be swept over at least 3 numbers")

    def probes(self, experiment: Experiment) -> list[Probe]:
        return probes_by_dataset(self.subjects(experiment), experiment.seeds, _SECONDS_PER_CELL)

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        from qreferee.claims.settings.geometry import measure_geometry

        yield measure_geometry(tuned)

    def _terms(self, name: str, curve: Curve, at: int) -> list[np.ndarray]:
        """Silhouette, margin and error at one point, each as (seeds, test rows)."""
        variant = curve.variants[at]
        cells = curve.evidence.probed(name, curve.dataset, variant)
        errors = 1 - curve.evidence.outcomes(curve.dataset, variant)
        return [*(np.stack(cells[term].to_list()) for term in self.per_row), errors]

    def _curves(self, name: str, evidence: "Evidence") -> list[Curve]:
        """Curves of utility, in place of the score."""
        curves = []
        for curve in swept_curves(evidence, self.subjects(evidence.experiment), self.axis):
            tested, validated = [], []
            for at, variant in enumerate(curve.variants):
                cells = evidence.probed(name, curve.dataset, variant)
                silhouette, margin = cells[["validation_silhouette", "validation_margin"]].mean()
                validated.append(self.weights.utility(silhouette, margin, 1 - curve.validation[at]))
                tested.append(self.weights.utility(*self._terms(name, curve, at)))
            curves.append(replace(curve, outcomes=tested, validation=validated, most=np.inf))
        return curves

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        """The lead on test rows of the peak that validation rows chose, over the better end."""
        contrasts = []
        for curve in self._curves(name, evidence):
            peak = curve.best(curve.interior)
            leads = {f"{self.axis} {curve.values[end]}": curve.gain(peak, end) for end in (0, -1)}
            contrasts.append(Contrast.to_hardest(curve.where, leads, curve.failed_audits()))
        return contrasts

    def _surface(self, name: str, curve: Curve) -> Iterator[Row]:
        """The terms of utility at each point, with rows weighted as the metric weighs them."""
        evidence, dataset = curve.evidence, curve.dataset
        target = evidence.test_rows(dataset)["target"].to_numpy()
        _, weights = class_weights(target, evidence.metric.balanced, len(target))
        for at, variant in enumerate(curve.variants):
            terms = [(term @ weights).mean() for term in self._terms(name, curve, at)]
            entropies = evidence.probed(name, dataset, variant)[[*_CUTS]].astype(float).mean()
            yield {
                self.axis.capitalize(): curve.values[at],
                **dict(zip(("Silhouette", "Margin", "Error"), terms, strict=True)),
                "Utility": self.weights.utility(*terms),
                **{str(cut).capitalize(): mean for cut, mean in entropies.dropna().items()},
                "gain": curve.gain(at, 0) if at else None,
            }

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        name, level, weights = finding.claim, self.axis.capitalize(), self.weights
        curves, shapes, terms, surface, drawn = self._curves(name, evidence), [], [], [], []
        wheres = distinguishing([curve.where for curve in curves])
        for piece, where, curve in zip(finding.slices, wheres, curves, strict=True):
            place, found = {"Slice": piece.label}, differences(curve)
            best = curve.values[curve.best(curve.interior)]
            shapes.append(place | {"Best": best, "Conditions": conditions(found)})
            terms += [place | {"Term": term, "Estimate": gap} for term, gap in found.items()]
            sweeps = spell({axis: value for axis, value in where.items() if axis != "dataset"})
            for row in self._surface(name, curve):
                surface.append(place | row)
                drawn.append(row | {level: f"{row[level]:g}", "on": curve.dataset, "at": sweeps})
        entropies = [
            row | {"at": f"{cut}, {row['at']}".strip(", "), "entropy": row[cut.capitalize()]}
            for cut in _CUTS
            for row in drawn
            if cut.capitalize() in row
        ]
        counts, start = Counter(s["Conditions"] for s in shapes), f"{self.axis} {drawn[0][level]}"
        finding.exhibits = gathered(
            table(
                f"{name}_conditions",
                f"The best interior {self.axis} on validation rows. It is the unique optimum only "
                "where the conditions hold: by their intervals on test rows, the first slope of "
                "utility is positive, and the last slope and every second difference are negative.",
                shapes,
                {"Best": "text"},
            ),
            table(
                f"{name}_differences",
                f"End slopes of utility, and its curvature at each interior {self.axis}: the "
                "second difference, scaled as a second derivative.",
                terms,
            ),
            table(
                f"{name}_surface",
                f"Utility is {weights.silhouette:g} × silhouette + {weights.margin:g} × margin − "
                f"{weights.error:g} × error. Each is a mean over seeds and test rows."
                + f" The last columns give entanglement entropy {_ENTROPY}"
                * bool(entropies),
                surface,
                {level: "text"},
                omit=["gain"],
            ),
            figure(
                f"{name}_utility",
                f"Utility on test rows less its value at {start}, with 95% intervals.",
                [row for row in drawn if row["gain"]],
                "points",
                level,
                "gain",
                series="at",
                panel="on",
                guides={start: 0},
                y_label="gain in utility",
            ),
            figure(
                f"{name}_entropy",
                f"Entanglement entropy {_ENTROPY}",
                entropies,
                "heatmap",
                level,
                "entropy",
                series="at",
                panel="on",
                y_label="entropy over its maximum",
            ),
            numbers={"conditions hold": counts["hold"]},
        )
        finding.remarks = [
            "The conditions for a unique optimum (rising first, falling last, concave throughout) "
            f"hold in {counts['hold']} of {len(curves)} slices, fail in {counts['fail']} and are "
            f"unclear in {counts['unclear']}."
        ]
