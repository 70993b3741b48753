from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from support.projects import TINY
from support.worlds import findings, world

from qreferee.statistics.components import attribute

POLICIES, FAMILIES = ["fixed", "random", "optimised"], ["all_to_all", "chain", "long_range"]
NAIVE = {"naive": True, "trials": 1, "only": {"policy": ["fixed"]}}
ARMS = {
    "ising": TINY["arms"]["ising"] | {"sweep": {"family": FAMILIES}},
    "rff": TINY["arms"]["rff"],
    "rff_naive": TINY["arms"]["rff"] | NAIVE,
    "svm": {"role": "challenger", "model": "rbf_svm"},
}
CLAIM = {"kind": "attribution", "arm": "ising", "against": "rff", "naive": {"rff": "rff_naive"}}


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(
        "qreferee.claims.variance.factorial.attribute", partial(attribute, resamples=200)
    )


def evidence_for(by_policy=0.08, by_family=0.02, claim=None, **replaced):
    def truth(_, variant):
        policy, family = (variant.where.get(axis) for axis in ("policy", "family"))
        gains = by_policy * POLICIES.index(policy or "fixed")
        gains += by_family * FAMILIES.index(family or "all_to_all")
        return 0.6 + gains - 0.1 * variant.naive

    keys = {
        "arms": ARMS,
        "sweep": {"rank": [6], "policy": POLICIES},
        "parity": {"width": 18, "trials": 20},
        "claims": {"cause": CLAIM | (claim or {})},
    }
    return world(truth, rows=1000, **keys | replaced)


def without(trials):
    evidence = evidence_for()
    return findings(replace(evidence, ledger=evidence.ledger.query(f"not ({trials})")))["cause"]


def table(finding, what):
    return next(t.rows for t in finding.exhibits.tables if t.name == f"cause_{what}")


def test_a_naive_arm_is_not_supported_even_on_a_full_budget():
    arms = ARMS | {"ising": ARMS["ising"] | {"naive": True}}
    finding = findings(evidence_for(arms=arms))["cause"]
    assert finding.verdict == "inconclusive" and "(no naive arm)" in finding.sentence


@pytest.mark.parametrize("metric", ["balanced_accuracy", "rmse"])
@pytest.mark.parametrize(
    ("by_policy", "by_family", "verdict"), [(0.08, 0.02, "supported"), (0.02, 0.08, "unsupported")]
)
def test_the_factor_that_matters_is_found(by_policy, by_family, verdict, metric):
    (piece,) = findings(evidence_for(by_policy, by_family, metric=metric))["cause"].slices
    assert piece.verdict == verdict
    assert piece.ci_low < by_policy**2 / (by_policy**2 + by_family**2) < piece.ci_high


def test_without_either_effect_nothing_is_concluded():
    assert findings(evidence_for(0, 0))["cause"].verdict == "inconclusive"


def test_the_reported_mean_squares_equal_statsmodels():
    evidence = evidence_for()
    cells = evidence.cells.query("arm == 'ising'")
    levels = cells["variant"].str.extract(r"policy (?P<policy>\w+), family (?P<family>\w+)")
    anova = anova_lm(ols("score ~ policy * family + C(seed)", cells.join(levels)).fit())
    expected = anova.loc[["policy", "family", "policy:family", "C(seed)", "Residual"]]
    reported = [row[2:4] for row in table(findings(evidence)["cause"], "components")]
    np.testing.assert_allclose(reported, expected[["df", "mean_sq"]])


def test_shrinkage_sets_the_best_tuned_rival_against_the_naive_one():
    finding = findings(evidence_for())["cause"]
    ((*chosen, naive, parity, shrinkage, (low, high)),) = table(finding, "shrinkage")
    assert chosen == ["digits", "optimised, long_range", "rff, optimised", "rff_naive"]
    assert shrinkage == pytest.approx(naive - parity)
    assert low < 0.26 < high


def test_a_dropped_row_leaves_a_design_that_is_refused():
    cell = "ising (rank 6, policy random, family chain)"
    finding = without(f"variant == '{cell}' and seed == 2 and trial > 18")
    assert (finding.verdict, finding.slices[0].estimate) == ("inconclusive", None)
    assert "refused as unbalanced, since 1 of 45 rows" in finding.sentence
    assert table(finding, "budget") == [["digits", 45, 44, 0.9, 1, False]]
    assert [t.name for t in finding.exhibits.tables] == ["cause_budget"]


def test_a_whole_seed_can_be_dropped():
    finding = without("arm == 'rff' and seed == 2 and trial > 10")
    assert finding.verdict == "supported"
    assert "9 of 45 rows were dropped" in finding.sentence
    assert [row[2] for row in table(finding, "components")] == [2, 2, 4, 3, 24]


def test_a_budget_within_the_tolerance_is_kept_but_still_fails_the_audit():
    finding = without("arm == 'ising' and seed == 2 and trial > 19")
    assert table(finding, "budget")[0][2] == 45
    assert finding.verdict == "inconclusive"
    assert "same trials" in finding.sentence


def test_a_narrow_rival_drops_every_row():
    evidence = evidence_for()
    evidence.ledger.loc[evidence.ledger["arm"] == "rff", "width"] = 9
    assert "45 of 45 rows" in findings(evidence)["cause"].sentence


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"dynamics": "families"}, "dynamics: .*did you mean 'family'"),
        ({"dynamics": "policy"}, "dynamics: must be another sweep"),
        ({"only": {"family": ["chain"]}}, "only: .*2 or more values"),
        ({"against": "svm"}, "against: 'svm' has a width of its own"),
        ({"only": {"policy": ["random", "optimised"]}}, "naive: none of these arms"),
    ],
)
def test_what_cannot_be_attributed_is_refused(claim, message):
    with pytest.raises(ValueError, match=f"claims.cause.{message}"):
        evidence_for(claim=claim)
