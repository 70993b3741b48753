"""Figures of the published photonic study, under its own protocol, faults included."""

import numpy as np
import pytest
from support.series_readout import nrmse, task

from qreferee.models.photonic_reservoir import PhotonicReservoir
from qreferee.models.series_maps import (
    EchoStateNetwork,
    fourier_features,
    leaky_average,
    monomials,
    windows,
)

SEEDS = range(42, 47)
NARMA = {order: {"source": "narma", "order": order} for order in (5, 10, 20)}
SP500 = {"source": "sp500_rv"}


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.fixture
def scores(request):
    """Score a feature map on each seed, which serves for the data and the model alike."""

    def score(entry, features, seeds=SEEDS):
        if entry["source"] in ("santa_fe", "sp500_rv"):
            request.getfixturevalue("mirror")
        tasks = {seed: task(seed=seed, **entry) for seed in seeds}
        return [nrmse(features(z, seed), y) for seed, (z, y) in tasks.items()]

    return score


def small(z, seed, **settings):
    model = PhotonicReservoir(copies=2, random_state=seed, **settings)
    return np.hstack([model.fit_transform(z), windows(z, 20)])


def tuned(settings, block, extra_leaks=0, ratio=1.0):
    def features(z, seed):
        model = PhotonicReservoir(**settings, random_state=seed).fit(z)
        raw = [trace.probabilities for trace in model.trace(z)]
        rates = settings["leak"] * ratio ** np.arange(1, extra_leaks + 1)
        slow = [leaky_average(p, rate, 1 / p.shape[1]) for p in raw for rate in rates]
        # Switching feedback off also removed the leak.
        own = [model.transform(z)] if settings["feedback"] else raw
        return np.hstack([*own, *slow, windows(z, block)])

    return features


def optics(*values):
    names = ("n_modes", "n_photons", "copies", "depth", "leak", "gain", "feedback", "window")
    return dict(zip(names, values, strict=True))


@pytest.mark.parametrize(
    ("entry", "published"),
    [
        (NARMA[5], 0.3801),
        (NARMA[10], 0.4446),
        (NARMA[20], 0.4495),
        ({"source": "mackey_glass"}, 0.6176),
        ({"source": "lorenz"}, 0.9187),
        ({"source": "channel"}, 0.1720),
        ({"source": "henon"}, 0.9845),
        ({"source": "parity"}, 0.9999),
        ({"source": "santa_fe"}, 0.4452),
        (SP500, 0.6957),
    ],
)
def test_linear(scores, entry, published):
    found = scores(entry, lambda z, _: windows(z, 40))
    assert np.median(found) == pytest.approx(published, abs=1e-4)


@pytest.mark.parametrize(
    ("entry", "width", "degree", "published"),
    [
        (NARMA[5], 16, 2, 0.0161),
        (NARMA[10], 26, 2, 0.1763),
        long(NARMA[20], 24, 2, 0.4741),
        long({"source": "mackey_glass"}, 23, 3, 0.0204),
        ({"source": "channel"}, 8, 2, 0.1512),
        ({"source": "henon"}, 7, 3, 0.8425),
        long({"source": "santa_fe"}, 15, 3, 0.0946),
        (SP500, 4, 2, 0.6974),
    ],
)
def test_polynomial(scores, entry, width, degree, published):
    found = scores(entry, lambda z, _: monomials(windows(z, width), degree))
    assert np.median(found) == pytest.approx(published, abs=1e-4)


@pytest.mark.parametrize(
    ("entry", "units", "settings", "published"),
    [
        long(NARMA[5], 500, (0.928126, 0.627297, 0.0299556, 0.589164), 0.0160),
        long(NARMA[10], 1000, (0.96886, 0.85110, 0.061662, 0.298827), 0.2244),
        (NARMA[20], 200, (0.994646, 1.023205, 0.0118623, 0.372125), 0.4622),
        long(SP500, 500, (0.331577, 0.164438, 0.456017, 0.000844517), 0.7482),
    ],
)
def test_echo_state_network(scores, entry, units, settings, published):
    named = dict(
        zip(("leak", "spectral_radius", "input_scaling", "sparsity"), settings, strict=True)
    )

    def features(z, seed):
        return np.hstack([z, EchoStateNetwork(units, seed=seed, **named).transform(z)])

    assert np.median(scores(entry, features)) == pytest.approx(published, abs=5e-4)


@pytest.mark.parametrize(
    ("entry", "size", "gamma", "width", "published"),
    [
        (NARMA[5], 600, 0.00100136, 14, 0.0195),
        long(NARMA[10], 1200, 0.0015115, 23, 0.1887),
        long(NARMA[20], 1200, 0.0037534, 24, 0.4395),
        long(SP500, 600, 0.00793513, 9, 0.7054),
    ],
)
def test_fourier_features(scores, entry, size, gamma, width, published):
    found = scores(entry, lambda z, seed: fourier_features(windows(z, width), size, gamma, seed))
    assert np.median(found) == pytest.approx(published, abs=5e-4)


