import numpy as np
import pytest
from scipy.stats import norm

from qreferee.statistics.forecasts import diebold_mariano, model_confidence_set


@pytest.fixture
def losses():
    return np.random.default_rng(0).normal(size=(3, 200)) ** 2


def test_diebold_mariano_equals_the_newey_west_sum(losses):
    arm, rival = losses[0], losses[1] + 0.3
    d = rival - arm
    gamma = np.correlate(d - d.mean(), d - d.mean(), "full")[199:] / 200
    omega = gamma[0] + 2 * sum((1 - k / 5) * gamma[k] for k in range(1, 5))
    expected = d.mean() / np.sqrt(omega / 200)
    test = diebold_mariano(arm, rival)
    assert (test.statistic, test.lag) == (pytest.approx(expected), 4)
    assert test.p_value == pytest.approx(2 * norm.sf(abs(expected)))
    assert diebold_mariano(arm, arm).p_value == 1


@pytest.mark.parametrize("scale", [1, 1e-24])
def test_the_set_drops_the_bad_model_and_keeps_twins_together(losses, scale):
    good, other, bad = scale * losses
    models = {
        "bad": 4 * bad,
        "good": good,
        "twin": good,
        "peer": other - other.mean() + good.mean() * 1.01,
    }
    found = model_confidence_set(models, resamples=300)
    assert found.included == ("good", "twin", "peer")
    assert found.p_values["good"] == found.p_values["twin"] == 1
    assert found == model_confidence_set(models, resamples=300)


def test_identical_models_all_stay():
    assert model_confidence_set({"a": np.zeros(9), "b": np.zeros(9)}).included == ("a", "b")


def test_bad_losses_are_refused(losses):
    with pytest.raises(ValueError, match="same 2 or more rows"):
        diebold_mariano(losses[0], losses[1, :50])
    with pytest.raises(ValueError, match="esn has a loss that is NaN"):
        model_confidence_set({"linear": losses[0], "esn": losses[1] * np.nan})
