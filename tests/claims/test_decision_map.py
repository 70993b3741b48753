import pytest
from support.worlds import findings, world

from qreferee.claims.summary.decision_map import with_decision_map
from qreferee.findings import Exhibits, Finding, Slice

CLAIM = {"kind": "superiority", "arm": "ising", "against": ["rff"]}
SCORES = {("a", 4): 0.9, ("a", 6): 0.8, ("b", 4): 0.8, ("b", 6): 0.6}


def ruled():
    evidence = world(
        lambda dataset, variant: SCORES[dataset, variant.rank] if variant.arm == "ising" else 0.7,
        datasets={name: {"source": "digits"} for name in "ab"},
        sweep={"rank": [4, 6]},
        claims={"all": CLAIM, "narrow": CLAIM | {"only": {"dataset": ["b"], "rank": [6]}}},
    )
    return list(findings(evidence).values())


def test_each_claim_is_ruled_on_each_data_set_with_its_closest_call():
    every, narrow = ruled()
    exhibits = with_decision_map(Exhibits(), [every, narrow])
    grid, reasons = exhibits.tables
    assert grid.rows == [
        ["all", "mixed", "supported", "mixed"],
        ["narrow", "unsupported", None, "unsupported"],
    ]
    assert [row[-1] for row in reasons.rows] == [
        f"supported; rank 6 (one of 2): {every.slices[1].reason}",
        f"mixed; rank 6 (one of 2): {every.slices[3].reason}",
        f"unsupported; {narrow.slices[0].reason}",
    ]


def test_one_claim_needs_no_map():
    assert with_decision_map(Exhibits(), ruled()[:1]) == Exhibits()


@pytest.mark.parametrize(
    ("kind", "verdict"),
    [("echo_state", "mixed"), ("kernel_null", "unsupported"), ("gate", "supported")],
)
def test_a_data_set_is_ruled_on_as_its_claim_is(kind, verdict):
    slices = [
        Slice(label=each, verdict=each, reason="", where={"dataset": "a"})
        for each in ("supported", "unsupported")
    ]
    finding = Finding(
        claim="c", kind=kind, verdict=verdict, sentence="", quantity="", slices=slices
    )
    grid, _ = with_decision_map(Exhibits(), [finding, finding]).tables
    assert grid.rows[0] == ["c", verdict, verdict]
