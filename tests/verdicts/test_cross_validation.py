"""Sealed cross-validation on simulated studies. `benchmarks/cross_validation.py` runs many more."""

import numpy as np
import pytest
from support.simulated_studies import simulated_gap
from support.worlds import world


def test_folds_widen_an_interval_by_the_dependence_between_them():
    evidence = world(lambda _, variant: 0.8, rows=300)
    arms = evidence.experiment.variants("digits")
    alone = evidence.gap("digits", *arms)
    evidence.scored["digits"]["fold"] = evidence.scored["digits"]["unit"] % 5
    assert evidence.gap("digits", *arms).std_error ** 2 == pytest.approx(1.25 * alone.std_error**2)


def test_it_measures_a_gap_far_more_closely_than_a_held_back_quarter():
    sealed, quarter = (
        np.mean([simulated_gap(n, 400, 13, folds=folds).std_error for n in range(2)])
        for folds in (3, None)
    )
    assert sealed < 0.75 * quarter


@pytest.mark.long
@pytest.mark.parametrize("width", [13, 108])
def test_false_positives_stay_near_the_nominal_rate(width):
    rate = np.mean([simulated_gap(n, 150, width).p_value < 0.05 for n in range(300)])
    assert rate < 0.075
