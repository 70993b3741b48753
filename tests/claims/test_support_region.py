import pytest
from support.projects import TINY
from support.worlds import findings, world

from qreferee.claims.against_rivals.support_region import runs
from qreferee.protocol.schema import parse_protocol

ARMS = TINY["arms"] | {
    "esn": {"role": "classical", "model": "esn"},
    "linear": {"role": "challenger", "model": "linear"},
}


def study(ranks=(4, 8, 16, 24, 32), **claim):
    claim = {"kind": "support_region", "arm": "ising", "against": ["rff", "esn"]} | claim
    return {"arms": ARMS, "sweep": {"rank": list(ranks)}, "claims": {"where": claim}}


def ahead_at(*ranks):
    return lambda _, variant: 0.7 + 0.1 * (variant.arm == "ising" and variant.rank in ranks)


def test_an_arm_that_is_ahead_everywhere_is_supported_over_one_region():
    finding = findings(world(ahead_at(4, 8, 16, 24, 32), **study()))["where"]
    assert finding.verdict == "supported"
    assert finding.exhibits.numbers == {"region digits": "4 to 32"}


def test_an_arm_that_trails_one_rival_has_no_region():
    truth = {"ising": 0.7, "rff": 0.5, "esn": 0.73, "linear": 0.4}
    finding = findings(world(lambda _, variant: truth[variant.arm], **study()))["where"]
    assert finding.verdict == "unsupported"
    assert finding.exhibits.numbers == {"region digits": "none"}
    _, rank, inside, to_rff, _, to_esn, _ = finding.exhibits.tables[0].rows[0]
    assert (rank, inside) == (4, False)
    assert (to_rff, to_esn) == pytest.approx((0.2, -0.03), abs=0.02)


def test_regions_are_maximal_runs_in_order_of_rank():
    finding = findings(world(ahead_at(4, 8, 32), **study(ranks=(32, 4, 16, 8, 24))))["where"]
    assert finding.exhibits.numbers == {"region digits": "4 to 8 and 32"}
    assert "4 to 8 and 32 on digits" in finding.remarks[0]


def test_a_rank_that_was_left_out_breaks_a_run():
    assert runs([4, 8, 16], {4, 16}) == [(4, 4), (16, 16)]


def test_a_lower_bound_must_be_positive_after_adjustment():
    finding = findings(world(ahead_at(4, 8, 16, 24, 32), **study(alpha=1e-300)))["where"]
    assert all(piece.ci_low > 0 for piece in finding.slices)
    assert finding.exhibits.numbers == {"region digits": "none"}


def test_a_failed_audit_keeps_a_rank_out():
    evidence = world(ahead_at(4, 8), **study(ranks=(4, 8)))
    evidence.ledger.loc[evidence.ledger["variant"] == "rff (rank 8)", "width"] = 9
    assert findings(evidence)["where"].exhibits.numbers == {"region digits": "4"}


def test_regression_has_regions_too():
    def error(_, variant):
        return 0.5 if variant.arm == "ising" and variant.rank > 8 else 1.0

    finding = findings(world(error, metric="rmse", **study()))["where"]
    assert finding.exhibits.numbers == {"region digits": "16 to 32"}


@pytest.mark.parametrize(
    ("replaced", "message"),
    [
        (study(ranks=[8]), "two or more values of sweep.rank"),
        (study(against=["rff", "linear"]), "claims.where.against: matched rivals and challengers"),
    ],
)
def test_refusals(replaced, message):
    with pytest.raises(ValueError, match=message):
        parse_protocol(TINY | replaced)
