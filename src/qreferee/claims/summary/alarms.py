"""Signs that a study may mislead. An alarm is shown to the reader and stops nothing."""

import json
from collections.abc import Iterator
from math import log

from qreferee.claims.claim import listed
from qreferee.claims.evidence import Evidence
from qreferee.claims.pairing import counterparts
from qreferee.claims.summary.naming import introduced
from qreferee.evaluation.variant import WIDTH, Variant
from qreferee.findings import Alarm
from qreferee.models.contract import Range

# A value in the outer twentieth of its range, for most seeds, is no accident of the search.
_EDGE = 0.05
_NEAR_CAP = 0.9
_LEAST_MEMORY = {"window": 1, "averages": 0, "block": 0}


def alarms(evidence: Evidence) -> list[Alarm]:
    """One alarm of each kind per data set, naming all the arms concerned."""
    checks = {
        "weak rival": (_weak_rivals, "a tuned nonlinear rival scores below the linear arm"),
        "edge of range": (_edge_values, "tuning mostly chose a value at the edge of its range"),
        "constant features": (_constant_features, "some features do not vary"),
        "repeated rows": (_repeated_rows, "test rows are identical to training rows"),
    }
    return [
        Alarm(name=name, detail=f"On {introduced(evidence, dataset)}, {sign}: {listed(found)}.")
        for name, (check, sign) in checks.items()
        for dataset in evidence.experiment.datasets
        if (found := list(check(evidence, dataset)))
    ]


def _weak_rivals(evidence: Evidence, dataset: str) -> Iterator[str]:
    experiment, sign = evidence.experiment, evidence.metric.sign
    variants = experiment.variants(dataset)
    rivals = {
        v.arm: None for v in variants if v.role in ("classical", "challenger") and not v.naive
    }
    for linear in (variant for variant in variants if variant.model == "linear"):
        baseline = _as_shown(evidence.mean(dataset, linear))
        for arm in rivals:
            for rival in counterparts(experiment, dataset, linear, arm):
                score = _as_shown(evidence.mean(dataset, rival))
                tunable = rival.search or rival.declaration.search
                if rival.model != "linear" and tunable and sign * score < sign * baseline:
                    yield f"{rival.name} at {score:g} against {baseline:g}"


def _as_shown(score: float) -> float:
    """Scores that agree to three figures are a tie."""
    return float(f"{score:.3g}")


def _position(value: float, space: Range) -> float:
    scale = log if space.log else float
    return (scale(value) - scale(space.low)) / (scale(space.high) - scale(space.low))


def _limits(variant: Variant, name: str) -> list[float | None]:
    """The values of a setting that no wider range could pass."""
    if field := type(variant.typical_model).model_fields.get(name):
        return [getattr(bound, side, None) for bound in field.metadata for side in ("ge", "le")]
    return [_LEAST_MEMORY.get(name)]


def _edge_values(evidence: Evidence, dataset: str) -> Iterator[str]:
    for arm in evidence.experiment.arms:
        variants = evidence.experiment.variants(dataset, arm)
        if not variants or variants[0].trials == 1:
            continue
        settings = [json.loads(text) for text in evidence.cells_of(dataset, *variants)["setting"]]
        on_series, cap = evidence.experiment.on_series, variants[0].width
        # On a series the memory stage shares the cap, so only the columns in all tell.
        if on_series and variants[0].search:
            widths = evidence.cells_of(dataset, *variants)["width"]
            if (widths >= _NEAR_CAP * cap).mean() > 1 / 2:
                yield f"{arm}'s width near {cap}"
        for name, space in variants[0].search.items():
            if not isinstance(space, Range) or (on_series and name == WIDTH):
                continue
            positions = [_position(setting[name], space) for setting in settings]
            for end, value in enumerate((space.low, space.high)):
                if value in _limits(variants[0], name):
                    continue
                if sum(abs(at - end) <= _EDGE for at in positions) > len(positions) / 2:
                    yield f"{arm}'s {name} near {value:g}"


def _constant_features(evidence: Evidence, dataset: str) -> Iterator[str]:
    cells = evidence.cells[evidence.cells["dataset"] == dataset]
    for arm, count in cells.groupby("arm")["constant_features"].max().items():
        if count:
            yield f"up to {count} of {arm}'s"


def _repeated_rows(evidence: Evidence, dataset: str) -> Iterator[str]:
    if count := evidence.scored[dataset].groupby("seed")["in_training"].sum().max():
        yield f"up to {count} of {len(evidence.test_rows(dataset)):,}"
