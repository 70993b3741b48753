from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.projects import TINY
from support.worlds import findings, world

from qreferee.claims.against_rivals.parity_gap import ORDER_AUDIT

ARMS = TINY["arms"] | {
    "tanh": {"role": "classical", "model": "tanh"},
    "rff_naive": {"role": "classical", "model": "rff", "naive": True, "trials": 1},
    "tanh_naive": {"role": "classical", "model": "tanh", "naive": True, "trials": 1},
}
CLAIM = {
    "kind": "parity_gap",
    "arm": "ising",
    "against": ["rff", "tanh"],
    "naive": {"tanh": "tanh_naive", "rff": "rff_naive"},
    "alpha": 0.01,
}
ADVANTAGE = {"ising": 0.8, "rff": 0.72, "tanh": 0.7, "rff_naive": 0.6, "tanh_naive": 0.7}


def evidence_for(truth=ADVANTAGE, claim=None, **replaced):
    keys = {"arms": ARMS, "claims": {"gap": CLAIM | (claim or {})}} | replaced
    return world(lambda _, variant: truth[variant.arm], **keys)


def table(finding, what):
    return next(t.rows for t in finding.exhibits.tables if t.name == f"gap_{what}")


def test_a_true_advantage_is_accepted_and_shrinkage_is_estimated():
    finding = findings(evidence_for())["gap"]
    assert (finding.verdict, finding.slices[0].against) == ("supported", "rff")
    for (*_, naive, parity, shrinkage, (low, high)), true in zip(
        table(finding, "shrinkage"), [0.12, 0], strict=True
    ):
        assert shrinkage == pytest.approx(naive - parity)
        assert low < true < high


def test_an_advantage_over_untuned_rivals_alone_is_unsupported():
    finding = findings(evidence_for(ADVANTAGE | {"rff": 0.81}))["gap"]
    assert finding.verdict == "unsupported"
    assert all(row[2] > 0.05 for row in table(finding, "shrinkage"))


def test_errors_are_compared_by_their_log_ratio():
    errors = {"ising": 0.5, "rff": 1, "tanh": 1, "rff_naive": 2, "tanh_naive": 1}
    finding = findings(evidence_for(errors, metric="rmse"))["gap"]
    assert finding.verdict == "supported"
    assert table(finding, "shrinkage")[0][4] == pytest.approx(np.log(2), abs=0.03)


def test_a_naive_comparison_fails_the_audit_however_large_its_gap():
    naive = {"kind": "superiority", "arm": "ising", "against": "rff_naive"}
    (piece,) = findings(evidence_for(claims={"naive": naive}))["naive"].slices
    assert piece.ci_low > 0.15
    assert piece.verdict == "inconclusive"
    assert "same trials" in piece.reason


def test_a_rival_that_lost_a_trial_fails_the_audit():
    evidence = evidence_for()
    cut = evidence.ledger.query("not (arm == 'tanh' and seed == 3 and trial == 2)")
    finding = findings(replace(evidence, ledger=cut))["gap"]
    assert finding.verdict == "inconclusive"
    assert "same trials" in finding.sentence


def test_a_naive_rival_that_wins_on_validation_rows_fails_the_audit():
    finding = findings(evidence_for(ADVANTAGE | {"tanh_naive": 0.71}))["gap"]
    assert finding.verdict == "inconclusive"
    assert ORDER_AUDIT in finding.sentence
    assert "5 of 10 cells" in finding.remarks[0]


def test_a_naive_rival_may_win_on_test_rows():
    evidence = evidence_for(ADVANTAGE | {"tanh_naive": 0.74})
    evidence.ledger.loc[evidence.ledger["arm"] == "tanh_naive", "score"] = 0.69
    finding = findings(evidence)["gap"]
    assert finding.verdict == "supported"
    assert table(finding, "shrinkage")[1][4] < -0.02


def test_with_tuning_seeds_the_order_is_asserted_on_those_alone():
    parity = TINY["parity"] | {"tuning_seeds": [9]}
    evidence = evidence_for(ADVANTAGE | {"tanh_naive": 0.74}, {"alpha": 0.05}, parity=parity)
    ledger = evidence.ledger.assign(search=(evidence.ledger["seed"] - 1) % 3)
    scored, searched = (
        ledger.query("chosen"),
        ledger.query("seed <= 3").assign(seed=9, chosen=False),
    )
    searched.loc[searched["arm"] == "tanh_naive", "score"] = 0.69
    finding = findings(replace(evidence, ledger=pd.concat([searched, scored])))["gap"]
    assert finding.verdict == "supported"
    assert "all 6 cells" in finding.remarks[0]


def test_each_threshold_is_loosened_and_tightened():
    (piece,) = findings(evidence_for())["gap"].slices
    for marginal in ({"min_effect": piece.estimate / 1.05}, {"alpha": piece.p_adjusted * 1.05}):
        (row,) = table(findings(evidence_for(claim=marginal))["gap"], "acceptance")
        assert row[-3:] == [True, True, False]


def test_seeds_that_tie_do_not_count_as_positive():
    evidence = evidence_for(claim={"min_seed_share": 0.95}, seeds=list(range(10)))
    results = evidence.results.set_index(["variant", "seed"])
    results.at[("rff (rank 6)", 0), "outcomes"] = results.at[("ising (rank 6)", 0), "outcomes"]
    finding = findings(replace(evidence, results=results.reset_index()))["gap"]
    assert table(finding, "acceptance")[0][-4:] == [0.9, True, False, False]
    assert "only 90% of seeds" in finding.sentence


@pytest.mark.parametrize(
    ("naive", "message"),
    [
        ({"rff": "rff_naive"}, "a twin for each arm of `against`, and so for 'tanh'"),
        ({"rff": "tanh_naive", "tanh": "rff_naive"}, "needs the model of 'rff'"),
        ({"ising": "rff_naive"}, "not among `against`"),
        ({"rff": "rff", "tanh": "tanh"}, "`naive: true`"),
        ({"rff": "rff_naiv", "tanh": "tanh_naive"}, "did you mean 'rff_naive'"),
    ],
)
def test_wrong_twins_are_refused(naive, message):
    with pytest.raises(ValueError, match=f"claims.gap.naive: .*{message}"):
        evidence_for(claim={"naive": naive})


def test_a_list_of_twins_is_answered_with_the_form_to_use():
    with pytest.raises(ValueError, match="under its rival's name"):
        evidence_for(claim={"naive": ["rff_naive", "tanh_naive"]})
