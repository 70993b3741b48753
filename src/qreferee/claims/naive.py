"""Naive twins: each rival once more without parity, and how much it would flatter an arm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator

from qreferee.claims.exhibit_parts import gap_series
from qreferee.claims.pairing import Pairing, check_arm_names, counterparts
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Figure, Panel
from qreferee.statistics.gap import Gap

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


def _by_rival(given: Any) -> Any:
    if not isinstance(given, dict):
        raise ValueError("give each twin under its rival's name, as in {rff: rff_naive}")
    return given


Twins = Annotated[dict[str, str], BeforeValidator(_by_rival)]


@dataclass(frozen=True)
class Duel:
    """An arm's gap to one rival, with parity and without. `shrinkage` is the difference."""

    rival: str
    naive: Gap
    parity: Gap
    shrinkage: Gap

    @classmethod
    def of(
        cls, evidence: "Evidence", pairing: Pairing, label: str, rival: Variant, twin: Variant
    ) -> "Duel":
        pairs = (pairing.variant, twin), (pairing.variant, rival), (rival, twin)
        return cls(label, *(evidence.gap(pairing.dataset, *pair) for pair in pairs))


def duel_figure(name: str, quantity: str, duels: dict[str, list[Duel]], least: float) -> Figure:
    """A panel for each slice, by its label."""

    def panel(label: str, group: list[Duel]) -> Panel:
        rivals = [duel.rival for duel in group]
        series = [
            gap_series("rival under parity", rivals, [duel.parity for duel in group]),
            gap_series("naive rival", rivals, [duel.naive for duel in group]),
        ]
        return Panel(title=label, series=series, guides={"no gap": 0, "minimum effect": least})

    return Figure(
        name=name,
        caption="The gap to each rival with and without parity, with 95% intervals.",
        kind="intervals",
        y_label=quantity,
        panels=[panel(label, group) for label, group in duels.items()],
    )


def check_twins(
    experiment: Experiment, against: Sequence[str], naive: dict[str, str], *, of_each: bool
) -> None:
    """`of_each` says that every rival needs a twin."""
    check_arm_names(experiment, "naive", [*naive.values()])
    for rival, twin in naive.items():
        if rival not in against:
            raise ValueError(f"naive: '{rival}' is not among `against`")
        arm = experiment.arms[twin]
        if not arm.naive or arm.model != experiment.arms[rival].model:
            raise ValueError(f"naive: '{twin}' needs the model of '{rival}' and `naive: true`")
    if of_each and (alone := [rival for rival in against if rival not in naive]):
        raise ValueError(f"naive: give a twin for each arm of `against`, and so for '{alone[0]}'")


def twin_of(experiment: Experiment, dataset: str, rival: Variant, twin: str) -> Variant:
    found = counterparts(experiment, dataset, rival, twin)
    if len(found) != 1:
        raise ValueError(
            f"naive: '{twin}' has {len(found)} variants to set beside {rival.name} on {dataset}, "
            "and needs one. Give it the rival's `only` and no further sweep."
        )
    return found[0]
