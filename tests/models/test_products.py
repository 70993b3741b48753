"""Sparse products: what they find unaided, in each family."""

from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.optimize import approx_fprime
from sklearn.linear_model import LinearRegression

from qreferee.errors import ModelError
from qreferee.models.contract import Request, Shape
from qreferee.models.products.arms import ProductKernel, Products, TrainedProducts
from qreferee.models.products.formulas import evaluated
from qreferee.models.products.trained import WaveProducts


def fitted(model, z, y, width):
    task = "regression" if y.dtype == float else "classification"
    return model.build(Request(Shape(*z.shape, width), 0, task, Path())).fit(z, y)


@pytest.mark.parametrize(("inputs", "degree"), [(3, 3), (30, 5), (12, 9), (90, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_it_finds_a_parity_with_a_tenth_of_its_labels_flipped(inputs, degree, seed):
    rng = np.random.default_rng(seed)
    z, hidden = rng.choice([-1.0, 1.0], (300, inputs)), rng.permutation(inputs)[:degree]
    y = (z[:, hidden].prod(axis=1) > 0) ^ (rng.random(300) < 0.1)
    assert fitted(Products(factors="inputs"), z, 1 * y, 4).products_[0] == tuple(sorted(hidden))


@pytest.mark.parametrize("seed", range(5))
def test_it_recovers_a_sum_of_products_of_waves_among_thirty_inputs(seed):
    rng = np.random.default_rng(seed)
    z, new = rng.uniform(-np.pi, np.pi, (2, 400, 30))
    a, b, c, d, e = rng.permutation(30)[:5]

    def truth(x):
        pair = np.cos(x[:, a]) * np.sin(x[:, b])
        return np.sin(x[:, e]) + pair + 2 * pair * np.cos(x[:, c]) * (1 + np.cos(x[:, d]))

    y = truth(z) + rng.normal(size=400) / 10
    found = fitted(Products(), z, y, 6)
    predicted = LinearRegression().fit(found.transform(z), y).predict(found.transform(new))
    assert np.std(predicted - truth(new)) < 0.05


def test_it_tells_three_classes_apart():
    z = np.random.default_rng(0).choice([-1.0, 1.0], (300, 10))
    y = np.where(z[:, 0] > 0, 0, 1 + (z[:, 3] * z[:, 5] > 0))
    assert set(fitted(Products(factors="inputs"), z, y, 3).products_) == {(0,), (3, 5), (0, 3, 5)}


def test_luck_buys_few_products_and_the_columns_then_repeat():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(300, 8))
    found = fitted(Products(strictness=1), z, rng.normal(size=300), 50)
    assert len(found.products_) <= 2
    assert found.transform(z).shape == (300, 50)


@pytest.mark.parametrize("factors", ["encoded", "inputs", "unit_length"])
@pytest.mark.parametrize("model", [Products, ProductKernel, TrainedProducts])
@pytest.mark.parametrize("z", [np.zeros((12, 1)), np.eye(12)[:, :3], 1e9 + np.eye(12)])
def test_awkward_rows_give_numbers(model, factors, z):
    keys = {"steps": 2} if model is TrainedProducts else {}
    found = fitted(model(factors=factors, **keys), z, np.arange(12) % 2, 40)
    answer = next(getattr(found, f) for f in ("transform", "gram", "predict") if hasattr(found, f))
    assert np.isfinite(answer(z)).all()


def test_the_kernel_of_a_parity_is_that_of_its_labels():
    z = np.random.default_rng(0).choice([-1.0, 1.0], (200, 20))
    signs = z[:, :5].prod(axis=1)
    gram = fitted(ProductKernel(factors="inputs"), z, 1 * (signs > 0), 1).gram(z[:50], z)
    standard = (signs - signs.mean()) / signs.std()
    np.testing.assert_allclose(gram, np.outer(standard[:50], standard), atol=1e-9)


@pytest.mark.parametrize(("inputs", "degree", "least"), [(3, 3, 0.95), (30, 5, 0.85)])
def test_trained_products_learn_a_parity_with_the_parameters_asked_for(inputs, degree, least):
    z, new = np.random.default_rng(0).uniform(-1, 1, (2, 500, inputs))
    model = TrainedProducts(row_scale=2.0, weight_decay=1e-5, strictness=1)
    found = fitted(model, z, 1 * (z[:, :degree].prod(axis=1) > 0), 20)
    assert np.mean(found.predict(new) == (new[:, :degree].prod(axis=1) > 0)) > least
    assert 20 <= found.n_parameters_ <= 21


def test_few_parameters_buy_as_many_products_as_they_would_a_circuit_outputs():
    z, new = np.random.default_rng(0).uniform(-3, 3, (2, 300, 5))

    def truth(x):
        return np.sum(np.cos(x) * np.roll(np.cos(x), 1, 1) * np.roll(np.sin(x), 2, 1), axis=1)

    found = fitted(TrainedProducts(), z, truth(z), 8)
    assert found.n_parameters_ == 8
    assert np.std(found.predict(new) - truth(new)) < 0.02


def test_the_trained_layer_has_its_own_gradient():
    rng = np.random.default_rng(0)
    layer = WaveProducts(np.array([0, 0, 0, 1, 2, 2]), rng.normal(size=8))
    x, pull, weights = rng.normal(size=(5, 6)), rng.normal(size=(5, 3)), layer.initial
    expected = approx_fprime(weights, lambda w: np.vdot(pull, layer.forward(x, w)))
    np.testing.assert_allclose(layer.backward(x, weights, pull, False)[0], expected, atol=1e-5)


def test_a_formula_is_zero_outside_its_domain():
    z = np.array([[0.5, 2.0], [3.0, -1.0]])
    found = evaluated(["2*arcsin(x0)", "where(less(x1, 0), -s0, 1)"], ["x0/x1"], z)
    np.testing.assert_allclose(found, [[np.pi / 3, 0], [1, 3]])


@pytest.mark.parametrize("text", ["x0 +", "y", "load(x0)", "x0.T", "sin(x0, x1)", "'a'"])
def test_what_is_no_formula_is_refused(text):
    with pytest.raises(ValidationError, match="formula"):
        Products(angles=[text])


@pytest.mark.parametrize("keys", [{"angles": ["x5"]}, {"candidates": ["c0 s5"]}])
def test_keys_for_a_wider_row_are_refused_by_name(keys):
    with pytest.raises(ModelError, match="candidates"):
        fitted(Products(**keys), np.eye(4), np.arange(4.0), 2)
