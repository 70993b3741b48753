"""Standardising columns whose training rows say little of their scale."""

import numpy as np
import pandas as pd

from qreferee.evaluation.preprocessing import encoded

TRAIN = np.arange(200)


def columns():
    rng = np.random.default_rng(0)
    edge, faint = np.zeros(300), rng.normal(0, 1e-3, 300)
    edge[[3, 50]], edge[[210, 290]] = 1, [255, -255]
    faint[:5], faint[250] = 1, 255
    return pd.DataFrame({"edge": edge, "faint": faint, "trend": np.exp(np.arange(300) / 50)})


def test_a_nearly_constant_column_stays_near_what_training_saw():
    given, standard = encoded(columns(), TRAIN, "each")
    assert np.abs(standard[:, :2]).max() == 10
    assert standard[210, 0] == -standard[290, 0] == 10
    np.testing.assert_array_equal(given[:, 0], columns().edge)


def test_a_trend_and_the_training_rows_are_standardised_exactly():
    frame = columns()
    plain = ((frame - frame[:200].mean()) / frame[:200].std(ddof=0)).to_numpy()
    standard = encoded(frame, TRAIN, "each")[1]
    np.testing.assert_allclose(standard[TRAIN], plain[TRAIN])
    np.testing.assert_allclose(standard[:, 2], plain[:, 2])
    assert plain[:, 2].max() > 20


def test_a_common_scale_changes_nothing():
    np.testing.assert_array_equal(encoded(columns(), TRAIN, "common")[1], columns())
