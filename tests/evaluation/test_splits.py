import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qreferee.evaluation.preprocessing import components
from qreferee.evaluation.splits import development_rows, part_sizes, scored_rows

UNCAPPED = (None, None, None)


def table(rows, groups):
    rng = np.random.default_rng(rows)
    units = rng.integers(-(2**63), 2**63, groups)[rng.integers(groups, size=rows)]
    return units, units % 4 == 0


def split(units, held_back, draft, seed):
    sizes = part_sizes(int((~held_back).sum()), int(held_back.sum()), UNCAPPED, draft)
    test, rest = scored_rows(units, held_back, sizes, draft)
    return *development_rows(rest, units, sizes, seed), test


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
    assert part_sizes(5500, 2500, (2000, 1000, 2000), draft=True) == (2000, 1000, 2000)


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
