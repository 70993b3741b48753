"""Signs that a study may mislead. An alarm is shown to the reader and stops nothing."""

import json
from collections.abc import Iterator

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
_LINEAR = ("linear", "logistic")
# Smaller penalties are lost in the rounding of the features.
_LEAST_USEFUL_PENALTY = 1e-12
_LEAST_MEMORY = {"window": 1, "averages": 0, "block": 0}


def alarms(evidence: Evidence) -> list[Alarm]:
    """One alarm of each kind per data set, naming all the arms concerned."""
    checks = {
        "weak rival": (_weak_rivals, "a tuned nonlinear rival scores below the linear arm"),
        "edge of range": (_edge_values, "tuning mostly chose a value at the edge of its range"),
        "edge of penalties": (
            _edge_penalties,
            "the readout mostly chose an end of parity.penalties",
        ),
        "failed trials": (_failed_trials, "some trials failed, and were passed over"),
        "rare class": (_rare_classes, "a class has too few scored rows to be judged"),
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
    for linear in (variant for variant in variants if variant.model in _LINEAR):
        baseline = _as_shown(evidence.mean(dataset, linear))
        for arm in rivals:
            for rival in counterparts(experiment, dataset, linear, arm):
                score = _as_shown(evidence.mean(dataset, rival))
                # With the same inputs, a smooth nonlinear model can do what a linear one does.
                smooth = bool(rival.declaration.search and rival.declaration.first_scaling)
                # A stand-in is held back by the user's own shell, as the model under test is.
                smooth = smooth and not rival.typical_model.is_derived
                comparable = smooth and rival.model not in _LINEAR and rival.rank == linear.rank
                shortfall = evidence.gap(dataset, linear, rival) if comparable else None
                if shortfall and sign * score < sign * baseline and shortfall.ci_low > 0:
                    yield f"{rival.name} at {score:g} against {baseline:g}"


def _as_shown(score: float) -> float:
    """Scores that agree to three figures are a tie."""
    return float(f"{score:.3g}")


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
        settings = [json.loads(text) for text in evidence.fits_of(dataset, *variants)["setting"]]
        on_series, cap = evidence.experiment.on_series, variants[0].width
        # On a series the memory stage shares the cap, so only the columns in all tell.
        if on_series and variants[0].search:
            widths = evidence.cells_of(dataset, *variants)["width"]
            if (widths >= _NEAR_CAP * cap).mean() > 1 / 2:
                yield f"{arm}'s width near {cap}"
        for name, space in variants[0].search.items():
            if not isinstance(space, Range) or (on_series and name == WIDTH):
                continue
            positions = [space.position(setting[name]) for setting in settings]
            for end, value in enumerate((space.low, space.high)):
                if value in _limits(variants[0], name):
                    continue
                if sum(abs(at - end) <= _EDGE for at in positions) > len(positions) / 2:
                    yield f"{arm}'s {name} near {value:g}"


def _edge_penalties(evidence: Evidence, dataset: str) -> Iterator[str]:
    penalties, fits = evidence.experiment.parity.penalties, evidence.fits
    fits = fits[(fits["dataset"] == dataset) & fits["penalty"].notna()]
    if len(penalties) == 1:
        return
    for arm, chosen in fits.groupby("arm")["penalty"]:
        for end in (min(penalties), max(penalties)):
            if (chosen == end).mean() > 1 / 2 and end > _LEAST_USEFUL_PENALTY:
                yield f"{arm} at {end:g}"


def _failed_trials(evidence: Evidence, dataset: str) -> Iterator[str]:
    ledger = evidence.ledger[evidence.ledger["dataset"] == dataset]
    for arm, failures in ledger.groupby("arm")["failure"]:
        if len(causes := failures.dropna()):
            yield f"{len(causes):,} of {len(failures):,} for {arm} ({causes.iloc[0]})"


def _rare_classes(evidence: Evidence, dataset: str) -> Iterator[str]:
    if evidence.metric.balanced:
        counts = evidence.test_rows(dataset)["label"].value_counts()
        # A rare label could point to a person, and alarms are published.
        if rare := int((counts <= 2).sum()):
            yield f"{rare} of the {len(counts)} classes, with one or two rows"


def _constant_features(evidence: Evidence, dataset: str) -> Iterator[str]:
    cells = evidence.cells[evidence.cells["dataset"] == dataset]
    for arm, count in cells.groupby("arm")["constant_features"].max().items():
        # A control is expected to lose some of the arm's features.
        if count and evidence.experiment.arms[str(arm)].role != "control":
            yield f"up to {count:.0f} of {arm}'s"


def _repeated_rows(evidence: Evidence, dataset: str) -> Iterator[str]:
    if count := evidence.scored[dataset].groupby("seed")["in_training"].sum().max():
        yield f"up to {count} of {len(evidence.test_rows(dataset)):,}"
