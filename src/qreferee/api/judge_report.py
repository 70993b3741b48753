"""The analysis that `judge` gives: its finding, the scores, and what it could not check."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qreferee.api.judge_evidence import PredictionEvidence
from qreferee.claims.claim import Contrast, listed
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.balance import is_uneven
from qreferee.findings import Alarm, Analysis, Exhibits, Finding
from qreferee.store.environment import library_versions

_DATASET = "data"
_UNAUDITED = (
    "Other code made these predictions, so qreferee could not audit that the arms had the same "
    "inputs, training rows, width, readout and tuning budget, or that the test rows were kept out "
    "of training and tuning."
)


def analysis_of(evidence: PredictionEvidence, min_effect: float | None) -> Analysis:
    metric = evidence.metric
    scores = [f"{evidence.scores(name, metric).mean():#.3g} for {name}" for name in evidence.arms]
    libraries = ", ".join(f"{name} {version}" for name, version in library_versions().items())
    return Analysis(
        study="judge",
        question=f"Does {evidence.arm} beat {listed(evidence.rivals)}?",
        draft=True,
        headline=f"On {len(evidence.target):,} rows, {metric.label} is {listed(scores)}.",
        findings=[_advantage(evidence, min_effect)],
        audits=[],
        alarms=list(_alarms(evidence)),
        exhibits=_score_exhibits(evidence),
        methods=_methods(evidence),
        caveats=[_UNAUDITED],
        credits=[],
        provenance={"Status": "judged from predictions, so exploratory", "Libraries": libraries},
    )


def score_rows(evidence: PredictionEvidence) -> pd.DataFrame:
    frames = [
        pd.DataFrame(
            {
                "dataset": _DATASET,
                "arm": name,
                "role": "quantum" if name == evidence.arm else "challenger",
                "seed": range(given.runs),
                "score": evidence.scores(name, evidence.metric),
                "metric": evidence.metric.name,
            }
            | {metric.name: evidence.scores(name, metric) for metric in evidence.metrics[1:]}
        )
        for name, given in evidence.arms.items()
    ]
    return pd.concat(frames, ignore_index=True)


def prediction_rows(evidence: PredictionEvidence, row_ids: np.ndarray) -> pd.DataFrame:
    def shown(values: np.ndarray) -> Any:
        return (
            values if evidence.classes is None else np.array(evidence.classes)[values.astype(int)]
        )

    frames = []
    for name, given in evidence.arms.items():
        for run, decided in enumerate(given.decided):
            columns = {"dataset": _DATASET, "arm": name, "seed": run, "row_id": row_ids}
            values = {"target": shown(evidence.target), "prediction": shown(decided)}
            frames.append(pd.DataFrame(columns | values))
    return pd.concat(frames, ignore_index=True)


def _advantage(evidence: PredictionEvidence, min_effect: float | None) -> Finding:
    """The finding of a study's own claim `advantage`, from gaps that are already measured."""
    # Unlike those in a protocol, these arms may have any name.
    claim = Superiority.model_construct(
        kind="superiority", arm=evidence.arm, against=evidence.rivals, min_effect=min_effect
    )
    gaps = {rival: evidence.gap(rival) for rival in evidence.rivals}
    contrast = Contrast.to_hardest({"dataset": _DATASET}, gaps, failed_audits=[])
    alone = replace(contrast, p_adjusted=contrast.gap.p_value)
    finding = claim.conclude("advantage", evidence, [alone])  # type: ignore[arg-type]
    finding.remarks += _remarks(evidence)
    if len(gaps) > 1:
        rows: list[Row] = [{"Rival": name, "Gap": g, "p": g.p_value} for name, g in gaps.items()]
        caption = f"The {finding.quantity} between {evidence.arm} and each rival."
        finding.exhibits = gathered(table("advantage_rivals", caption, rows, {"p": "p"}))
    return finding


