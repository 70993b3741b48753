"""How much cross-validation a first protocol gives a table, and which rivals it can afford."""

from typing import Any

from qreferee.datasets.source import Profile
from qreferee.evaluation.metrics import Metric
from qreferee.models.contract import Family
from qreferee.statistics.power import detectable_gap

_USUAL_SHARE, _SEALED_SHARE = 0.25, 0.75
# A draft needs this many rows to cross-validate on.
_LEAST_OPEN_ROWS = 40
# Past these training rows, a second kernel machine and then the first cost more than all else.
_ROWS_FOR_BOTH_MACHINES = 1500
_ROWS_FOR_A_MACHINE = {"classification": 8000, "regression": 5000}


def _quarter_is_enough(rows: int) -> bool:
    return detectable_gap(max(1, round(_USUAL_SHARE * rows))) <= Metric("accuracy").min_effect


def held_back_share(rows: int) -> float:
    """A quarter, if that can find the default minimum effect. Else most rows are sealed."""
    if _quarter_is_enough(rows):
        return _USUAL_SHARE
    spare = int(20 * (1 - _LEAST_OPEN_ROWS / rows)) / 20
    return min(_SEALED_SHARE, max(_USUAL_SHARE, spare))


def fold_count(profile: Profile, family: Family | None) -> int | None:
    """None for one split. Folds add most where rows are few, and cost least there too."""
    if profile.official or (profile.held_back and _quarter_is_enough(profile.rows)):
        return None
    # Boosting grows a tree for each class beyond two, and kernels and training are slower anyway.
    work = profile.rows * max(1, profile.classes - 1) * (1 if family == "features" else 2)
    return 5 if work <= 700 else 3 if profile.rows <= 3000 else 2


def challengers(profile: Profile, training_rows: int) -> dict[str, dict[str, Any]]:
    """What a practitioner would try on a table. Each can be fitted on all the training rows."""
    classifies = profile.task == "classification"
    usual = ("logistic" if classifies else "linear", "forest", "boosting", "small_network")
    arms = {name: {"model": name} for name in usual}
    # The solver's last digits take most of its time, and hardly move a prediction.
    svm = {"model": "rbf_svm", "tolerance": 0.05}
    machines: dict[str, dict[str, Any]] = {"svm": svm, "kernel_ridge": {"model": "kernel_ridge"}}
    if training_rows <= _ROWS_FOR_BOTH_MACHINES:
        return arms | machines
    if training_rows <= _ROWS_FOR_A_MACHINE[profile.task]:
        kept = "svm" if classifies else "kernel_ridge"
        return arms | {kept: machines[kept]}
    return {**arms, "wide_nystroem": {"model": "nystroem", "width": 500}}
