import pytest
from pydantic import ValidationError
from support.shots import ISING, RFF, probed, rows_of
from support.worlds import findings, world

from qreferee.claims.against_rivals import operator_checks
from qreferee.evaluation import operator_weights
from qreferee.evaluation.operator import OperatorLimits

# On six inputs the echo state network costs more than three qubits do, and Fourier features less.
ARMS = {
    "ising": ISING | {"policy": "weighted"},
    "fixed": ISING,
    "esn": {"role": "classical", "model": "esn", "policy": "weighted"},
    "rff": RFF | {"policy": "weighted"},
}


def frontier(score, against="esn", arm="ising", penalty=0.01, **replaced):
    claim = {"kind": "operator_frontier", "arm": arm, "against": against}
    evidence = world(
        lambda _, variant: score if variant.arm == "ising" else 0.7,
        claims={"frontier": claim},
        **{"arms": ARMS} | replaced,
    )
    return probed(evidence, penalty)


def ruled(*arguments, **options):
    return findings(frontier(*arguments, **options))["frontier"]


@pytest.mark.parametrize("penalty", [1e-8, 10])
def test_a_better_and_cheaper_arm_dominates(penalty):
    finding = ruled(0.8, penalty=penalty)
    assert finding.verdict == "supported"
    assert finding.exhibits.numbers == {"dominant data sets": 1}
    rows = {row["Arm"]: row for row in rows_of(finding, "costs")}
    assert [row["On frontier"] for row in rows.values()] == ["yes", "no", "no"]
    assert rows["ising"]["Gain from weights"] == pytest.approx(0.1, abs=0.02)
    # Eight amplitudes take 22 gates and the 18 kept observables; the readout has 4 classes.
    assert rows["ising"]["Multiply-adds"] == 8 * (4 * 22 + 2 * 18) + 18 * 4
    assert {row["Audits failed"] for row in rows_of(finding, "diagnostics")} == {"none"}


def test_a_worse_arm_does_not_dominate():
    assert ruled(0.68).verdict == "unsupported"


def test_a_better_but_dearer_arm_does_not_dominate():
    finding = ruled(0.8, against=["esn", "rff"])
    assert finding.verdict == "unsupported" and "where rff takes 198" in finding.sentence
    assert finding.exhibits.numbers == {"dominant data sets": 0}


def test_shots_are_a_cost_too():
    finding = ruled(0.8, arms=ARMS | {"ising": ARMS["ising"] | {"shots": 16}})
    own, rival = rows_of(finding, "costs")
    assert own["Score"] > rival["Score"] and own["Multiply-adds"] < rival["Multiply-adds"]
    assert (own["On frontier"], rival["On frontier"]) == ("yes", "yes")
    assert finding.verdict == "unsupported"
    assert f"it takes {own['Shots']} shots a row where esn takes 0;" in finding.sentence
    assert finding.exhibits.numbers == {"dominant data sets": 0}


def test_regression_is_ruled_on():
    assert ruled(0.5, metric="rmse").verdict == "supported"


def test_a_violated_constraint_blocks_support(monkeypatch):
    solve = operator_weights.OperatorProblem.solve

    def too_heavy(problem):
        optimum = solve(problem)
        optimum.weights[:] *= 1.1
        return optimum

    monkeypatch.setattr(operator_weights.OperatorProblem, "solve", too_heavy)
    finding = ruled(0.8)
    assert finding.verdict == "inconclusive" and "(norm limits)" in finding.sentence
    assert min(row["L1 slack"] for row in rows_of(finding, "diagnostics")) == pytest.approx(-0.1)


def test_an_unfinished_descent_blocks_support(monkeypatch):
    monkeypatch.setattr(operator_weights, "_MAX_STEPS", 0)
    assert "(local optimum)" in ruled(0.8).sentence


def test_a_primal_solver_that_disagrees_blocks_support(monkeypatch):
    solve = operator_checks.solve_primal
    monkeypatch.setattr(operator_checks, "solve_primal", lambda x, y, ridge: solve(x, y, 2 * ridge))
    assert "(primal–dual agreement)" in ruled(0.8).sentence


def test_a_kernel_that_rounding_makes_indefinite_blocks_support():
    limits = OperatorLimits(jitter=1e-30).model_dump()
    finding = ruled(0.8, parity={"width": 18, "trials": 2, "operator": limits})
    assert finding.verdict == "inconclusive" and "(positive kernel)" in finding.sentence


def test_rivals_must_be_offered_the_weights_too():
    with pytest.raises(ValidationError, match=r"frontier\.against: this breaks parity"):
        frontier(0.8, against="fixed")
