import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from support.shots import ISING, probed, rows_of, tuned_cell
from support.worlds import findings, world

from qreferee import IsingReservoir
from qreferee.claims.bounds.simulability_terms import boundary_terms


def boundary(shots, coupling=0, strata=None, **replaced):
    claim = {"kind": "simulability", "arm": "ising", "strata": strata or {}}
    return world(
        lambda *_: 0.7,
        rows=50,
        seeds=[1, 2, 3],
        arms={"ising": ISING | {"coupling": coupling, "sweep": {"shots": shots}}},
        claims={"it": claim},
        **replaced,
    )


def test_the_terms_agree_with_a_direct_computation():
    experiment = boundary([64], coupling=0.8).experiment
    tuned = tuned_cell(experiment, experiment.variants("digits")[0], seed=1)
    terms, rows = boundary_terms(tuned), tuned.cell.rows
    sampled, exact, spins = (
        IsingReservoir(3, coupling=0.8, random_state=1, **more).fit_transform(rows.z)
        for more in ({"shots": 64}, {}, {"dynamics": "spins"})
    )

    def fitted(features):
        scaler = StandardScaler().fit(features[:160])
        return scaler, Ridge(1.6).fit(scaler.transform(features[:160]), rows.targets[:160])

    def distance(a, b):
        return np.linalg.norm(a - b, axis=1)[240:].mean()

    def risk(readout, features):
        return distance(readout[1].predict(readout[0].transform(features)), rows.targets)

    quantum, surrogate = fitted(sampled), fitted(spins)
    expected = {
        "risk_quantum": risk(quantum, sampled),
        "risk_surrogate": risk(surrogate, spins),
        "mismatch": abs(risk(quantum, spins) - risk(surrogate, spins)),
        "readout_norm": np.linalg.svd(quantum[1].coef_ / quantum[0].scale_)[1][0],
        "shot_error": distance(sampled, exact),
        "simulation_error": distance(exact, spins),
        "extra_shots": 3 * 64,
    }
    assert {key: terms[key] for key in expected} == pytest.approx(expected)


def test_the_bound_is_vacuous_with_few_shots_and_supported_with_many():
    finding = findings(probed(boundary([16, 20_000]), penalty=1))["it"]
    few, many = finding.slices
    assert few.verdict == "inconclusive" and "a readout that ignores the features" in few.reason
    assert many.verdict == "supported"
    terms = rows_of(finding, "terms")[0]
    assert terms["Shot term"] == pytest.approx(np.sqrt(2 * 18 * np.log(2 * 18 / 0.05) / 16))
    assert terms["Simulation error"] == pytest.approx(0, abs=1e-12)
    for risk, cost in zip(rows_of(finding, "risk"), rows_of(finding, "cost"), strict=True):
        assert risk["Gap"] <= risk["Measured bound"] < risk["Bound"] < cost["Bound"]
        assert cost["Residual"] < 0


def test_biased_shots_break_the_bound(monkeypatch):
    transform = IsingReservoir.transform

    def misread(self, z):
        features = transform(self, z)
        if self.shots:
            features[240:] *= -1
        return features

    monkeypatch.setattr(IsingReservoir, "transform", misread)
    finding = findings(probed(boundary([20_000]), penalty=1))["it"]
    assert finding.verdict == "unsupported" and "fails in 3 of 3" in finding.sentence


@pytest.mark.parametrize(
    ("spoil", "check"),
    [
        (lambda record: np.repeat(record[:, ::2], 2, axis=1), "shot-independence"),
        (lambda record: 2 * record, "range"),
    ],
)
def test_correlated_or_unbounded_shots_are_inadmissible(monkeypatch, spoil, check):
    record = IsingReservoir.shot_record
    monkeypatch.setattr(IsingReservoir, "shot_record", lambda *given: spoil(record(*given)))
    finding = findings(probed(boundary([20_000]), penalty=1))["it"]
    assert finding.verdict == "inconclusive"
    assert "no case is admissible" in finding.sentence
    assert f"3 failed the {check} check" in finding.sentence
    if check != "range":
        (row,) = rows_of(finding, "admissibility")
        assert [row["Lag correlation"], row["Effective share"]] == pytest.approx(
            [0.5] * 2, abs=0.05
        )


def test_one_stratum_that_breaks_the_bound_refutes_the_claim():
    evidence = probed(boundary([16, 20_000]), penalty=1)
    terms = evidence.probes["it"]
    terms.loc[terms["shots"] == 20_000, "risk_quantum"] += 5
    finding = findings(evidence)["it"]
    assert [piece.verdict for piece in finding.slices] == ["inconclusive", "unsupported"]
    assert finding.verdict == "unsupported" and "shots 20000" in finding.sentence


def test_strata_gather_shot_counts_on_a_regression_too():
    evidence = boundary([16, 32, 64], strata={"low": [16, 32], "high": [64]}, metric="rmse")
    rows = rows_of(findings(probed(evidence))["it"], "admissibility")
    assert [(row["Cases"], row["Admissible"]) for row in rows] == [(6, 6), (3, 3)]


@pytest.mark.parametrize(
    ("shots", "strata", "key"),
    [([None], None, "arm"), ([4], None, "arm"), ([16, 32], {"low": [16]}, "strata")],
)
def test_what_cannot_be_audited_is_refused(shots, strata, key):
    with pytest.raises(ValidationError, match=rf"claims\.it\.{key}: "):
        boundary(shots, strata=strata)
