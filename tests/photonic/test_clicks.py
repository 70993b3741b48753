from math import comb

import numpy as np
import pytest
from support.optics import (
    brute_force_clicks,
    inclusion_exclusion_clicks,
    perceval_clicks,
    permanent,
    unitary,
)

from qreferee.simulators.photonic.counts import DEVICES, IDEAL, Noise
from qreferee.simulators.photonic.member import click_patterns, haar_unitaries, simulate_phases

ASCELLA, BELENOS = DEVICES["ascella"].noise, DEVICES["belenos"].noise
HALF = Noise(indistinguishability=0.5)

# fmt: off
FIXTURES = [
    (2, IDEAL, 0.513182952,
     [0.142436320, 0.417137146, 0.249610299, 0.102677270, 0.015858934, 0.072280031]),
    (2, HALF, 0.634887214,
     [0.089259966, 0.304978750, 0.340971793, 0.069038785, 0.061712152, 0.134038553]),
    (2, ASCELLA, 3.41144317e-4,
     [0.123027737, 0.371787506, 0.283497232, 0.089730240, 0.033490981, 0.098466303]),
    (3, IDEAL, 0.151553628, [0.130318534, 0.477321040, 0.268312961, 0.124047465]),
    (3, HALF, 0.283169161, [0.193980281, 0.324858326, 0.346650476, 0.134510917]),
    (3, BELENOS, 6.05571077e-5, [0.197067574, 0.290789382, 0.330302632, 0.181840412]),
]
# fmt: on


def random_step(m, n, noise=IDEAL, depth=1):
    """A random circuit's unitary, and the simulator's q for it."""
    rng = np.random.default_rng([m, n, depth])
    mixers, phases = haar_unitaries(rng, depth + 1, m), rng.uniform(-40, 40, (3, depth * m))
    trace = simulate_phases(mixers, phases, n, noise)
    return unitary(mixers, phases[-1]), trace.probabilities[-1] * trace.kept[-1]


def assert_same_clicks(ours, theirs, tolerance):
    np.testing.assert_allclose(ours / ours.sum(), theirs / theirs.sum(), rtol=0, atol=tolerance)
    assert ours.sum() == pytest.approx(theirs.sum(), rel=100 * tolerance, abs=0)


@pytest.mark.parametrize(("n", "noise", "kept", "probabilities"), FIXTURES)
def test_fourier_fixtures(n, noise, kept, probabilities):
    fourier = 1j ** np.outer(range(4), range(4)) / 2
    trace = simulate_phases([fourier, fourier], [[0, 0.3, 1.1, 2.0]], n, noise)
    np.testing.assert_allclose(trace.probabilities[0], probabilities, rtol=0, atol=1e-8)
    assert trace.kept[0] == pytest.approx(kept, rel=1e-6)


@pytest.mark.parametrize("m", [1, 2, 3, 5, 7, 8, 9, 11, 16, 17])
def test_every_photon_number_matches_brute_force(m):
    for n in range(1, min(m, 6 if m < 10 else 3) + 1):
        matrix, ours = random_step(m, n, depth=1 + (m + n) % 3)
        assert_same_clicks(ours, brute_force_clicks(matrix, n), 1e-13)


@pytest.mark.parametrize(("m", "n", "depth"), [(12, 2, 1), (12, 3, 2), (20, 3, 3), (9, 7, 1)])
def test_ideal_clicks_match_perceval(m, n, depth):
    matrix, ours = random_step(m, n, depth=depth)
    assert_same_clicks(ours, perceval_clicks(matrix, n), 1e-12)


@pytest.mark.parametrize(("m", "n"), [(3, 1), (11, 2), (7, 3), (5, 4), (3, 3)])
@pytest.mark.parametrize(
    "noise",
    [
        Noise(indistinguishability=0),
        Noise(g2=0.3),
        Noise(transmittance=0.3, brightness=0.6),
        Noise(0.7, 0.6, 0.4, 0.8),
    ],
)
def test_noisy_clicks_match_perceval(m, n, noise):
    matrix, ours = random_step(m, n, noise)
    assert_same_clicks(ours, perceval_clicks(matrix, n, noise), 1e-10)


@pytest.mark.parametrize("noise", [ASCELLA, BELENOS])
@pytest.mark.parametrize(("m", "n", "tolerance"), [(11, 2, 1e-11), (7, 3, 1e-9), (5, 4, 1e-6)])
def test_devices_match_perceval_and_exact_arithmetic(m, n, tolerance, noise):
    matrix, ours = random_step(m, n, noise)
    assert_same_clicks(ours, inclusion_exclusion_clicks(matrix, n, noise), 1e-13)
    # Under heavy loss it is Perceval that strays from the exact sum.
    assert_same_clicks(ours, perceval_clicks(matrix, n, noise), tolerance)


def test_heavy_loss_costs_no_precision():
    matrix, ours = random_step(8, 6, Noise(indistinguishability=0, transmittance=1e-4))
    classical = [permanent(abs(matrix[list(modes), :6]) ** 2) for modes in click_patterns(8, 6)]
    assert_same_clicks(ours, np.array(classical) * 1e-24, 1e-11)


def test_faint_noise_is_near_ideal():
    faint = Noise(g2=1e-13, transmittance=0.02)
    assert_same_clicks(random_step(10, 5, faint)[1], random_step(10, 5)[1] * 0.02**5, 1e-10)


def test_twelve_photons_pass_through_a_permutation():
    shift = np.roll(np.eye(14), 2, axis=0)
    trace = simulate_phases([np.eye(14), shift], np.ones((1, 14)), 12)
    np.testing.assert_allclose(trace.probabilities[0], np.eye(comb(14, 12))[-1], atol=1e-14)


def test_bunched_photons_leave_nothing_to_keep():
    with pytest.raises(ValueError, match="no pattern of 2 clicks can occur at step 0"):
        simulate_phases([np.eye(2), np.array([[1, 1], [1, -1]]) / 2], [[0, 0]], 2)


def test_phases_of_the_wrong_shape_are_refused():
    with pytest.raises(ValueError, match=r"phases must be \(steps, 3\)"):
        simulate_phases([np.eye(3)] * 2, np.zeros((5, 4)), 2)
