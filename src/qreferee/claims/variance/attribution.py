"""The claim that the choice of observables, more than the dynamics, moves an arm's score."""

from typing import TYPE_CHECKING

from pydantic import Field

from qreferee.claims.against_rivals.naive import Twins, check_twins, shrinkage, shrinkage_exhibits
from qreferee.claims.claim import Contrast, ruled_slice, slice_label
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.pairing import PairedClaim, Pairing, check_swept, counterparts
from qreferee.claims.slicing import Where, briefly_labelled, grouped
from qreferee.claims.validation import best_on_validation
from qreferee.claims.variance.factorial import Factorial
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Exhibits, Finding, Slice
from qreferee.statistics.verdicts import Ruling, share_ruling

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class Attribution(PairedClaim):
    """A share of variance, over rows whose budget matches that of the rivals in `against`."""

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

    def statement(self, evidence: "Evidence") -> str:
        return (
            f"{self.operator} explains more than {self.share * 100:g}% of the variance that "
            f"{self.operator} and {self.dynamics} bring to the score of {self.arm}"
        )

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

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        slices, designs = [], []
        for where, cells in self._designs(evidence.experiment):
            designs.append(Factorial.filtered(evidence, cells, self.budget_tolerance))
            slices.append(self._sliced(where, designs[-1]))
        slices, quantity = briefly_labelled(slices), f"{self.operator}'s share of variance"
        labelled = {piece.label: design for piece, design in zip(slices, designs, strict=True)}
        exhibits = self._exhibits(name, evidence, labelled)
        finding = self.finding(name, self.statement(evidence), quantity, slices, exhibits)
        finding.remarks = [
            f"The intervals hold only for the {self.operator} and {self.dynamics} values run."
        ]
        return finding

    def _sliced(self, where: Where, design: Factorial) -> Slice:
        dropped = (
            f"{(~design.kept).sum()} of {design.kept.size} rows were dropped for a budget more "
            f"than {self.budget_tolerance * 100:g}% from a rival's"
        )
        if (found := design.attribution) is None:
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

    def _shrinkage(self, design: Factorial, untuned: list[Variant]) -> Row:
        """The best cell against the best tuned and naive rivals, all chosen on validation rows."""
        evidence, dataset = design.evidence, design.dataset
        best, tuned, naive = chosen = [
            best_on_validation(evidence, dataset, variants)
            for variants in ([cell.variant for cell in design.pairings], design.rivals, untuned)
        ]

        def levels(variant: Variant) -> list[str]:
            axes = (self.operator, self.dynamics)
            return [str(variant.where[axis]) for axis in axes if axis in variant.where]

        return {
            "Cell": ", ".join(levels(best)),
            "Rival": ", ".join([tuned.arm, *levels(tuned)]),
            "Twin": naive.arm,
            **shrinkage(evidence, dataset, chosen, design.outcomes),
        }

    def _exhibits(self, name: str, evidence: "Evidence", designs: dict[str, Factorial]) -> Exhibits:
        metric, operator, dynamics = evidence.metric, self.operator, self.dynamics
        sources = {"operator": operator, "dynamics": dynamics}
        sources |= {
            "interaction": f"{operator} × {dynamics}",
            "seed": "seed",
            "residual": "residual",
        }
        budgets, cells, parts, shrunk = [], [], [], []
        for label, design in designs.items():
            place: Row = {"Slice": label}
            budgets.append(
                place
                | {"Rows": design.kept.size, "Kept": design.kept.sum()}
                | {"Least ratio": design.ratios.min(), "Greatest ratio": design.ratios.max()}
                | {"Balanced": design.is_balanced}
            )
            cells += [
                place
                | {"by": f"{operator} {v.where[operator]}", dynamics: str(v.where[dynamics])}
                | {"Score": evidence.mean(design.dataset, v)}
                for v in (cell.variant for row in design.cells for cell in row)
            ]
            if design.attribution:
                found = design.attribution.components
                parts += [
                    place
                    | {"Source": source, "df": found.dof[key]}
                    | {"Mean square": found.mean_squares[key], "Component": found.variances[key]}
                    for key, source in sources.items()
                ]
                if untuned := self._untuned(evidence.experiment, design.pairings):
                    shrunk.append(place | self._shrinkage(design, untuned))
        score = "mean squared error" if metric.name.endswith("rmse") else metric.label
        chosen = " The cell, the rival and the twin are each the best on validation rows."
        return gathered(
            table(
                f"{name}_budget",
                "The budget filter. A row is one cell with one seed. Its ratio is its completed "
                "trials × width over the same for the rival that differs most, both read from the "
                "ledger.",
                budgets,
            ),
            table(
                f"{name}_components",
                f"Mean squares and variance components of test {score}, with seeds as blocks. The "
                "components are unbiased and so can be negative; the share clips them at 0.",
                parts,
                floats=".2e",
            ),
            figure(
                f"{name}_cells",
                f"Test {metric.label} in each cell of the design, as the mean over all seeds.",
                cells,
                "lines",
                dynamics,
                "Score",
                series="by",
                panel="Slice",
                y_label=metric.label,
            ),
            *shrinkage_exhibits(name, metric.gap_label, shrunk, chosen),
        )
