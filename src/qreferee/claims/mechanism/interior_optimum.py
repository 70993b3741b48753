"""The claim that utility peaks between the ends of a swept parameter, such as the coupling."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic import Field

from qreferee.claims.claim import Contrast, Probe, probes_by_dataset
from qreferee.claims.mechanism.utility_curve import UtilityCurve, Weights
from qreferee.claims.pairing import ArmClaim, check_swept
from qreferee.claims.slicing import Where, briefly_labelled, grouped
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding
from qreferee.statistics.gap import against_all

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_SECONDS_PER_CELL = 0.1


class InteriorOptimum(ArmClaim):
    """Each data set, at each value of the arm's other sweeps, is a slice."""

    axis: str = Field("coupling", description="The swept number along which utility should peak.")
    weights: Weights = Field(Weights(), description="Utility is silhouette + margin − error.")
    min_effect: float = Field(
        0.015, ge=0, description="The least lead over both ends that matters."
    )

    needs = "tables"

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if not experiment.scoring.classifies:
            raise ValueError(f"kind: {self.kind} needs classes, and the metric is for regression")
        if not any(self.weights.model_dump().values()):
            raise ValueError("weights: at least one must be above 0")
        _, first = self.subjects(experiment)[0]
        if not first.has_shared_readout:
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
        from qreferee.claims.mechanism.geometry import measure_geometry

        yield measure_geometry(tuned)

    def _curves(self, name: str, evidence: "Evidence") -> list[UtilityCurve]:
        def curve(where: Where, variants: list[Variant]) -> UtilityCurve:
            at: dict[Any, Variant] = {variant.where[self.axis]: variant for variant in variants}
            grid = sorted(at)
            cells = [evidence.probed(name, str(where["dataset"]), at[value]) for value in grid]
            return UtilityCurve(evidence, where, grid, [at[x] for x in grid], cells, self.weights)

        return [curve(*group) for group in grouped(self.subjects(evidence.experiment), [self.axis])]

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        """The lead on test rows of the peak that validation rows chose, over the better end."""
        contrasts = []
        for curve in self._curves(name, evidence):
            leads = {
                f"{self.axis} {curve.grid[end]}": curve.combine({curve.peak: 1, end: -1})
                for end in (0, -1)
            }
            better_end, lead = against_all(leads)
            failed = evidence.failed_audits(curve.dataset, curve.variants)
            contrasts.append(Contrast(curve.where, lead, better_end, failed))
        return contrasts

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        from qreferee.claims.mechanism.utility_exhibits import utility_exhibits

        curves = self._curves(name, evidence)
        slices = briefly_labelled([self.signed_slice(c, self.min_effect) for c in contrasts])
        finding = self.finding(
            name,
            f"the utility of {self.arm} peaks at an interior {self.axis}, at least "
            f"{self.min_effect:g} above both ends",
            "lead in utility over the better end",
            slices,
            utility_exhibits(name, self.axis, curves),
        )
        counts = Counter(curve.shape.conditions for curve in curves)
        remark = (
            "The conditions for a unique optimum (rising first, falling last, concave throughout) "
            f"hold in {counts['hold']} of {len(curves)} slices, fail in {counts['fail']} and are "
            f"unclear in {counts['unclear']}."
        )
        return finding.model_copy(update={"remarks": [remark]})