def _remarks(evidence: PredictionEvidence) -> Iterator[str]:
    if once := [name for name, given in evidence.arms.items() if given.runs == 1]:
        yield (
            f"With one run of {listed(once)}, the variance between seeds is unknown and the "
            "interval leaves it out. The verdict holds for these fitted models, and another seed "
            "may change it."
        )
    yield from (given.reading for given in evidence.arms.values() if given.reading)
    yield from _on_thresholds(evidence)
    positive = evidence.metric.positive
    if evidence.classes and evidence.metric.has_positive_class and positive is not None:
        yield f"The positive class is {evidence.classes[positive]!r}."


def _on_thresholds(evidence: PredictionEvidence) -> Iterator[str]:
    metric, arms = evidence.metric, evidence.arms
    if moved := [name for name, given in arms.items() if given.is_recalibrated]:
        yield (
            f"For {listed(moved)}, predicting the class that scores highest does not suit "
            f"{metric.label}. So that no arm wins by its threshold, classes were predicted from "
            "those scores after calibrating them on these rows."
        )
    labelled = [name for name, given in arms.items() if given.scores is None]
    counts = np.unique(evidence.target, return_counts=True)[1]
    if labelled and metric.classifies and is_uneven(counts):
        yield (
            f"The classes are uneven, and {listed(labelled)} gave labels, so the gap may come "
            "from where a threshold was put. Give class scores to rule that out."
        )


def _alarms(evidence: PredictionEvidence) -> Iterator[Alarm]:
    """Signs that predictions belong to other rows or classes, or to rows used in training."""
    target = evidence.target
    for name, given in evidence.arms.items():
        if (given.decided == target).all():
            detail = f"{name} is right on every row. Check that it was not trained on them."
            yield Alarm(name="perfect score", detail=detail)
        elif _agreement(evidence, name) < 1 / np.sqrt(len(target)):
            detail = (
                f"{name} follows y no better than chance would. Check that its rows, and its "
                "classes if there are any, are in y's order."
            )
            yield Alarm(name="no better than chance", detail=detail)


def _agreement(evidence: PredictionEvidence, name: str) -> float:
    """The rank correlation of an arm's predictions with the target, as a mean over classes."""
    given, target = evidence.arms[name], evidence.target
    if evidence.classes is None:
        pairs = [(given.decided, target)]
    else:
        pairs = [
            (given.decided == c if given.scores is None else given.scores[..., c], target == c)
            for c in np.unique(target).astype(int)
        ]
    ranks = [pd.DataFrame({"said": said.mean(axis=0), "true": true}) for said, true in pairs]
    return float(np.mean([frame.corr("spearman").fillna(0).iloc[0, 1] for frame in ranks]))


class _Score(NamedTuple):
    estimate: float
    ci_low: float
    ci_high: float


def _score_exhibits(evidence: PredictionEvidence) -> Exhibits:
    metric, *others = evidence.metrics
    headings = {each: each.label[0].upper() + each.label[1:] for each in evidence.metrics}
    rows: list[Row] = [
        {"Arm": name, "Runs": given.runs, headings[metric]: _Score(*evidence.interval(name))}
        | {headings[other]: evidence.scores(name, other).mean() for other in others}
        for name, given in evidence.arms.items()
    ]
    formats = dict.fromkeys(headings.values(), ".3f" if metric.classifies else "error")
    caption = f"Each arm's {metric.label}, as the mean over its runs, with a 95% interval."
    beside = " The other metrics decide nothing." * bool(others)
    return gathered(
        table("scores", caption + beside, rows, formats),
        figure("scores", caption, rows, "intervals", "Arm", headings[metric], y_label=metric.label),
    )


def _methods(evidence: PredictionEvidence) -> str:
    rows = "test rows"
    if evidence.sampling["groups"] is not None:
        rows = "whole groups of test rows"
    elif evidence.sampling["blocks"] is not None:
        rows = "the test stretch of the series"
    runs = f" and the variance between {evidence.runs} runs" * (evidence.runs > 1)
    return (
        f"We compared the predictions of {evidence.arm} with those of {listed(evidence.rivals)} "
        f"on the same {len(evidence.target):,} rows, by {evidence.metric.label}, using qreferee. "
        "The 95% interval of each paired gap uses Student's t, and covers the sampling of "
        f"{rows}{runs}. The claim had to hold against every rival. The analysis was exploratory."
    )
