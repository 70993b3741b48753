import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from qreferee.statistics.components import attribute, variance_components

STEPS = np.array([-1.0, 0.0, 1.0])


def test_mean_squares_equal_statsmodels():
    scores = np.random.default_rng(0).normal(size=(3, 4, 5))
    frame = pd.DataFrame(list(np.ndindex(scores.shape)), columns=list("ods")).astype(str)
    table = anova_lm(ols("y ~ o * d + s", frame.assign(y=scores.ravel())).fit())
    terms = {
        "operator": "o",
        "dynamics": "d",
        "seed": "s",
        "interaction": "o:d",
        "residual": "Residual",
    }
    found = variance_components(scores)
    assert found.mean_squares == pytest.approx({k: table.mean_sq[v] for k, v in terms.items()})
    assert found.dof == {k: table.df[v] for k, v in terms.items()}


def test_known_components_are_recovered():
    rng = np.random.default_rng(1)
    truth = {
        "operator": (4, (3, 1, 1)),
        "dynamics": (1, (1, 4, 1)),
        "seed": (2, (1, 1, 5)),
        "interaction": (0.5, (3, 4, 1)),
        "residual": (3, (3, 4, 5)),
    }
    found = [
        variance_components(sum(rng.normal(0, v**0.5, shape) for v, shape in truth.values()))
        for _ in range(2000)
    ]
    for name, (variance, _) in truth.items():
        assert np.mean([one.variances[name] for one in found]) == pytest.approx(variance, rel=0.1)


def test_the_share_is_undefined_without_main_effects():
    only_interaction = 0.7 + 0.1 * np.outer(STEPS, STEPS)[:, :, None] * np.ones(5)
    assert variance_components(only_interaction).share is None
    only_seeds = np.ones((3, 3, 1)) * [0.1, 0.7, 0.3]
    assert variance_components(only_seeds).share is None
    assert attribute(np.ones((3, 3, 5, 20))).ci_low is None


def test_an_unbalanced_design_is_refused():
    with pytest.raises(ValueError, match="unbalanced"):
        variance_components([[[1, 2], [1, 2]], [[1, 2], [1]]])
    with pytest.raises(ValueError, match="unbalanced"):
        variance_components([[[1, 2], [1, 2]], [[1, 2], [1, np.nan]]])
    with pytest.raises(ValueError, match="at least 2 of each"):
        variance_components(np.ones((3, 3, 1)))


def design(rng, operator, dynamics, row_sd, seed_sd):
    """Rows and seeds each favour some policies, which is what can fake an operator effect."""
    truth = operator * STEPS[:, None, None, None] + dynamics * STEPS[:, None, None]
    luck = rng.normal(0, row_sd, (3, 1, 1, 100)) + rng.normal(0, seed_sd, (3, 1, 5, 1))
    return truth + luck + rng.normal(0, 0.1, (3, 3, 5, 100))


def test_the_interval_finds_the_factor_that_matters():
    rng = np.random.default_rng(2)
    options = {"strata": np.arange(100) % 4, "balanced": True, "resamples": 200}
    assert attribute(design(rng, 0.3, 0.05, 0.2, 0.02), **options).ci_low > 0.5
    assert attribute(design(rng, 0.05, 0.3, 0.2, 0.02), **options).ci_high < 0.5


def test_cross_validation_widens_the_interval_by_the_root_of_a_quarter_more():
    scores = design(np.random.default_rng(2), 1, 1, 0.2, 0.02)
    plain, folded = (attribute(scores, across_folds=flag, resamples=200) for flag in (False, True))
    ratio = (folded.ci_high - folded.ci_low) / (plain.ci_high - plain.ci_low)
    assert ratio == pytest.approx(1.25**0.5, abs=0.005)


@pytest.mark.parametrize("studies", [40, pytest.param(1000, marks=pytest.mark.long)])
@pytest.mark.parametrize(("row_sd", "seed_sd"), [(0.5, 0), (0, 0.1)])
def test_the_interval_covers_an_even_share(row_sd, seed_sd, studies):
    rng = np.random.default_rng(3)
    found = [
        attribute(design(rng, 0.2, 0.2, row_sd, seed_sd), resamples=200) for _ in range(studies)
    ]
    missed = np.mean([not one.ci_low <= 0.5 <= one.ci_high for one in found])
    print(f"\nshare, row sd {row_sd}, seed sd {seed_sd}: {missed:.1%}")
    assert missed <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / studies)
