import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qreferee.evaluation.preprocessing import components
from qreferee.evaluation.splits import CrossValidation, HoldOut

UNCAPPED = (None, None, None)


def table(rows, groups):
    rng = np.random.default_rng(rows)
    units = rng.integers(-(2**63), 2**63, groups)[rng.integers(groups, size=rows)]
    return units, units % 4 == 0


def split(units, held_back, draft, seed):
    frame = pd.DataFrame({"unit": units, "held_back": held_back})
    (fold,) = HoldOut(UNCAPPED, draft).split(frame, seed)
    return fold


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(100, 600), st.integers(30, 2000), st.booleans(), st.integers(0, 2**31))
def test_no_unit_straddles_and_only_a_frozen_study_scores_held_back_rows(rows, groups, draft, seed):
    units, held_back = table(rows, groups)
    train, validation, test = split(units, held_back, draft, seed)
    parts = [set(units[part]) for part in (train, validation, test)]
    assert sum(map(len, parts)) == len(set.union(*parts))
    assert not held_back[train].any() and not held_back[validation].any()
    assert set(test) == set(np.flatnonzero(held_back)) if not draft else not held_back[test].any()


@pytest.mark.parametrize("draft", [True, False])
def test_a_seed_redraws_training_rows_but_not_test_rows(draft):
    units, held_back = table(400, 10**6)
    one, other = (split(units, held_back, draft, seed) for seed in (1, 2))
    assert set(one[0]) != set(other[0])
    assert list(one[2]) == list(other[2])


def test_a_draft_fills_its_test_cap_from_rows_that_nobody_claimed():
    assert HoldOut((2000, 1000, 2000), draft=True).sizes(5500, 2500) == (2000, 1000, 2000)


def labelled(rows, groups):
    units, open_rows = table(rows, groups)
    target = np.where(np.random.default_rng(0).random(rows) < 0.1, "rare", "common")
    return pd.DataFrame({"unit": units, "held_back": ~open_rows, "target": target})


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(200, 600), st.integers(60, 2000), st.booleans(), st.integers(0, 2**31))
def test_folds_score_each_row_once_and_split_no_unit(rows, groups, draft, seed):
    frame = labelled(rows, groups)
    units, held_back = frame["unit"].to_numpy(), frame["held_back"].to_numpy()
    folds = CrossValidation(UNCAPPED, draft, 5).split(frame, seed)
    scored = np.concatenate([fold.test for fold in folds])
    assert sorted(scored) == list(np.flatnonzero(held_back != draft))
    for fold in folds:
        parts = [set(units[part]) for part in fold]
        assert sum(map(len, parts)) == len(set.union(*parts))
        used = sorted(np.concatenate(fold))
        assert used == list(np.flatnonzero(~held_back) if draft else range(rows))


def test_folds_share_a_rare_class_evenly_and_a_seed_redraws_them():
    frame = labelled(400, 10**6)
    one, other = (CrossValidation(UNCAPPED, False, 5).split(frame, seed) for seed in (1, 2))
    rare = [(frame["target"].iloc[fold.test] == "rare").sum() for fold in one]
    assert max(rare) - min(rare) <= 1
    assert set(one[0].test) != set(other[0].test)


@pytest.mark.parametrize("draft", [True, False])
@pytest.mark.parametrize("folds", [None, 4])
def test_no_model_sees_a_later_row_than_it_is_scored_on(draft, folds):
    time = np.arange(400) // 2
    frame = pd.DataFrame({"unit": time, "time": time, "held_back": time >= 60, "target": 0.0})
    splitter = CrossValidation(UNCAPPED, draft, folds) if folds else HoldOut(UNCAPPED, draft)
    found = splitter.split(frame, 1)
    assert len(found) == (folds or 1)
    for train, validation, test in found:
        assert time[train].max() < time[validation].min()
        assert time[validation].max() < time[test].min()
        assert (frame["held_back"].iloc[test] != draft).all()


def test_a_wild_value_does_not_flatten_its_column():
    inputs = pd.DataFrame({"a": np.random.default_rng(0).normal(size=500)})
    inputs.loc[[3, 450], "a"] = 1e12
    z = components(inputs, np.arange(400), None, "each")
    assert np.subtract(*np.percentile(z, [75, 25])) > 0.3
    assert z.max() < 30


@pytest.mark.parametrize("rank", [None, 3])
def test_preprocessing_learns_nothing_from_other_rows(rank):
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame(rng.normal(size=(60, 3)), columns=list("abc"))
    inputs["kind"] = rng.choice(["u", "v", None], 60)
    inputs.loc[::7, "a"] = np.nan
    altered = inputs.copy()
    altered.loc[50:, ["a", "b", "c", "kind"]] = [1e6, np.nan, -1e6, "unseen"]
    before, after = (components(rows, np.arange(40), rank, "each") for rows in (inputs, altered))
    np.testing.assert_array_equal(before[:50], after[:50])
    assert np.isfinite(after).all()
