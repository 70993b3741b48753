"""Three claims on one varied setting: it helps, it does not matter, or the arm leads throughout."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast
from qreferee.claims.gaps import Gain, WithinMargin
from qreferee.claims.settings.varied import VariedClaim, is_shared
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding
from qreferee.models.contract import Scalar

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class AgainstReference(VariedClaim):
    reference: Scalar = Field(
        description="The value, among `values`, that the others are set against."
    )

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if self.reference not in self.values or len(self.values) < 2:
            raise ValueError("reference: must be one of `values`, beside at least one other")

    @property
    def positions(self) -> tuple[int, list[int]]:
        """The place of the reference among the values, and those of the others."""
        reference = self.values.index(self.reference)
        return reference, [at for at in range(len(self.values)) if at != reference]


class SettingGain(Gain, AgainstReference):
    def statement(self, evidence: "Evidence") -> str:
        return (
            f"{self.arm} with its best {self.parameter} on validation rows beats {self.parameter} "
            f"{self.spelled(self.reference)} {self.by_enough(evidence)}{self.held}"
        )

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        reference, others = self.positions
        curves = (self.curve(name, evidence, *each) for each in self.subjects(evidence.experiment))
        return [curve.contrast(curve.best(others), reference) for curve in curves]

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        finding.exhibits = self.score_exhibits(finding.claim, evidence)


class Tolerance(WithinMargin, AgainstReference):
    def statement(self, evidence: "Evidence") -> str:
        return (
            f"{self.arm} stays within a {self.quantity(evidence)} of {self.margin:g} as "
            f"{self.parameter} moves from {self.spelled(self.reference)}{self.held}"
        )

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        reference, others = self.positions
        curves = (self.curve(name, evidence, *each) for each in self.subjects(evidence.experiment))
        return [curve.contrast(at, reference) for curve in curves for at in others]

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        finding.exhibits = self.score_exhibits(finding.claim, evidence)
        finding.remarks = self.remarks_by_value(finding.slices)


class LeadCurve(VariedClaim, Superiority):
    """Superiority at each value. A setting that all matched arms have moves for the rivals too."""

    def statement(self, evidence: "Evidence") -> str:
        return f"{super().statement(evidence)} at each value of {self.parameter}{self.held}"

    def _rivals(self, experiment: Experiment, moving: bool) -> list[tuple[str, Variant]]:
        shared = is_shared(self.parameter, experiment)
        rivals = {
            (pairing.dataset, rival.name): (pairing.dataset, rival)
            for pairing in self.pairings(experiment)
            for rival in pairing.rivals
            if (shared and rival.is_matched) == moving
        }
        return list(rivals.values())

    def moved(self, experiment: Experiment) -> list[tuple[str, Variant]]:
        own = [(pairing.dataset, pairing.variant) for pairing in self.pairings(experiment)]
        return own + self._rivals(experiment, moving=True)

    def check(self, experiment: Experiment) -> None:
        shared = is_shared(self.parameter, experiment)
        for key in (key for key in self.fixed if is_shared(key, experiment) != shared):
            raise ValueError(
                f"fixed: of '{key}' and '{self.parameter}', only one is a setting of every arm. "
                f"Fix '{key}' in the arms instead."
            )
        super().check(experiment)

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        moved = self.moved(evidence.experiment)

        def outcomes(dataset: str, variant: Variant) -> Sequence[np.ndarray]:
            if (dataset, variant) not in moved:
                return [evidence.outcomes(dataset, variant)] * len(self.values)
            return self.curve(name, evidence, dataset, variant).outcomes

        contrasts = []
        for pairing in self.pairings(evidence.experiment):
            dataset, own = pairing.dataset, outcomes(pairing.dataset, pairing.variant)
            rivals = {rival.name: outcomes(dataset, rival) for rival in pairing.rivals}
            failed = evidence.failed_audits(dataset, pairing.members)
            for at, value in enumerate(self.values):
                gaps = {
                    rival: evidence.contrast(
                        dataset, [1, -1], [own[at], theirs[at]], of=pairing.members
                    )
                    for rival, theirs in rivals.items()
                }
                where = pairing.where | {self.parameter: self.spelled(value)}
                contrasts.append(Contrast.to_hardest(where, gaps, failed))
        return contrasts

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        finding.exhibits = self.score_exhibits(finding.claim, evidence)
        finding.remarks = self.remarks_by_value(finding.slices)
        panels = {panel.title: panel for panel in finding.exhibits.figures[0].panels}
        for dataset, rival in self._rivals(evidence.experiment, moving=False):
            level = evidence.cells_of(dataset, rival)["score"].median()
            panels[dataset].guides[rival.name] = float(level)
