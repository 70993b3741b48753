"""The one rule that turns every arm's class scores into probabilities."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from qreferee.evaluation.calibration import calibrate, calibrated, probabilities

FORMS = {
    "decision values": lambda logit: 40 * logit,
    "ridge outputs": lambda logit: np.column_stack([0.5 - logit / 6, 0.5 + logit / 6]),
    "probabilities": lambda logit: np.column_stack([expit(-logit), expit(logit)]),
}


def drawn(rng, rows):
    logit = 2 * rng.normal(size=rows) - 1
    return logit, (rng.random(rows) < expit(logit)).astype(float)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("rows", "excess"), [(20, 0.09), (1000, 0.004)])
def test_every_form_of_score_comes_close_to_the_true_probabilities(form, rows, excess):
    rng = np.random.default_rng(0)
    logit, y = drawn(rng, 4000)
    fits = [calibrate(FORMS[form](s), t) for s, t in (drawn(rng, rows) for _ in range(20))]
    losses = [log_loss(y, probabilities(FORMS[form](logit), fit)) for fit in fits]
    assert np.mean(losses) < log_loss(y, expit(logit)) + excess


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("labels", ["right", "reversed", "one class"])
def test_order_is_kept_and_nothing_is_certain(form, labels):
    logit = np.linspace(-4, 4, 20)
    y = {"right": logit > 0, "reversed": logit < 0, "one class": logit > 9}[labels]
    fit = calibrate(FORMS[form](logit), y * 1.0)
    chances = probabilities(FORMS[form](np.linspace(-6, 6, 99)), fit)
    assert (np.diff(chances[:, 1]) > 0).all()
    assert chances.min() > 1e-5
    np.testing.assert_allclose(chances.sum(axis=1), 1)


def test_zeros_constants_and_absent_classes_in_a_batch():
    rng = np.random.default_rng(1)
    y = np.arange(21.0) % 3
    hard = np.eye(4)[y.astype(int)]
    batch = np.stack(
        [hard, np.full((21, 4), 0.25), softmax(hard + rng.normal(size=(21, 4)), axis=1)]
    )
    together = calibrated(batch, y)
    for scores, chances in zip(batch, together, strict=True):
        np.testing.assert_allclose(probabilities(scores, calibrate(scores, y)), chances)
    assert together.min() > 1e-3
    assert together[0].max(axis=1).min() > 0.9
