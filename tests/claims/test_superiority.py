from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.projects import TINY
from support.worlds import findings, world

from qreferee.claims.summary.alarms import alarms
from qreferee.statistics.gap import pool
from qreferee.statistics.verdicts import signed_ruling

ARMS = TINY["arms"] | {"tanh": {"role": "classical", "model": "tanh"}}
BEATS = {"kind": "superiority", "arm": "ising", "against": ["rff", "tanh"]}


def by_arm(**truth):
    return lambda dataset, variant: truth[variant.arm]


def verdict_on(truth, claim=BEATS, **replaced):
    return findings(world(truth, arms=ARMS, claims={"c": claim}, **replaced))["c"]


def test_a_real_gap_is_supported():
    finding = verdict_on(by_arm(ising=0.8, rff=0.7, tanh=0.75))
    (piece,) = finding.slices
    assert (finding.verdict, piece.against) == ("supported", "tanh")
    assert piece.unnamed_rival == "tanh"
    assert piece.ci_low < 0.05 < piece.ci_high


def test_one_better_rival_makes_it_unsupported():
    assert verdict_on(by_arm(ising=0.8, rff=0.6, tanh=0.82)).verdict == "unsupported"


def test_too_few_rows_leave_it_inconclusive():
    assert verdict_on(by_arm(ising=0.8, rff=0.78, tanh=0.7), rows=40).verdict == "inconclusive"


def test_opposite_slices_are_mixed():
    def truth(dataset, variant):
        return {4: 0.6, 8: 0.8}[variant.rank] if variant.arm == "ising" else 0.7

    assert verdict_on(truth, sweep={"rank": [4, 8]}).verdict == "mixed"


@pytest.mark.parametrize(
    ("claim", "left_out"),
    [
        ({}, "3 slices where tanh did not run: a, rank 8; b, rank 4; b, rank 8"),
        ({"only": {"dataset": ["a"]}}, "1 slice where tanh did not run: a, rank 8"),
        ({"only": {"dataset": ["a"], "rank": [4]}}, None),
        (
            {"kind": "gate", "threshold": 0, "only": {"rank": [4]}},
            "1 slice where tanh did not run: b, rank 4",
        ),
        ({"kind": "operating_point"}, "2 slices where tanh did not run: b, rank 4; b, rank 8"),
    ],
)
def test_slices_without_a_rival_are_named(claim, left_out):
    evidence = world(
        by_arm(ising=0.8, rff=0.7, tanh=0.7),
        rows=100,
        datasets={name: {"source": "digits"} for name in "ab"},
        sweep={"rank": [4, 8]},
        arms=ARMS | {"tanh": ARMS["tanh"] | {"only": {"dataset": ["a"], "rank": [4]}}},
        claims={"c": BEATS | claim},
    )
    finding = findings(evidence)["c"]
    assert len(finding.slices) == 1
    said = [remark for remark in finding.remarks if "leaves out" in remark]
    assert said == [f"The verdict leaves out {left_out}."] * bool(left_out)


def test_a_lower_error_is_a_positive_gap():
    finding = verdict_on(by_arm(ising=1.0, rff=1.2, tanh=1.3), metric="rmse")
    assert finding.verdict == "supported"
    assert finding.slices[0].estimate == pytest.approx(0.182, abs=0.03)


@pytest.mark.parametrize(("rival", "verdict"), [(0.8, "supported"), (0.9, "unsupported")])
def test_equivalence(rival, verdict):
    claim = {"kind": "equivalence", "arm": "ising", "against": "rff", "margin": 0.03}
    assert verdict_on(by_arm(ising=0.8, rff=rival, tanh=0.5), claim).verdict == verdict


def test_equivalence_to_one_rival_and_not_to_another_is_mixed():
    claim = BEATS | {"kind": "equivalence", "margin": 0.03}
    found = verdict_on(by_arm(ising=0.8, rff=0.8, tanh=0.5), claim)
    assert found.verdict == "mixed"
    assert "ising differs from each of rff and tanh" in found.sentence
    assert [piece.unnamed_rival for piece in found.slices] == [None, None]


