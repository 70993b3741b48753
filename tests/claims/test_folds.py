"""Probes under cross-validation, and under metrics that are not a mean of hits."""

import pytest
from support.analysing import analysed
from support.projects import TINY, write_study
from support.shots import rows_of

from qreferee.protocol.schema import parse_protocol

ISING = TINY["arms"]["ising"] | {"shots": 64, "gain": 0.5, "time": 1.0, "coupling": 0.5}
ON = {"arm": "ising"}
CLAIMS = {
    "shots": ON | {"kind": "lead_curve", "against": "rff", "parameter": "shots", "values": [1, 64]},
    "advantage": ON | {"kind": "superiority", "against": "rff"},
    "noise": ON
    | {"kind": "channel_stress", "against": "rff", "channels": "dephasing", "strengths": [0, 0.5]},
    "exact": {"kind": "kernel_null", "arm": "off"},
    "boundary": ON | {"kind": "simulability"},
    "price": ON | {"kind": "operating_point", "against": "rff"},
    "window": {"kind": "entanglement_window", "arm": "swept"},
}
FOLDED = TINY | {
    "datasets": {"digits": {"source": "digits", "train": 120}},
    "folds": 3,
    "parity": {"width": 18, "trials": 1},
    "arms": TINY["arms"]
    | {
        "ising": ISING,
        "off": TINY["arms"]["ising"] | {"role": "control", "coupling": 0},
        "swept": TINY["arms"]["ising"] | {"sweep": {"coupling": [0, 0.5, 1]}},
    },
    "claims": CLAIMS,
}


@pytest.mark.parametrize(
    "metric", ["roc_auc", *(pytest.param(m, marks=pytest.mark.long) for m in ("f1", "log_loss"))]
)
def test_a_probe_that_changes_nothing_gives_back_the_arms_own_outcomes(metric, tmp_path):
    analysis = analysed(write_study(tmp_path, base=FOLDED, metric=metric))
    found = {finding.claim: finding for finding in analysis.findings}
    (own,), (one_shot, unchanged) = found["advantage"].slices, found["shots"].slices
    numbers = {"estimate", "ci_low", "ci_high"}
    assert unchanged.model_dump(include=numbers) == pytest.approx(own.model_dump(include=numbers))
    assert one_shot.estimate < own.estimate
    noiseless, noisy = rows_of(found["noise"], "channels")
    assert noiseless["Error shift"] == pytest.approx(0, abs=1e-9) and noisy["Error shift"] > 0.05
    assert found["exact"].verdict == "supported" and found["exact"].self_check
    assert rows_of(found["exact"], "audit")[0]["Score gap"] == pytest.approx(0, abs=1e-6)
    (risk,) = rows_of(found["boundary"], "risk")
    assert risk["Gap"] <= risk["Measured bound"] < risk["Bound"]
    assert rows_of(found["boundary"], "admissibility")[0]["Cases"] == 2


@pytest.mark.parametrize(
    ("claim", "replaced", "message"),
    [
        ({"kind": "interior_optimum", "arm": "swept"}, {"metric": "roc_auc"}, "not roc_auc"),
        (CLAIMS["exact"], {"parity": FOLDED["parity"] | {"readout": "logistic"}}, "readout: ridge"),
        (CLAIMS["shots"] | {"parameter": "column_scaling"}, {}, "tunes its scaling"),
        (ON | {"kind": "device", "platforms": "sim:ascella"}, {"metric": "f1"}, "Remove `folds`"),
    ],
)
def test_what_a_kind_cannot_serve_is_refused(claim, replaced, message):
    with pytest.raises(ValueError, match=message):
        parse_protocol(FOLDED | replaced | {"claims": {"it": claim}})
