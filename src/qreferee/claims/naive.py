"""Naive twins: each rival once more, left at its defaults."""

from collections.abc import Sequence

from qreferee.claims.pairing import check_arm_names, counterparts
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant


def check_twins(experiment: Experiment, against: Sequence[str], naive: list[str]) -> None:
    check_arm_names(experiment, "naive", naive)
    if len(naive) != len(against):
        raise ValueError("naive: give one arm for each arm of `against`, in the same order")
    for rival, twin in zip(against, naive, strict=True):
        if not experiment.arms[twin].naive:
            raise ValueError(f"naive: give the arm '{twin}' `naive: true` and `trials: 1`")
        if experiment.arms[twin].model != experiment.arms[rival].model:
            raise ValueError(
                f"naive: '{twin}' stands for '{rival}', but its model is another. "
                "List the arms in the order of `against`."
            )


def twin_of(experiment: Experiment, dataset: str, rival: Variant, twin: str) -> Variant:
    found = counterparts(experiment, dataset, rival, twin)
    if len(found) != 1:
        raise ValueError(
            f"naive: '{twin}' has {len(found)} variants to set beside {rival.name} on {dataset}, "
            "and needs one. Give it the rival's `only` and no further sweep."
        )
    return found[0]
