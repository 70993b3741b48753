"""Sweeps of the limits on operator weights, on a miniature of the weights study."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.projects import analysis_of, published, run_here, write_study

from qreferee.protocol.schema import parse_protocol

PROTOCOL = Path(__file__).parents[2] / "config" / "weights.yaml"


def declared(**changes):
    return YAML(typ="safe").load(PROTOCOL) | changes


def test_each_slice_gives_the_arm_and_its_rivals_the_same_limits():
    protocol = parse_protocol(declared())
    pairings = protocol.claims["advantage"].pairings(protocol)
    assert len(pairings) == len(protocol.datasets) * 4 * 2
    for pairing in pairings:
        limits = [(member.operator.l1, member.operator.l2) for member in pairing.members]
        assert limits == [(pairing.where["l1_limit"], pairing.where["l2_limit"])] * 3


def test_only_weighted_variants_follow_the_limits():
    arms = {name: {"role": "classical", "model": name} for name in ("rff", "tanh")}
    protocol = parse_protocol(
        declared(
            arms=arms,
            sweep={"policy": ["fixed", "weighted"], "l1_limit": [0.5, 1]},
            parity={"width": 8, "pool": 16, "operator": {"l2": 3}},
            claims={"c": {"kind": "superiority", "arm": "rff", "against": "tanh"}},
        )
    )
    limits = [v.operator and (v.operator.l1, v.operator.l2) for v in protocol.all_variants["rff"]]
    assert limits == [None, (0.5, 3), (1, 3)]


def test_limits_with_no_weighted_arm_are_refused():
    arms = {name: arm | {"policy": "fixed"} for name, arm in declared()["arms"].items()}
    with pytest.raises(ValueError, match="no arm has `policy: weighted`"):
        parse_protocol(declared(arms=arms))


def test_a_tight_limit_leaves_fewer_columns_and_a_lower_score(tmp_path):
    protocol = declared(
        datasets={"digits": {"source": "digits", "train": 300}},
        seeds=[1, 2],
        sweep={"rank": [8], "l1_limit": [0.02, 1]},
        parity={"width": 30, "trials": 2},
    )
    for name in ("ising", "ising_fixed"):
        protocol["arms"][name] |= {"n_qubits": 4}
    study = write_study(tmp_path, "weights", protocol)
    run_here(study)
    scores = published(study, "scores").groupby(["arm", "l1_limit"])["score"].mean()
    for arm in ("ising", "rff", "nystroem"):
        assert scores[arm, 0.02] < scores[arm, 1] - 0.05
    for finding in analysis_of(study).findings:
        assert [piece.where["l1_limit"] for piece in finding.slices] == [0.02, 1]
