import numpy as np
import pytest
from support.projects import TINY
from support.worlds import findings, world

from qreferee.protocol.schema import parse_protocol

ISING = {"role": "quantum", "model": "ising", "n_qubits": 3}
POLICIES = ["fixed", "optimised"]
GRID = {"grid": ISING | {"sweep": {"coupling": [0, 0.5, 1], "policy": POLICIES}}}


def study(arms=GRID, **claim):
    claim = {"kind": "interaction", "arm": "grid"} | claim
    return {"arms": arms, "sweep": {"rank": [6, 12]}, "claims": {"both": claim}}


def additive(interaction):
    """Large main effects, and the interaction that a function gives for each rank."""

    def truth(_, variant):
        coupled, chosen = variant.fixed["coupling"] > 0, variant.policy == "optimised"
        return 0.5 + 0.1 * coupled + 0.15 * chosen + interaction(variant.rank) * coupled * chosen

    return truth


def table(finding, name):
    return next(t.rows for t in finding.exhibits.tables if t.name == f"both_{name}")


def test_a_true_interaction_is_supported_and_estimated():
    finding = findings(world(additive(lambda _: 0.08), **study()))["both"]
    assert finding.verdict == "supported"
    assert [piece.estimate for piece in finding.slices] == pytest.approx([0.08] * 2, abs=0.015)
    assert finding.exhibits.numbers["positive slices"] == 4


def test_main_effects_alone_are_no_interaction():
    finding = findings(world(additive(lambda _: 0), rows=20_000, **study()))["both"]
    assert finding.verdict == "unsupported"
    assert finding.exhibits.numbers["unclear slices"] == 4


def test_a_negative_interaction_is_unsupported_and_pointed_out():
    finding = findings(world(additive(lambda _: -0.08), **study()))["both"]
    assert finding.verdict == "unsupported"
    assert finding.remarks[1].startswith(
        "At coupling 0.5 and 1, the pooled interaction is negative"
    )


def test_opposite_interactions_are_mixed_although_they_cancel():
    finding = findings(world(additive(lambda rank: 0.1 if rank == 6 else -0.1), **study()))["both"]
    assert finding.verdict == "mixed"
    assert (
        sorted(row[-1] for row in table(finding, "by_slice")) == ["negative"] * 2 + ["positive"] * 2
    )


def test_ranks_that_share_their_test_rows_do_not_narrow_the_pooled_interval():
    evidence = world(additive(lambda _: 0.08), **study())
    by_rank = evidence.results["variant"].str.contains("rank 6")
    outcomes = evidence.results["outcomes"].to_numpy(copy=True)
    outcomes[~by_rank] = outcomes[by_rank]
    evidence.results["outcomes"] = outcomes
    finding = findings(evidence)["both"]
    pooled = finding.slices[0]
    assert [pooled.ci_low, pooled.ci_high] == pytest.approx(table(finding, "by_slice")[0][3])


def test_uncoupled_cells_may_come_from_other_arms():
    arms = {
        "grid": ISING | {"sweep": {"coupling": [0.5], "policy": POLICIES}},
        "off": ISING | {"coupling": 0},
        "off_chosen": ISING | {"coupling": 0, "policy": "optimised"},
    }
    replaced = study(arms, uncoupled=["off", "off_chosen"])
    assert findings(world(additive(lambda _: 0.08), **replaced))["both"].verdict == "supported"


def test_the_best_coupling_is_chosen_on_validation_rows_and_falls_with_its_price():
    evidence = world(lambda *_: 0.6, **study(beta={"low": 0, "high": 0.2}))
    gains = {"coupling 0.5": 0.06, "coupling 1": 0.09}
    for spelling, gain in gains.items():
        evidence.ledger.loc[evidence.ledger["variant"].str.contains(spelling), "score"] += gain
    rows = [row for row in table(findings(evidence)["both"], "best_coupling") if "fixed" in row[0]]
    # Ranks 6 and 12 take one and two layers of time 1, so T is 1.5 times the coupling.
    assert [(row[2], row[3]) for row in rows] == [(1, 1.5), (0.5, 0.75), (0, 0)]
    assert [row[1] for row in rows] == pytest.approx([0.04, 0.08, 0.2])
    # On test rows no coupling gains anything, so its utility is its cost.
    assert rows[0][-1] == pytest.approx(-0.04 * 1.5, abs=0.015)


def test_in_regression_the_interaction_is_one_of_log_errors():
    def error(_, variant):
        coupled, chosen = variant.fixed["coupling"] > 0, variant.policy == "optimised"
        return 0.5**coupled * 0.7**chosen * np.exp(-0.2 * coupled * chosen)

    finding = findings(world(error, metric="rmse", **study()))["both"]
    assert finding.verdict == "supported"
    assert finding.slices[0].estimate == pytest.approx(0.2, abs=0.03)
    assert table(finding, "best_coupling")[0][2] == 0.5


@pytest.mark.parametrize(
    ("sweep", "claim", "message"),
    [
        ({"policy": POLICIES}, {}, "arm: 'grid' must be an Ising model with its coupling swept"),
        ({"coupling": [1], "policy": POLICIES}, {}, "uncoupled: on digits, nothing is like"),
        ({"coupling": [0, 1]}, {}, "arm: on digits, nothing is like .* the policy optimised"),
        ({"coupling": [0], "policy": POLICIES}, {}, "needs a coupling above 0"),
        ({"coupling": [0, 1], "policy": POLICIES}, {"beta": {"low": -1, "high": 1}}, "beta.low"),
    ],
)
def test_refusals(sweep, claim, message):
    with pytest.raises(ValueError, match=message):
        parse_protocol(TINY | study({"grid": ISING | {"sweep": sweep}}, **claim))


def test_an_uncoupled_arm_that_differs_in_more_than_coupling_is_refused():
    arms = {
        "grid": ISING | {"sweep": {"coupling": [0.5], "policy": POLICIES}},
        "off": ISING | {"coupling": 0, "steps": 1, "sweep": {"policy": POLICIES}},
    }
    with pytest.raises(ValueError, match="nothing is like"):
        parse_protocol(TINY | study(arms, uncoupled="off"))
