"""The photonic study, shrunk to a few short series."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.projects import analysis_of, published, run_here, write_study

from qreferee.protocol.schema import parse_protocol

PROTOCOL = Path(__file__).parents[2] / "config" / "photonic.yaml"
KEPT = {"narma10": {"source": "narma"}, "henon": {"source": "henon", "length": 600}}


def declared():
    return YAML(typ="safe").load(PROTOCOL)


def miniature():
    protocol = declared()
    arms, claims = protocol["arms"], protocol["claims"]
    for entry in (*arms.values(), *claims.values()):
        if "only" in entry:
            kept = [name for name in entry["only"]["dataset"] if name in KEPT]
            entry["only"] = {"dataset": kept[:1] or ["narma10"]}
        if "values" in entry:
            entry["values"] = [entry["values"][0], entry["values"][-1]]
        if "sweep" in entry:
            entry["sweep"] = {"n_photons": [2], "window": [12]}
    claims["matched_capacity"] |= {"values": [50, 100], "trials": None}
    claims["advantage"]["resamples"] = 100
    claims["capacity"] |= {"steps": 600, "lags": 4}
    scores = claims["reproduction"]["scores"]["narma10"]
    claims["reproduction"]["scores"] = {"narma10": [scores[4], *scores[9:12]]}
    parity = protocol["parity"] | {"max_width": 160, "trials": 2, "tuning_seeds": [1000]}
    return protocol | {"datasets": KEPT, "seeds": [100, 101], "parity": parity}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("photonic"), "photonic", miniature())
    run_here(study)
    return study


@pytest.fixture(scope="module")
def found(study):
    return {finding.claim: finding for finding in analysis_of(study).findings}


def rows_of(finding, what):
    return next(t.rows for t in finding.exhibits.tables if t.name == f"{finding.claim}_{what}")


def test_the_full_protocol_sets_every_rival_against_the_reservoir_on_eleven_series():
    protocol = parse_protocol(declared())
    pairings = protocol.claims["advantage"].pairings(protocol)
    assert [len(pairing.rivals) for pairing in pairings] == [5] * 11


def test_the_devices_meet_one_circuit_on_narma10_at_every_count_of_coincidences():
    claims = parse_protocol(declared()).claims
    fixed = [claims[f"devices{ending}"].fixed for ending in ("", "_at_10000", "_at_1000")]
    assert fixed == [{}, {"coincidences": 10000}, {"coincidences": 1000}]


@pytest.mark.parametrize("sweep", ["devices", "visibility", "multiphoton"])
def test_each_sweep_of_noise_is_repeated_on_narma20_with_a_longer_window(sweep):
    claims = parse_protocol(declared()).claims
    changes = {"only": {"dataset": ["narma20"]}, "fixed": {"window": 25}}
    assert claims[f"{sweep}_on_narma20"] == claims[sweep].model_copy(update=changes)


def test_every_parity_audit_passes_and_no_arm_passes_the_cap(study):
    audits = {audit.name: audit.passed for audit in analysis_of(study).audits}
    assert all(audits.values()) and "same memory" in audits
    assert published(study, "scores")["width"].max() <= 160


def test_the_published_scores_are_reproduced(found):
    rows = rows_of(found["reproduction"], "scores")
    assert [row[4] for row in rows] == pytest.approx([0.4446, 0.2479, 0.2498, 0.2483], abs=1e-4)
    assert found["reproduction"].verdict == "supported"


def test_a_varied_setting_at_its_own_value_gives_the_arms_score(study, found):
    scores = published(study, "scores").query("arm == 'small'")["score"]
    ideal, noisy = rows_of(found["multiphoton"], "curve")
    assert ideal[-1] == pytest.approx(scores.median()) and noisy[-1] != ideal[-1]


def test_matched_capacity_holds_every_arm_to_each_width(found):
    rows = rows_of(found["matched_capacity"], "curve")
    assert len(rows) == 6 * 2 and all(row[3] <= int(row[2]) for row in rows)


def test_the_leak_alone_sets_the_memory_and_strong_feedback_never_forgets(found):
    assert [piece.verdict for piece in found["echo_state"].slices] == ["supported", "unsupported"]
    # 0.9 to the power of 44 is the first under a hundredth.
    assert [row[1] for row in rows_of(found["echo_state"], "memory")] == [44, None]


def test_a_linear_arm_has_no_nonlinear_capacity(found):
    linear = next(row for row in rows_of(found["capacity"], "capacities") if row[1] == "linear")
    assert linear[4] > 3.9 and linear[5] + linear[6] < 0.1


def test_each_claim_has_a_figure(study, found):
    figures = [path.name for path in (study.results / "figures").glob("*.pdf")]
    assert all(
        any(name.startswith(f"{claim}_") for name in figures)
        for claim in found
        if claim != "reproduction"
    )
    assert len(rows_of(found["advantage"], "shrinkage")) == 3
