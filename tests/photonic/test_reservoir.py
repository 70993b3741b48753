import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from support.optics import brute_force_clicks, unitary

from qreferee.models.photonic_reservoir import PhotonicReservoir
from qreferee.simulators.photonic import counts
from qreferee.simulators.photonic.member import simulate_phases

SERIES = np.random.default_rng(0).normal(size=(40, 2))
VARIANTS = [{}, {"window": 1}, {"device": "belenos"}, {"coincidences": 500}]


def small(**settings):
    defaults = {"n_modes": 7, "n_photons": [2, 3], "depth": 2, "window": 4, "gain": 0.5}
    return PhotonicReservoir(**defaults | settings).fit(SERIES)


def test_one_member_fixture():
    z = np.array([[1], [-0.5], [0.25]])
    model = PhotonicReservoir(4, 2, leak=0.4, gain=0.5, window=2, random_state=42).fit(z)
    (member,) = model.members_
    assert member.interferometers[0, 0, 0] == pytest.approx(0.144808190 + 0.175238400j, abs=1e-8)
    assert member.input_weights[0] == pytest.approx([0.936299931, -0.766289524], abs=1e-8)
    assert member.feedback_weights[0, 0] == pytest.approx(-0.338527922, abs=1e-8)
    assert member.bias[0] == pytest.approx(4.954145633, abs=1e-8)
    last = [0.160268507, 0.103084371, 0.066978366, 0.108134362, 0.213202291, 0.348332104]
    assert model.transform(z)[-1] == pytest.approx(last, abs=1e-8)


@pytest.mark.parametrize("coincidences", [None, 30, 30_000])
@pytest.mark.parametrize("feedback", [0, 0.3])
def test_the_loop_follows_its_formula(feedback, coincidences):
    model = small(feedback=feedback, coincidences=coincidences)
    padded = np.vstack([np.zeros((3, 2)), SERIES])
    blocks = []
    for member, trace in zip(model.members_, model.trace(SERIES), strict=True):
        size, rng = member.n_patterns, np.random.default_rng(member.seed)
        states = [np.full(size, 1 / size)]
        for t in range(len(SERIES)):
            phases = member.bias + 0.5 * member.input_weights @ padded[t : t + 4].ravel()
            phases += feedback * member.feedback_weights @ (size * states[-1] - 1)
            q = brute_force_clicks(unitary(member.interferometers, phases), member.n_photons)
            p = q / q.sum()
            if coincidences:
                p = rng.multinomial(coincidences, p) / coincidences
            np.testing.assert_allclose(trace.phases[t], phases, rtol=0, atol=1e-11)
            np.testing.assert_allclose(trace.probabilities[t], p, rtol=0, atol=1e-11)
            states.append(0.9 * states[-1] + 0.1 * p)
        blocks.append(states[1:])
    np.testing.assert_allclose(model.transform(SERIES), np.hstack(blocks), rtol=0, atol=1e-12)


@pytest.mark.parametrize("settings", VARIANTS)
def test_chunks_equal_one_run(settings):
    model, state, parts = small(**settings), None, []
    for chunk in np.split(SERIES, [1, 3, 20]):
        model.advance(chunk, state)  # a state can be used twice
        features, state = model.advance(chunk, state)
        parts.append(features)
    np.testing.assert_array_equal(np.vstack(parts), model.transform(SERIES))


@pytest.mark.parametrize("settings", VARIANTS)
def test_a_later_row_changes_no_earlier_feature(settings):
    changed = SERIES.copy()
    changed[25] += 1
    before, after = (small(**settings).fit_transform(series) for series in (SERIES, changed))
    np.testing.assert_array_equal(before[:25], after[:25])
    assert (before[25] != after[25]).any()


def test_full_leak_without_feedback_gives_the_raw_probabilities():
    model = small(leak=1, feedback=0)
    raw = np.hstack([trace.probabilities for trace in model.trace(SERIES)])
    np.testing.assert_array_equal(model.transform(SERIES), raw)


