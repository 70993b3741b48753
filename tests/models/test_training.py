"""The loop that trains circuits and their rivals."""

from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.metrics import log_loss

from qreferee.models.contract import FailedTrial, Request, Shape
from qreferee.models.registry import model_class
from qreferee.models.training.descent import drawn_head
from qreferee.models.training.layers import ACTIVATIONS, Activation

RNG = np.random.default_rng(0)
Z, NEW = RNG.normal(size=(2, 300, 3))
TARGETS = {
    "two classes": ("classification", lambda z: 1 * (z[:, 0] * z[:, 1] > 0)),
    "three classes": ("classification", lambda z: 1 * (z[:, 0] > 0) + (abs(z[:, 1]) > 0.7)),
    "numbers": ("regression", lambda z: 500 + 90 * np.sin(z[:, 0] + z[:, 1]) * z[:, 2]),
}


def fitted(name, target, parameters=60, z=Z, **keys):
    task, truth = TARGETS[target]
    request = Request(Shape(*z.shape, parameters), 0, task, Path())
    return model_class(name)(**keys).build(request).fit(z, truth(z))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["network", "trainable_fourier"])
def test_a_rival_learns_what_no_linear_model_can(name, target):
    model, (task, truth) = fitted(name, target), TARGETS[target]
    if task == "regression":
        assert np.std(model.predict(NEW) - truth(NEW)) < 0.5 * np.std(truth(NEW))
    else:
        assert np.mean(model.predict(NEW) == truth(NEW)) > 0.87
    found = model.diagnostics(Z)
    assert found["learning_curve"][-1] < found["learning_curve"][0] / 2
    assert found["initial_score"] < found["trained_score"]
    assert found["gradient_variance"] > 0


@pytest.mark.parametrize("target", TARGETS)
def test_the_gradient_is_that_of_the_loss(target):
    model = fitted("network", target, steps=3, depth=2)
    size, scores = len(model.weights_), model._targets.shape[1]
    head = drawn_head(np.random.default_rng(0), len(model._run.centre), scores, 1)

    def at(flat):
        return model._run.loss_and_gradient(
            Z, model._targets, flat[:size], flat[size:].reshape(head.shape)
        )

    point = np.append(model.weights_, head)
    np.testing.assert_allclose(at(point)[1], approx_fprime(point, lambda p: at(p)[0]), atol=1e-6)
    if target != "numbers":
        solved = np.append(model.weights_, [*model.head_.coef_.T, model.head_.intercept_])
        assert at(solved)[0] == pytest.approx(log_loss(model._y, model.predict_proba(Z)))


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_has_its_own_slope(name):
    layer, none = Activation(name, 1.5), np.empty(0)
    slope = (layer.forward(Z + 1e-6, none) - layer.forward(Z - 1e-6, none)) / 2e-6
    np.testing.assert_allclose(layer.backward(Z, none, np.ones_like(Z), True)[1], slope, atol=1e-7)


@pytest.mark.parametrize(("target", "scores"), [("two classes", 1), ("three classes", 3)])
@pytest.mark.parametrize("parameters", [1, 16, 17, 81])
def test_a_rival_has_the_fewest_units_that_reach_the_count(target, scores, parameters):
    counted = fitted("network", target, parameters, steps=1).n_parameters_
    unit = 3 + 1 + scores
    assert counted == max(1, -(-(parameters - scores) // unit)) * unit + scores >= parameters


def test_rivals_report_the_same_training_unless_it_differs():
    first = fitted("network", "numbers", steps=2, learning_rate=0.1).training_
    assert first == fitted("trainable_fourier", "numbers", steps=2).training_
    assert first != fitted("network", "numbers", steps=3).training_


def wave_error(seed, **keys):
    """The error of one trained cosine, which fits the target from few starts."""
    rng = np.random.default_rng(seed)
    z, tuned_rows = rng.normal(size=(300, 2)), keys.pop("tuned_rows", None)
    y = np.cos(2.5 * z[:, 0] - 2 * z[:, 1] + 1)
    request = Request(Shape(*z.shape, 1), seed, "regression", Path(), tuned_rows=tuned_rows)
    model = model_class("trainable_fourier")(input_scaling=3, steps=200, **keys).build(request)
    rows = keys.get("max_rows")
    return np.std(model.fit(z[:rows], y[:rows]).predict(z) - y), model, z


def test_a_race_of_starts_finds_what_one_start_seldom_does():
    alone, raced = (sum(wave_error(n, starts=k)[0] < 0.1 for n in range(20)) for k in (1, 8))
    assert raced >= alone + 8


def test_a_refit_on_more_rows_keeps_the_start_that_tuning_found():
    good = [seed for seed in range(20) if wave_error(seed, max_rows=200)[0] < 0.1]
    assert len(good) >= 5
    for seed in good:
        error, refitted, _ = wave_error(seed, tuned_rows=200)
        tuned = wave_error(seed, max_rows=200)[1]
        assert error < 0.1
        assert refitted._run.losses[:200] == tuned._run.losses
        assert refitted.training_ == tuned.training_


def test_each_trial_draws_its_own_further_starts():
    first, second = (wave_error(0, learning_rate=rate)[1]._starts() for rate in (0.05, 0.06))
    assert [np.array_equal(*pair) for pair in zip(first, second, strict=True)] == [1, 0, 0, 0]


def test_the_spread_between_starts_is_reported():
    _, lucky, z = next(fit for seed in range(20) if (fit := wave_error(seed))[0] < 0.1)
    assert lucky.diagnostics(z)["start_spread"] > 0.8
    assert fitted("network", "two classes").diagnostics(Z)["start_spread"] < 0.05


def test_a_large_table_is_seen_five_times():
    assert model_class("network")().steps_for(64_000) == 10_000


def test_a_row_that_gives_no_number_fails_a_fit_but_not_other_rows_predictions():
    asked = fitted("network", "two classes", steps=1).predict_proba(np.array([[np.nan] * 3, Z[0]]))
    assert np.isnan(asked).tolist() == [[True, True], [False, False]]
    with pytest.raises(FailedTrial):
        fitted("network", "two classes", z=np.vstack([Z, [0, 0, np.nan]]))
