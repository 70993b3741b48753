"""Tuning: the same search, seed and number of trials for every arm.

The first trials are the model's defaults, under each choice of each stage in turn, such as the
scaling of the columns. Then the search explores: an even scatter of settings, and after that
Optuna's TPE. TPE alone gets stuck, so most of a large budget goes to sweeps, which move one
parameter of the best setting at a time.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from math import inf
from typing import Any

import numpy as np

from qreferee.evaluation.validation import Validation
from qreferee.evaluation.variant import SCALING, Setting, Variant
from qreferee.models.contract import Choice, Range

_ROW_SCALE = "row_scale"
_FIRST_CHOICES = 3
_LEAST_SCATTERED, _MOST_SCATTERED = 2, 10
_EXPLORING_SHARE = 0.4
# How far a sweep moves a number, as shares of its range.
_STEPS = (0.12, 0.3, 0.05)
# A space of few choices runs out. This many repeats in a row show that it has.
_MOST_REPEATS = 200


@dataclass(frozen=True)
class Trial:
    """One setting and its result. If the model failed there, `failure` says how."""

    setting: Setting
    validation: Validation | None
    failure: str | None = None

    def merit(self, sign: int) -> tuple[float, float]:
        """What ranks trials: higher is better, and the loss breaks ties."""
        found = self.validation
        return (sign * found.score, -found.loss) if found else (-inf, -inf)


def best_trial(trials: list[Trial], sign: int) -> int:
    return max(range(len(trials)), key=lambda index: trials[index].merit(sign))


def search(
    variant: Variant,
    run: Callable[[Setting], Trial],
    sign: int,
    seed: int | list[int],
    start: Setting | None = None,
) -> list[Trial]:
    """Exactly `variant.trials` trials. A setting is repeated only once no new one is left.

    Given a `start` that is known to be good, it only sweeps from there.
    """
    searcher = _Searcher(variant, sign, np.random.default_rng(seed))
    repeats = 0
    for setting in chain([start] if start else searcher.exploration(), searcher.sweeps()):
        repeats += 1
        if (spelling := _spelt(setting)) not in searcher.tried:
            searcher.tried[spelling], repeats = run(setting), 0
        if len(searcher.tried) == variant.trials or repeats > _MOST_REPEATS or not variant.search:
            break
    trials = list(searcher.tried.values())
    return trials + trials[-1:] * (variant.trials - len(trials))


def _spelt(setting: Setting) -> str:
    return json.dumps(setting, sort_keys=True)


class _Searcher:
    """Proposes settings. Each is in `tried` before the next is asked for."""

    def __init__(self, variant: Variant, sign: int, rng: np.random.Generator) -> None:
        self.tried: dict[str, Trial] = {}
        self._variant, self._sign, self._rng = variant, sign, rng
        self._spaces = dict(sorted(variant.search.items()))

    @property
    def _best(self) -> Setting:
        trials = list(self.tried.values())
        return trials[best_trial(trials, self._sign)].setting

    def exploration(self) -> Iterator[Setting]:
        budget = self._variant.trials
        first = {name: s.at(0.5) for name, s in self._spaces.items()}
        first |= self._variant.default_setting()
        yield first
        stages = self._variant.stages
        for stage in stages:
            start = self._best
            for choice in self._spaces[stage].extremes()[:_FIRST_CHOICES]:
                if stage == SCALING or len(self.tried) < budget - _LEAST_SCATTERED:
                    yield start | {stage: choice}
        # Further stages take their trials from the sweeps, so that numbers are always explored.
        spent = min(len(self.tried), _FIRST_CHOICES)
        count = min(_MOST_SCATTERED, (budget + 1) // 2) - spent
        count = max(count, _LEAST_SCATTERED if stages else 0)
        kept = [{stage: self._best[stage] for stage in stages}]
        # Defaults say little of a scaling if they suit the data badly, so two are explored.
        if SCALING in stages and self._spaces[SCALING].holds("standard"):
            kept.append(kept[0] | {SCALING: "standard"})
        # Training has many poor minima, and a circuit may reach its best only at its own scale.
        is_trained = self._variant.family == "trained"
        if is_trained and _ROW_SCALE in first and count >= 2 * _LEAST_SCATTERED:
            kept = [kept[0] | {_ROW_SCALE: first[_ROW_SCALE]}, kept[-1]]
        for index, setting in enumerate(self._scattered(count)):
            yield setting | kept[index % len(kept)]
        if (count := round(_EXPLORING_SHARE * budget) - _MOST_SCATTERED) > 0:
            yield from islice(self._by_tpe(), count)

    def sweeps(self) -> Iterator[Setting]:
        while True:
            before = len(self.tried)
            for step in _STEPS:
                for name in self._rng.permutation(list(self._spaces)).tolist():
                    yield from self._sweep(name, step)
            if len(self.tried) == before:
                yield from self._scattered(_MOST_SCATTERED)

    def _scattered(self, count: int) -> list[Setting]:
        """A Latin hypercube: each parameter visits every part of its range."""
        positions = {
            name: (self._rng.permutation(count) + self._rng.random(count)) / count
            for name in self._spaces
        }
        return [
            {name: space.at(positions[name][index]) for name, space in self._spaces.items()}
            for index in range(count)
        ]

    def _sweep(self, name: str, step: float) -> Iterator[Setting]:
        """Every choice of one parameter, or steps along its range for as long as they help."""
        space, start = self._spaces[name], self._best
        if isinstance(space, Choice):
            yield from (start | {name: choice} for choice in space.choices)
            return
        for direction in self._rng.permutation([-1, 1]).tolist():
            current = start
            while True:
                yield current | {name: space.moved(current[name], direction * step)}
                if self._best is current:
                    break
                current = self._best
            if current is not start:
                return

    def _by_tpe(self) -> Iterator[Setting]:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        spaces = {name: _distribution(space) for name, space in self._spaces.items()}
        choices = {n: s.choices for n, s in self._spaces.items() if isinstance(s, Choice)}
        sampler = optuna.samplers.TPESampler(
            seed=int(self._rng.integers(2**31)), n_startup_trials=0
        )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in self.tried.values():
            point = {
                n: choices[n].index(v) if n in choices else v for n, v in trial.setting.items()
            }
            merit = trial.merit(self._sign)[0]
            study.add_trial(optuna.create_trial(params=point, distributions=spaces, value=merit))
        while True:
            asked = study.ask(spaces)
            setting = {n: choices[n][v] if n in choices else v for n, v in asked.params.items()}
            yield setting
            study.tell(asked, self.tried[_spelt(setting)].merit(self._sign)[0])


def _distribution(space: Range | Choice) -> Any:
    from optuna import distributions

    if isinstance(space, Choice):
        # By position, since Optuna takes only scalars as choices.
        return distributions.CategoricalDistribution(range(len(space.choices)))
    if space.integer:
        return distributions.IntDistribution(int(space.low), int(space.high), log=space.log)
    return distributions.FloatDistribution(space.low, space.high, log=space.log)