@pytest.mark.parametrize(
    ("seed", "published"),
    [(42, 0.08226), long(43, 0.08438), long(44, 0.13439), long(45, 0.09580), long(46, 0.09369)],
)
def test_tuned_reservoir_on_narma_10(scores, seed, published):
    features = tuned(optics(24, 2, 5, 2, 0.27551, 0.016337, 0, 13), 27, 1, 0.38452)
    assert scores(NARMA[10], features, [seed]) == pytest.approx([published], abs=1e-4)


@pytest.mark.long
@pytest.mark.parametrize(
    ("entry", "settings", "stage", "published"),
    [
        (NARMA[5], (24, [2, 3], 8, 3, 0.50087, 0.010977, 0.015506, 11), (25,), 0.0088),
        (SP500, (16, [2, 3], 2, 1, 0.63543, 0.019109, 0.047274, 8), (4, 3, 0.64214), 0.6993),
        (
            {"source": "mackey_glass"},
            (8, 2, 8, 2, 0.84502, 0.44019, 0.013151, 2),
            (29, 3, 0.34005),
            0,
        ),
    ],
)
def test_tuned_reservoir_medians(scores, entry, settings, stage, published):
    found = scores(entry, tuned(optics(*settings), *stage))
    assert np.median(found) == pytest.approx(published, abs=1e-4)


def test_the_same_averaging_lets_a_polynomial_match_the_reservoir(scores):
    def features(z, _):
        products = monomials(windows(z, 13), 2)
        return np.hstack([products, leaky_average(products, 0.10594), windows(z, 27)])

    assert np.median(scores(NARMA[10], features)) == pytest.approx(0.0819, abs=1e-4)


def test_a_cubic_solves_parity(scores):
    assert np.median(scores({"source": "parity"}, lambda z, _: monomials(windows(z, 6), 3))) < 1e-10


@pytest.mark.parametrize(
    ("seed", "noise", "published"),
    [
        (42, {}, 0.24792),
        (43, {}, 0.29869),
        (44, {}, 0.27203),
        (42, {"indistinguishability": 0.5}, 0.24843),
        (42, {"g2": 0.3}, 0.24976),
        (42, {"device": "ascella"}, 0.24829),
        (42, {"device": "belenos"}, 0.24649),
    ],
)
def test_small_reservoir_under_noise(seed, noise, published):
    z, y = task("narma", 42)
    assert nrmse(small(z, seed, **noise), y) == pytest.approx(published, abs=1e-4)


@pytest.mark.parametrize(
    ("order", "settings", "published", "tolerance"),
    [
        (20, {"window": 25}, 0.4528, 1e-3),
        (10, {"coincidences": 30_000}, 0.336, 0.04),
    ],
)
def test_small_reservoir_on_ascella(order, settings, published, tolerance):
    z, y = task("narma", 42, order=order)
    found = [nrmse(small(z, seed, device="ascella", **settings), y) for seed in SEEDS[:3]]
    assert np.mean(found) == pytest.approx(published, abs=tolerance)


def test_three_distinguishable_photons():
    z, y = task("narma", 42)
    settings = {"n_modes": 10, "n_photons": 3, "window": 12, "indistinguishability": 0}
    found = [nrmse(small(z, seed, **settings), y) for seed in SEEDS[:3]]
    assert np.median(found) == pytest.approx(0.2225, abs=1e-3)


@pytest.mark.parametrize(
    ("order", "settings", "published"),
    [
        (5, {"window": 8}, 0.128),
        (10, {"window": 12}, 0.265),
        (20, {"window": 25}, 0.470),
        (10, {"feedback": 0}, 0.281),
        (10, {"feedback": 0.3}, 0.276),
        (10, {"feedback": 0.6}, 0.277),
        (10, {"feedback": 1.0}, 0.390),
    ],
)
def test_window_and_feedback_sweeps(scores, order, settings, published):
    found = scores(NARMA[order], lambda z, seed: small(z, seed, **settings), SEEDS[:3])
    assert np.mean(found) == pytest.approx(published, abs=1e-3)


@pytest.mark.parametrize(("feedback", "published"), [(0, 44), (0.3, 72), (0.6, 109), (1.0, 352)])
def test_echo_state_memory(feedback, published):
    memories = []
    for seed in SEEDS[:3]:
        z, _ = task("narma", seed)
        model = PhotonicReservoir(copies=2, feedback=feedback, random_state=seed).fit(z)
        starts = abs(1 / 66 + np.random.default_rng(seed).normal(0, 0.1, (2, 66)))
        state = model.initial_state(starts / starts.sum(axis=1, keepdims=True))
        gaps = (model.advance(z, state)[0] - model.transform(z)).reshape(-1, 2, 66)
        distance = np.linalg.norm(gaps, axis=2).mean(axis=1)
        memories.append(np.argmax(distance < 0.01 * distance.max()))
    assert np.mean(memories) == pytest.approx(published, abs=1)


def test_simulation_and_control_on_the_cloud_split():
    u, y = (part[:600] for part in task("narma", 42))
    z = (u - u[:420].mean()) / u[:420].std()
    arms = [small(z, 42), small(z, 42, feedback=0), windows(z, 20)]
    found = [nrmse(features, y, washout=50, train=420, validation=84) for features in arms]
    assert found == pytest.approx([0.2898, 0.2817, 0.4230], abs=1e-4)
