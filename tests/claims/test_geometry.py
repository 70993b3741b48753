from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.projects import TINY

from qreferee.claims.settings.geometry import measure_geometry
from qreferee.evaluation.batch import Tuned
from qreferee.evaluation.cell import Cell
from qreferee.evaluation.rows import Rows
from qreferee.protocol.schema import parse_protocol

PENALTY = 0.01


def tuned_cell(refit=False, last_test_class=2):
    protocol, rng = parse_protocol(TINY), np.random.default_rng(0)
    labels = np.arange(120) % 3
    labels[-1] = last_test_class
    parts = np.repeat(["train", "validation", "test"], [60, 30, 30])
    z = rng.normal(size=(120, 6)) + labels[:, None]
    rows = Rows(z, labels.astype(float), np.arange(120), parts, classifies=True)
    (variant,) = protocol.variants("digits", "rff")
    cell = Cell("digits", 1, variant, rows, 0, protocol.scoring, [PENALTY], refit, Path())
    return Tuned(cell, variant.typical_setting(), PENALTY)


def test_margins_match_scikit_learns_ridge():
    tuned = tuned_cell()
    features, labels = tuned.cell.features(tuned.setting), tuned.cell.rows.y
    readout = make_pipeline(StandardScaler(), Ridge(alpha=60 * PENALTY))
    scores = readout.fit(features[:60], np.eye(3)[labels[:60]]).predict(features)
    expected = [row[y] - np.delete(row, y).max() for row, y in zip(scores, labels, strict=True)]
    found = measure_geometry(tuned)
    assert found["margin"] == pytest.approx(expected[90:])
    assert found["validation_margin"] == pytest.approx(np.mean(expected[60:90]))
    assert np.isnan(found["halves"])


def test_a_refitted_readout_does_not_score_its_own_validation_rows():
    plain, refitted = (measure_geometry(tuned_cell(refit)) for refit in (False, True))
    assert refitted["validation_margin"] == plain["validation_margin"]
    assert not np.allclose(refitted["margin"], plain["margin"])


def test_a_class_seen_only_in_test_rows_has_a_negative_margin():
    found = measure_geometry(tuned_cell(last_test_class=3))
    assert found["margin"][-1] < 0
    assert found["silhouette"][-1] == 0
