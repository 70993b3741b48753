"""The search, on functions whose best setting is known."""

import numpy as np
import pytest
from support.projects import TINY
from support.tuned import tuned_cell

from qreferee.evaluation.search import Trial, best_trial, search
from qreferee.evaluation.tuning import retuned
from qreferee.evaluation.validation import Validation
from qreferee.evaluation.variant import COLUMNS, DRAW, SCALING
from qreferee.models.contract import Choice, Range
from qreferee.protocol.schema import parse_protocol

(RFF,) = parse_protocol(TINY).all_variants["rff"]


def searched(error, spaces, trials, seed=0):
    def run(setting):
        value = error(setting)
        return Trial(setting, None if value is None else Validation(value, 0.0))

    found = search(RFF.model_copy(update={"search": spaces, "trials": trials}), run, -1, seed)
    return found, found[best_trial(found, -1)]


def test_it_ends_far_nearer_the_best_setting_than_random_trials_do():
    spaces = {f"x{n}": Range(low=0, high=1) for n in range(7)} | {"c": Choice(choices=[0, 1, 2])}
    best = np.linspace(0.1, 0.9, 7)

    def error(setting):
        return np.abs([setting[f"x{n}"] for n in range(7)] - best).sum() + (setting["c"] != 2)

    random = np.abs(np.random.default_rng(0).random((20, 100, 7)) - best).sum(axis=2).min(axis=1)
    ours = [searched(error, spaces, 100, seed)[1].validation.score for seed in range(3)]
    assert max(ours) < np.median(random) / 2


@pytest.mark.parametrize("trials", [1, 2, 16, 40])
def test_it_spends_its_budget_on_new_settings_within_the_ranges(trials):
    spaces = {"gamma": Range(low=0.01, high=5, log=True), "n": Range(low=1, high=9, integer=True)}
    found, _ = searched(lambda setting: setting["gamma"] + setting["n"], spaces, trials)
    assert len({tuple(trial.setting.values()) for trial in found}) == len(found) == trials
    assert found[0].setting["gamma"] == 1
    assert all(spaces[name].holds(value) for t in found for name, value in t.setting.items())


def test_it_tries_every_one_of_a_few_choices_once():
    calls = []
    spaces = {"a": Choice(choices=[1, 2, 3]), "b": Choice(choices=[[1], "two"])}
    found, _ = searched(lambda setting: calls.append(setting) or 1.0, spaces, 16)
    assert (len(calls), len(found)) == (6, 16)


def test_the_first_trials_are_the_defaults_under_each_scaling():
    scalings = ["standard", "given", "unit"]
    spaces = {"gamma": Range(low=0.01, high=5), SCALING: Choice(choices=scalings)}
    found, _ = searched(lambda setting: setting["gamma"], spaces, 16)
    assert [trial.setting for trial in found[:3]] == [{"gamma": 1, SCALING: s} for s in scalings]


def test_each_stage_is_tried_from_the_best_so_far_and_numbers_are_still_explored():
    spaces = {
        "gamma": Range(low=0.01, high=5),
        SCALING: Choice(choices=["standard", "given", "unit"]),
        COLUMNS: Choice(choices=["columns", "components"]),
        DRAW: Choice(choices=[*range(8)]),
    }
    wanted = {SCALING: "given", COLUMNS: "components", DRAW: 2}
    found, _ = searched(lambda setting: sum(setting[k] != wanted[k] for k in wanted), spaces, 12)
    assert found[5].setting == wanted | {"gamma": 1}
    assert {(trial.setting[COLUMNS], trial.setting[DRAW]) for trial in found[6:9]} == {
        ("components", 2)
    }
    assert len({trial.setting["gamma"] for trial in found}) >= 4


@pytest.mark.parametrize("trials", range(5, 18))
def test_five_trials_are_enough_to_try_each_number_at_three_values(trials):
    spaces = {
        "row_scale": Range(low=0.05, high=4),
        "learning_rate": Range(low=0.01, high=1),
        SCALING: Choice(choices=["standard", "given", "unit"]),
        DRAW: Choice(choices=[0, 1, 2, 3]),
    }
    trained = RFF.model_copy(
        update={"model": "trained_products", "search": spaces, "trials": trials}
    )
    found = search(trained, lambda setting: Trial(setting, Validation(1.0, 0.0)), -1, 0)
    for name in ("row_scale", "learning_rate"):
        assert len({trial.setting[name] for trial in found}) >= 3


def test_it_passes_over_settings_that_fail():
    def error(setting):
        return None if setting["gamma"] > 0.5 else abs(setting["gamma"] - 0.3)

    found, best = searched(error, {"gamma": Range(low=0, high=2)}, 40)
    assert found[0].validation is None
    assert best.setting["gamma"] == pytest.approx(0.3, abs=0.05)


def test_retuning_mends_a_poor_setting_and_keeps_what_is_held():
    cell = tuned_cell(parse_protocol(TINY), RFF.model_copy(update={"trials": 16})).cell
    poor = {"gamma": 5.0, "width": 18}
    found = retuned(cell, poor, held={"width"}, trials=16)
    assert found["width"] == 18
    assert cell.validate(found).score > cell.validate(poor).score + 0.1
