import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from qreferee.models.selection import greedy_columns, random_columns


def ridge_loss(features, targets, penalty):
    standard = scale(features)
    fitted = Ridge(alpha=len(features) * penalty).fit(standard, targets)
    residuals = targets - fitted.predict(standard)
    return (residuals**2).sum() / len(features) + penalty * (fitted.coef_**2).sum()


@pytest.mark.parametrize(("rows", "penalty"), [(60, 1e-3), (60, 1.0), (7, 1e-2)])
def test_greedy_choice_equals_refitting_every_candidate(rows, penalty):
    rng = np.random.default_rng(rows)
    features = rng.normal(size=(rows, 12)) @ rng.normal(size=(12, 12)) * rng.lognormal(size=12) + 5
    targets = rng.normal(size=(rows, 3)) + 2
    chosen = []
    for _ in range(9):
        losses = {
            column: ridge_loss(features[:, [*chosen, column]], targets, penalty)
            for column in set(range(12)) - set(chosen)
        }
        chosen.append(min(losses, key=losses.get))
    assert greedy_columns(features, targets, 9, penalty).tolist() == chosen


def test_duplicates_wait_and_constants_come_last():
    rng = np.random.default_rng(0)
    a, b, rounding = rng.normal(size=(3, 50))
    features = np.column_stack([np.full(50, 0.1), a, a, 1e-17 * rounding, b])
    chosen = greedy_columns(features, (3 * a + b + rounding)[:, None], 5).tolist()
    assert chosen[1] == 4
    assert {chosen[0], chosen[2]} == {1, 2}
    assert set(chosen[3:]) == {0, 3}


def test_an_all_constant_pool_still_gives_different_columns():
    assert greedy_columns(np.ones((5, 3)), np.eye(5), 3).tolist() == [0, 1, 2]


def test_random_columns_are_distinct_and_follow_the_seed():
    columns = random_columns(276, 108, 0)
    assert len(set(columns)) == 108
    assert np.array_equal(columns, random_columns(276, 108, 0))
    assert not np.array_equal(columns, random_columns(276, 108, 1))


def test_bad_requests_are_refused():
    with pytest.raises(ValueError, match="pool's width, 3"):
        random_columns(3, 4, 0)
    with pytest.raises(ValueError, match="2-D"):
        greedy_columns(np.eye(3), np.ones(3), 1)
    with pytest.raises(ValueError, match="finite"):
        greedy_columns(np.full((3, 3), np.nan), np.eye(3), 1)
