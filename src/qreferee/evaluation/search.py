"""Tuning: the same sampler, seed and number of trials for every arm."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import optuna

from qreferee.evaluation.cell import Cell, Setting, Validation
from qreferee.models.contract import Choice, Range


@dataclass(frozen=True)
class Trial:
    setting: Setting
    validation: Validation


def _distribution(space: Range | Choice) -> optuna.distributions.BaseDistribution:
    if isinstance(space, Choice):
        # By position, since Optuna takes only scalars as choices.
        return optuna.distributions.CategoricalDistribution(range(len(space.choices)))
    if space.integer:
        return optuna.distributions.IntDistribution(int(space.low), int(space.high), log=space.log)
    return optuna.distributions.FloatDistribution(space.low, space.high, log=space.log)


def _validate(cells: Sequence[Cell], setting: Setting, occasion: str) -> Validation:
    """The mean result over cells. Errors take the geometric mean, as their gaps are log ratios."""
    results = []
    for cell in cells:
        with cell.blamed(occasion, setting):
            results.append(cell.validate(setting))
    if len(results) == 1:
        return results[0]
    scores = np.array([result.score for result in results])
    score = scores.mean() if cell.metric.classifies else np.prod(scores ** (1 / len(scores)))
    return replace(results[0], score=float(score), loss=fmean(result.loss for result in results))


def search(cell: Cell, seed: int, others: Sequence[Cell] = ()) -> list[Trial]:
    """Try the model's defaults, then random settings up to half the budget or ten, then TPE's.

    `others` are the same variant on further seeds, over which each trial is averaged.
    """
    variant = cell.variant
    choices = {name: s.choices for name, s in variant.search.items() if isinstance(s, Choice)}
    distributions = {name: _distribution(space) for name, space in sorted(variant.search.items())}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=min(10, variant.trials // 2))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial(
        {
            name: choices[name].index(value) if name in choices else value
            for name, value in variant.default_setting().items()
        }
    )
    known: dict[str, Validation] = {}
    trials = []
    for number in range(1, variant.trials + 1):
        asked = study.ask(distributions)
        setting = {
            name: choices[name][value] if name in choices else value
            for name, value in asked.params.items()
        }
        spelling = json.dumps(setting)
        if spelling not in known:
            known[spelling] = _validate([cell, *others], setting, f"trial {number}")
        study.tell(asked, cell.metric.sign * known[spelling].score)
        trials.append(Trial(setting, known[spelling]))
    return trials


def best_trial(trials: list[Trial], sign: int) -> int:
    merits = [(sign * trial.validation.score, -trial.validation.loss) for trial in trials]
    return merits.index(max(merits))
