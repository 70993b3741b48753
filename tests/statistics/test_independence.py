import numpy as np
import pytest

from qreferee.statistics.independence import shot_independence


def records(rng, rows, shots, repeat=0.0):
    """Biased qubits, two of them locked together; a shot repeats the last with some chance."""
    fresh = np.where(rng.random((rows, shots, 3)) < rng.random((rows, 1, 3)), 1, -1)[
        ..., [0, 0, 1, 2]
    ]
    source = np.where(rng.random((rows, shots)) < repeat, 0, np.arange(shots))
    return fresh[np.arange(rows)[:, None], np.maximum.accumulate(source, axis=1)].astype(np.int8)


@pytest.mark.parametrize(("rows", "shots"), [(20, 32), (2, 1024)])
def test_independent_shots_fail_no_more_often_than_stated(rows, shots):
    rng = np.random.default_rng(0)
    checks = [shot_independence(records(rng, rows, shots), false_alarm=0.05) for _ in range(400)]
    assert np.mean([not check.passed for check in checks]) <= 0.07
    assert np.median([check.effective_shots for check in checks]) > 0.9 * shots


def test_many_short_records_show_no_bias():
    assert shot_independence(records(np.random.default_rng(1), 3000, 32)).passed


@pytest.mark.parametrize("repeat", [0.05, 0.5])
def test_correlated_shots_fail(repeat):
    check = shot_independence(records(np.random.default_rng(2), 100, 1024, repeat))
    assert not check.passed
    assert check.lag_correlations[0] == pytest.approx(repeat, abs=0.01)
    assert check.effective_shots == pytest.approx(1024 * (1 - repeat) / (1 + repeat), rel=0.06)


def test_a_stuck_device_fails():
    assert not shot_independence(records(np.random.default_rng(3), 5, 64, repeat=1)).passed


def test_bad_records_are_refused():
    with pytest.raises(ValueError, match=r"only \+1 and -1"):
        shot_independence(np.zeros((2, 32, 2)))
    with pytest.raises(ValueError, match="at least 8 shots"):
        shot_independence(np.ones((2, 4, 2)))
