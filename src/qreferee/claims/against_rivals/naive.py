"""Naive twins: each rival once more without parity, and how much it would flatter an arm."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from qreferee.claims.exhibits import Row, figure, table
from qreferee.claims.pairing import Pairing, check_arm_names, counterparts
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Figure, Table

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


def _by_rival(given: Any) -> Any:
    if not isinstance(given, dict):
        raise ValueError("give each twin under its rival's name, as in {rff: rff_naive}")
    return given


Twins = Annotated[dict[str, str], BeforeValidator(_by_rival)]


def twins_in(
    experiment: Experiment, pairing: Pairing, naive: dict[str, str]
) -> list[tuple[Variant, Variant]]:
    """Each rival of a slice, with each variant of its naive twin that ran there."""
    return [
        (rival, twin)
        for rival in pairing.rivals
        if rival.arm in naive
        for twin in counterparts(experiment, pairing.dataset, rival, naive[rival.arm])
    ]


def shrinkage(
    evidence: "Evidence",
    dataset: str,
    variants: Sequence[Variant],
    outcomes: Callable[[Variant], np.ndarray],
) -> Row:
    """For an arm, a rival and its twin: the gap without parity, with it, and the difference."""
    own, rival, twin = variants
    pairs = {"Naive": (own, twin), "Parity": (own, rival), "Shrinkage": (rival, twin)}
    return {
        key: evidence.contrast(dataset, [1, -1], [*map(outcomes, pair)], of=pair)
        for key, pair in pairs.items()
    }


def shrinkage_rows(
    evidence: "Evidence", label: str, pairing: Pairing, naive: dict[str, str]
) -> list[Row]:
    rows, outcomes = [], partial(evidence.outcomes, pairing.dataset)
    for rival, twin in twins_in(evidence.experiment, pairing, naive):
        named = twin.name if twin.where.keys() - rival.where.keys() else pairing.label_of(rival)
        gaps = shrinkage(evidence, pairing.dataset, (pairing.variant, rival, twin), outcomes)
        rows.append({"Slice": label, "Rival": named} | gaps)
    return rows


def shrinkage_exhibits(
    claim: str, quantity: str, rows: list[Row], note: str = ""
) -> tuple[Table, Figure]:
    name, drawn = f"{claim}_shrinkage", ["Parity", "Naive"]
    caption = f"The {quantity} to each rival under parity, and to its naive twin.{note}"
    explained = (
        f"{caption} Shrinkage is the part of the naive gap that parity takes away. On test rows "
        "it is an estimate, and can be negative."
    )
    brief = [row | {key: row[key].estimate for key in drawn} for row in rows]
    return table(name, explained, brief, floats="+.3f"), figure(
        name,
        f"{caption} Bars are 95% intervals.",
        rows,
        "intervals",
        "Rival",
        drawn,
        panel="Slice",
        guides={"no gap": 0},
        y_label=quantity,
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
