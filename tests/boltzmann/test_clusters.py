from itertools import product

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from qreferee.statistics.clusters import cluster_bootstrap

DIFFERENCES = np.array([[1, 1, 0], [1, -1, 0], [0, 1, 1], [-1, 1, -1]])


@pytest.mark.parametrize("resample_seeds", [False, True])
def test_against_every_possible_resample(resample_seeds):
    seed_draws = list(product(range(3), repeat=3)) if resample_seeds else [(0, 1, 2)]
    means = np.array(
        [
            DIFFERENCES[np.ix_(rows, columns)].sum() / 12
            for rows in product(range(4), repeat=4)
            for columns in seed_draws
        ]
    )
    pair = {"only": (DIFFERENCES > 0, DIFFERENCES < 0)}
    options = {"replicates": 200_000, "alpha": 0.1, "resample_seeds": resample_seeds}
    effect = cluster_bootstrap(pair, seed=0, **options)["only"]
    assert effect.estimate == 0.25
    assert effect.p_value == pytest.approx(2 * np.mean(means <= 0), abs=0.006)
    assert [effect.ci_low, effect.ci_high] == pytest.approx(np.quantile(means, [0.05, 0.95]))
    assert (effect.treatment_only, effect.control_only, effect.both, effect.neither) == (6, 3, 0, 3)


@pytest.mark.parametrize("seed", range(4))
def test_holm_against_statsmodels(seed):
    rng = np.random.default_rng(seed)
    family = {name: (rng.random((12, 5)) < 0.65, rng.random((12, 5)) < 0.5) for name in "abcd"}
    effects = list(cluster_bootstrap(family, seed=seed, replicates=2000).values())
    adjusted = multipletests([effect.p_value for effect in effects], method="holm")[1]
    assert [effect.holm_p_value for effect in effects] == pytest.approx(adjusted)
    for effect in effects:
        assert effect.holm_low <= effect.ci_low <= effect.ci_high <= effect.holm_high


def test_identical_arms_and_certain_wins():
    wins, losses = np.ones((5, 3)), np.zeros((5, 3))
    family = {"same": (wins, wins), "z": (wins, losses), "a": (losses, wins)}
    effects = cluster_bootstrap(family, seed=0, replicates=99).values()
    assert [(e.p_value, e.holm_rank) for e in effects] == [(1, 3), (0.02, 1), (0.02, 2)]


@pytest.mark.parametrize(
    ("treatment", "options", "message"),
    [
        (np.ones((3, 3)), {}, "share a shape"),
        (np.full((3, 2), np.nan), {}, "0 or 1"),
        (np.ones((3, 2)), {"alpha": 1}, "alpha"),
        (np.ones((3, 2)), {"replicates": 10**9}, "use fewer"),
    ],
)
def test_refusals(treatment, options, message):
    with pytest.raises(ValueError, match=message):
        cluster_bootstrap({"bad": (treatment, np.ones((3, 2)))}, seed=0, **options)
