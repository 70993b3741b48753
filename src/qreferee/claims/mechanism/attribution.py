"""The claim that the choice of observables, more than the dynamics, moves an arm's score."""

from typing import TYPE_CHECKING

from pydantic import Field

from qreferee.claims.claim import Contrast, ruled_slice, slice_label
from qreferee.claims.mechanism.attribution_exhibits import Outcome, Shrinkage, attribution_exhibits
from qreferee.claims.mechanism.factorial import Factorial
from qreferee.claims.naive import Twins, check_twins
from qreferee.claims.pairing import PairedClaim, Pairing, check_swept, counterparts
from qreferee.claims.slicing import Where, briefly_labelled, grouped
from qreferee.claims.validation import best_on_validation
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding, Slice
from qreferee.statistics import components
from qreferee.statistics.verdicts import Ruling, share_ruling

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class Attribution(PairedClaim):
    """`against` names the rivals whose budget each row must match."""

    operator: str = Field("policy", description="The sweep that changes what is measured.")
    dynamics: str = Field("family", description="The sweep that changes the dynamics.")
    share: float = Field(0.5, gt=0, lt=1, description="The operator's share must exceed this.")
    budget_tolerance: float = Field(
        0.05, ge=0, lt=1, description="Drop a row whose budget is further than this from a rival's."
    )
    naive: Twins = Field(
        {}, description="For each rival, its model at its defaults, to report the shrinkage."
    )

    combination = "unsigned"

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if experiment.parity.width is None:
            raise ValueError(f"kind: {self.kind} compares budgets, so it needs parity.width")
        first = self.pairings(experiment)[0]
        for key, variants in (("arm", [first.variant]), ("against", first.rivals)):
            for variant in (variant for variant in variants if not variant.is_matched):
                raise ValueError(f"{key}: '{variant.arm}' has a width of its own, so no budget")
        check_swept("operator", self.operator, first.variant)
        check_swept("dynamics", self.dynamics, first.variant)
        if self.operator == self.dynamics:
            raise ValueError("dynamics: must be another sweep than `operator`")
        if self.naive:
            check_twins(experiment, self.against, self.naive, of_each=True)
        for where, cells in self._designs(experiment):
            if min(len(cells), len(cells[0])) < 2:
                raise ValueError(
                    f"only: the design needs the arm and its rivals at 2 or more values of both "
                    f"{self.operator} and {self.dynamics}"
                )
            if self.naive and not self._untuned(experiment, [c for row in cells for c in row]):
                raise ValueError(f"naive: none of these arms is run on {slice_label(where)}")

    def _designs(self, experiment: Experiment) -> list[tuple[Where, list[list[Pairing]]]]:
        """Each slice's cells, operator by dynamics. Sweeps multiply, so none can be missing."""
        pairings = {(p.dataset, p.variant.name): p for p in self.pairings(experiment)}
        subjects = [(pairing.dataset, pairing.variant) for pairing in pairings.values()]
        designs = []
        for where, variants in grouped(subjects, [self.operator, self.dynamics]):
            dataset = str(where["dataset"])
            rows = grouped([(dataset, variant) for variant in variants], [self.dynamics])
            designs.append((where, [[pairings[dataset, v.name] for v in row] for _, row in rows]))
        return designs

    def _untuned(self, experiment: Experiment, cells: list[Pairing]) -> list[Variant]:
        return [
            twin
            for cell in cells
            for rival in self.against
            if rival in self.naive
            for twin in counterparts(experiment, cell.dataset, cell.variant, self.naive[rival])
        ]

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        return []

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        slices, outcomes = [], []
        for where, cells in self._designs(evidence.experiment):
            design = Factorial.filtered(evidence, cells, self.budget_tolerance)
            found = design.attribution() if design.is_balanced else None
            slices.append(self._sliced(where, design, found))
            outcomes.append(Outcome(design, found, self._shrinkage(design) if found else None))
        slices = briefly_labelled(slices)
        labelled = {piece.label: outcome for piece, outcome in zip(slices, outcomes, strict=True)}
        finding = self.finding(
            name,
            f"{self.operator} explains more than {self.share * 100:g}% of the variance that "
            f"{self.operator} and {self.dynamics} bring to the score of {self.arm}",
            f"{self.operator}'s share of variance",
            slices,
            attribution_exhibits(name, self.operator, self.dynamics, labelled),
        )
        remark = f"The intervals hold only for the {self.operator} and {self.dynamics} values run."
        return finding.model_copy(update={"remarks": [remark]})

    def _sliced(
        self, where: Where, design: Factorial, found: components.Attribution | None
    ) -> Slice:
        dropped = (
            f"{(~design.kept).sum()} of {design.kept.size} rows were dropped for a budget more "
            f"than {self.budget_tolerance * 100:g}% from a rival's"
        )
        if found is None:
            refused = Ruling(
                "inconclusive", f"the design is refused as unbalanced, since {dropped}"
            )
            return ruled_slice(where, refused, min_effect=self.share)
        share, low, high = found.components.share, found.ci_low, found.ci_high
        ruling = share_ruling(
            share, low, high, share=self.share, failed_audits=design.failed_audits()
        )
        if not design.kept.all():
            ruling = Ruling(ruling.verdict, f"{ruling.reason}, after {dropped}")
        return ruled_slice(
            where, ruling, estimate=share, ci_low=low, ci_high=high, min_effect=self.share
        )

    def _shrinkage(self, design: Factorial) -> Shrinkage | None:
        evidence, dataset = design.evidence, design.dataset
        if not (untuned := self._untuned(evidence.experiment, design.pairings)):
            return None
        best, tuned, naive = (
            best_on_validation(evidence, dataset, variants)
            for variants in ([cell.variant for cell in design.pairings], design.rivals, untuned)
        )
        gaps = (
            evidence.contrast(dataset, [1, -1], [design.outcomes(variant) for variant in pair])
            for pair in ((best, naive), (best, tuned), (tuned, naive))
        )
        return Shrinkage(best, tuned, naive, *gaps)
