import numpy as np
import pennylane as qml
import pytest
from scipy.stats import chisquare
from sklearn.base import clone
from support import ising_oracle

from qreferee.models.ising_reservoir import IsingReservoir
from qreferee.simulators.ising.observables import measurement_settings, pauli_pool
from qreferee.simulators.sampling import draw_outcomes

ROW = np.array([[0.3, -1.2, 0.8, 0.5, -0.4, 1.1, 0.9]])
# The same state, to rounding, but different content and so independent shots.
COPIES = ROW + 1e-13 * np.arange(20_000)[:, None]
SIMULATIONS = [
    {},
    {"coupling": 0},
    {"dynamics": "spins"},
    {"dynamics": "haar"},
    {"channel": "amplitude_damping", "noise": 0.05},
]


def reservoir(**settings):
    return IsingReservoir(**{"n_qubits": 4, "coupling": 1.5, "random_state": 0} | settings).fit(ROW)


@pytest.mark.parametrize("observables", ["fixed", "random", "pool"])
@pytest.mark.parametrize("settings", SIMULATIONS, ids=str)
def test_means_scatter_about_the_exact_values(settings, observables):
    model = reservoir(shots=200_000, observables=observables, **settings)
    exact = clone(model).set_params(shots=None).fit_transform(ROW)
    errors = (model.transform(ROW) - exact) / np.sqrt((1 - exact**2) / model.shots)
    assert np.abs(errors).max() < 4.5
    assert errors.std() > 0.5


@pytest.mark.parametrize("settings", [{}, {"channel": "depolarising", "noise": 0.02}], ids=str)
def test_covariances_are_those_of_strings_read_together(settings):
    model = reservoir(n_qubits=3, shots=16, **settings)
    names = model.get_feature_names_out()
    matrices = np.array([qml.matrix(ising_oracle.observable(name), range(3)) for name in names])
    rho = ising_oracle.measure(model, ROW, lambda: qml.density_matrix(range(3)))[0]
    means = np.einsum("ij,aji->a", rho, matrices).real
    products = np.einsum("ij,ajk,bki->ab", rho, matrices, matrices).real
    together = np.array([[a[0] == b[0] for b in names] for a in names])
    expected = (products - np.outer(means, means)) * together

    found = np.cov(model.transform(COPIES).T) * model.shots
    assert np.abs(expected - np.diag(expected.diagonal())).max() > 0.3
    np.testing.assert_allclose(found, expected, atol=0.04)


@pytest.mark.parametrize("concentration", [0.05, 1, 1e9])
def test_draws_follow_their_weights(concentration):
    weights = np.random.default_rng(0).dirichlet(np.full(64, concentration)) + 1e-4
    weights[::5] = 0
    outcomes = draw_outcomes(7 * weights[None], np.array([1], np.uint64), 0, 500_000)
    counts = np.bincount(outcomes[0], minlength=64)
    possible = weights > 0
    assert not counts[~possible].any()
    assert chisquare(counts[possible], weights[possible] / weights.sum() * 500_000).pvalue > 1e-3


def test_a_certain_outcome_is_always_drawn():
    model = reservoir(dynamics="none", gain=0, shots=999)
    assert (model.shot_record(ROW, 0) == 1).all()


def test_the_record_is_what_transform_averages_and_is_uncorrelated():
    model = reservoir(shots=4000)
    features = dict(zip(model.get_feature_names_out(), model.transform(COPIES[:5]).T, strict=True))
    for setting, axis in enumerate("XYZ"):
        record = model.shot_record(COPIES[:5], setting)
        assert record.shape == (5, 4000, 4)
        assert np.array_equal(record[..., 2].mean(axis=1), features[f"{axis}2"])
        pair = (record[..., 0] * record[..., 3]).mean(axis=1)
        assert np.array_equal(pair, features[f"{axis}0{axis}3"])
        series = record[..., 0].ravel()
        assert abs(np.corrcoef(series[1:], series[:-1])[0, 1]) < 4 / len(series) ** 0.5
    with pytest.raises(ValueError, match="from 0 to 2"):
        model.shot_record(ROW, 3)


def test_noise_follows_the_seed():
    first, second = (reservoir(dynamics="none", shots=64, random_state=seed) for seed in (0, 1))
    assert np.array_equal(first.transform(ROW), clone(first).fit_transform(ROW))
    assert not np.array_equal(first.transform(ROW), second.transform(ROW))


@pytest.mark.parametrize("count", [1, 20, 108, 276])
def test_every_string_is_read_by_its_setting(count):
    paulis = np.random.default_rng(count).permutation(pauli_pool(8))[:count]
    settings, setting_of = measurement_settings(paulis, 8)
    assert np.array_equal(settings[setting_of, paulis[:, 0]], paulis[:, 1])
    assert np.array_equal(settings[setting_of, paulis[:, 2]], paulis[:, 3])
    assert len(settings) <= min(count, 17)


def test_the_fixed_observables_take_three_settings():
    assert reservoir(n_qubits=8).n_settings_ == 3
