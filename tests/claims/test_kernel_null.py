import numpy as np
import pytest
from support.projects import TINY
from support.tuned import PARTS, tuned_cell
from support.worlds import findings, world

from qreferee.claims.bounds.emulators import audit_cell, feature_pair
from qreferee.protocol.schema import parse_protocol

ARMS = TINY["arms"] | {
    "off": {"role": "control", "model": "ising", "n_qubits": 3, "coupling": 0},
    "svm": {"role": "challenger", "model": "rbf_svm"},
}


def study(arm="off", arms=ARMS, **claim):
    return {"arms": arms, "claims": {"null": {"kind": "kernel_null", "arm": arm} | claim}}


def measured(penalty=1e-3, **replaced):
    """A world whose probe is really taken, on generated rows."""
    evidence = world(lambda *_: 0.7, rows=PARTS["test"], seeds=[1, 2], **replaced)
    experiment = evidence.experiment
    claim = experiment.claims["null"]
    (probe,), (variant,) = claim.probes(experiment), experiment.all_variants[claim.arm]
    cells = [tuned_cell(experiment, variant, seed, penalty) for seed in probe.seeds]
    evidence.probes["null"] = claim.measure(probe.settings, cells).assign(dataset="digits")
    return evidence


def a_cell(arm, **replaced):
    experiment = parse_protocol(TINY | study() | replaced)
    return tuned_cell(experiment, experiment.all_variants[arm][0])


@pytest.mark.parametrize("metric", ["accuracy", "rmse"])
def test_an_uncoupled_reservoir_is_certified_classical(metric):
    finding = findings(measured(metric=metric, **study()))["null"]
    assert finding.verdict == "supported"
    # Exactly zero would mean that one simulator had been compared with itself.
    assert 0 < finding.exhibits.numbers["largest gap"] < 1e-10


@pytest.mark.parametrize(("gap", "verdict"), [(1e-8, "supported"), (1e-4, "unsupported")])
def test_a_bound_that_rounding_inflated_neither_clouds_nor_excuses_an_exact_emulator(gap, verdict):
    evidence = measured(**study())
    probe = evidence.probes["null"]
    probe["bound"], probe["observed"] = probe["bound"] + 30, probe["observed"] + gap
    assert findings(evidence)["null"].verdict == verdict


def test_a_coupled_reservoir_is_not_certified():
    finding = findings(measured(**study("ising", emulator="spins")))["null"]
    assert finding.verdict == "inconclusive"
    assert "vacuous" in finding.sentence
    assert finding.exhibits.numbers["largest gap"] > 0.01


def test_one_row_beyond_its_bound_refutes_the_claim():
    evidence = measured(**study())
    evidence.probes["null"]["observed"].iloc[1][5] = 0.1
    finding = findings(evidence)["null"]
    assert finding.verdict == "unsupported"
    assert "fails in 1 of 160" in finding.sentence


def test_a_fitted_emulator_serves_any_feature_map_and_reports_its_ratio():
    finding = findings(measured(penalty=10, **study("rff", emulator="fitted")))["null"]
    (table,) = finding.exhibits.tables
    row = dict(zip((column.heading for column in table.columns), table.rows[0], strict=True))
    assert row["Predictor gap"] / row["Bound"] <= row["Ratio"] < 1


def test_a_fitted_emulator_learns_nothing_from_test_rows_and_improves_with_its_basis():
    tuned = a_cell("off")
    test = tuned.cell.rows.test
    pairs = [feature_pair(tuned, "fitted", landmarks) for landmarks in (5, 150)]
    small, large = (np.abs(real - emulated)[test].mean() for real, emulated in pairs)
    assert large < small / 5
    tuned.cell.rows.z[test] += 1
    _, again = feature_pair(tuned, "fitted", 150)
    np.testing.assert_allclose(again[: test.start], pairs[1][1][: test.start], atol=1e-9)


@pytest.mark.parametrize("refit", [False, True])
def test_the_audited_gap_and_kernels_are_those_of_the_real_readouts(refit):
    tuned = a_cell("ising", parity=TINY["parity"] | {"refit": refit})
    cell, pair = tuned.cell, feature_pair(tuned, "spins", 0)
    audit = audit_cell(tuned, *pair)
    quantum = cell.test_scores(cell.features(tuned.setting), tuned.penalty)
    gaps = np.linalg.norm(quantum - cell.test_scores(pair[1], tuned.penalty), axis=1)
    np.testing.assert_allclose(audit["observed"], gaps, atol=1e-9)
    fitted = (features[cell.fitted_rows] for features in pair)
    q, c = ((phi - phi.mean(axis=0)) / phi.std(axis=0) for phi in fitted)
    assert audit["epsilon_k"] == pytest.approx(np.linalg.norm(q @ q.T - c @ c.T, ord=2))


@pytest.mark.parametrize(
    ("replaced", "message"),
    [
        (study("ising"), "emulator: exact needs coupling 0"),
        (study(arms={"off": ARMS["off"] | {"shots": 100}}), "and no shots"),
        (study("rff", emulator="spins"), "emulator: spins needs an arm with `model: ising`"),
        (study("svm", emulator="fitted"), "arm: 'svm' has its own readout"),
    ],
)
def test_refusals(replaced, message):
    with pytest.raises(ValueError, match=message):
        parse_protocol(TINY | replaced)
