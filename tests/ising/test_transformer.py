import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from qreferee.models.ising_reservoir import IsingReservoir
from qreferee.simulators.ising import counts

Z = np.random.default_rng(0).normal(size=(403, 19))


@pytest.mark.parametrize("settings", [{}, {"observables": "optimised"}, {"shots": 8}], ids=str)
def test_scikit_learn_conformance(settings):
    check_estimator(IsingReservoir(3, **settings), on_skip=None)


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), IsingReservoir(3, random_state=0), RidgeClassifier())
    grid = {
        "isingreservoir__gain": [0, 0.5],
        "isingreservoir__observables": ["fixed", "optimised"],
    }
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(
        *load_iris(return_X_y=True)
    )
    assert search.best_params_["isingreservoir__gain"] == 0.5
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"observables": "pool"},
        {"dynamics": "spins", "n_qubits": 20},
        {"dynamics": "haar"},
        {"shots": 16},
        {"channel": "depolarising", "noise": 0.01, "n_qubits": 4},
    ],
    ids=str,
)
def test_a_row_does_not_depend_on_threads_or_position(settings):
    model = IsingReservoir(random_state=0, n_jobs=1, **settings).fit(Z)
    features = model.transform(Z)
    order = np.random.default_rng(1).permutation(len(Z))[:301]
    assert np.array_equal(model.set_params(n_jobs=3).transform(Z[order]), features[order])
    assert np.array_equal(model.transform(Z[6:7]), features[6:7])
    assert np.array_equal(model.transform(np.asfortranarray(Z)), features)


def test_memory_does_not_grow_beyond_the_output():
    model = IsingReservoir(random_state=0, n_jobs=1).fit(Z)
    model.transform(Z)

    def working_bytes(z):
        tracemalloc.start()
        output = model.transform(z).nbytes
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - output

    assert working_bytes(np.tile(Z, (50, 1))) < working_bytes(Z) + 50_000


def test_a_seed_gives_one_hamiltonian_whatever_the_other_settings():
    plain = IsingReservoir(5, random_state=3).fit(Z)
    other = IsingReservoir(5, 0.1, observables="random", dynamics="haar", shots=4, random_state=3)
    assert np.array_equal(other.fit(Z[:, :2]).couplings_, plain.couplings_)
    assert np.array_equal(other.fields_, plain.fields_)
    assert np.abs(plain.fields_ - 1).max() < 0.5

    draws = plain.couplings_ * 5**0.5
    assert 0.5 < np.abs(draws).max() < 1
    distance = np.abs(np.subtract.outer(range(5), range(5))).clip(1)
    for family, weight in {"chain": distance == 1, "long_range": distance**-1.5}.items():
        couplings = clone(plain).set_params(family=family).fit(Z).couplings_
        np.testing.assert_allclose(couplings, draws * weight)


def test_names_and_counts():
    fixed = IsingReservoir().fit(Z).get_feature_names_out()
    pool = IsingReservoir(observables="pool").fit(Z).get_feature_names_out()
    assert len(set(fixed)) == counts.fixed_count(8) == 108
    assert len(set(pool)) == counts.pool_count(8) == 276
    assert list(pool[:108]) == list(fixed)
    assert fixed[0] == "X0"
    assert "Z1Z3" in fixed


def test_optimised_observables_find_the_one_that_is_the_target():
    pool = IsingReservoir(4, observables="pool", random_state=0).fit(Z)
    target = pool.transform(Z)[:, list(pool.get_feature_names_out()).index("Y1Z3")]
    model = IsingReservoir(4, observables="optimised", n_observables=1, random_state=0)
    np.testing.assert_array_equal(model.fit_transform(Z, target)[:, 0], target)
    labels = np.where(target > np.median(target), "high", "low")
    assert list(model.fit(Z, labels).get_feature_names_out()) == ["Y1Z3"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_qubits": 40}, "limit of 22"),
        ({"n_qubits": 13, "dynamics": "haar"}, "limit of 12"),
        ({"n_qubits": 11, "channel": "dephasing", "noise": 0.1}, "limit of 10"),
        ({"n_qubits": 1}, "n_qubits must be a whole number from 2"),
        ({"gain": np.nan}, "gain must be a finite number"),
        ({"gain": 1e308}, "gain"),
        ({"steps": 2.5}, "steps must be a whole number"),
        ({"steps": True}, "steps must be a whole number"),
        ({"n_qubits": 10**400}, "limit of 22"),
        ({"shots": 0}, "shots must be"),
        ({"family": "ring"}, "'chain'"),
        ({"noise": 0.1}, "needs a channel"),
        ({"noise": 0.1, "channel": "dephasing", "dynamics": "haar"}, "no steps"),
        ({"n_observables": 50}, "gives 108 features"),
        ({"observables": "random", "n_observables": 277}, "to 276"),
        ({"observables": "optimised"}, "requires y"),
    ],
    ids=str,
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        IsingReservoir(**settings).fit_transform(Z)


def test_bad_input_and_bad_overwrites_are_refused():
    model = IsingReservoir(3).fit(Z)
    with pytest.raises(ValueError, match="NaN"):
        model.transform(Z * np.nan)
    model.couplings_[0, 1] += 1
    with pytest.raises(ValueError, match="symmetric"):
        model.transform(Z)
    with pytest.raises(ValueError, match="needs a fit at that size"):
        model.set_params(n_qubits=2).transform(Z)


def test_counted_cost():
    assert [counts.layer_count(inputs, 8) for inputs in (1, 16, 17)] == [1, 1, 2]
    # Two qubits, one step: six rotations, one diagonal gate and nine observables.
    assert counts.multiply_adds(2, 4, 1, 9, product_state=True) == 6 * 4 + 9
    assert counts.multiply_adds(2, 4, 1, 9, product_state=False) == 4 * (7 * 4 + 9 * 2)


def test_counts_load_no_array_library():
    code = "import sys, qreferee.simulators.ising.counts; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
