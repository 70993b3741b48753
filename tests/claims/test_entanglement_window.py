from dataclasses import replace

import pytest
from pydantic import ValidationError
from support.shots import ISING, probed, rows_of
from support.worlds import findings, world


def window(truth, couplings=(0, 0.2, 0.4, 0.6), **replaced):
    return world(
        lambda _, variant: truth[variant.where["coupling"]],
        arms={"ising": ISING | {"sweep": {"coupling": list(couplings)}}},
        claims={"window": {"kind": "entanglement_window", "arm": "ising"}},
        **replaced,
    )


HUMP = {0: 0.7, 0.2: 0.72, 0.4: 0.8, 0.6: 0.7}


def test_an_interior_gain_is_supported_at_its_coupling():
    (piece,) = findings(window(HUMP, couplings=(0.6, 0, 0.4, 0.2)))["window"].slices
    assert (piece.verdict, piece.where["coupling"]) == ("supported", 0.4)
    assert piece.ci_low < 0.1 < piece.ci_high


def test_a_gain_at_the_far_end_is_no_window():
    evidence = window({0: 0.7, 0.2: 0.69, 0.4: 0.69, 0.6: 0.9})
    assert findings(evidence)["window"].verdict == "unsupported"


def test_validation_rows_choose_the_coupling():
    evidence = window({0: 0.7, 0.2: 0.68, 0.4: 0.8, 0.6: 0.7})
    evidence.ledger.loc[evidence.ledger["variant"].str.contains("0.2"), "score"] = 0.99
    (piece,) = findings(evidence)["window"].slices
    assert (piece.verdict, piece.where["coupling"]) == ("unsupported", 0.2)


def test_an_unequal_budget_blocks_support():
    evidence = window(HUMP)
    evidence = replace(evidence, ledger=evidence.ledger.drop(index=1))
    finding = findings(evidence)["window"]
    assert finding.verdict == "inconclusive" and "same trials" in finding.sentence


def test_geometry_is_measured_at_each_coupling():
    rows = rows_of(findings(probed(window(HUMP, seeds=[1, 2])))["window"], "response")
    assert rows[0]["Entropy"] == 0 < rows[1]["Entropy"] < rows[3]["Entropy"]
    for row in rows:
        assert row["Silhouette"] > 0 and row["Margin"] > 0 and 0 < row["Calibration error"] < 0.3


def test_regression_is_ruled_on_without_geometry():
    evidence = window({0: 1, 0.2: 0.7, 0.4: 0.9, 0.6: 1}, metric="rmse")
    finding = findings(probed(evidence))["window"]
    assert finding.verdict == "supported" and "Margin" not in rows_of(finding, "response")[0]


@pytest.mark.parametrize("couplings", [(0, 0.4), (0.2, 0.4, 0.6)])
def test_a_sweep_without_zero_or_an_interior_is_refused(couplings):
    with pytest.raises(ValidationError, match=r"claims\.window\.axis: .* must sweep 'coupling'"):
        window(HUMP, couplings)
