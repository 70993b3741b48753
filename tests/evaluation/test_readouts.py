"""The shared solvers against scikit-learn, and on matrices that could stop a run."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer, StandardScaler

from qreferee.evaluation.readouts import KernelPath, LogisticPath
from qreferee.evaluation.ridge import RidgePath

RNG = np.random.default_rng(0)
Z, NEW = RNG.normal(size=(80, 5)) * [1, 10, 0.1, 1, 1], RNG.normal(size=(20, 5))
TARGETS = np.column_stack([np.sin(Z[:, 0]) + 3, Z[:, 3] * Z[:, 4]])


@pytest.mark.parametrize("classes", [2, 3])
def test_the_logistic_readout_is_scikit_learns(classes):
    y = (Z[:, 2 : 2 + classes] / Z[:, 2 : 2 + classes].std(axis=0)).argmax(axis=1)
    penalties, scaler = [1e-2, 1.0], StandardScaler().fit(Z)
    ours = LogisticPath(Z, np.eye(classes + 1)[y], penalties).predict(NEW)
    assert not ours[..., classes].any()
    for index, penalty in enumerate(penalties):
        theirs = LogisticRegression(C=1 / (80 * penalty), tol=1e-10).fit(scaler.transform(Z), y)
        expected = theirs.predict_proba(scaler.transform(NEW))
        np.testing.assert_allclose(ours[:, index, :classes], expected, atol=2e-3)


def test_the_kernel_solver_is_kernel_ridge_on_the_centred_kernel_at_any_scale():
    gram, across = rbf_kernel(Z, gamma=0.05), rbf_kernel(NEW, Z, gamma=0.05)
    centre = KernelCenterer().fit(gram)
    unit = centre.transform(gram).diagonal().mean()
    theirs = KernelRidge(80 * 1e-3 * unit, kernel="precomputed")
    theirs.fit(centre.transform(gram), TARGETS - TARGETS.mean(axis=0))
    expected = theirs.predict(centre.transform(across)) + TARGETS.mean(axis=0)
    for scale in (1, 1e-6):
        ours = KernelPath(scale * gram, TARGETS, [1, 1e-3]).predict(scale * across)
        np.testing.assert_allclose(ours[:, 1], expected, atol=1e-9)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_constant_or_indefinite_kernel_is_solved(noise):
    scatter = noise * RNG.normal(size=(80, 80))
    gram = 1 + scatter + scatter.T + noise * np.eye(80)
    assert np.isfinite(KernelPath(gram, TARGETS, [1e-8, 1]).predict(gram[:5])).all()


def test_ridge_fits_features_whose_squares_overflow():
    usual = RidgePath(Z, TARGETS, [1e-3]).predict(NEW)
    units = np.array([1e200, 1, 1e305, 1, 1])
    np.testing.assert_allclose(RidgePath(Z * units, TARGETS, [1e-3]).predict(NEW * units), usual)


def test_ridge_goes_on_when_the_quick_svd_does_not_converge(monkeypatch):
    def fail(*_, **__):
        raise np.linalg.LinAlgError("SVD did not converge")

    usual = RidgePath(Z, TARGETS, [1e-12]).predict(NEW)
    monkeypatch.setattr(np.linalg, "svd", fail)
    np.testing.assert_allclose(RidgePath(Z, TARGETS, [1e-12]).predict(NEW), usual)
