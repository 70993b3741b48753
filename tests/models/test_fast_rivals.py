"""The rivals that were rewritten for speed, against their plain definitions."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from qreferee.models.kernel_ridge import RbfRidge
from qreferee.models.random_layers import RowEchoState, leak_towards_tanh


def test_the_vectorised_tanh_is_accurate_at_every_scale():
    drive = np.outer([-1, 0, 1], np.logspace(-12, 4, 2000)).ravel()
    state = np.zeros_like(drive)
    leak_towards_tanh(state, drive, 1.0)
    np.testing.assert_allclose(state, np.tanh(drive), rtol=1e-14)


@pytest.mark.parametrize("rows", [1, 129, 300])
def test_the_echo_state_network_follows_its_recurrence(rows):
    z = np.random.default_rng(0).normal(size=(rows, 7))
    network = RowEchoState(
        12, seed=1, spectral_radius=1.1, input_scaling=0.8, bias_scaling=0.3, leak_rate=0.7
    ).fit(z)
    state = np.zeros((rows, 12))
    for component in z.T[::-1]:
        drive = state @ network.recurrent_ + np.outer(component, network.weights_) + network.bias_
        state = 0.3 * state + 0.7 * np.tanh(drive)
    np.testing.assert_allclose(network.transform(z), state, atol=1e-13)


def test_kernel_ridge_built_in_blocks_equals_scikit_learns():
    z = np.random.default_rng(0).normal(size=(500, 5))
    train, y = z[:300], np.sin(z[:300, 0]) + 3
    theirs = KernelRidge(alpha=300 * 1e-4, kernel="rbf", gamma=0.2).fit(train, y - y.mean())
    ours = RbfRidge(gamma=0.2, penalty=1e-4, classifies=False).fit(train, y)
    np.testing.assert_allclose(ours.predict(z[300:]), theirs.predict(z[300:]) + y.mean(), atol=1e-9)