def test_recorded_phases_replay_the_run():
    model = small(device="ascella")
    member, trace = model.members_[1], model.trace(SERIES)[1]
    replay = simulate_phases(member.interferometers, trace.phases, 3, model.noise_)
    np.testing.assert_array_equal(replay.probabilities, trace.probabilities)


def test_members_are_ordered_by_photon_number_then_copy():
    model = small(copies=2, random_state=5)
    features, names = model.transform(SERIES), model.get_feature_names_out()
    assert features.shape[1] == len(names) == counts.feature_count(7, [2, 3], 2) == 112
    assert list(names[[0, 1, 21, -1]]) == ["m0:0,1", "m0:0,2", "m1:0,1", "m3:4,5,6"]
    third = small(n_photons=3, random_state=2005).transform(SERIES)
    np.testing.assert_array_equal(features[:, 42:77], third)


def test_without_feedback_a_starting_state_fades_at_the_leak_rate():
    model = small(n_photons=2, feedback=0)
    start = np.eye(21)[0]
    gap = model.advance(SERIES, model.initial_state([start]))[0] - model.transform(SERIES)
    np.testing.assert_allclose(gap, np.outer(0.9 ** np.arange(1, 41), start - 1 / 21), atol=1e-15)


def test_it_clones_and_takes_any_array_layout():
    model = small()
    rounded = SERIES.round()
    for same in (np.asfortranarray(rounded), rounded.astype(int), rounded.tolist()):
        np.testing.assert_array_equal(clone(model).fit_transform(same), model.transform(rounded))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_photons": 8}, "8 photons need at least 8 modes"),
        ({"n_photons": []}, "n_photons must be a whole number"),
        ({"n_photons": 2.5}, "n_photons must be a whole number"),
        ({"n_modes": 10**9}, "modes is past the limit"),
        ({"n_modes": 60, "n_photons": 10}, "features is past the limit"),
        ({"n_modes": 18, "n_photons": 9, "g2": 0.1}, "multiply-adds a step is past the limit"),
        ({"window": 10**9}, "weights is past the limit"),
        ({"leak": 0}, "leak must be above 0"),
        ({"gain": float("nan")}, "gain must be a finite number"),
        ({"coincidences": 0}, "coincidences must be a whole number"),
        ({"g2": 0.6}, "brightness times g2"),
        ({"transmittance": 0}, "transmittance must be from"),
        ({"device": "ascela"}, "did you mean 'ascella'"),
        ({"device": "ascella", "g2": 0.1}, "give either it or them"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        small(**settings)


def test_bad_calls_are_refused():
    model = small()
    with pytest.raises(NotFittedError):
        PhotonicReservoir().transform(SERIES)
    with pytest.raises(ValueError, match="NaN"):
        model.transform(SERIES * np.nan)
    with pytest.raises(ValueError, match="expecting 2 features"):
        model.transform(SERIES[:, :1])
    with pytest.raises(ValueError, match="state needs"):
        model.advance(SERIES, small(n_modes=6).initial_state())
    with pytest.raises(ValueError, match="phases overflow"):
        small(gain=1e300).transform(SERIES * 1e300)
    with pytest.raises(ValueError, match="in chunks"):
        small(n_modes=24, n_photons=4).transform(np.zeros((100_000, 2)))


def test_counts_load_no_heavy_library():
    code = f"import sys, {counts.__name__}; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_counted_work_and_rates():
    phases, circuit, minors, squares_and_leak = 4 * (2 + 6), 4 * 2 * (16 + 4), 4 * 2 * 6, 4 * 6
    assert counts.multiply_adds(4, 2, inputs=2) == phases + circuit + minors + squares_and_leak
    assert counts.DEVICES["ascella"].coincidence_rate(2) == pytest.approx(47_628.8)
    assert counts.Noise(g2=0.1).pair_probability == pytest.approx(0.055728, abs=1e-6)
