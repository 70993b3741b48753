import pytest
from support.projects import TINY
from support.worlds import findings, world

from qreferee.findings import Finding
from qreferee.protocol.schema import parse_protocol

BEATS = TINY["claims"]["advantage"]


def test_a_statement_is_the_same_whatever_the_verdict_and_behind_a_shut_gate():
    gate = BEATS | {"kind": "gate", "threshold": 0.5}
    claims = {"gate": gate, "free": BEATS, "gated": BEATS | {"gate": "gate"}}
    found = findings(world(lambda *_: 0.7, rows=200, claims=claims))
    said = "the Ising reservoir beats random Fourier features "
    said += "by a gap in balanced accuracy of at least 0.015"
    assert found["gated"].verdict == "not tested"
    assert found["free"].statement == found["gated"].statement == said
    assert not any(finding.self_check for finding in found.values())


def test_a_sentence_gives_its_verdict_once():
    evidence = world(lambda _, v: 0.5 + 0.3 * (v.arm == "rff"), rows=200, sweep={"rank": [4, 6]})
    sentence = findings(evidence)["advantage"].sentence
    assert sentence.endswith("is unsupported: it fails in both comparisons.")


@pytest.mark.parametrize(("error", "ties"), [(1e-9, True), (1e-3, False)])
def test_errors_under_the_floor_are_called_a_tie(error, ties):
    evidence = world(lambda _, v: error * (1 + (v.arm == "rff")), rows=200, metric="rmse")
    finding = findings(evidence)["advantage"]
    assert ("a tie" in finding.sentence, finding.verdict == "supported") == (ties, not ties)


@pytest.mark.parametrize(("kind", "two_sided"), [("tolerance", True), ("superiority", False)])
def test_a_finding_stored_without_the_newer_fields_still_knows_its_margin(kind, two_sided):
    stored = {"claim": "c", "verdict": "mixed", "sentence": "", "quantity": "", "slices": []}
    assert Finding.model_validate(stored | {"kind": kind}).judges_equivalence == two_sided


@pytest.mark.parametrize(
    "rival", [{"role": "classical", "model": "rbf_kernel"}, {"role": "control", "model": "rbf_svm"}]
)
def test_rivals_and_controls_of_another_family_are_refused(rival):
    with pytest.raises(ValueError, match="of the family 'features' and 'rff' is not"):
        parse_protocol(TINY | {"arms": TINY["arms"] | {"rff": rival}})
