"""Three claims on one varied setting: it helps, it does not matter, or the arm leads throughout."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast, listed
from qreferee.claims.sensitivity.varied import VariedClaim, is_shared
from qreferee.claims.sensitivity.varied_exhibits import curves, held
from qreferee.claims.superiority import Superiority
from qreferee.claims.validation import as_merits
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding
from qreferee.models.contract import Scalar
from qreferee.statistics.gap import against_all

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

    def departures(
        self, name: str, evidence: "Evidence", dataset: str, variant: Variant
    ) -> list[tuple[Contrast, float]]:
        """Each other value's gap to the reference, with its mean merit on validation rows."""
        measured = self.measured(name, evidence, dataset, variant)
        reference = measured[self.values.index(self.reference)]
        failed, found = evidence.failed_audits(dataset, [variant]), []
        for value, rows in zip(self.values, measured, strict=True):
            if rows is reference:
                continue
            outcomes = [np.stack(each["outcomes"].to_list()) for each in (rows, reference)]
            where = {"dataset": dataset, **variant.where, self.parameter: self.spelled(value)}
            contrast = Contrast(where, evidence.contrast(dataset, [1, -1], outcomes), None, failed)
            merits = as_merits(evidence, dataset, rows["validation"].to_numpy())
            found.append((contrast, float(merits.mean())))
        return found


class SettingGain(AgainstReference):
    min_effect: float | None = Field(
        None, ge=0, description="The least gap that matters: 0.015 in accuracy, 0.05 in log error."
    )

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        return [
            max(self.departures(name, evidence, *subject), key=lambda pair: pair[1])[0]
            for subject in self.subjects(evidence.experiment)
        ]

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        quantity = evidence.metric.gap_label
        least = evidence.min_effect(self.min_effect)
        statement = (
            f"{self.arm} with its best {self.parameter} on validation rows beats {self.parameter} "
            f"{self.spelled(self.reference)} by a {quantity} of at least {least:g}{held(self)}"
        )
        slices = [self.signed_slice(contrast, least) for contrast in contrasts]
        return self.finding(name, statement, quantity, slices, curves(self, name, evidence, []))


class Tolerance(AgainstReference):
    margin: float = Field(gt=0, description="Gaps within plus or minus this do not matter.")

    combination = "unsigned"
    judges_equivalence = True

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        return [
            contrast
            for subject in self.subjects(evidence.experiment)
            for contrast, _ in self.departures(name, evidence, *subject)
        ]

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        quantity, margin = evidence.metric.gap_label, self.margin
        statement = (
            f"{self.arm} stays within a {quantity} of {margin:g} as {self.parameter} moves from "
            f"{self.spelled(self.reference)}{held(self)}"
        )
        slices = [self.equivalence_slice(contrast, margin) for contrast in contrasts]
        exhibits = curves(self, name, evidence, [])
        return self.finding_by_value(name, statement, quantity, slices, exhibits)


class LeadCurve(VariedClaim, Superiority):
    """A setting that all matched arms have, such as width, moves for the rivals too."""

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

        def outcomes(dataset: str, variant: Variant) -> list[np.ndarray]:
            if (dataset, variant) not in moved:
                return [evidence.outcomes(dataset, variant)] * len(self.values)
            measured = self.measured(name, evidence, dataset, variant)
            return [np.stack(rows["outcomes"].to_list()) for rows in measured]

        contrasts = []
        for pairing in self.pairings(evidence.experiment):
            dataset, own = pairing.dataset, outcomes(pairing.dataset, pairing.variant)
            rivals = {rival.name: outcomes(dataset, rival) for rival in pairing.rivals}
            failed = evidence.failed_audits(dataset, [pairing.variant, *pairing.rivals])
            for at, value in enumerate(self.values):
                hardest, gap = against_all(
                    {
                        rival: evidence.contrast(dataset, [1, -1], [own[at], theirs[at]])
                        for rival, theirs in rivals.items()
                    }
                )
                where = pairing.where | {self.parameter: self.spelled(value)}
                contrasts.append(Contrast(where, gap, hardest, failed))
        return contrasts

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        least, quantity = evidence.min_effect(self.min_effect), evidence.metric.gap_label
        statement = (
            f"{self.arm} beats {listed(self.against)} by a {quantity} of at least {least:g} at "
            f"each value of {self.parameter}{held(self)}"
        )
        slices = [self.signed_slice(contrast, least) for contrast in contrasts]
        exhibits = curves(self, name, evidence, self._rivals(evidence.experiment, moving=False))
        return self.finding_by_value(name, statement, quantity, slices, exhibits)
