"""Keys, stitching, post-selection and the measures of agreement."""

from dataclasses import replace

import numpy as np
import pytest

from qreferee.hardware import agreement
from qreferee.hardware.rehearsal import Rehearsal
from qreferee.hardware.request import Request, Trajectory
from qreferee.hardware.service import DeviceError
from qreferee.hardware.stitching import Piece, leaky_states, post_select, stitch
from qreferee.models.photonic_reservoir import PhotonicReservoir
from qreferee.simulators.photonic.member import haar_unitaries, simulate_phases

UNITARIES = haar_unitaries(np.random.default_rng(7), 2, 12)
SENT = Trajectory.as_sent(UNITARIES, 2, np.random.default_rng(11).uniform(0, 2 * np.pi, (30, 12)))
REQUEST = Request("sim:slos", SENT, 20_000, 10**7)


@pytest.fixture(scope="module")
def exact():
    return simulate_phases(UNITARIES, SENT.phases, 2).probabilities


def excess(distance):
    return (distance.found - distance.null) / distance.null_variance**0.5


def test_a_key_follows_every_part_of_the_request_but_not_the_last_bits():
    def key(unitaries=UNITARIES, photons=2, phases=SENT.phases):
        return replace(REQUEST, trajectory=Trajectory.as_sent(unitaries, photons, phases)).key

    assert key(UNITARIES + 1e-15, phases=SENT.phases + 1e-13) == REQUEST.key
    changes = ({"platform": "sim:ascella"}, {"samples": 1}, {"shots": 1})
    others = [replace(REQUEST, **change).key for change in changes]
    others += [key(UNITARIES.conj()), key(photons=3), key(phases=SENT.phases + 1e-5)]
    assert len({REQUEST.key, key(phases=SENT.phases[:-1]), *others}) == 8


def piece(start, stop, digest=SENT.digest):
    return Piece(digest, start, [{"step": step} for step in range(start, stop)])


def test_pieces_are_stitched_in_order():
    assert stitch(SENT, [piece(9, 30), piece(0, 9)]) == piece(0, 30).histograms


@pytest.mark.parametrize(
    ("pieces", "message"),
    [
        ([piece(0, 9), piece(9, 30, "elsewhere")], "are of another"),
        ([piece(0, 9), piece(11, 30)], "gap from step 9 to 10"),
        ([piece(1, 30)], "gap from step 0"),
        ([piece(0, 29)], "gap from step 29"),
        ([piece(0, 9), piece(8, 30)], "overlap from step 8"),
        ([piece(0, 31)], "overlap from step 30"),
    ],
)
def test_stitching_refuses(pieces, message):
    with pytest.raises(DeviceError, match=message):
        stitch(SENT, pieces)


def test_post_selection_keeps_exactly_as_many_clicks_as_photons():
    trajectory = Trajectory(np.zeros((2, 3, 3)), 2, np.zeros((2, 3)))
    found = {"1,1,0": 5, "2,1,0": 1, "0,1,1": 7, "2,0,0": 90, "1,1,1": 90, "0,0,1": 90}
    assert post_select(trajectory, [found, {}]).tolist() == [[6, 0, 7], [0, 0, 0]]


def test_replaying_the_phases_as_sent_gives_the_reservoir_its_states():
    u = np.random.default_rng(0).normal(size=(40, 1))
    reservoir = PhotonicReservoir(n_modes=6, gain=2, leak=0.3).fit(u)
    sent = Trajectory.as_sent(
        reservoir.members_[0].interferometers, 2, reservoir.trace(u)[0].phases
    )
    replayed = simulate_phases(sent.interferometers, sent.phases, 2).probabilities
    np.testing.assert_allclose(leaky_states(replayed, 0.3), reservoir.transform(u), atol=1e-6)


def test_a_missing_step_holds_the_state_and_is_not_taken_for_uniform():
    states = leaky_states(np.array([[8, 0], [0, 0], [0, 2]]), 0.5)
    assert states.tolist() == [[0.75, 0.25], [0.75, 0.25], [0.375, 0.625]]


@pytest.mark.parametrize(("kept", "null"), [(20_000, 0.0193), (16_800, 0.0210)])
def test_the_null_follows_the_counts_kept(kept, null, exact):
    rng = np.random.default_rng(0)
    distance = agreement.distance_from_exact(rng.multinomial(kept, exact), exact, rng)
    assert distance.null / distance.steps == pytest.approx(null, abs=3e-4)
    assert distance.null_variance**0.5 / distance.steps == pytest.approx(4e-4, abs=1e-4)


def test_the_excess_is_standard_normal_where_nothing_differs(exact):
    rng, found = np.random.default_rng(1), []
    for _ in range(60):
        few, many = rng.multinomial(300, exact[:12]), rng.multinomial(9000, exact[:12])
        from_exact = agreement.distance_from_exact(few, exact[:12], rng)
        found.append([excess(from_exact), excess(agreement.distance_between(few, many, rng))])
    np.testing.assert_allclose(np.mean(found, axis=0), 0, atol=0.4)
    np.testing.assert_allclose(np.std(found, axis=0), 1, atol=0.3)


def test_a_constant_device_has_no_correlation(exact):
    constant = np.tile(np.rint(1e6 * exact.mean(axis=0)).astype(int), (len(exact), 1))
    assert not agreement.correlations(constant, exact).any()
    distance = agreement.distance_from_exact(constant, exact, np.random.default_rng(0))
    assert distance.found == pytest.approx(agreement.constant_distance(constant, exact), rel=1e-3)


def test_correlations_are_pearsons_over_the_steps_with_counts(exact):
    counts = np.random.default_rng(0).multinomial(2000, exact)
    counts[0] = 0
    expected = [np.corrcoef(a[1:], b[1:])[0, 1] for a, b in zip(counts.T, exact.T, strict=True)]
    np.testing.assert_allclose(agreement.correlations(counts, exact), expected)


def test_a_rehearsal_has_the_noise_and_loss_of_the_platform_named(exact):
    def rehearse(**changes):
        return post_select(SENT, Rehearsal().results(replace(REQUEST, **changes), range(30), ""))

    rng, ideal, noisy = np.random.default_rng(0), rehearse(), rehearse(platform="sim:ascella")
    assert abs(excess(agreement.distance_from_exact(ideal, exact, rng))) < 4
    assert excess(agreement.distance_between(ideal, noisy, rng)) > 20
    assert (noisy.sum(axis=1) == 20_000).all()
    # Two photons at a transmittance of 0.0244: about one detection in a hundred is a coincidence.
    assert 150 < rehearse(platform="sim:ascella", shots=20_000).sum(axis=1).mean() < 260
