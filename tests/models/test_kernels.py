"""The classical kernels, and the diagnostics of any kernel."""

from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import sqrtm
from sklearn.metrics import pairwise

from qreferee.evaluation.kernel_diagnostics import geometric_difference, kernel_diagnostics
from qreferee.models.contract import Request, Shape
from qreferee.models.registry import model_class

RNG = np.random.default_rng(0)
Z, NEW = RNG.normal(size=(40, 4)), RNG.normal(size=(7, 4))


def fitted(name, z=Z, **keys):
    return model_class(name)(**keys).build(Request(Shape(40, 4, 1), 0, "regression", Path())).fit(z)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("rbf_kernel", lambda a, b: pairwise.rbf_kernel(a, b, 0.7)),
        ("laplacian_kernel", lambda a, b: pairwise.laplacian_kernel(a, b, 0.7 / 2)),
        ("polynomial_kernel", lambda a, b: pairwise.polynomial_kernel(a, b, 3, 0.7) / 1.7**3),
    ],
)
def test_a_kernel_is_scikit_learns_in_any_unit(name, reference):
    new, z = ((rows - Z.mean(0)) / np.sqrt(Z.var(0).sum()) for rows in (NEW, Z))
    kernel = fitted(name, 1000 * Z + 5, gamma=0.7)
    np.testing.assert_allclose(kernel.gram(1000 * NEW + 5, 1000 * Z + 5), reference(new, z))
    np.testing.assert_allclose(kernel.gram(1000 * Z + 5), reference(z, z))


def test_rounding_error_is_not_magnified_into_a_signal():
    z = 1 + 1e-15 * Z
    np.testing.assert_array_equal(fitted("rbf_kernel", z).gram(z), 1)


def test_diagnostics_of_the_ideal_kernel_and_of_a_concentrated_one():
    classes = np.eye(2)[np.arange(40) % 2]
    ideal = kernel_diagnostics(classes @ classes.T, classes, Z)
    assert (ideal["alignment"], ideal["effective_rank"]) == pytest.approx((1, 2))
    assert ideal["concentration"] == pytest.approx(0.25, abs=0.001)
    blind = kernel_diagnostics(np.eye(40), classes, Z)
    assert (blind["alignment"], blind["effective_rank"]) == pytest.approx((39**-0.5, 40))
    assert blind["concentration"] == 0
    assert kernel_diagnostics(np.ones((40, 40)), Z[:, 0], Z)["alignment"] == 0


def test_the_geometric_difference_is_small_for_a_classical_kernel_alone():
    rbf, other = fitted("rbf_kernel").gram(Z), np.cos(9 * (Z[:, :1] - Z[:, 0])) ** 2
    assert kernel_diagnostics(rbf, Z[:, 0], Z)["geometric_difference"] < 1.1
    assert kernel_diagnostics(other, Z[:, 0], Z)["geometric_difference"] > 3
    root = sqrtm(fitted("laplacian_kernel").gram(Z)).real
    expected = np.linalg.norm(root @ np.linalg.inv(rbf + 0.01 * np.eye(40)) @ root, 2) ** 0.5
    assert geometric_difference(rbf, root) == pytest.approx(expected)
