"""The parity study: its declared design, and a miniature of it from end to end."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.projects import analysis_of, published, run_here, write_study

from qreferee.evaluation.splits import HoldOut
from qreferee.protocol.schema import parse_protocol

PROTOCOL = Path(__file__).parents[2] / "config" / "parity.yaml"


def document():
    return YAML(typ="safe").load(PROTOCOL)


def miniature():
    """Digits under the names of two of the sets, three qubits, and thinned sweeps."""
    small = document()
    digits = {"source": "digits", "train": 150, "validation": 60, "test": 80}
    small["datasets"] = {"mnist": digits, "emnist_balanced": digits}
    small |= {"seeds": [11, 23], "sweep": {"rank": [8, 16]}, "parity": {"width": 18, "trials": 2}}
    for entry in (*small["arms"].values(), *small["claims"].values()):
        if "n_qubits" in entry:
            entry["n_qubits"] = 3
        if "dataset" in entry.get("only", {}):
            entry["only"]["dataset"] = ["mnist"]
    small["arms"]["coupled"]["sweep"]["coupling"] = [0.5, 1]
    small["arms"]["mlp"]["updates"] = 20
    small["claims"]["noise"]["seeds"] = [11, 23]
    return small


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("project"), "parity", miniature())
    run_here(study)
    return study


@pytest.mark.parametrize("draft", [True, False])
def test_every_set_gives_its_full_rows_in_a_draft_and_when_frozen(draft, tmp_path):
    sources = parse_protocol(document()).datasets.values()
    assert len(sources) == 5
    for source in sources:
        profile, caps = source.profile(tmp_path), (source.train, source.validation, source.test)
        sizes = HoldOut(caps, draft).sizes(profile.rows - profile.held_back, profile.held_back)
        assert sizes == (2000, 1000, 2000)


def test_no_cell_is_fitted_under_two_names():
    variants = parse_protocol(document()).variants("mnist")
    fitted = [repr((v.model, v.rank, v.policy, sorted(v.fixed.items()))) for v in variants]
    assert len(set(fitted)) == len(fitted)


def test_the_miniature_rules_on_every_claim_with_its_exhibits(study):
    analysis = analysis_of(study)
    assert [finding.claim for finding in analysis.findings] == list(document()["claims"])
    assert all(audit.passed for audit in analysis.audits)
    for finding in analysis.findings:
        if finding.kind != "superiority":
            table, figure = finding.exhibits.tables[0], finding.exhibits.figures[0]
            assert "U+" not in (study.results / "tables" / f"{table.name}.tex").read_text()
            assert (study.results / "figures" / f"{figure.name}.pdf").stat().st_size > 1000
    assert set(published(study, "scores")["arm"]) == set(document()["arms"])


def test_the_miniature_finds_what_must_be_so(study):
    found = {finding.claim: finding for finding in analysis_of(study).findings}
    assert found["null_exact"].verdict == "supported"
    assert found["null_spins"].exhibits.numbers["largest gap"] > 1e-3
    # A replay without noise has to give back the stored predictions.
    shifts = [row[3] for row in found["noise"].exhibits.tables[0].rows if row[2] == 0]
    assert shifts == [0, 0, 0]
