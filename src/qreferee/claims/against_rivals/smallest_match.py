"""The smallest rival that is as good as an arm: in trained parameters, or in bond dimension."""

from dataclasses import replace
from operator import itemgetter
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from qreferee.claims.arm_names import capitalised
from qreferee.claims.claim import Contrast
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.pairing import Pairing
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding
from qreferee.models.training.schedule import head_outputs

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

LINEAR_MODELS = ("linear", "logistic")


class SmallestMatch(Superiority):
    """The arm beats every rival that is no larger. The least size that is as good is reported."""

    size: Literal["parameters", "bond"] = Field(
        "parameters", description="What makes a rival small: its trained parameters, or its bond."
    )

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        for name in [*self.against, *[self.arm] * (self.size == "parameters")]:
            variant = experiment.all_variants[name][0]
            if self.size == "bond" and not variant.fixed.get("bond"):
                raise ValueError(f"against: '{name}' has no `bond`")
            is_counted = variant.family not in (None, "kernel") or variant.model in LINEAR_MODELS
            if self.size == "parameters" and not is_counted:
                raise ValueError(f"size: '{name}' has no fixed number of parameters to count")

    def statement(self, evidence: "Evidence") -> str:
        name = evidence.names[self.arm]
        if self.size == "bond":
            return f"{name} loses its score at every bond dimension that was tried"
        return f"{name} needs fewer parameters than a classical model"

    def _size(self, evidence: "Evidence", dataset: str, variant: Variant) -> int:
        if self.size == "bond":
            return int(variant.fixed["bond"])
        fits = evidence.fits_of(dataset, variant)
        if variant.family in ("trained", "shell"):
            return int(fits["width"].max())
        classes = evidence.test_rows(dataset)["target"].nunique() * evidence.metric.classifies
        read = fits["inputs" if variant.model in LINEAR_MODELS else "width"].max()
        return int(read + 1) * head_outputs(classes)

    def contrast(self, name: str, evidence: "Evidence", pairing: Pairing) -> Contrast:
        if self.size == "bond":
            return super().contrast(name, evidence, pairing)
        own, *sizes = (self._size(evidence, pairing.dataset, each) for each in pairing.members)
        limit = max(own, min(sizes))
        small = [rival for rival, size in zip(pairing.rivals, sizes, strict=True) if size <= limit]
        found = super().contrast(name, evidence, replace(pairing, rivals=small))
        unfair = ["no classical model was as small"] * (limit > own)
        return replace(found, handicaps=[*found.handicaps, *unfair])

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        labels, pairings = evidence.labels, self.pairings(evidence.experiment)
        heading = "Bond dimension" if self.size == "bond" else "Parameters"
        rows, sentences = [], []
        for pairing, piece in zip(pairings, finding.slices, strict=True):
            own: list[Row] = sorted(
                (
                    {
                        "Slice": piece.label,
                        "Rival": labels[rival.arm],
                        "Model": rival.declaration.label,
                        heading: self._size(evidence, pairing.dataset, rival),
                        "Lead": evidence.gap(pairing.dataset, pairing.variant, rival),
                    }
                    for rival in pairing.rivals
                ),
                key=itemgetter(heading),
            )
            where = f"On {piece.label}: " * (len(pairings) > 1)
            sentences.append(where + self._least(evidence, pairing, own, heading))
            rows += own
        caption = f"The lead of {evidence.names[self.arm]} over rivals of each size."
        finding.sentence = " ".join(sentences)
        finding.exhibits = gathered(
            table(f"{finding.claim}_sizes", caption, rows, omit=["Model"]),
            figure(
                f"{finding.claim}_sizes",
                caption,
                rows,
                "lines",
                heading,
                "Lead",
                series="Model",
                panel="Slice",
                guides={"minimum effect": self.least(evidence)},
                y_label=finding.quantity,
                log_x=True,
            ),
        )

    def _least(self, evidence: "Evidence", pairing: Pairing, rows: list[Row], heading: str) -> str:
        """The least size that is as good, between the least that may be and that surely is."""
        least = self.least(evidence)
        may, best, sure = (
            next((row[heading] for row in rows if getattr(row["Lead"], end) <= least), None)
            for end in ("ci_low", "estimate", "ci_high")
        )
        beyond = f"more than {rows[-1][heading]:,}"
        may, best, sure = (beyond if size is None else f"{size:,}" for size in (may, best, sure))
        found = best if may == sure else f"{best} (95% interval {may} to {sure})"
        name = evidence.names[self.arm]
        if self.size == "bond":
            return f"The least bond dimension that keeps the score of {name} is {found}."
        own = self._size(evidence, pairing.dataset, pairing.variant)
        return (
            f"{capitalised(name, evidence.experiment)} trains {own:,} parameters. The smallest "
            f"classical model that is as good has {found}."
        )
