import numpy as np
import pytest
from scipy.stats import false_discovery_control

from qreferee.claims.overall import overall
from qreferee.findings import Slice
from qreferee.statistics.gap import Gap
from qreferee.statistics.multiplicity import adjust
from qreferee.statistics.verdicts import (
    bound_ruling,
    equivalence_ruling,
    share_ruling,
    signed_ruling,
)


def gap(estimate, reach):
    return Gap(
        estimate, estimate - reach, estimate + reach, 0.01, 1.4 * reach, reach / 1.96, 1e6, ()
    )


@pytest.mark.parametrize(
    ("estimate", "reach", "p", "audits", "verdict", "words"),
    [
        (0.05, 0.02, 0.01, [], "supported", "+0.050 (95% interval +0.030 to +0.070)"),
        (0.02, 0.01, 0.01, [], "supported", "the interval allows a smaller gain"),
        (0.05, 0.02, 0.01, ["parity"], "inconclusive", "an audit failed (parity)"),
        (0.05, 0.02, 0.06, [], "inconclusive", "adjusted p of 0.06"),
        (0.05, 0.02, np.nan, [], "inconclusive", "adjusted p"),
        (0.05, 0.06, 0.01, [], "inconclusive", "rules out a gain above 0.11 but"),
        (0.012, 0.01, 0.01, [], "inconclusive", "under the minimum of 0.015"),
        (0.005, 0.002, 0.001, [], "unsupported", "rules out a gain of 0.015"),
        (-0.1, 0.02, 0.001, [], "unsupported", "-0.100"),
    ],
)
def test_signed_claims(estimate, reach, p, audits, verdict, words):
    ruling = signed_ruling(
        gap(estimate, reach), min_effect=0.015, p_adjusted=p, failed_audits=audits
    )
    assert ruling.verdict == verdict
    assert words in ruling.reason


@pytest.mark.parametrize(
    ("estimate", "reach", "verdict"),
    [
        (0, 0.055, "supported"),  # Only the 90% interval fits inside the margin.
        (0, 0.07, "inconclusive"),
        (0.1, 0.055, "inconclusive"),  # Only the 90% interval lies outside it.
        (0.1, 0.04, "unsupported"),
        (-0.1, 0.04, "unsupported"),
    ],
)
def test_equivalence_claims(estimate, reach, verdict):
    assert equivalence_ruling(gap(estimate, reach), margin=0.05).verdict == verdict


@pytest.mark.parametrize(
    ("observed", "bound", "allowed", "verdict", "words"),
    [
        ([0.1, 0.2], 0.5, 0, "supported", "2 of 2"),
        ([1e-14], 0, 0, "supported", "holds"),
        ([0.1, 0.2], [0.5, 3], 0, "inconclusive", "vacuous"),
        ([0.1, 0.6], 0.5, 0, "unsupported", "allows none"),
        ([0.1] * 97 + [0.6] * 3, 0.5, 0.05, "inconclusive", "3 of 100"),
        ([0.1] * 82 + [0.6] * 18, 0.5, 0.05, "unsupported", "allows 5%"),
        ([], [], 0, "inconclusive", "no case is admissible"),
    ],
)
def test_bound_claims(observed, bound, allowed, verdict, words):
    ruling = bound_ruling(observed, bound, value_range=1, allowed_rate=allowed)
    assert ruling.verdict == verdict
    assert words in ruling.reason


def test_share_claims():
    assert share_ruling(0.8, 0.6, 0.9, share=0.5).verdict == "supported"
    assert share_ruling(0.6, 0.4, 0.9, share=0.5).verdict == "inconclusive"
    assert share_ruling(0.2, 0.0, 0.4, share=0.5).verdict == "unsupported"
    assert "undefined" in share_ruling(None, None, None, share=0.5).reason


def test_a_failed_audit_blocks_every_kind_of_support():
    failed = {"failed_audits": ["parity"]}
    assert equivalence_ruling(gap(0, 0.01), margin=0.05, **failed).verdict == "inconclusive"
    assert bound_ruling([0.1], [0.5], value_range=1, **failed).verdict == "inconclusive"
    assert share_ruling(0.8, 0.6, 0.9, share=0.5, **failed).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("slices", "verdict", "words"),
    [
        ([("supported", 0.1)] * 3, "supported", "all 3 comparisons"),
        ([("unsupported", -0.1), ("unsupported", 0.01)], "unsupported", "both comparisons"),
        ([("supported", 0.1), ("unsupported", -0.1)], "mixed", "reversed in 1"),
        ([("supported", 0.1), ("unsupported", 0.01)], "inconclusive", "holds in 1 and fails in 1"),
        ([("supported", 0.1), ("not tested", None)], "inconclusive", "not put to the test in 1"),
        ([("not tested", None)] * 2, "not tested", "no comparison"),
        ([], "not tested", "no comparison"),
    ],
)
def test_claims_over_slices(slices, verdict, words):
    pieces = [Slice(label="", verdict=each, reason="", ci_high=high) for each, high in slices]
    ruling = overall(pieces, "signed")
    assert ruling.verdict == verdict
    assert words in ruling.reason


def test_adjusted_p_values():
    family = [0.04, 0.01, 0.5, 0.03]
    assert adjust(family) == pytest.approx([0.09, 0.04, 0.5, 0.09])
    assert adjust(family, "benjamini_hochberg") == pytest.approx(false_discovery_control(family))
    assert (adjust([]), adjust([0.2])) == ([], [0.2])
    with pytest.raises(ValueError, match="from 0 to 1"):
        adjust([0.1, np.nan])
    with pytest.raises(ValueError, match="holm, benjamini_hochberg"):
        adjust(family, "sidak")
