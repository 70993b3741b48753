"""The claim that choosing observables is worth more when the qubits are coupled."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from qreferee.claims.claim import Contrast, listed, slice_label
from qreferee.claims.exhibit_parts import Row, decimals, gap_cells, gap_columns, integers, texts
from qreferee.claims.mechanism.coupling_grid import Square, mean_contrast
from qreferee.claims.mechanism.coupling_prices import price_exhibits
from qreferee.claims.overall import overall
from qreferee.claims.pairing import ONE_OR_MORE, ArmClaim, ArmNames, check_arm_names
from qreferee.evaluation.arm import distinct
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.policies import PolicyName
from qreferee.evaluation.variant import Variant
from qreferee.findings import Column, Exhibits, Figure, Finding, Panel, Series, Table
from qreferee.models.contract import Range
from qreferee.models.ising import Ising
from qreferee.statistics.gap import pool
from qreferee.statistics.multiplicity import adjust
from qreferee.statistics.verdicts import Ruling

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

# (coupled, second policy − coupled, first) − (uncoupled, second − uncoupled, first)
_DIFFERENCE_IN_DIFFERENCES = [-1, 1, 1, -1]
_SIGNS = ("positive", "negative", "unclear")
_QUANTITY = "difference in differences"


class Interaction(ArmClaim):
    uncoupled: ArmNames | None = Field(
        None, description="The arms that hold coupling 0, if the arm's own sweep does not."
    )
    policies: Annotated[list[PolicyName], ONE_OR_MORE, AfterValidator(distinct)] = Field(
        ["fixed", "optimised"], min_length=2, max_length=2, description="From one to the other."
    )
    min_effect: float | None = Field(None, ge=0, description="The least interaction that matters.")
    beta: Range = Field(
        Range(low=0, high=0.02), description="The prices of a unit of interaction time to cover."
    )

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        check_arm_names(experiment, "uncoupled", self.uncoupled or [])
        first = experiment.all_variants[self.arm][0]
        if not isinstance(first.typical_model, Ising) or "coupling" not in first.fixed:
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

    def _by_slice(self, evidence: "Evidence", squares: list[Square]) -> list[Contrast]:
        """Each square alone. These are adjusted among themselves."""
        contrasts = [
            Contrast(
                square.where,
                mean_contrast(evidence, [square], _DIFFERENCE_IN_DIFFERENCES),
                failed_audits=evidence.failed_audits(square.dataset, square.variants),
            )
            for square in squares
        ]
        adjusted = adjust([contrast.gap.p_value for contrast in contrasts], self.multiplicity)
        return [replace(c, p_adjusted=p) for c, p in zip(contrasts, adjusted, strict=True)]

    def _sign(self, contrast: Contrast) -> str:
        if contrast.p_adjusted > self.alpha:
            return "unclear"
        return "positive" if contrast.gap.estimate > 0 else "negative"

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        least = evidence.min_effect(self.min_effect)
        squares = self.squares(evidence.experiment)
        singles = self._by_slice(evidence, squares)
        sliced = [(s.coupling, single) for s, single in zip(squares, singles, strict=True)]
        counts = Counter(map(self._sign, singles))
        priced = price_exhibits(name, evidence, squares, self.beta)
        exhibits = Exhibits(
            tables=[*self._tables(name, contrasts, sliced), *priced.tables],
            figures=[_heatmap(name, sliced), *priced.figures],
            numbers={f"{sign} slices": counts[sign] for sign in _SIGNS},
        )
        statement = (
            f"coupling adds, on average, a {evidence.metric.gap_label} of at least {least:g} to "
            f"what {self.policies[1]} observables gain over {self.policies[0]} ones"
        )
        pooled = [self.signed_slice(contrast, least) for contrast in contrasts]
        apart = overall([self.signed_slice(single, least) for single in singles], "signed")
        # An average of opposite effects describes neither.
        ruling = Ruling("mixed", f"by slice, {apart.reason}") if apart.verdict == "mixed" else None
        finding = self.finding(name, statement, f"pooled {_QUANTITY}", pooled, exhibits, ruling)
        tally = ", ".join(f"{counts[sign]} {sign}" for sign in _SIGNS)
        finding.remarks = [f"Signs of the interaction by slice, after adjustment: {tally}."]
        if below := [f"{c.where['coupling']:g}" for c in contrasts if self._sign(c) == "negative"]:
            finding.remarks.append(
                f"At coupling {listed(below)}, the pooled interaction is negative: "
                f"{self.policies[1]} observables gain less than they do without coupling."
            )
        return finding

    def _tables(
        self, name: str, pooled: list[Contrast], sliced: list[tuple[float, Contrast]]
    ) -> list[Table]:
        def estimated(contrast: Contrast) -> Row:
            return [*gap_cells(contrast.gap), contrast.p_adjusted]

        shared = [
            *decimals("Coupling", digits=2),
            *gap_columns("Interaction", digits=4),
            Column(heading="Adjusted p", style="p"),
        ]
        counts = Counter((coupling, self._sign(contrast)) for coupling, contrast in sliced)
        couplings = sorted({coupling for coupling, _ in sliced})
        first, second = self.policies
        defined = (
            f"The {_QUANTITY}: what {second} observables gain over {first} ones at a coupling, "
            "less what they gain at coupling 0"
        )
        return [
            Table(
                name=f"{name}_pooled",
                caption=f"{defined}, as the mean over slices. The counts are of slices, by sign.",
                columns=[*shared, *integers(*map(str.title, _SIGNS))],
                rows=[
                    [coupling, *estimated(contrast), *(counts[coupling, sign] for sign in _SIGNS)]
                    for coupling, contrast in zip(couplings, pooled, strict=True)
                ],
            ),
            Table(
                name=f"{name}_by_slice",
                caption=f"{defined}. A sign is unclear if the adjusted p is above {self.alpha:g}.",
                columns=[*texts("Slice"), *shared, *texts("Sign")],
                rows=[
                    [slice_label(c.where), coupling, *estimated(c), self._sign(c)]
                    for coupling, c in sliced
                ],
            ),
        ]


def _heatmap(name: str, sliced: list[tuple[float, Contrast]]) -> Figure:
    rows: dict[str, Series] = {}
    for coupling, contrast in sliced:
        label = slice_label(contrast.where)
        row = rows.setdefault(label, Series(label=label, x=[], y=[]))
        row.x.append(coupling)
        row.y.append(contrast.gap.estimate)
    return Figure(
        name=f"{name}_map",
        caption=f"The {_QUANTITY} in each slice. The table gives their intervals.",
        kind="heatmap",
        x_label="coupling",
        y_label=_QUANTITY,
        panels=[Panel(series=list(rows.values()))],
    )
