"""Claims that set one arm against rivals, slice by slice."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from qreferee.claims.claim import Claim, listed, slice_label
from qreferee.evaluation.arm import Axis, check_only, distinct
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Value
from qreferee.strict import unknown

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

_MOST_NAMED = 6
ONE_OR_MORE = BeforeValidator(
    lambda given: [given] if isinstance(given, str) else given,
    json_schema_input_type=str | list[str],
)
ArmNames = Annotated[list[str], ONE_OR_MORE, Field(min_length=1), AfterValidator(distinct)]


@dataclass(frozen=True)
class Pairing:
    """One slice: a variant, and each variant of the rivals that agrees with its swept values."""

    dataset: str
    variant: Variant
    rivals: list[Variant]

    @property
    def where(self) -> dict[str, Value]:
        return {"dataset": self.dataset, **self.variant.where}

    @property
    def members(self) -> list[Variant]:
        return [self.variant, *self.rivals]

    def label_of(self, member: Variant) -> str:
        """Its arm, with its swept values only if it has some that this slice does not."""
        return member.name if member.where.keys() - self.variant.where.keys() else member.arm


def counterparts(experiment: Experiment, dataset: str, variant: Variant, arm: str) -> list[Variant]:
    """The variants of `arm` that agree with `variant` on every axis that both sweep."""
    return [
        other
        for other in experiment.variants(dataset, arm)
        if all(variant.where.get(axis, value) == value for axis, value in other.where.items())
    ]


class ArmClaim(Claim):
    """A claim about one arm, on each data set and at each of its swept values."""

    arm: str
    only: dict[str, Axis] = Field({}, description="Keep these values of dataset or a sweep alone.")

    def subjects(self, experiment: Experiment) -> list[tuple[str, Variant]]:
        return [
            (dataset, variant)
            for dataset in experiment.datasets
            for variant in experiment.variants(dataset, self.arm)
            if all(
                ({"dataset": dataset} | variant.where)[axis] in kept
                for axis, kept in self.only.items()
            )
        ]

    def check(self, experiment: Experiment) -> None:
        check_arm_names(experiment, "arm", [self.arm])
        axes: dict[str, list[Value]] = {"dataset": list(experiment.datasets)}
        for variant in experiment.all_variants[self.arm]:
            for axis, value in variant.where.items():
                axes.setdefault(axis, []).append(value)
        check_only(self.only, axes)
        if not self.subjects(experiment):
            raise ValueError(f"only: the arm '{self.arm}' is not run at any of these values")


class PairedClaim(ArmClaim):
    """A claim about an arm and its rivals, in each slice where all of them run."""

    against: ArmNames

    def pairings(self, experiment: Experiment) -> list[Pairing]:
        pairings = []
        for dataset, variant in self.subjects(experiment):
            found = [counterparts(experiment, dataset, variant, arm) for arm in self.against]
            if all(found):
                pairings.append(Pairing(dataset, variant, [v for group in found for v in group]))
        return pairings

    def omissions(self, evidence: "Evidence") -> list[str]:
        return self.left_out(evidence.experiment, self.subjects(evidence.experiment))

    def left_out(self, experiment: Experiment, subjects: list[tuple[str, Variant]]) -> list[str]:
        """A remark for each set of rivals that is missing from some of these slices."""
        labels: dict[str, list[str]] = {}
        for dataset, variant in subjects:
            absent = [a for a in self.against if not counterparts(experiment, dataset, variant, a)]
            if absent:
                label = slice_label({"dataset": dataset, **variant.where})
                labels.setdefault(listed(absent), []).append(label)
        return [
            f"The verdict leaves out {len(found)} slice{'s' * (len(found) > 1)} where {rivals} "
            f"did not run: {'; '.join(found[:_MOST_NAMED])}{'; …' * (len(found) > _MOST_NAMED)}."
            for rivals, found in labels.items()
        ]

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        check_arm_names(experiment, "against", self.against)
        if self.arm in self.against:
            raise ValueError(f"against: '{self.arm}' cannot be its own rival")
        pairings = self.pairings(experiment)
        if not pairings:
            raise ValueError("against: these arms share no data set and swept values with the arm")
        for pairing in pairings:
            for rival in pairing.rivals:
                check_fair(pairing.variant, rival)


def check_arm_names(experiment: Experiment, key: str, names: list[str]) -> None:
    for name in names:
        if name not in experiment.arms:
            raise ValueError(f"{key}: {unknown('arm', name, experiment.arms)}")


def check_swept(key: str, axis: str, variant: Variant) -> None:
    if axis not in (axes := variant.where):
        fault = unknown("sweep", axis, axes) if axes else f"'{variant.arm}' has no sweep"
        raise ValueError(f"{key}: {fault}")


def check_fair(variant: Variant, rival: Variant) -> None:
    if variant.naive or rival.naive or rival.role == "challenger":
        return
    if not variant.is_matched:
        if not rival.is_matched:
            return
        raise ValueError(
            f"against: this breaks parity, since '{variant.arm}' has its own width and readout "
            f"and '{rival.arm}' does not. Set it against challengers."
        )
    if rival.family is None and rival.role != "control":
        return
    if rival.family != variant.family:
        raise ValueError(
            f"against: this breaks parity, since '{variant.arm}' is of the family "
            f"'{variant.family}' and '{rival.arm}' is not. Use a model of that family, or give "
            f"'{rival.arm}' the role challenger."
        )
    if (rival.rank is None) != (variant.rank is None) or rival.width != variant.width:
        raise ValueError(
            f"against: this breaks parity, since '{variant.arm}' and '{rival.arm}' differ in their "
            "width or their inputs."
        )
    if rival.policy != variant.policy:
        raise ValueError(
            f"against: this breaks parity, since '{variant.arm}' has the policy {variant.policy} "
            f"and '{rival.arm}' does not. Give it to both, as sweep.policy does."
        )
