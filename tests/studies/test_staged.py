"""The staged study, shrunk to a few qubits on the digits."""

import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.projects import analysis_of, published, run_here, write_study

from qreferee.protocol.schema import parse_protocol

PROTOCOL = Path(__file__).parents[2] / "config" / "staged.yaml"


def declared():
    return YAML(typ="safe").load(PROTOCOL)


def miniature(**gate):
    protocol = declared()
    for entry in (*protocol["arms"].values(), *protocol["claims"].values()):
        entry.get("only", {}).pop("dataset", None)
        if "n_qubits" in entry:
            entry["n_qubits"] = 3
    protocol["arms"]["surface"]["sweep"] = {"time": [0.5, 2], "coupling": [0, 0.5, 4]}
    protocol["claims"]["continuation"] |= gate
    return protocol | {
        "datasets": {"digits": {"source": "digits", "train": 200, "validation": 80, "test": 100}},
        "seeds": [11, 23],
        "sweep": protocol["sweep"] | {"rank": [6]},
        "parity": {"width": 18, "trials": 6},
    }


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("staged"), "staged", miniature(threshold=-1))
    run_here(study)
    return study


def findings_of(study):
    return {finding.claim: finding for finding in analysis_of(study).findings}


def rows_of(finding, what):
    return next(t.rows for t in finding.exhibits.tables if t.name == f"{finding.claim}_{what}")


def test_the_full_protocol_has_its_grids():
    protocol = parse_protocol(declared())
    assert len(protocol.variants("kmnist", "surface")) == 4 * 7
    assert len(protocol.variants("kmnist", "factorial")) == 3 * 3
    gated = protocol.claims["continuation"].pairings(protocol)
    assert {pairing.dataset for pairing in gated} == set(protocol.datasets) - {"mnist"}


def test_the_preflight_and_every_parity_audit_pass(study):
    audits = {audit.name: audit.passed for audit in analysis_of(study).audits}
    assert all(audits.values())
    assert any("mean squares" in name for name in audits)


def test_each_naive_rival_is_its_twins_first_trial(study):
    assert "in all 8 cells" in findings_of(study)["advantage"].remarks[0]


def test_the_surface_agrees_with_the_scores_and_has_no_entropy_without_coupling(study):
    scores = published(study, "scores").query("arm == 'surface'")
    accuracies = scores.groupby(["time", "coupling"])["score"].mean()
    rows = rows_of(findings_of(study)["mechanism"], "surface")
    assert [1 - row[4] for row in rows] == pytest.approx(accuracies.to_list())
    for _, coupling, silhouette, margin, error, utility, *entropies in rows:
        assert utility == pytest.approx(silhouette + margin - error)
        assert [0 < entropy <= 1 for entropy in entropies] == [coupling > 0] * 2


def test_the_design_keeps_every_row(study):
    assert rows_of(findings_of(study)["attribution"], "budget") == [["digits", 18, 18, 1, 1, True]]


def test_an_open_gate_leaves_the_later_stages_confirmatory(study):
    found = findings_of(study)
    assert found["continuation"].verdict == "supported"
    assert not any(finding.exploratory for finding in found.values())
    for name in ("advantage_shrinkage", "mechanism_conditions", "attribution_components"):
        assert (study.results / "tables" / f"{name}.tex").exists()


def test_a_shut_gate_can_stop_them_without_refitting(study, tmp_path):
    shutil.copytree(study.project, tmp_path, dirs_exist_ok=True)
    shut = write_study(tmp_path, "staged", miniature(threshold=1, when_shut="stop"))
    assert not {"tune", "probe"} & set(run_here(shut))
    verdicts = published(shut, "claims").groupby("claim")["claim_verdict"].first()
    assert verdicts["mechanism"] == verdicts["attribution"] == "not tested"
    assert not list(shut.results.glob("*/mechanism_*"))
