import numpy as np
import pytest

from qreferee.statistics.utility import Regime, best_setting, best_settings, utility


def test_regimes_agree_with_a_search_over_beta():
    rng = np.random.default_rng(0)
    for _ in range(50):
        scores, costs = rng.random(8), rng.integers(5, size=8)
        regimes = best_settings(scores, costs, 0, 0.5)
        for beta in rng.uniform(0, 0.5, size=20):
            (setting,) = [r.setting for r in regimes if r.beta_low <= beta < r.beta_high]
            assert setting == np.argmax(scores - beta * costs)


def test_ties_go_to_the_cheaper_setting():
    assert best_setting([0.9, 0.9], [2, 1], 0) == 1
    assert best_settings([1, 0.75, 0.5], [2, 1, 0], 0, 1) == [
        Regime(0, 0, 0.25),
        Regime(2, 0.25, 1),
    ]


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="one score and one cost"):
        utility([1, 2], [1], 0.1)
    with pytest.raises(ValueError, match="must be finite"):
        best_setting([1, np.nan], [1, 2], 0.1)
    with pytest.raises(ValueError, match="must not exceed"):
        best_settings([1], [1], 1, 0)