def test_a_family_is_adjusted_together():
    def adjusted(**family):
        claims = {name: BEATS | {"against": [name]} | family for name in ("rff", "tanh")}
        evidence = world(by_arm(ising=0.8, rff=0.7, tanh=0.79), arms=ARMS, claims=claims)
        return findings(evidence)["rff"].slices[0].p_adjusted

    assert adjusted(family="both") == pytest.approx(2 * adjusted())


@pytest.mark.parametrize(
    ("audit", "spoil"),
    [
        ("same trials", lambda rows: rows[rows["chosen"]]),
        ("same width", lambda rows: rows.assign(width=17)),
        ("same inputs", lambda rows: rows.assign(inputs_digest="others")),
        ("same readout", lambda rows: rows.assign(readout="other")),
    ],
)
def test_a_ledger_that_breaks_parity_keeps_a_claim_from_support(audit, spoil):
    evidence = world(by_arm(ising=0.8, rff=0.7))
    rival = evidence.ledger["arm"] == "rff"
    ledger = pd.concat([evidence.ledger[~rival], spoil(evidence.ledger[rival])])
    (piece,) = findings(replace(evidence, ledger=ledger))["advantage"].slices
    assert piece.verdict == "inconclusive"
    assert audit in piece.reason


def raised(evidence):
    return {alarm.name for alarm in alarms(evidence)}


def test_each_alarm_sounds_only_for_its_cause():
    linear = {"role": "challenger", "model": "linear", "all_columns": False}
    arms = TINY["arms"] | {"linear": linear}
    healthy = world(by_arm(ising=0.8, rff=0.8, linear=0.7), arms=arms)
    assert raised(healthy) == set()
    assert raised(world(by_arm(ising=0.8, rff=0.6, linear=0.7), arms=arms)) == {"weak rival"}

    ledger = healthy.ledger
    assert raised(replace(healthy, ledger=ledger.assign(constant_features=2))) == {
        "constant features"
    }
    at_edge = ledger["setting"].where(
        ledger["arm"] != "ising", '{"gain": 1.49, "time": 1, "coupling": 0.5}'
    )
    assert raised(replace(healthy, ledger=ledger.assign(setting=at_edge))) == {"edge of range"}
    at_limit = at_edge.str.replace("1.49", "0.5").str.replace('"coupling": 0.5', '"coupling": 0')
    assert raised(replace(healthy, ledger=ledger.assign(setting=at_limit))) == set()
    repeated = {"digits": healthy.scored["digits"].assign(in_training=True)}
    assert raised(replace(healthy, scored=repeated)) == {"repeated rows"}


def test_the_sentence_names_the_rival_that_decided_it():
    truth = by_arm(ising=0.8, rff=0.6, tanh=0.82)
    assert verdict_on(truth).sentence.endswith(
        "The gap is to tanh, the hardest rival on test rows."
    )
    assert "hardest" not in verdict_on(truth, BEATS | {"against": "rff"}).sentence

    def by_rank(dataset, variant):
        return 0.8 if variant.arm == {4: "rff", 6: "tanh", 8: "tanh"}[variant.rank] else 0.6

    found = verdict_on(by_rank, sweep={"rank": [4, 6, 8]})
    assert found.sentence.endswith("hardest rival on test rows: tanh in 2 and rff in 1.")


def test_a_gap_in_accuracy_stops_at_what_is_possible():
    evidence = world(by_arm(ising=0.8, rff=0.7), rows=40, seeds=[1, 2])
    hits = np.array([[1.0] * 40, [0.0] * 40])
    gap = evidence.contrast("digits", [1, -1], [hits, 1 - hits])
    assert (gap.ci_low, gap.ci_high) == gap.interval(0.9) == (-1, 1)
    assert pool([gap, gap]).ci_high == 1
    assert gap.rescaled(2).ci_high == 2
    assert evidence.contrast("digits", [1, -1, -1, 1], [hits, 1 - hits] * 2).limit == 2
    assert evidence.contrast("digits", [1, -1], [hits, 1 - hits], most=np.inf).ci_high > 12
    ruling = signed_ruling(gap, min_effect=0.015, p_adjusted=1)
    assert ruling.verdict == "inconclusive"
    assert "-1.000 to +1.000" in ruling.reason and "a gap of any size" in ruling.reason
