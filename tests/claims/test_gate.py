from dataclasses import replace

import pytest
from support.projects import TINY
from support.worlds import findings, world

from qreferee.protocol.history import touched_claims

GATE = {"kind": "gate", "arm": "ising", "against": "rff", "threshold": 0.005}
LATER = TINY["claims"]["advantage"] | {"gate": "door"}
DATASETS = dict.fromkeys(("easy", "hard"), TINY["datasets"]["digits"])


def evidence_for(on_validation, claims=None, **gate):
    """The arm leads by 0.1 on test rows, and on validation rows by what is given."""
    evidence = world(
        lambda _, variant: 0.8 if variant.arm == "ising" else 0.7,
        rows=1000,
        datasets=DATASETS,
        claims={"later": LATER, "door": GATE | gate} | (claims or {}),
    )
    ledger = evidence.ledger
    ledger["score"] = 0.7 + (ledger["arm"] == "ising") * ledger["dataset"].map(on_validation)
    return evidence


SHUT = {"easy": 0.004, "hard": -0.1}


@pytest.mark.parametrize("when_shut", ["stop", "explore"])
def test_one_slice_at_the_threshold_opens_the_gate(when_shut):
    found = findings(evidence_for({"easy": -0.1, "hard": 0.005}, when_shut=when_shut))
    assert found["door"].sentence.startswith("The gate is open")
    assert (found["later"].verdict, found["later"].exploratory) == ("supported", False)


def test_a_shut_gate_stops_later_claims_whatever_the_test_rows_say():
    found = findings(evidence_for(SHUT))
    assert found["door"].verdict == "unsupported"
    assert found["later"].verdict == "not tested"
    assert [piece.estimate for piece in found["later"].slices] == [None]


def test_a_shut_gate_can_let_them_go_on_as_exploratory():
    later = findings(evidence_for(SHUT, when_shut="explore"))["later"]
    assert (later.verdict, later.exploratory) == ("supported", True)
    assert "'door' is shut" in later.remarks[0]


def test_only_the_named_data_sets_can_open_it():
    evidence = evidence_for({"easy": 0.1, "hard": 0}, only={"dataset": ["hard"]})
    assert findings(evidence)["later"].verdict == "not tested"


def test_an_unequal_budget_cannot_open_it():
    evidence = evidence_for({"easy": 0.1, "hard": 0})
    cut = evidence.ledger.query("not (arm == 'rff' and trial == 2)")
    found = findings(replace(evidence, ledger=cut))
    assert "same trials" in found["door"].sentence
    assert found["later"].verdict == "not tested"


@pytest.mark.parametrize(("error", "verdict"), [(0.9, "supported"), (1.1, "unsupported")])
def test_a_lower_error_opens_it(error, verdict):
    evidence = world(
        lambda _, variant: error if variant.arm == "ising" else 1,
        metric="rmse",
        claims={"door": GATE | {"threshold": 0.1}},
    )
    assert findings(evidence)["door"].verdict == verdict


def test_an_open_gate_behind_a_shut_one_passes_the_mark_on():
    outer = {"outer": GATE | {"when_shut": "explore"}}
    found = findings(evidence_for(SHUT, outer, threshold=0, gate="outer"))
    assert found["door"].verdict == "supported"
    assert found["later"].exploratory


def test_a_stopped_claim_still_counts_in_its_family():
    family = {
        "later": LATER | {"family": "all"},
        "free": TINY["claims"]["advantage"] | {"family": "all"},
    }
    opened, shut = (findings(evidence_for(SHUT, family, threshold=t))["free"] for t in (0, 1))
    assert shut == opened


def test_amending_a_gate_touches_the_claims_behind_it():
    before, after = (
        evidence_for(SHUT, threshold=threshold).experiment.model_dump(mode="json")
        for threshold in (0.005, 0.001)
    )
    assert touched_claims(before, after, models_changed=False) == ["later", "door"]


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        ({"later": LATER | {"gate": "dor"}}, "claims.later.gate: .*did you mean 'door'"),
        ({"door": TINY["claims"]["advantage"]}, "claims.later.gate: no claim has `kind: gate`"),
        ({"door": GATE | {"gate": "door"}}, "claims.door.gate: 'door' would wait on itself"),
    ],
)
def test_a_broken_chain_of_gates_is_refused(claims, message):
    with pytest.raises(ValueError, match=message):
        evidence_for(SHUT, claims)
