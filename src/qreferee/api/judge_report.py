"""What `judge` says of a trial: the verdict, the scores, and what it could not check."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qreferee.api.judge_trial import Trial
from qreferee.claims.claim import Contrast, listed
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.findings import Alarm, Analysis, Exhibits, Finding
from qreferee.statistics.gap import Gap, against_all
from qreferee.statistics.verdicts import signed_ruling
from qreferee.store.environment import library_versions

_DATASET = "data"
_UNAUDITED = (
    "Other code made these predictions, so qreferee could not audit that the arms had the same "
    "inputs, training rows, width, readout and tuning budget, or that the test rows were kept out "
    "of training and tuning."
)


def analysis_of(trial: Trial, min_effect: float) -> Analysis:
    metric, gaps = trial.metric, {rival: trial.gap(rival) for rival in trial.rivals}
    scores = [f"{trial.scores(name, metric).mean():#.3g} for {name}" for name in trial.arms]
    libraries = ", ".join(f"{name} {version}" for name, version in library_versions().items())
    finding = _advantage(trial, gaps, min_effect)
    return Analysis(
        study="judge",
        question=f"Does {trial.arm} beat {listed(trial.rivals)}?",
        draft=True,
        headline=f"On {len(trial.target):,} rows, {metric.label} is {listed(scores)}.",
        answer=[_answer(trial, finding)],
        findings=[finding],
        audits=[],
        alarms=list(_alarms(trial)),
        exhibits=_score_exhibits(trial),
        methods=_methods(trial),
        caveats=[_UNAUDITED],
        credits=[],
        provenance={"Status": "judged from predictions, so exploratory", "Libraries": libraries},
    )


def score_rows(trial: Trial) -> pd.DataFrame:
    frames = [
        pd.DataFrame(
            {
                "dataset": _DATASET,
                "arm": name,
                "role": "quantum" if name == trial.arm else "challenger",
                "seed": range(given.runs),
                "score": trial.scores(name, trial.metric),
                "metric": trial.metric.name,
            }
            | {metric.name: trial.scores(name, metric) for metric in trial.metrics[1:]}
        )
        for name, given in trial.arms.items()
    ]
    return pd.concat(frames, ignore_index=True)


def prediction_rows(trial: Trial, row_ids: np.ndarray) -> pd.DataFrame:
    def shown(values: np.ndarray) -> Any:
        return values if trial.classes is None else np.array(trial.classes)[values.astype(int)]

    frames = []
    for name, given in trial.arms.items():
        for run, decided in enumerate(given.decided):
            columns = {"dataset": _DATASET, "arm": name, "seed": run, "row_id": row_ids}
            values = {"target": shown(trial.target), "prediction": shown(decided)}
            frames.append(pd.DataFrame(columns | values))
    return pd.concat(frames, ignore_index=True)


def _advantage(trial: Trial, gaps: dict[str, Gap], min_effect: float) -> Finding:
    hardest, gap = against_all(gaps)
    ruling = signed_ruling(gap, min_effect=min_effect, p_adjusted=gap.p_value)
    contrast = Contrast({"dataset": _DATASET}, gap, hardest, p_adjusted=gap.p_value)
    quantity = trial.metric.gap_label
    statement = (
        f"{trial.arm} beats {listed(trial.rivals)} by a {quantity} of at least {min_effect:g}"
    )
    sentence = f"The claim that {statement} is {ruling.verdict}: {ruling.reason}."
    by_rival = table(
        "advantage_rivals",
        f"The {quantity} between {trial.arm} and each rival.",
        [{"Rival": name, "Gap": each, "p": each.p_value} for name, each in gaps.items()],
        {"p": "p"},
    )
    return Finding(
        claim="advantage",
        kind="superiority",
        verdict=ruling.verdict,
        sentence=sentence + f" The gap is to {hardest}, the hardest rival." * (len(gaps) > 1),
        statement=statement,
        quantity=quantity,
        slices=[contrast.sliced(ruling, min_effect)],
        exhibits=gathered(by_rival) if len(gaps) > 1 else Exhibits(),
        remarks=list(_remarks(trial)),
    )


def _answer(trial: Trial, finding: Finding) -> str:
    if finding.verdict == "supported":
        return f"Yes: {trial.arm} beats {listed(trial.rivals)} on these rows."
    hardest = finding.slices[0].against
    if finding.verdict == "unsupported":
        return f"No: {trial.arm} does not beat {hardest} by an amount that matters."
    return f"These predictions cannot tell whether {trial.arm} beats {listed(trial.rivals)}."


def _remarks(trial: Trial) -> Iterator[str]:
    if once := [name for name, given in trial.arms.items() if given.runs == 1]:
        yield (
            f"With one run of {listed(once)}, the variance between seeds is unknown and the "
            "interval leaves it out. The verdict holds for these fitted models, and another seed "
            "may change it."
        )
    yield from (given.reading for given in trial.arms.values() if given.reading)
    positive = trial.metric.positive
    if trial.classes and trial.metric.has_positive_class and positive is not None:
        yield f"The positive class is {trial.classes[positive]!r}."


def _alarms(trial: Trial) -> Iterator[Alarm]:
    """Signs that predictions belong to other rows or classes, or to rows used in training."""
    target = trial.target
    for name, given in trial.arms.items():
        if (given.decided == target).all():
            detail = f"{name} is right on every row. Check that it was not trained on them."
            yield Alarm(name="perfect score", detail=detail)
        elif _agreement(trial, name) < 1 / np.sqrt(len(target)):
            detail = (
                f"{name} follows y no better than chance would. Check that its rows, and its "
                "classes if there are any, are in y's order."
            )
            yield Alarm(name="no better than chance", detail=detail)


def _agreement(trial: Trial, name: str) -> float:
    """The rank correlation of an arm's predictions with the target, as a mean over classes."""
    given, target = trial.arms[name], trial.target
    if trial.classes is None:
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


def _score_exhibits(trial: Trial) -> Exhibits:
    metric, *others = trial.metrics
    headings = {each: each.label[0].upper() + each.label[1:] for each in trial.metrics}
    rows: list[Row] = [
        {"Arm": name, "Runs": given.runs, headings[metric]: _Score(*trial.interval(name))}
        | {headings[other]: trial.scores(name, other).mean() for other in others}
        for name, given in trial.arms.items()
    ]
    formats = dict.fromkeys(headings.values(), ".3f" if metric.classifies else "error")
    caption = f"Each arm's {metric.label}, as the mean over its runs, with a 95% interval."
    beside = " The other metrics decide nothing." * bool(others)
    return gathered(
        table("scores", caption + beside, rows, formats),
        figure("scores", caption, rows, "intervals", "Arm", headings[metric], y_label=metric.label),
    )


def _methods(trial: Trial) -> str:
    rows = "test rows"
    if trial.sampling["groups"] is not None:
        rows = "whole groups of test rows"
    elif trial.sampling["blocks"] is not None:
        rows = "the test stretch of the series"
    runs = f" and the variance between {trial.runs} runs" * (trial.runs > 1)
    return (
        f"We compared the predictions of {trial.arm} with those of {listed(trial.rivals)} on the "
        f"same {len(trial.target):,} rows, by {trial.metric.label}, using qreferee. The 95% "
        f"interval of each paired gap uses Student's t, and covers the sampling of {rows}{runs}. "
        "The claim had to hold against every rival. The analysis was exploratory."
    )
