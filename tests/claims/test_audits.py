"""Each audit fails when what ran was unfair, and then no claim is supported."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.projects import TINY
from support.worlds import findings, world

from qreferee.claims.summary.answer import answer
from qreferee.claims.summary.overview import overview

ISING = TINY["arms"]["ising"]
ARMS = TINY["arms"] | {
    "uncoupled": ISING | {"role": "control", "coupling": 0},
    "svm": {"role": "challenger", "model": "rbf_svm"},
}


def beats(*against):
    return {"kind": "superiority", "arm": "ising", "against": list(against)}


def winning(**replaced):
    return world(lambda _, variant: 0.9 if variant.arm == "ising" else 0.6, **replaced)


def with_rival(evidence, table, **columns):
    """The evidence as if the rival's rows of `table` had recorded these values."""
    rows = getattr(evidence, table).copy()
    rows.loc[rows["variant"].str.startswith("rff"), list(columns)] = list(columns.values())
    return replace(evidence, **{table: rows})


@pytest.mark.parametrize(
    ("table", "columns", "audit"),
    [
        ("ledger", {"readout": "another"}, "same readout"),
        ("ledger", {"width": 17}, "same width"),
        ("ledger", {"rows_digest": "others"}, "same inputs"),
        ("ledger", {"inputs_digest": "others"}, "same inputs"),
        ("results", {"fitted_rows": 999}, "equal rows"),
    ],
)
def test_an_unfair_record_fails_its_audit(table, columns, audit):
    fair = winning()
    assert findings(fair)["advantage"].verdict == "supported"
    finding = findings(with_rival(fair, table, **columns))["advantage"]
    assert finding.verdict == "inconclusive" and audit in finding.sentence


def test_a_rival_may_have_more_rows():
    evidence = with_rival(winning(), "results", fitted_rows=2000)
    assert findings(evidence)["advantage"].verdict == "supported"


def test_width_and_readout_are_not_said_to_pass_when_no_arm_is_matched():
    evidence = winning(arms={"ising": ISING, "svm": ARMS["svm"]}, claims={"use": beats("svm")})
    assert not {"same width", "same readout"} & {a.name for a in overview(evidence, True).audits}


@pytest.mark.parametrize(("read", "verdict"), [((4, 1), "supported"), ((3, 0), "inconclusive")])
def test_entanglement_needs_a_twin_that_reads_every_input(read, verdict):
    circuit = {"role": "control", "model": "circuit", "code": "c.py:circuit"}
    twins = {twin: circuit | {"twin": twin} for twin in ("mean_field", "gates_removed")}
    arms = {"ising": circuit | {"role": "quantum"}} | twins
    evidence = winning(arms=arms, claims={"entanglement": beats(*twins)})
    counts = (
        evidence.results["variant"].str.split().str[0].map(dict(zip(arms, (4, *read), strict=True)))
    )
    evidence.results["diagnostics"] = [json.dumps({"inputs_read": count}) for count in counts]
    assert findings(evidence)["entanglement"].verdict == verdict


def test_rows_that_move_together_widen_a_verdicts_interval():
    alone = winning(rows=300)
    copied = alone.results.assign(outcomes=[np.repeat(o, 10) for o in alone.results["outcomes"]])
    rows = alone.scored["digits"].reset_index(drop=True)
    rows = rows.loc[rows.index.repeat(10)]

    def width(evidence):
        (piece,) = findings(evidence)["advantage"].slices
        return piece.ci_high - piece.ci_low

    grouped = replace(alone, results=copied, scored={"digits": rows})
    ungrouped = replace(grouped, scored={"digits": rows.assign(unit=np.arange(len(rows)))})
    assert width(grouped) == pytest.approx(width(alone), rel=0.15)
    assert width(grouped) > 1.1 * width(ungrouped)


def opening(accuracies, claims):
    evidence = world(lambda _, variant: accuracies[variant.arm], arms=ARMS, claims=claims)
    return answer(evidence, evidence.experiment.claims, list(findings(evidence).values()))


def test_the_answer_follows_the_verdicts():
    claims = {"a": beats("rff", "uncoupled"), "b": beats("uncoupled"), "c": beats("svm")}
    helps, why, use = opening({"ising": 0.8, "rff": 0.7, "uncoupled": 0.7, "svm": 0.9}, claims)
    assert helps.startswith("The quantum part helps")
    assert why.startswith("Entanglement matters")
    assert use.startswith("A practitioner gains nothing")
    helps, why, use = opening({"ising": 0.8, "rff": 0.7, "uncoupled": 0.85, "svm": 0.7}, claims)
    assert helps.startswith("The quantum part does not help") and "without coupling" in helps
    assert why.startswith("Entanglement adds nothing")
    assert use.startswith("A practitioner would use the Ising")


def test_beating_rivals_alone_is_not_called_a_quantum_gain():
    accuracies = {"ising": 0.8, "rff": 0.7, "uncoupled": 0.85, "svm": 0.7}
    (said,) = opening(accuracies, {"advantage": beats("rff")})
    assert "cannot show that the quantum part helps" in said


def test_a_loss_to_a_rival_with_more_rows_decides_nothing():
    evidence = world(lambda _, variant: 0.6 if variant.arm == "ising" else 0.8)
    assert findings(evidence)["advantage"].verdict == "unsupported"
    evidence = world(lambda _, variant: 0.6 if variant.arm == "ising" else 0.8)
    evidence.results.loc[evidence.results["variant"].str.startswith("ising"), "fitted_rows"] = 400
    assert "fewer rows than that rival" in findings(evidence)["advantage"].sentence
