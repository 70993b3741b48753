"""The built-in protocol, shrunk to three qubits and a few rows of digits."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.projects import analysis_of, published, run_here, write_study
from support.shots import rows_of

from qreferee.protocol.schema import parse_protocol

PROTOCOL = Path(__file__).parents[2] / "config" / "shots.yaml"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    protocol = YAML(typ="safe").load(PROTOCOL)
    arms, digits = protocol["arms"], {"source": "digits", "validation": 60, "test": 80}
    for arm in arms.values():
        arm.get("only", {}).pop("dataset", None)
        if "n_qubits" in arm:
            arm["n_qubits"] = 3
    arms["by_coupling"]["sweep"]["coupling"] = [0, 0.3, 0.6]
    arms["by_shots"]["sweep"]["shots"] = [32, 256]
    arms["mlp"]["updates"] = 15
    protocol["claims"]["boundary"]["strata"] = {"low": [32], "mid": [256]}
    study = write_study(
        tmp_path_factory.mktemp("project"),
        "shots",
        protocol,
        preflight=False,
        datasets={"more": digits | {"train": 200}, "fewer": digits | {"train": 60}},
        seeds=protocol["seeds"][:2],
        sweep={"rank": [8, 16]},
        parity=protocol["parity"] | {"width": 18, "trials": 2},
    )
    run_here(study)
    return study


def test_the_full_protocol_sweeps_each_axis_through_the_centre():
    variants = parse_protocol(YAML(typ="safe").load(PROTOCOL)).all_variants
    axes = {"ising": 4, "by_coupling": 7, "by_shots": 6}
    for arm, count in axes.items():
        points = [(v.rank, v.fixed["coupling"], v.fixed["shots"]) for v in variants[arm]]
        assert len(points) == count and (16, 0.3, 256) in points


def test_the_centre_scores_the_same_on_every_axis(study):
    scores = published(study, "scores").groupby("variant")["score"].apply(list)
    centre = scores["ising (rank 16)"]
    assert scores["by_coupling (rank 16, coupling 0.3)"] == centre
    assert scores["by_shots (rank 16, shots 256)"] == centre
    assert scores["exact (rank 16)"] != centre


def test_every_audit_passes(study):
    analysis = analysis_of(study)
    found = {finding.claim: finding for finding in analysis.findings}
    assert all(audit.passed for audit in analysis.audits)
    assert found["schema"].verdict == "supported"
    assert [row["Audits failed"] for row in rows_of(found["frontier"], "diagnostics")] == [
        "none"
    ] * 6
    assert [row["Admissible"] for row in rows_of(found["boundary"], "admissibility")] == [2] * 4
    assert all(row["Residual"] < 0 for row in rows_of(found["boundary"], "risk"))


def test_every_claim_has_a_table_and_a_figure(study):
    written = {
        folder: [path.stem for path in (study.results / folder).iterdir()]
        for folder in ("tables", "figures")
    }
    for finding in analysis_of(study).findings:
        assert finding.exhibits.tables[0].name in written["tables"]
        assert finding.self_check or finding.exhibits.figures[0].name in written["figures"]
    assert "decision_map" in written["tables"]
    assert {"measured_time", "measured_memory"} <= set(written["figures"])
