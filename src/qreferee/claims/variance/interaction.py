"""The claim that choosing observables is worth more when the qubits are coupled."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from qreferee.claims.claim import Contrast, listed, slice_label
from qreferee.claims.exhibits import figure, gathered, table
from qreferee.claims.gaps import Gain
from qreferee.claims.overall import overall
from qreferee.claims.pairing import ONE_OR_MORE, ArmClaim, ArmNames, check_arm_names
from qreferee.claims.variance.couplings import Square, mean_contrast, price_exhibits
from qreferee.evaluation.arm import distinct
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.policies import PolicyName
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding, Slice
from qreferee.models.abilities import Coupled
from qreferee.models.contract import Range
from qreferee.statistics.gap import pool
from qreferee.statistics.multiplicity import adjust
from qreferee.statistics.verdicts import Ruling

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

# (coupled, second policy − coupled, first) − (uncoupled, second − uncoupled, first)
_DIFFERENCE_IN_DIFFERENCES = [-1, 1, 1, -1]
_SIGNS = ("positive", "negative", "unclear")
_QUANTITY = "difference in differences"


class Interaction(Gain, ArmClaim):
    uncoupled: ArmNames | None = Field(
        None, description="The arms that hold coupling 0, if the arm's own sweep does not."
    )
    policies: Annotated[list[PolicyName], ONE_OR_MORE, AfterValidator(distinct)] = Field(
        ["fixed", "optimised"], min_length=2, max_length=2, description="From one to the other."
    )
    beta: Range = Field(
        Range(low=0, high=0.02), description="The prices of a unit of interaction time to cover."
    )

    compares_scores = False

    def quantity(self, evidence: "Evidence") -> str:
        return f"pooled {_QUANTITY}"

    def statement(self, evidence: "Evidence") -> str:
        return (
            f"coupling adds, on average, a {evidence.metric.gap_label} of at least "
            f"{self.least(evidence):g} to what {self.policies[1]} observables gain over "
            f"{self.policies[0]} ones"
        )

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        check_arm_names(experiment, "uncoupled", self.uncoupled or [])
        first = experiment.all_variants[self.arm][0]
        if not isinstance(first.typical_model, Coupled) or "coupling" not in first.fixed:
            raise ValueError(f"arm: '{self.arm}' must be an Ising model with its coupling swept")
        if self.beta.low < 0:
            raise ValueError("beta.low: a price cannot be negative")
        if not self.squares(experiment):
            raise ValueError(
                f"arm: '{self.arm}' needs a coupling above 0 under the policy {self.policies[0]}. "
                f"Give it `sweep: {{coupling: [0, 0.5, 1], policy: [{', '.join(self.policies)}]}}`."
            )

    def squares(self, experiment: Experiment) -> list[Square]:
        def twin(dataset: str, variant: Variant, policy: str, coupling: float) -> Variant:
            """The variant that differs in policy and coupling alone."""
            arms = [self.arm, *(self.uncoupled or [])]
            wanted = (variant.model, variant.rank, variant.search, policy)
            for other in (v for arm in arms for v in experiment.variants(dataset, arm)):
                alike = (other.model, other.rank, other.search, other.policy) == wanted
                if alike and other.fixed == variant.fixed | {"coupling": coupling}:
                    return other
            raise ValueError(
                f"{'arm' if coupling else 'uncoupled'}: on {dataset}, nothing is like "
                f"'{variant.name}' but for coupling {coupling:g} and the policy {policy}. Add "
                "these to the arm's sweep, or name an arm with coupling 0 under `uncoupled`."
            )

        first, second = self.policies
        return [
            Square(
                dataset,
                (variant, twin(dataset, variant, second, variant.fixed["coupling"])),
                (twin(dataset, variant, first, 0), twin(dataset, variant, second, 0)),
            )
            for dataset, variant in self.subjects(experiment)
            if variant.policy == first and variant.fixed["coupling"] > 0
        ]

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        """One for each coupling, pooled over data sets, which alone are independent."""
        grouped: dict[float, dict[str, list[Square]]] = {}
        for square in self.squares(evidence.experiment):
            grouped.setdefault(square.coupling, {}).setdefault(square.dataset, []).append(square)
        contrasts = []
        for coupling, by_dataset in sorted(grouped.items()):
            groups = by_dataset.values()
            gap = pool(mean_contrast(evidence, g, _DIFFERENCE_IN_DIFFERENCES) for g in groups)
            squares = (square for group in groups for square in group)
            failed = {a for s in squares for a in evidence.failed_audits(s.dataset, s.variants)}
            contrasts.append(Contrast({"coupling": coupling}, gap, failed_audits=sorted(failed)))
        return contrasts

    def _by_slice(self, evidence: "Evidence") -> list[Contrast]:
        """Each square alone. These are adjusted among themselves."""
        contrasts = [
            Contrast(
                square.where,
                mean_contrast(evidence, [square], _DIFFERENCE_IN_DIFFERENCES),
                failed_audits=evidence.failed_audits(square.dataset, square.variants),
            )
            for square in self.squares(evidence.experiment)
        ]
        adjusted = adjust([contrast.gap.p_value for contrast in contrasts], self.multiplicity)
        return [replace(c, p_adjusted=p) for c, p in zip(contrasts, adjusted, strict=True)]

    def _sign(self, contrast: Contrast) -> str:
        if contrast.p_adjusted > self.alpha:
            return "unclear"
        return "positive" if contrast.gap.estimate > 0 else "negative"

    def ruling(self, evidence: "Evidence", slices: list[Slice]) -> Ruling | None:
        """An average of opposite effects describes neither, so those make the claim mixed."""
        apart = overall([self.rule(evidence, c) for c in self._by_slice(evidence)], "signed")
        return Ruling("mixed", f"by slice, {apart.reason}") if apart.verdict == "mixed" else None

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        name, (first, second) = finding.claim, self.policies
        squares = self.squares(evidence.experiment)
        rows = [
            {
                "Slice": slice_label(square.where),
                "Coupling": square.coupling,
                "Interaction": single.gap,
                "Adjusted p": single.p_adjusted,
                "Sign": self._sign(single),
                "estimate": single.gap.estimate,
            }
            for square, single in zip(squares, self._by_slice(evidence), strict=True)
        ]
        counts = Counter(row["Sign"] for row in rows)
        finding.exhibits = gathered(
            table(
                f"{name}_by_slice",
                f"The {_QUANTITY}: what {second} observables gain over {first} ones at a coupling, "
                "less what they gain at coupling 0. A sign is unclear if the adjusted p is above "
                f"{self.alpha:g}.",
                rows,
                {"Coupling": ".2f", "Interaction": "+.4f", "Adjusted p": "p"},
                omit=["estimate"],
            ),
            figure(
                f"{name}_map",
                f"The {_QUANTITY} in each slice. The table gives their intervals.",
                rows,
                "heatmap",
                "Coupling",
                "estimate",
                series="Slice",
                y_label=_QUANTITY,
            ),
            *price_exhibits(name, evidence, squares, self.beta),
            numbers={f"{sign} slices": counts[sign] for sign in _SIGNS},
        )
        tally = ", ".join(f"{counts[sign]} {sign}" for sign in _SIGNS)
        finding.remarks = [f"Signs of the interaction by slice, after adjustment: {tally}."]
        if below := [f"{c.where['coupling']:g}" for c in contrasts if self._sign(c) == "negative"]:
            finding.remarks.append(
                f"At coupling {listed(below)}, the pooled interaction is negative: {second} "
                "observables gain less than they do without coupling."
            )
